// Tells the server which frame is on the screen. A hidden or frozen tab says nothing, and so is sent nothing.
export function render({ model }) {
  const acknowledge = () => requestAnimationFrame(() => {
    document.documentElement.dataset.frame = model.frame // for tests and benchmarks
    model.send_msg(model.frame)
  })
  model.on("frame", acknowledge)
  acknowledge()
}
