// A pointer for the keyboard. It sends a picture the events that a mouse would, so a picture needs no keys of its own.
const PICTURES = ".bk-events, [data-picture]" // Bokeh's plots, and what dom.js's asPicture has marked
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }
const TURNS = { PageDown: 1, PageUp: -1 }
const WHEEL = { "+": -200, "=": -200, "-": 200 }
const STRIDE = 8 // pixels; twice that while a key is held
const TOOLTIP_MILLISECONDS = 150
const ALONG_EDGE = 0.382 // the middles of edges that cross would coincide

const middle = ({ x, y, width = 0, height = 0 }) => [x + width / 2, y + height / 2]
const plotOf = (picture) => [...Bokeh.index.all_views()].find((view) => view.frame && view.canvas_view?.events_el === picture)

// Where a glyph's marks are in its plot.
function marksOf(glyph) {
  const { sx, sy, sdw, sdh, sx0, sy0, sx1, sy1, sxs, sys } = glyph
  const place = (at) =>
    sdw ? [sx[at] + sdw[at] / 2, sy[at] - sdh[at] / 2]
    : sx0 ? [sx0[at] + ALONG_EDGE * (sx1[at] - sx0[at]), sy0[at] + ALONG_EDGE * (sy1[at] - sy0[at])]
    : sxs ? [sxs, sys].map((lines) => lines.get(at)[lines.get(at).length >> 1])
    : sy ? [sx[at], sy[at]] : glyph.scenterxy(at)
  return Array.from({ length: glyph.data_size }, (_, at) => place(at))
}

// The boxes of all that has something to say to a pointer.
function partsOf(picture) {
  const plot = plotOf(picture), corner = picture.getBoundingClientRect()
  const inWindow = (box) => ({ ...box, x: corner.x + box.x, y: corner.y + box.y })
  if (picture.cells) return picture.cells().map(inWindow)
  if (!plot) return [...picture.querySelectorAll("[title], :has(> title)")].map((node) => ({ ...node.getBoundingClientRect().toJSON(), node }))
  const hovered = plot.model.toolbar.tools.filter((tool) => tool.tooltips).flatMap((tool) => tool.renderers).reverse()
  return hovered.filter((renderer) => renderer.visible).flatMap((renderer) => marksOf(plot.views.find_one(renderer).glyph))
    .filter(([x, y]) => plot.frame.bbox.contains(x, y)).map(([x, y]) => inWindow({ x, y }))
}

// The nearest part in a direction. Straying sideways counts for more.
function partToward(parts, from, [across, down]) {
  const [x, y] = middle(parts[from])
  const costs = parts.map(middle).map(([toX, toY]) => {
    const [ahead, aside] = [(toX - x) * across + (toY - y) * down, (toX - x) * down + (toY - y) * across]
    return ahead > 1 ? ahead + 4 * Math.abs(aside) : Infinity
  })
  const least = costs.reduce((a, b) => Math.min(a, b))
  return least < Infinity ? costs.indexOf(least) : from
}

