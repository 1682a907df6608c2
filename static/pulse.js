// Tells the server which frame is on the screen. A hidden or frozen tab says nothing, and so is sent nothing.
export function render({ model, view }) {
  let told = -Infinity
  const acknowledge = () => requestAnimationFrame(() => {
    document.documentElement.dataset.frame = model.frame // for tests and benchmarks
    if (model.frame >= told + model.every) model.send_msg((told = model.frame))
  })
  model.on("frame", acknowledge)
  acknowledge()

  addEventListener("online", () => model.send_msg(told)) // a connection that died in the meantime is only noticed by using it

  const addressOf = (run) => {
    const address = new URL(location)
    for (const name of ["experiment", "lesson"]) address.searchParams.delete(name)
    address.searchParams.set("run", run)
    return address
  }
  history.replaceState(null, "", addressOf(model.address))
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload())
  model.on("msg:custom", (run) => location.assign(addressOf(run)))

  // The server cannot report its own absence.
  const lost = Object.assign(document.createElement("div"), { className: "lost", role: "alert", hidden: true })
  lost.textContent = "The connection to Gradiator was lost. Check that it is still running. This page returns to your runs once it answers."
  const reloadOnceBack = () => setTimeout(async () => {
    const answer = await fetch("static/js/bokeh.min.js", { method: "HEAD", cache: "no-store" }).catch(() => null)
    answer?.ok ? location.reload() : reloadOnceBack()
  }, 1000 + 1000 * Math.random())
  view.model.document.on_event("connection_lost", () => {
    if (lost.hidden) reloadOnceBack()
    lost.hidden = false
  })
  return lost
}
