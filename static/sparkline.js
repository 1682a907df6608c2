export function render({ model }) {
  const picture = svg("svg", { viewBox: "0 -5 100 110", preserveAspectRatio: "none", role: "img" })
  const [before, after] = ["before", "after"].map((name) => svg("polyline", { class: name }))
  const now = svg("line", { y1: -5, y2: 105 })
  picture.append(before, after, now)
  const caption = element("div", { className: "wrap muted" })
  const box = element("div", { className: "sparkline", title: model.hint }, picture, caption)
  const points = (heights) => heights.map((height, at) => `${(100 * at) / (heights.length - 1)},${100 - 100 * height}`).join(" ")
  const draw = () => {
    before.setAttribute("points", points(model.before))
    after.setAttribute("points", points(model.after))
    for (const end of ["x1", "x2"]) now.setAttribute(end, 100 * model.now)
    caption.textContent = picture.ariaLabel = model.caption
  }
  model.on(["before", "after", "now", "caption"], draw)
  draw()
  return box
}
