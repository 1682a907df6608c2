export function render({ model }) {
  const list = element("ul", { className: "legend", ariaLabel: "Runs on the charts" })
  const item = ([name, colour]) => element("li", { title: name, style: `--colour: ${colour}` }, element("span", {}, name))
  const draw = () => list.replaceChildren(...model.runs.map(item))
  model.on("runs", draw)
  draw()
  return list
}
