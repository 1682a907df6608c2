export function render({ model }) {
  const form = element("div", { className: `form ${model.look}` })
  const draw = () => reconcile(form, model.fields, (field) => fieldRow(model, field))
  model.on(["fields", "answered"], draw)
  draw()
  return form
}
