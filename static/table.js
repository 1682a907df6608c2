const LONG_NAME = 32 // letters; a longer one, such as a question, stands above its value

export function render({ model }) {
  const list = document.createElement("dl")
  const cell = (tag, textContent, className) => Object.assign(document.createElement(tag), { textContent, className })
  const row = ([name, value]) => [cell("dt", name, name.length > LONG_NAME ? "long" : ""), cell("dd", value, "")]
  const draw = () => list.replaceChildren(...model.rows.flatMap(row))
  model.on("rows", draw)
  draw()
  return list
}
