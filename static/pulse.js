// Tells the server which frame is on the screen. A hidden or frozen tab says nothing, and so is sent nothing.
export function render({ model, view }) {
  const acknowledge = () => requestAnimationFrame(() => {
    document.documentElement.dataset.frame = model.frame // for tests and benchmarks
    model.send_msg(model.frame)
  })
  model.on("frame", acknowledge)
  acknowledge()

  // The server cannot report its own absence.
  const lost = Object.assign(document.createElement("div"), { className: "lost", role: "alert", hidden: true })
  lost.textContent = "The connection to Gradiator was lost. Check that it is still running, then reload this page."
  view.model.document.on_event("connection_lost", () => (lost.hidden = false))
  view.model.document.on_event("client_reconnected", () => {
    lost.hidden = true
    acknowledge()
  })
  return lost
}
