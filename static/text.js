export function render({ model }) {
  const text = document.createElement("div")
  const draw = () => {
    Object.assign(text, { textContent: model.text, title: model.hint, className: `text ${model.look}` })
    text.role = model.role || null
  }
  model.on(["text", "hint", "look"], draw)
  draw()
  return text
}
