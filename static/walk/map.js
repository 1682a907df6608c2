// The step's graph. Values run along the lower row, and weights join them from the upper. A folded layer is one box.
function layersOf(nodes) {
  const layers = []
  nodes.forEach((node, place) => {
    if (layers.at(-1)?.title !== node.layer) layers.push({ title: node.layer, places: [] })
    layers.at(-1).places.push(place)
  })
  return layers
}

function arrange(nodes, layers, isOpen, em) {
  const boxes = [], gap = 1.25 * em
  let x = 2
  for (const layer of layers) {
    Object.assign(layer, { left: x, open: isOpen(layer) })
    const least = textWidth(layer.title, 0.96 * em) + 2.1 * em
    let [lower, upper] = [x + 0.5 * em, x + least - 0.3 * em]
    for (const place of layer.open ? layer.places : []) {
      const { label, aside, inputs } = nodes[place], width = textWidth(label, 0.9 * em) + 1.1 * em
      const above = inputs.map((each) => boxes[each]).filter((box) => box.aside && box.x > x)
      const left = aside ? upper : Math.max(lower, ...above.map((box) => box.x + box.width / 2 - width / 2))
      boxes[place] = { x: left, width, aside }
      if (aside) upper = left + width + gap * 0.8
      else lower = left + width + gap
    }
    layer.right = Math.max(x + least, lower - gap + 0.5 * em, upper - gap * 0.8 + 0.5 * em)
    const folded = { x: x + 0.5 * em, width: layer.right - x - em }
    if (!layer.open) for (const place of layer.places) boxes[place] = folded
    x = layer.right + 0.5 * em
  }
  return { boxes, length: x }
}

function drawMap({ nodes, here, flowing }, { send, folds, redraw }, width, height, em) {
  const layers = layersOf(nodes), near = [here, ...flowing.flat()]
  // The layers nearest to the stop are opened first, for as long as the whole graph still fits.
  const opened = new Set(layers.filter((layer) => layer.places.includes(here)))
  const isOpen = (layer) => folds.get(layer.places[0]) ?? opened.has(layer)
  const distance = (layer) => Math.min(...layer.places.flatMap((place) => near.map((each) => Math.abs(place - each))))
  for (const layer of layers.toSorted((a, b) => distance(a) - distance(b)).slice(0, 12)) {
    if (opened.has(layer)) continue
    opened.add(layer)
    if (distance(layer) && arrange(nodes, layers, isOpen, em).length > width) opened.delete(layer)
  }
  const { boxes, length } = arrange(nodes, layers, isOpen, em)
  const tall = 1.5 * em, level = (box) => (box.aside ? 1.1 * em : height - 1.3 * em)
  const picture = svg("svg", { width: length, height })
  const button = (label, className, onclick, ...children) =>
    svg("g", { class: className, role: "button", "aria-label": label, onclick }, svg("title", {}, label), ...children)
  const chip = (box, text) => [
    svg("rect", { x: box.x, y: level(box) - tall / 2, width: box.width, height: tall, rx: tall / 2 }),
    svg("text", { x: box.x + box.width / 2, y: level(box) }, text)]
  const chips = []
  for (const layer of layers) {
    const toggle = () => (folds.set(layer.places[0], !layer.open), redraw())
    picture.append(button(`${layer.open ? "Fold" : "Expand"} ${layer.title}`, "layer", toggle,
      svg("rect", { x: layer.left, y: 1, width: layer.right - layer.left, height: height - 2, rx: 8 }),
      svg("text", { x: layer.left + 0.5 * em, y: 1.1 * em }, `${layer.open ? "▾" : "▸"} ${layer.title}`)))
    const ops = layer.places.map((place) => nodes[place]).filter((node) => !node.given)
    const state = (place) => `${nodes[place].reached}${place === here ? " here" : ""}`
    if (!layer.open) {
      const shown = layer.places.includes(here) ? here : layer.places.at(-1)
      const text = ops.length ? `${ops.length} op${ops.length > 1 ? "s" : ""}` : nodes[shown].label
      chips.push(button(`The ops of ${layer.title}`, `node ${state(shown)}`, toggle, ...chip(boxes[shown], text)))
    }
    for (const place of layer.open ? layer.places : []) {
      const { hint, label, given, stop } = nodes[place]
      chips.push(button(hint, `node ${state(place)}${given ? " given" : ""}`, () => stop !== null && send("go", stop), ...chip(boxes[place], label)))
    }
  }
  nodes.forEach((node, place) => node.inputs.forEach((source) => {
    const [from, to] = [boxes[source], boxes[place]]
    if (from === to) return
    const isFlowing = flowing.some(([a, b]) => a === source && b === place)
    picture.append(svg("path", { d: edgePath(from, to, level, tall, boxes), class: isFlowing ? "edge flowing" : "edge" }))
  }))
  picture.append(...chips)
  picture.centre = boxes[here].x + boxes[here].width / 2
  return picture
}

function edgePath(from, to, level, tall, boxes) {
  const [y1, y2, middle] = [level(from), level(to), (box) => box.x + box.width / 2]
  if (y1 < y2) return `M${middle(from)},${y1 + tall / 2} C${middle(from)},${y2 - tall / 2} ${middle(to)},${y1 + tall / 2} ${middle(to)},${y2 - tall / 2}`
  const skips = boxes.some((box) => !box.aside === !from.aside && box.x > from.x && box.x < to.x)
  if (!skips) return `M${from.x + from.width},${y1} L${to.x},${y2}`
  const low = y1 + tall * 0.9
  return `M${middle(from)},${y1 + tall / 2} C${middle(from)},${low} ${middle(to)},${low} ${middle(to)},${y2 + tall / 2}`
}

function graphScene(scene, context) {
  const map = fitted("map", (...room) => drawMap(scene.map, { ...context, redraw: () => map.redraw() }, ...room))
  asPicture(map, "The step's graph")
  map.drawn = () => (map.scrollLeft = map.firstChild.centre - map.clientWidth / 2)
  const canPick = scene.working.length > 0
  const terms = scene.terms.map((term, place) =>
    typeof term === "string" ? span("sign", term) : tensorCard(term, context, canPick && place === scene.terms.length - 1))
  const note = element("span", { className: "note", title: scene.note }, scene.note)
  const heading = div("headline", element("h3", {}, scene.title), math(scene.formula), note)
  if (scene.wgsl) return [map, heading, element("pre", { tabIndex: 0, ariaLabel: "WGSL" }, scene.wgsl)]
  const hint = span("note no-download", scene.terms.at(-1).weight || !scene.terms.at(-1).shown.length ? "" : "Click any cell of the result")
  return [map, heading, div("equation", ...terms), div("example", ...scene.working.map((line) => working(line)), canPick ? hint : "")]
}
