// The blackboard: a small network, with each number written in as it becomes known.
const CELL = 4.5 // a number's box is this many letters wide

// Where the neurons go. Only a roomy network has the space to label every weight at once.
function boardLayout(columns, width, height, size) {
  const most = Math.max(...columns.map((column) => column.length)), isRoomy = most <= 2 && columns.length <= 3
  const cells = columns.map(([{ z, a }]) => (z === a ? 1 : 2)), gaps = columns.length - 1
  const letters = CELL * (cells.reduce((a, b) => a + b) + 1) + 2.6
  const em = Math.min(1.5 * size, height / (most * (isRoomy ? 7 : 5.4) + 1.5), width / (letters + gaps * (isRoomy ? 9.5 : 6.4)))
  const gap = (width - letters * em) / gaps, top = 1.5 * em
  const left = (at) => 0.6 * em + cells.slice(0, at).reduce((x, count) => x + count * CELL * em + gap, 0)
  const right = (at) => left(at) + cells[at] * CELL * em, middle = (height + top) / 2
  const level = (at, unit) => middle + (unit - (columns[at].length - 1) / 2) * Math.min((height - top) / columns[at].length, 14 * em)
  return { em, isRoomy, left, right, level, middle }
}

function drawBoard({ columns, known, lit, target, working: lines }, send, width, height, size) {
  const { em, isRoomy, left, right, level, middle } = boardLayout(columns, width, height, size)
  const wide = CELL * em, tall = 2.6 * em, isLit = (name) => lit.includes(name), fresh = lines.at(-1)?.[0]
  const subscript = (part) => svg("tspan", { "baseline-shift": "-0.25em", "font-size": "0.75em" }, part)
  const text = (x, y, className, words, room = Infinity) => svg("text",
    { x, y, class: className, "font-size": Math.min(em, room / textWidth(words, 1)) }, ...lowered(words, subscript))
  const gradient = (x, y, name, room) => {
    const key = `∂L/∂${name}`
    return key in known ? [text(x, y, `gradient${key === fresh ? " fresh" : ""}`, `∇ ${known[key]}`, room)] : []
  }
  const cell = (x, y, name) => svg("g", { class: `cell${isLit(name) ? " lit" : ""}${name === fresh ? " fresh" : ""}` },
    svg("rect", { x, y: y - tall / 2, width: wide, height: tall, rx: 0.6 * em }),
    text(x + wide / 2, y - (name in known ? 0.62 * em : 0), "letter", name),
    text(x + wide / 2, y + 0.6 * em, "amount", known[name] ?? "", 0.86 * wide),
    ...gradient(x + wide / 2, y + tall / 2 + 0.75 * em, name, 0.92 * wide))
  const asking = (group, { name, weight, cell: at }) => {
    Object.assign(group, { role: "button", ariaLabel: `Why does ${name} move?`, onclick: () => send("why", `${weight}[${at}]`) })
    group.prepend(svg("title", {}, `${name} = ${known[name]}. Click to see why it moves.`))
    return group
  }
  // A weight's value, with its gradient below it or beside it.
  const label = (x, y, parameter, isWide, room = Infinity) => {
    const { name } = parameter, shown = `${name}′` in known ? `${name}′` : name, words = `${shown} = ${known[shown]}`
    const hasGradient = `∂L/∂${name}` in known, first = Math.min(textWidth(words, em) + 0.9 * em, room - 0.3 * em)
    const [dx, dy] = !hasGradient ? [0, 0] : isWide ? [wide, 0] : [0, 1.2 * em]
    return asking(svg("g", { class: `weight${isLit(name) ? " lit" : ""}${shown === name ? "" : " moved"}` },
      svg("rect", { x: x - (first + dx) / 2, y: y - dy / 2 - 0.68 * em, width: first + dx, height: dy + 1.36 * em, rx: 0.4 * em }),
      text(x - dx / 2, y - dy / 2, "", words, first - 0.4 * em), ...gradient(x + (dx && first / 2), y + dy / 2, name, dx ? 0.92 * wide : first)), parameter)
  }

  const [edges, neurons, labels] = [[], [], []], last = columns.length - 1, lossAt = right(last) + 1.4 * em
  const largest = Math.max(1e-9, ...columns.flat().flatMap(({ weights = [] }) => weights.map(({ value }) => Math.abs(value))))
  const wire = (weight, x0, y0, x1, y1, mayCross) => {
    const d = `M${x0},${y0} L${x1},${y1}`, thickness = (0.08 + 0.25 * Math.abs(weight.value) / largest) * em
    edges.push(asking(svg("g", {}, svg("path", { d, class: "reach" }),
      svg("path", { d, class: `wire ${weight.value < 0 ? "negative" : "positive"}`, "stroke-width": thickness }),
      isLit(weight.name) ? svg("path", { d, class: "edge flowing" }) : ""), weight))
    const along = mayCross && y0 !== y1 ? 0.3 : 0.5 // edges that cross would put their labels in one spot
    if (isRoomy || isLit(weight.name)) labels.push(label(x0 + (x1 - x0) * along, y0 + (y1 - y0) * along, weight, false, x1 - x0))
  }
  columns.forEach((column, at) => {
    const title = at ? [`Layer ${at}`, column[0].activation].filter(Boolean).join(", ") : "Input"
    neurons.push(text((left(at) + right(at)) / 2, 0.9 * em, "letter", title))
    column.forEach(({ z, a, weights = [], bias }, unit) => {
      const [x, y] = [left(at), level(at, unit)]
      neurons.push(cell(x, y, z), a === z ? "" : cell(x + wide, y, a))
      if (bias && (isRoomy || isLit(bias.name))) {
        const isTall = isRoomy && `∂L/∂${bias.name}` in known
        labels.push(label((x + right(at)) / 2, y - tall / 2 - (isTall ? 1.5 : 0.9) * em, bias, !isRoomy))
      }
      const mayCross = isRoomy && column.length > 1 && weights.length > 1
      weights.forEach((weight, source) => wire(weight, right(at - 1), level(at - 1, source), x, y, mayCross))
      const d = `M${right(at)},${y} L${lossAt},${middle}`
      if (at === last) edges.push(svg("path", { d, class: isLit("L") && isLit(a) ? "edge flowing" : "edge" }))
    })
  })
  neurons.push(cell(lossAt, middle, "L"), text(lossAt + wide / 2, 0.9 * em, "letter", "Loss"),
    text(lossAt + wide / 2, middle - tall / 2 - 0.9 * em, "", target, 1.2 * wide))
  return asPicture(svg("svg", { width, height, "font-size": em }, ...edges, ...neurons, ...labels), "The network")
}

function boardScene(scene, { send }) {
  const last = scene.working.length - 1
  const key = div("key", span("positive", "━ positive weight"), span("negative", "━ negative weight"),
    span("gradient", "∇ how fast L changes with that number"))
  return [div("blackboard",
    div("drawing", fitted("board", (...room) => drawBoard(scene, send, ...room)), key),
    div("chalk", element("h3", {}, ...lowered(scene.title)), div("note", ...lowered(scene.note)),
      ...scene.working.map((line, place) => working(line, place === last ? "stacked" : "aside"))))]
}
