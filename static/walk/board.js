// The blackboard: a small network, with each number written in as it becomes known.
function drawBoard({ columns, known, lit, target, working: lines }, send, width, height, size) {
  const most = Math.max(...columns.map((column) => column.length))
  const isRoomy = most <= 2 && columns.length <= 3
  const em = Math.min(1.35 * size, height / most / 5.6, width / (columns.length * (isRoomy ? 14.5 : 10.5)))
  const half = 3.9 * em, tall = 2.5 * em, isLit = (name) => lit.includes(name), fresh = lines.at(-1)?.[0]
  const widths = [...columns.map(([{ z, a }]) => (z === a ? half : 2 * half)), half]
  const spare = width - 1.2 * em - widths.reduce((a, b) => a + b), toLoss = 1.6 * em
  const gap = (spare - toLoss) / (columns.length - 1)
  const left = (column) => 0.6 * em + widths.slice(0, column).reduce((a, b) => a + b + gap, 0) - (column === columns.length ? gap - toLoss : 0)
  const level = (column, unit) => height / 2 + (unit - (columns[column].length - 1) / 2) * Math.min(height / columns[column].length, 14 * em)
  const [edges, labels, neurons] = [[], [], []]
  const text = (x, y, className, words) => svg("text", { x, y, class: className }, ...lowered(words,
    (part) => svg("tspan", { "baseline-shift": "-0.25em", "font-size": "0.75em" }, part)))
  const gradient = (x, y, name) => {
    const key = `∂L/∂${name}`
    return key in known ? [text(x, y, `gradient${key === fresh ? " fresh" : ""}`, `∇ ${known[key]}`)] : []
  }
  const cell = (x, y, name) => svg("g", { class: `cell${isLit(name) ? " lit" : ""}${name === fresh ? " fresh" : ""}` },
    svg("rect", { x, y: y - tall / 2, width: half, height: tall, rx: 0.6 * em }),
    text(x + half / 2, y - (name in known ? 0.58 * em : 0), "letter", name),
    text(x + half / 2, y + 0.55 * em, "amount", known[name] ?? ""), ...gradient(x + half / 2, y + tall / 2 + 0.75 * em, name))
  const asking = (group, { name, weight, cell: at }) => {
    Object.assign(group, { role: "button", ariaLabel: `Why does ${name} move?`, onclick: () => send("why", `${weight}[${at}]`) })
    group.prepend(svg("title", {}, `${name} = ${known[name]}. Click to see why it moves.`))
    return group
  }
  const label = (x, y, parameter, gradientAt) => {
    const { name } = parameter, moved = `${name}′` in known
    const words = moved ? `${name}′ = ${known[`${name}′`]}` : `${name} = ${known[name]}`
    return asking(svg("g", { class: `weight${isLit(name) ? " lit" : ""}${moved ? " moved" : ""}` },
      text(x, y, "", words), ...gradient(...gradientAt, name)), parameter)
  }
  const largest = Math.max(1e-9, ...columns.flat().flatMap(({ weights = [] }) => weights.map(({ value }) => Math.abs(value))))
  columns.forEach((column, at) => column.forEach(({ z, a, weights = [], bias, activation }, unit) => {
    const [x, y] = [left(at), level(at, unit)]
    neurons.push(cell(x, y, z), ...(a === z ? [] : [cell(x + half, y, a)]))
    if (activation && (isRoomy || !isLit(bias?.name))) neurons.push(text(x + (isRoomy ? 1.62 : 1.5) * half, y - tall / 2 - 0.7 * em, "activation", activation))
    if (bias && (isRoomy || isLit(bias.name))) labels.push(label(x + 0.5 * half, y - tall / 2 - 0.7 * em, bias, isRoomy ? [x + 0.5 * half, y - tall / 2 - 1.8 * em] : [x + 1.85 * half, y - tall / 2 - 0.7 * em]))
    weights.forEach((weight, source) => {
      const [x0, y0] = [left(at - 1) + widths[at - 1], level(at - 1, source)], d = `M${x0},${y0} L${x},${y}`
      const thickness = (0.08 + 0.25 * Math.abs(weight.value) / largest) * em
      edges.push(asking(svg("g", {}, svg("path", { d, class: "reach" }),
        svg("path", { d, class: `wire ${weight.value < 0 ? "negative" : "positive"}${isLit(weight.name) ? " lit" : ""}`, "stroke-width": thickness }),
        ...(isLit(weight.name) ? [svg("path", { d, class: "edge flowing" })] : [])), weight))
      if (!isRoomy && !isLit(weight.name)) return
      // Crossing edges would put their labels in one spot, so those sit off centre.
      const along = isRoomy && y0 !== y && column.length > 1 && weights.length > 1 ? 0.72 : 0.5
      const [lx, ly] = [x0 + (x - x0) * Math.min(along, 0.62), y0 + (y - y0) * along - (y0 === y ? 1.9 : 0.5) * em]
      labels.push(label(lx, ly, weight, [lx, ly + 1.1 * em]))
    })
    if (at === columns.length - 1) edges.push(svg("path", {
      d: `M${x + widths[at]},${y} L${left(at + 1)},${height / 2}`, class: isLit("L") && isLit(a) ? "edge flowing" : "edge" }))
  }))
  const x = left(columns.length)
  neurons.push(cell(x, height / 2, "L"), text(x + half / 2, height / 2 - tall / 2 - 0.7 * em, "activation", target.length < 14 ? target : ""))
  return svg("svg", { width, height, "font-size": em, role: "group", "aria-label": "The network" }, ...edges, ...neurons, ...labels)
}

function boardScene(scene, { send }) {
  const last = scene.working.length - 1
  const key = div("key", span("positive", "━ positive"), span("negative", "━ negative weight"), span("gradient", "∇ the gradient of L for that number"))
  return [div("blackboard",
    div("drawing", fitted("board", (...room) => drawBoard(scene, send, ...room)), key),
    div("chalk", element("h3", {}, ...lowered(scene.title)), div("note", ...lowered(scene.note)),
      ...scene.working.map((line, place) => working(line, place === last ? "stacked" : "aside"))))]
}
