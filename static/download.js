// Saves the chart or view around this button as it is on the screen: as one SVG, or as a PNG made from that.
const PNG_WIDTH = 3000
const FONT = "Roboto, Helvetica, Arial, sans-serif"

function slide(subject, { title, caption, runs }) {
  const plots = new Map([...Bokeh.index.all_views()].filter((view) => view.canvas_view && view.frame).map((view) => [view.el, view]))
  const box = subject.getBoundingClientRect(), style = getComputedStyle(subject)
  const colour = (name) => style.getPropertyValue(`--mui-palette-${name}`)
  const size = box.width / 60 + 7, margin = size * 0.7, top = margin + size * 2.4
  const row = size * 1.1, bottom = top + box.height
  const [width, height] = [box.width + 2 * margin, bottom + runs.length * row + margin].map(Math.round)
  const key = ([name, fill], at) =>
    svg("g", { transform: `translate(${margin + 8} ${bottom + (at + 0.9) * row})`, "font-size": size * 0.75 },
      svg("rect", { y: -size * 0.36, width: size, height: size / 5, fill }),
      svg("text", { x: size * 1.3, fill: colour("text-primary") }, name))
  const content = [...subject.shadowRoot.childNodes].flatMap((child) => shapes(child, box, plots))
  const titleSize = Math.min(size, (1.8 * box.width) / title.length)
  return svg(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT, style: "image-rendering: pixelated" },
    svg("rect", { width, height, fill: colour("background-paper") }),
    svg("text", { x: margin + 8, y: margin + size * 0.9, "font-size": titleSize, "font-weight": 700, fill: colour("text-primary") }, title),
    svg("text", { x: margin + 8, y: margin + size * 2, "font-size": size * 0.75, fill: colour("text-secondary") }, caption),
    svg("g", { transform: `translate(${margin - box.x} ${top - box.y})` }, ...content),
    ...runs.map(key),
  )
}

async function asFile(picture, format) {
  for (const each of picture.querySelectorAll("[font-family^=Roboto]")) each.removeAttribute("font-family") // leaves FONT
  const text = new XMLSerializer().serializeToString(picture)
  if (format === "svg") return new Blob([text], { type: "image/svg+xml" })
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(text)}` })
  await image.decode()
  const canvas = new OffscreenCanvas(PNG_WIDTH, Math.round((PNG_WIDTH * image.height) / image.width))
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height)
  return canvas.convertToBlob()
}

function subjectOf(view) {
  while (!view.model.css_classes.includes("downloadable")) view = view.parent
  return view.child_views.find((child) => child.model.css_classes.includes("downloadable"))?.el ?? view.el
}

export function render({ model, view }) {
  const format = (suffix, text) => element("button", { className: "quiet", onclick: () => (menu.hidePopover(), model.send_msg(suffix)) }, text)
  const menu = element("div", { popover: "auto", className: "formats" }, format("png", "PNG image"), format("svg", "SVG drawing"))
  const button = element("button", { className: "quiet", ariaLabel: model.hint, title: model.hint, popoverTargetElement: menu }, symbol("download"))
  button.onclick = () => {
    const { bottom, right } = button.getBoundingClientRect()
    menu.style.inset = `${bottom}px ${innerWidth - right}px auto auto`
  }
  model.on("msg:custom", async (order) => {
    try {
      saveFile(order.file, await asFile(slide(subjectOf(view), order), order.format))
    } catch (error) {
      model.send_msg({ failure: String(error) })
    }
  })
  return element("div", {}, button, menu)
}
