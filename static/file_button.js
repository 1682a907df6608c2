// The server answers a click with a file.
export function render({ model }) {
  model.on("msg:custom", saveSent)
  return iconButton("download", model.label, () => model.send_msg("click"), { className: model.look, title: model.hint })
}
