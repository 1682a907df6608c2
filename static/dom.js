// Elements with their settings and children. A child that is a string becomes text, never markup.
const element = (tag, properties = {}, ...children) => built(document.createElement(tag), properties, children)
const svg = (tag, attributes = {}, ...children) => built(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children)

function built(node, settings, children) {
  for (const [name, value] of Object.entries(settings))
    node instanceof HTMLElement || name.startsWith("on") ? (node[name] = value) : node.setAttribute(name, value)
  node.append(...children.filter((child) => child || child === 0))
  return node
}

// Lets the keyboard point at it; see cursor.js. Its arrows jump among the titled "parts", or else move "freely".
function asPicture(node, ariaLabel, moves = "parts") {
  node.dataset.picture = moves
  return Object.assign(node, { ariaLabel, role: "application", tabIndex: 0 })
}

const symbol = (name) => element("span", { className: "icon", ariaHidden: "true" }, name)

function iconButton(icon, label, onclick, properties = {}) {
  const parts = [symbol(icon), element("span", { className: "label" }, label)]
  return element("button", { type: "button", ariaLabel: label, onclick, ...properties }, ...parts)
}
