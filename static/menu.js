export function render({ model }) {
  const menu = document.createElement("select")
  menu.onchange = () => model.send_msg(menu.value)
  // A closed menu would pick each option that the arrows pass, and so start every experiment on the way.
  menu.onkeydown = (event) => {
    if (!["ArrowDown", "ArrowUp"].includes(event.key) || !menu.showPicker) return
    event.preventDefault()
    menu.showPicker()
  }
  const draw = () => {
    menu.replaceChildren()
    for (const [value, text] of model.options) {
      const label = model.groups[value]
      if (label && menu.lastChild?.label !== label) menu.append(Object.assign(document.createElement("optgroup"), { label }))
      const parent = label ? menu.lastChild : menu
      parent.append(new Option(text, value))
    }
    Object.assign(menu, { value: model.value, ariaLabel: model.label, title: model.hint, className: model.look })
  }
  model.on(["options", "value", "hint"], draw)
  draw()
  return menu
}
