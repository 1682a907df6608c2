// Tells the server which frame is on the screen. A hidden or frozen tab says nothing, and so is sent nothing.
export function render({ model, view }) {
  const acknowledge = () => requestAnimationFrame(() => {
    document.documentElement.dataset.frame = model.frame // for tests and benchmarks
    model.send_msg(model.frame)
  })
  model.on("frame", acknowledge)
  acknowledge()

  const address = new URL(location)
  for (const name of ["experiment", "lesson"]) address.searchParams.delete(name)
  address.searchParams.set("run", model.secret)
  history.replaceState(null, "", address)

  // The server cannot report its own absence.
  const lost = Object.assign(document.createElement("div"), { className: "lost", role: "alert", hidden: true })
  lost.textContent = "The connection to Gradiator was lost. Check that it is still running. This page returns to your runs once it answers."
  const reloadOnceBack = () => setTimeout(async () => {
    if (lost.hidden) return
    const answer = await fetch("static/js/bokeh.min.js", { method: "HEAD", cache: "no-store" }).catch(() => null)
    answer?.ok ? location.reload() : reloadOnceBack()
  }, 3000)
  view.model.document.on_event("connection_lost", () => {
    if (lost.hidden) reloadOnceBack()
    lost.hidden = false
  })
  view.model.document.on_event("client_reconnected", () => {
    lost.hidden = true
    acknowledge()
  })
  return lost
}
