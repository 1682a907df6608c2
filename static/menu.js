export function render({ model }) {
  const menu = document.createElement("select")
  menu.onchange = () => model.send_msg(menu.value)
  const draw = () => {
    menu.replaceChildren(...model.options.map(([value, text]) => new Option(text, value)))
    Object.assign(menu, { value: model.value, ariaLabel: model.label, title: model.hint, className: model.look })
  }
  model.on(["options", "value", "hint"], draw)
  draw()
  return menu
}
