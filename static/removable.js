export function render({ model }) {
  const list = element("ol", { ariaLabel: model.label })
  const row = ({ key }) => {
    const text = element("span", { className: "wrap" })
    const remove = element("button", { className: "quiet", onclick: () => model.send_msg({ key, value: "remove" }) }, symbol("close"))
    const item = element("li", { className: "entry" }, text, remove)
    item.update = (each) => {
      text.textContent = each.text
      remove.title = remove.ariaLabel = `Remove: ${each.text}`
    }
    return item
  }
  const draw = () => reconcile(list, model.items, row)
  model.on("items", draw)
  draw()
  return list
}
