export function render({ model }) {
  const box = Object.assign(document.createElement("label"), { className: `slider ${model.look}`, title: model.hint })
  const range = Object.assign(document.createElement("input"), { type: "range", ariaLabel: model.label })
  const name = Object.assign(document.createElement("span"), { className: "label", textContent: model.label })
  const reading = Object.assign(document.createElement("span"), { className: "reading" })
  box.append(name, range, reading)

  let unanswered = null // the latest pick; echoes of earlier ones must not pull the thumb back
  const read = () => (reading.textContent = range.ariaValueText = model.options[range.value][1])
  range.oninput = () => {
    read()
    model.send_msg((unanswered = model.options[range.value][0]))
  }
  const draw = () => {
    if (unanswered !== null && unanswered !== model.value) return
    unanswered = null
    range.max = model.options.length - 1
    range.value = model.options.findIndex(([value]) => value === model.value)
    read()
  }
  model.on(["options", "value"], draw)
  draw()
  return box
}