function keyboardCursor() {
  const make = (className, properties) => Object.assign(document.createElement("div"), { className }, properties)
  const [mark, reading, help] = [make("cursor"), make("reading", { ariaLive: "polite" }), make("help")]
  const caption = make("caption"), layer = make("keyboard", { hidden: true })
  caption.append(reading, help)
  layer.append(mark, caption)
  document.body.append(layer)

  const places = new Map() // by a picture's name, so that it outlasts a new drawing
  let picture = null, place, spot, isDragging = false, telling
  const jumps = () => picture.dataset.picture === "parts"

  function send(type, more = {}) {
    const [clientX, clientY] = middle(spot), Kind = type === "wheel" ? WheelEvent : PointerEvent
    const settings = { bubbles: true, composed: true, cancelable: true, isPrimary: true, pointerType: "mouse", buttons: +isDragging }
    picture.setPointerCapture = () => {} // the browser knows no such pointer, and would throw
    ;(spot.node ?? picture).dispatchEvent(new Kind(type, { ...settings, clientX, clientY, ...more }))
    delete picture.setPointerCapture
  }
  const press = () => ((isDragging = true), send("pointerdown"))
  const release = () => isDragging && ((isDragging = false), send("pointerup"))

  function show() {
    const { x, y, width, height } = picture.getBoundingClientRect()
    if (jumps()) {
      const parts = partsOf(picture)
      place.part = Math.min(Math.max(place.part, 0), parts.length - 1)
      spot = parts[place.part]
    }
    if (!jumps() || !spot) spot = { x: x + place.across * width, y: y + place.down * height }
    const [left, top] = middle(spot)
    Object.assign(mark.style, { left: `${left}px`, top: `${top}px`, width: `${spot.width ?? 0}px`, height: `${spot.height ?? 0}px` })
  }

  function point() {
    if (jumps()) partsOf(picture)[place.part]?.node?.scrollIntoView({ block: "nearest", inline: "nearest" })
    show()
    send("pointermove")
    clearTimeout(telling)
    telling = setTimeout(tell, TOOLTIP_MILLISECONDS)
  }

  // Whatever a mouse would be told there: a browser shows no title for this pointer, and reads no tooltip aloud.
  function tell() {
    const tips = [...document.querySelectorAll(".bk-Tooltip")].filter((tip) => tip.checkVisibility())
    const titled = spot.node ?? picture
    reading.classList.toggle("unseen", tips.length > 0)
    reading.textContent = tips.flatMap((tip) => [...tip.shadowRoot.querySelectorAll("div")].filter((each) => each.parentNode === tip.shadowRoot))
      .map((part) => part.innerText).join(" ").trim() || titled.title || titled.querySelector(":scope > title")?.textContent || titled.ariaDescription || ""
  }

  function glideTo(left, top) {
    const { x, y, width, height } = picture.getBoundingClientRect(), inside = (share) => Math.min(Math.max(share, 0.002), 0.998)
    if (width && height) Object.assign(place, { across: inside((left - x) / width), down: inside((top - y) / height) })
  }

  function move(way, { shiftKey, repeat }) {
    const parts = jumps() ? partsOf(picture) : []
    if (parts.length) return (place.part = partToward(parts, place.part, way))
    if (shiftKey && !isDragging) press()
    glideTo(...middle(spot).map((at, axis) => at + way[axis] * STRIDE * (repeat ? 2 : 1)))
  }

  function turn(way) {
    const parts = partsOf(picture)
    if (!parts.length) return
    place.part = (Math.max(place.part + way, -1) + parts.length) % parts.length
    glideTo(...middle(parts[place.part]))
  }

  return {
    // Returns whether the key was for the cursor.
    take(event) {
      const { key } = event
      if (!picture || !(key in ARROWS || key in TURNS || key in WHEEL || key === "Enter")) return false
      show()
      if (key in ARROWS) move(ARROWS[key], event)
      if (key in TURNS) turn(TURNS[key])
      point()
      if (key in WHEEL) send("wheel", { deltaY: WHEEL[key] })
      if (key === "Enter" && !isDragging) press(), release(), send("click", { detail: 1 })
      return true
    },
    release,
    // The cursor goes to this element if it is a picture, and otherwise away.
    follow(node) {
      const isRedrawn = picture && node && nameOf(picture) === nameOf(node)
      if (picture) release(), send("pointerout"), send("pointerleave"), (picture.style.outline = "")
      picture = node?.matches(PICTURES) ? node : null
      layer.hidden = !picture
      if (!picture) return clearTimeout(telling)
      const name = plotOf(picture)?.el.ariaLabel
      if (name) Object.assign(picture, { role: "application", ariaLabel: name })
      const outlineOffset = name ? "-4px" : "-2px" // theme.py trims a plot's edges
      Object.assign(picture.style, { outline: "2px solid var(--mui-palette-primary-main)", outlineOffset })
      if (!places.has(nameOf(picture))) places.set(nameOf(picture), { across: 0.5, down: 0.5, part: -1 })
      place = places.get(nameOf(picture))
      if (!isRedrawn) reading.textContent = ""
      help.textContent = `Arrows move · Enter clicks · Page Down: next part${jumps() ? "" : " · Shift+arrows drag"} · Tab leaves`
      show()
    },
    remove: () => layer.remove(),
  }
}
