// Follows static/focus.js. Defines window.written(): each piece of text on the screen, with its box and its colour.
const painted = new WeakMap(), pen = CanvasRenderingContext2D.prototype, { fillText, clearRect } = pen
pen.clearRect = function (...box) {
  painted.delete(this.canvas)
  clearRect.apply(this, box)
}
pen.fillText = function (text, x, y) {
  const size = this.measureText(text), turn = this.getTransform()
  const corners = [[x - size.actualBoundingBoxLeft, y - size.actualBoundingBoxAscent], [x + size.actualBoundingBoxRight, y + size.actualBoundingBoxDescent]]
  const [from, to] = corners.map(([x, y]) => turn.transformPoint({ x, y }))
  painted.set(this.canvas, [...(painted.get(this.canvas) ?? []), { text, from, to, colour: this.fillStyle, opacity: this.globalAlpha }])
  fillText.call(this, text, x, y)
}
for (const view of window.Bokeh?.index.all_views() ?? []) if (view.frame) view.request_repaint()

const swatch = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true })
function rgba(colour) {
  swatch.clearRect(0, 0, 1, 1)
  Object.assign(swatch, { fillStyle: colour }).fillRect(0, 0, 1, 1)
  return [...swatch.getImageData(0, 0, 1, 1).data]
}

// A dialog lies above all that holds it.
const lineage = (node) => (node ? [node, ...lineage(!node.matches("dialog") && (node.parentElement ?? node.parentNode?.host))] : [])

let tooltips = []

// Nothing, if it is hidden, scrolled away, disabled or under a tooltip.
function piece(node, text, box, colour, opacity = 1) {
  if (!text.trim() || box.width < 2 || box.height < 2 || !node.checkVisibility({ visibilityProperty: true })) return []
  const line = lineage(node), [x, y] = [box.x + box.width / 2, box.y + box.height / 2]
  const isCut = (each) => {
    const { left, right, top, bottom } = each.getBoundingClientRect(), style = getComputedStyle(each)
    return style.overflow !== "visible" && style.display !== "contents" && (x < left || x > right || y - 3 < top || y + 3 > bottom)
  }
  if (line.some((each) => each.matches(":disabled, [aria-disabled=true], [inert]") || (each !== document.body && isCut(each)))) return []
  const isOver = ({ left, right, top, bottom }) => box.x < right && box.x + box.width > left && box.y < bottom && box.y + box.height > top
  if (tooltips.some((tip) => !line.includes(tip) && isOver(tip.getBoundingClientRect()))) return []
  const ink = rgba(colour)
  ink[3] *= line.reduce((all, each) => all * getComputedStyle(each).opacity, opacity)
  return ink[3] ? [{ text, ink, box: [box.x, box.y, box.x + box.width, box.y + box.height] }] : []
}

function piecesOf(node) {
  const style = getComputedStyle(node), box = node.getBoundingClientRect(), range = document.createRange()
  if (node.matches("canvas")) return (painted.get(node) ?? []).flatMap(({ text, from, to, colour, opacity }) => {
    const scale = box.width / node.width
    const own = DOMRect.fromRect({ x: box.x + scale * from.x, y: box.y + scale * from.y, width: scale * (to.x - from.x), height: scale * (to.y - from.y) })
    return piece(node, text, { x: own.left, y: own.top, width: Math.abs(own.width), height: Math.abs(own.height) }, colour, opacity)
  })
  if (node.matches(`select, ${FIELDS}`)) return piece(node, node.selectedOptions?.[0]?.text ?? node.value, box, style.color)
  return [...node.childNodes].filter((child) => child instanceof Text).flatMap((child) => {
    range.selectNode(child)
    return piece(node, child.data, range.getClientRects()[0] ?? new DOMRect(), node instanceof SVGElement ? style.fill : style.color)
  })
}

const FIELDS = "textarea, input:not([type=checkbox], [type=radio], [type=range])"
function onTop() {
  const all = descendants(document.body), dialog = all.find((each) => each.matches("dialog[open]"))
  tooltips = all.filter((each) => each.matches("[role=tooltip], .keyboard .caption"))
  return dialog ? descendants(dialog) : all
}
window.written = () => onTop().flatMap(piecesOf)
window.borders = () => onTop().filter((each) => each.matches(`select, ${FIELDS}`) && parseFloat(getComputedStyle(each).borderTopWidth))
  .flatMap((each) => piece(each, `the border of ${nameOf(each)}`, each.getBoundingClientRect(), getComputedStyle(each).borderTopColor))
  .map(({ box: [left, top, , bottom], ...rest }) => ({ ...rest, box: [left - 3, top, left, bottom] })) // against what is beside it
