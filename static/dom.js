// An element with its properties and children. A child that is a string becomes text, never markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties)
  made.append(...children.filter((child) => child || child === 0))
  return made
}

function iconButton(icon, label, onclick, properties = {}) {
  const parts = [element("span", { className: "icon", ariaHidden: "true" }, icon), element("span", { className: "label" }, label)]
  return element("button", { type: "button", ariaLabel: label, onclick, ...properties }, ...parts)
}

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

function saveFile(name, blob) {
  const href = URL.createObjectURL(blob)
  element("a", { href, download: name }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60000)
}

const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`

// Saves a file that the server sent.
const saveSent = async ({ name, content }) => saveFile(name, await (await fetch(`data:application/octet-stream;base64,${content}`)).blob())
