// What the forms share.

// Makes a parent's children match the items. Those that stay are updated in place, so they keep the focus.
function reconcile(parent, items, create) {
  const old = new Map([...parent.children].map((child) => [child.dataset.key, child]))
  for (const [key, child] of old) if (!items.some((item) => item.key === key)) child.remove()
  items.forEach((item, place) => {
    const child = old.get(item.key) ?? create(item)
    child.dataset.key = item.key
    child.update(item)
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place] ?? null)
  })
}

function fieldRow(model, { key, options, value, is_text }) {
  const type = options.length ? "menu" : typeof value === "boolean" ? "checkbox" : is_text ? "text" : "number"
  const input = type === "menu" ? element("select") : element("input", { type })
  const name = element("span", { className: "name" })
  const error = element("div", { className: "wrap bad reason", role: "alert" })
  const row = element("div", { className: "field" }, element("label", {}, name, input), error)
  let typing = false
  const read = () => {
    // A one-line box cannot hold a new line, so that is typed as \n, and a backslash as two.
    if (type === "text") return input.value.replace(/\\([n\\])/g, (_, letter) => (letter === "n" ? "\n" : "\\"))
    if (type !== "number") return type === "menu" ? input.value : input.checked
    return input.validity.badInput ? "not a number" : input.value === "" ? null : input.valueAsNumber
  }
  input.oninput = () => (typing = true)
  input.onblur = () => (typing = false)
  input.onchange = () => {
    typing = false
    model.send_msg({ key, value: read() })
  }
  row.update = (field) => {
    name.textContent = input.ariaLabel = field.label
    row.title = field.hint
    error.textContent = field.error
    input.ariaInvalid = Boolean(field.error)
    if (type === "checkbox") input.checked = field.value
    if (type === "menu" && input.dataset.options !== String(field.options)) {
      input.dataset.options = field.options
      input.replaceChildren(...field.options.map(([value, text]) => new Option(text, value)))
    }
    if (type === "number") {
      Object.assign(input, { min: field.low, max: field.high, step: field.step ?? "any", placeholder: field.empty })
    }
    if (type !== "checkbox" && !typing) input.value = is_text ? field.value.replaceAll("\\", "\\\\").replaceAll("\n", "\\n") : field.value
  }
  return row
}
