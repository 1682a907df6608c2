export function render({ model }) {
  const list = Object.assign(document.createElement("ul"), { className: "legend", ariaLabel: "Runs on the charts" })
  const draw = () => list.replaceChildren(...model.runs.map(([name, colour]) => {
    const item = Object.assign(document.createElement("li"), { title: name })
    item.style.setProperty("--colour", colour)
    item.append(Object.assign(document.createElement("span"), { textContent: name }))
    return item
  }))
  model.on("runs", draw)
  draw()
  return list
}
