export function render({ model }) {
  const list = document.createElement("dl")
  const cell = (tag, textContent) => Object.assign(document.createElement(tag), { textContent })
  const draw = () => list.replaceChildren(...model.rows.flatMap(([name, value]) => [cell("dt", name), cell("dd", value)]))
  model.on("rows", draw)
  draw()
  return list
}
