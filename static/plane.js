// A square to put points in: a click adds one, and a drag sprays them. The server keeps them, and hears of each gesture.
const SPRAY_GAP = 0.018, SPRAY_SPREAD = 0.03 // as shares of the side

export function render({ model }) {
  const dots = svg("g"), labels = svg("g", { "font-size": 4.2 })
  const ground = asPicture(svg("rect", { width: 100, height: 100, rx: 1.5, class: "ground" }), "Plane of points", "freely")
  const rules = svg("path", { d: "M25 0V100M50 0V100M75 0V100M0 25H100M0 50H100M0 75H100", class: "rule", "stroke-width": 0.3 })
  const square = svg("g", { class: "plane" }, ground, rules, dots)
  const picture = svg("svg", { viewBox: "-13 -1 114 108", style: "touch-action: none" }, square, labels)
  const classes = element("div", { className: "classes", role: "radiogroup", ariaLabel: "Class" }), note = element("p", { className: "muted no-download" })
  let chosen = 0, added = [], last

  function dot([x, y, label]) {
    const [[left, right], [bottom, top]] = model.content.bounds
    const at = { cx: (100 * (x - left)) / (right - left), cy: (100 * (top - y)) / (top - bottom) }
    return svg("circle", { ...at, r: 1.35, fill: model.content.colours[label], class: "dot" })
  }
  function add(across, down) {
    if (Math.min(across, down) < 0 || Math.max(across, down) > 1) return
    const [[left, right], [bottom, top]] = model.content.bounds
    added.push([left + across * (right - left), top - down * (top - bottom), chosen])
    dots.append(dot(added.at(-1)))
  }
  const scattered = (at) => at + SPRAY_SPREAD * Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random())
  onDrag(ground, {
    start: (point) => add(...(last = point)),
    move([x, y]) {
      const [fromX, fromY] = last, count = Math.floor(Math.hypot(x - fromX, y - fromY) / SPRAY_GAP)
      for (let done = 1; done <= count; done++)
        add(scattered(fromX + ((x - fromX) * done) / count), scattered(fromY + ((y - fromY) * done) / count))
      if (count) last = [x, y]
    },
    end: () => (model.send_msg(added), (added = [])),
  })

  function drawClasses() {
    const { names, counts, colours } = model.content
    const option = (name, label) => {
      const radio = element("input", { type: "radio", name: "class", ariaLabel: name, onchange: () => (chosen = label) })
      radio.checked = label === chosen
      const swatch = element("i", { style: `background: ${colours[label]}` })
      return element("label", {}, radio, swatch, element("span", { className: "text" }, name), element("span", { className: "muted" }, counts[label]))
    }
    classes.replaceChildren(...names.map(option))
  }
  function draw() {
    const { points, bounds: [[left, right], [bottom, top]], names } = model.content
    if (chosen >= names.length) chosen = 0
    dots.replaceChildren(...[...points, ...added].map(dot))
    const label = (x, y, text, look) => svg("text", { x, y, class: `axis ${look}` }, text)
    labels.replaceChildren(
      label(0, 104, short(left, 2), "start"), label(50, 104, "x", ""), label(100, 104, short(right, 2), "end"),
      label(-1.5, 98, short(bottom, 2), "end"), label(-1.5, 2, short(top, 2), "end"),
      svg("text", { class: "axis", transform: "translate(-5 50) rotate(-90)" }, "y"),
    )
    note.textContent = model.content.note || "Choose a class. Click to add a point, or drag to spray."
    drawClasses()
  }
  model.on("content", draw)
  draw()
  const side = element("aside", {}, element("div", { className: "heading" }, "Your points"), classes, note)
  return element("div", { className: "part points" }, side, element("div", { className: "room" }, picture))
}
