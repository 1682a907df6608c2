export function render({ model }) {
  const button = document.createElement("button")
  const icon = Object.assign(document.createElement("span"), { className: "icon", ariaHidden: "true" })
  const label = Object.assign(document.createElement("span"), { className: "label" })
  button.append(icon, label)
  button.onclick = () => model.disabled || model.send_msg("click")
  const draw = () => {
    icon.textContent = model.icon
    label.textContent = button.ariaLabel = model.label
    // Not `disabled`, which would take the focus away from Step when the run ends.
    Object.assign(button, { title: model.hint, className: model.look, ariaDisabled: model.disabled })
    button.ariaPressed = model.pressed
  }
  model.on(["label", "icon", "hint", "look", "disabled", "pressed"], draw)
  draw()
  return button
}
