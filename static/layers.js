const ACTIONS = [
  ["up", "arrow_upward", (name) => `Move ${name} up`],
  ["down", "arrow_downward", (name) => `Move ${name} down`],
  ["delete", "delete", (name) => `Delete ${name}`],
]

function layerCard(model, { key }, act) {
  const [number, title, detail, shape, count] = ["number", "title", "detail", "shape", "count"].map((className) =>
    element("span", { className }))
  const head = element("button", { className: "head" }, number, element("span", { className: "what" }, title, detail),
    element("span", { className: "size" }, shape, count))
  head.onclick = () => model.send_msg({ key, value: "toggle" })
  const buttons = ACTIONS.map(([action, icon]) =>
    element("button", { className: `quiet ${action}`, onclick: () => act(key, action) }, symbol(icon)))
  const summary = element("div", { className: "wrap muted summary" })
  const form = element("div", { className: "form" })
  const body = element("div", { className: "body" }, form, element("div", { className: "actions" }, summary, ...buttons))
  const problem = element("div", { className: "wrap bad reason", role: "alert" })
  const card = element("li", {}, head, problem, body)
  card.update = (layer) => {
    const name = `layer ${layer.number}`
    for (const part of [number, title, detail, shape, count, summary, problem]) {
      part.textContent = layer[part === problem ? "problem" : part === summary ? "summary" : part.className]
    }
    Object.assign(head, { ariaLabel: `Edit ${name}, ${layer.title}`, ariaExpanded: layer.open, title: layer.hint })
    ACTIONS.forEach(([, , label], place) => (buttons[place].title = buttons[place].ariaLabel = label(name)))
    buttons[0].ariaDisabled = layer.number === 1
    buttons[1].ariaDisabled = layer.number === model.cards.length
    card.className = `layer${layer.problem ? " impossible" : ""}`
    body.hidden = !layer.open
    reconcile(form, layer.fields, (field) => fieldRow(model, field))
  }
  return card
}

export function render({ model }) {
  const list = element("ol", { ariaLabel: "Layers" })
  const kinds = element("div", { className: "kinds", hidden: true })
  const add = element("button", { className: "add", ariaLabel: "Add a layer", ariaExpanded: false }, symbol("add"), "Add a layer")
  const offer = (shown) => (kinds.hidden = !(add.ariaExpanded = shown))
  add.onclick = () => {
    offer(kinds.hidden)
    kinds.scrollIntoView({ block: "nearest" })
  }
  add.onkeydown = kinds.onkeydown = (event) => {
    if (event.key !== "Escape" || kinds.hidden) return
    event.preventDefault()
    offer(false)
    add.focus()
  }
  // A card that is moved or deleted takes the focus with it, which would strand someone on the keyboard.
  let refocus = null
  const act = (key, action) => {
    refocus = () => (list.querySelector(`[data-key="${key}"] .${action}`) ?? add).focus()
    model.send_msg({ key, value: action })
  }
  for (const [kind, title, summary] of model.kinds) {
    const onclick = () => {
      offer(false)
      refocus = () => (list.querySelector("[aria-expanded=true]") ?? add).focus()
      model.send_msg({ key: "add", value: kind })
    }
    kinds.append(element("button", { title: summary, ariaLabel: `Add ${title}`, onclick }, title))
  }
  const draw = () => {
    reconcile(list, model.cards, (layer) => layerCard(model, layer, act))
    add.disabled = Boolean(model.full)
    add.title = model.full
  }
  model.on(["cards", "full"], draw)
  model.on("answered", () => {
    draw()
    refocus?.()
    refocus = null
  })
  draw()
  return element("div", {}, list, add, kinds)
}
