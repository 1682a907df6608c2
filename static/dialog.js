// Shows a modal dialog in `host`. Submitting its form calls `onsubmit` and closes it.
function showDialog(host, title, contents, actions = [], onsubmit = () => {}) {
  const close = iconButton("", "Close", () => dialog.close())
  const form = element("form", { method: "dialog", onsubmit }, element("h2", {}, title), ...contents, element("footer", {}, close, ...actions))
  const dialog = element("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, form)
  dialog.onkeydown = (event) => event.stopPropagation() // the page's shortcuts must not act behind it
  host.append(dialog)
  dialog.showModal()
  return dialog
}

function acceptDrops(dialog, take) {
  dialog.ondragover = (event) => event.preventDefault()
  dialog.ondrop = (event) => (event.preventDefault(), take(event.dataTransfer.files))
}
