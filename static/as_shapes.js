// A part of the page as it is on the screen, redrawn as the shapes of an SVG.
const LEFT_OUT = "style, link, [aria-hidden=true], [popover], input[type]:not([type=text], [type=number]), .no-download, " +
  "button:not([aria-pressed=true], th button), button.tab"
// What a style sheet may have given to a shape, and a file must therefore spell out.
const SHAPE_STYLES = `fill fill-opacity stroke stroke-width stroke-opacity stroke-dasharray stroke-linecap stroke-linejoin
  opacity display visibility font-family font-size font-weight font-style text-anchor dominant-baseline paint-order
  stop-color vector-effect marker-end image-rendering`.split(/\s+/)

const place = ({ x, y, width, height }) => ({ x, y, width, height })
const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom
const isCut = (box, frame) => Math.max(frame.top - box.top, box.bottom - frame.bottom) > Math.min(box.height / 4, 6)
const framed = (box, ...children) => svg("svg", { ...place(box), viewBox: Object.values(place(box)).join(" ") }, ...children)
const typeOf = (style) =>
  ({ fill: style.color, "font-size": style.fontSize, "font-weight": style.fontWeight, "font-style": style.fontStyle })

// Each line of a text node, held to its width on the screen, since the slide may lack the page's font.
function lines(node, frame) {
  const range = document.createRange(), found = []
  for (const { 0: word, index } of node.data.matchAll(/\S+/g)) {
    range.setStart(node, index)
    range.setEnd(node, index + word.length)
    const box = range.getBoundingClientRect(), last = found.at(-1)
    if (!box.width || !overlap(box, frame) || isCut(box, frame)) continue
    if (last && Math.abs(last.top - box.top) < 2) Object.assign(last, { text: `${last.text} ${word}`, right: box.right })
    else found.push({ ...box.toJSON(), text: word })
  }
  const type = typeOf(getComputedStyle(node.parentElement ?? node.parentNode.host))
  return found.map(({ left, right, top, height, text }) =>
    svg("text", { x: left, y: top + height * 0.79, textLength: right - left, lengthAdjust: "spacingAndGlyphs", ...type }, text))
}

function drawing(picture, box) {
  const copy = picture.cloneNode(true), copies = [copy, ...copy.querySelectorAll("*")]
  for (const [index, original] of [picture, ...picture.querySelectorAll("*")].entries()) {
    const style = getComputedStyle(original)
    copies[index].removeAttribute("style")
    for (const name of SHAPE_STYLES) copies[index].setAttribute(name, style.getPropertyValue(name))
  }
  for (const each of copy.querySelectorAll(".no-download, [display=none]")) each.remove()
  for (const [name, value] of Object.entries(place(box))) copy.setAttribute(name, value)
  return copy
}

function plotted(view, box) {
  // Bokeh's SVG writer fails on a font size in rem, which is how the page's plots grow with the window.
  const writer = Object.getPrototypeOf(view.canvas_view.create_layer_svg().ctx), parse = writer.__parseFont
  const rem = parseFloat(getComputedStyle(document.documentElement).fontSize)
  writer.__parseFont = function () {
    return parse.call({ font: this.font.replace(/([.\d]+)rem/, (_, size) => `${size * rem}px`) })
  }
  try {
    return svg("g", { transform: `translate(${box.x} ${box.y})` }, view.export("svg").canvas)
  } finally {
    writer.__parseFont = parse
  }
}

function backdrop(node, style, box) {
  const edges = ["Top", "Right", "Bottom", "Left"].every((side) => parseFloat(style[`border${side}Width`]))
  const rx = Math.min(parseFloat(style.borderTopLeftRadius), box.height / 2)
  const shapes = []
  if (edges || style.backgroundColor !== "rgba(0, 0, 0, 0)")
    shapes.push(svg("rect", { ...place(box), rx, fill: style.backgroundColor, stroke: edges ? style.borderTopColor : "none" }))
  const isColourBar = style.backgroundSize === "auto" && style.backgroundImage.startsWith("linear-gradient(to right")
  const stops = isColourBar && style.backgroundImage.match(/rgba?\(.*?\)/g)
  if (stops) {
    const id = `bar-${Math.round(box.x)}-${Math.round(box.y)}`
    const stop = (colour, at) => svg("stop", { offset: at / (stops.length - 1), "stop-color": colour })
    shapes.push(svg("linearGradient", { id }, ...stops.map(stop)), svg("rect", { ...place(box), rx, fill: `url(#${id})` }))
  }
  if (node.matches("mfrac")) { // the browser draws a fraction's bar, with no element for it
    const [above, below] = [...node.children].map((part) => part.getBoundingClientRect())
    shapes.push(svg("rect", { ...place(box), y: (above.bottom + below.top) / 2, height: 1, fill: style.color }))
  }
  return shapes
}

// The shapes for a node and all within it, in the window's coordinates. `frame` is the part that is not scrolled away.
function shapes(node, frame, plots) {
  if (node instanceof Text) return lines(node, frame)
  if (!(node instanceof Element) || node.matches(LEFT_OUT)) return []
  const style = getComputedStyle(node), box = node.getBoundingClientRect()
  if (style.display === "none" || style.visibility === "hidden" || (box.width && !overlap(box, frame))) return []
  if (plots.has(node)) return [plotted(plots.get(node), box)]
  if (node.matches("figure, tr") && isCut(box, frame)) return []
  if (node.matches("svg")) return [drawing(node, box)]
  if (node.matches("select, input")) {
    const at = { x: box.x + parseFloat(style.paddingLeft), y: box.y + box.height / 2 + parseFloat(style.fontSize) * 0.35 }
    const text = svg("text", { ...at, ...typeOf(style) }, node.selectedOptions?.[0]?.text ?? node.value)
    return [framed(box, text)]
  }
  const own = backdrop(node, style, box)
  if (node.matches("canvas, img"))
    return [...own, svg("image", { ...place(box), href: node.src ?? node.toDataURL(), preserveAspectRatio: "none" })]
  const clips = style.overflow !== "visible"
  const inner = [...(node.shadowRoot ?? node).childNodes].flatMap((child) => shapes(child, clips ? box : frame, plots))
  return [...own, ...(clips && inner.length ? [framed(box, ...inner)] : inner)]
}
