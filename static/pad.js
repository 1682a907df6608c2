// A pad to draw on, and below it the saliency map. The ink appears at once; the server hears of it many times a second.
const SEND_MILLISECONDS = 40, LEAST_MOVE = 0.008

export function render({ model }) {
  const ink = svg("path", { class: "ink" }), invitation = svg("text", { x: 50, y: 94, "font-size": 7.5, class: "no-download" })
  const pad = svg("svg", { viewBox: "0 0 100 100", class: "pad" }, svg("rect", { width: 100, height: 100, rx: 4 }), ink, invitation)
  asPicture(pad, "Drawing pad", "freely")
  let strokes = [], isExample, sending = null

  const paint = () => {
    const path = (stroke) => `M${[stroke[0], ...stroke].map(([x, y]) => `${x * 100} ${y * 100}`).join("L")}`
    ink.setAttribute("d", strokes.map(path).join(""))
    ink.setAttribute("stroke-width", (model.content.pen ?? 0) * 100)
    invitation.textContent = isExample || !strokes.length ? "Draw here" : ""
  }
  const changed = () => {
    paint()
    sending ??= setTimeout(() => ((sending = null), model.send_msg(strokes)), SEND_MILLISECONDS)
  }
  onDrag(pad, {
    start(point) {
      strokes = [...(isExample ? [] : strokes), [point]]
      isExample = false
      changed()
    },
    move([x, y]) {
      const last = strokes.at(-1)?.at(-1)
      if (last && Math.hypot(x - last[0], y - last[1]) > LEAST_MOVE) strokes.at(-1).push([x, y]), changed()
    },
    end: changed,
  })
  const load = () => {
    strokes = structuredClone(model.content.strokes ?? [])
    isExample = model.content.is_example
    paint()
  }

  const map = asPicture(element("canvas"), "Saliency map", "freely"), bar = element("canvas", { className: "bar", height: 1 })
  const [subject, low, high] = ["text", "", ""].map((look) => element("span", { className: `muted ${look}` }))
  const meaning = "The gradient of the predicted class's score for each pixel: brightening a red pixel raises it, and a blue one lowers it."
  const words = element("div", { title: meaning }, element("b", {}, "Saliency"), subject, bar, element("div", { className: "ends" }, low, high))
  const saliency = element("div", { className: "saliency" }, map, words)
  const fill = (canvas, rows) => {
    const context = Object.assign(canvas, { width: rows[0].length, height: rows.length }).getContext("2d")
    rows.forEach((row, y) => row.forEach((colour, x) => Object.assign(context, { fillStyle: colour }).fillRect(x, y, 1, 1)))
  }
  const shade = () => {
    const { values, limit, name } = model.saliency, { palette } = model.content
    saliency.style.display = values && palette ? "" : "none"
    if (!values || !palette) return
    fill(map, values.map((row) => row.map((value) => palette[Math.round(((value / limit + 1) / 2) * (palette.length - 1))])))
    fill(bar, [palette])
    subject.textContent = `for ${name}`
    low.textContent = short(-limit, 2)
    high.textContent = short(limit, 2)
  }
  map.onpointermove = (event) => {
    const [x, y] = within(map, event), [column, row] = [x * map.width, y * map.height].map((at) => Math.floor(at * 0.9999))
    map.title = `Row ${row}, column ${column}: ${short(model.saliency.values[row][column], 4)}`
  }
  model.on("content", load)
  model.on(["content", "saliency"], shade)
  load()
  shade()
  return element("div", { className: "part sketch" }, pad, saliency)
}
