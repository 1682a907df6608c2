// Columns of titled pictures, one function for each kind; see tasks/panels.py. Places are percentages of the picture.
const percent = (share) => `${100 * share}%`
const tip = (text) => svg("title", {}, text)
const key = (low, colours, high) =>
  element("div", { className: "key muted" }, low, element("i", { style: `background: linear-gradient(90deg, ${colours})` }), high)
const cell = ({ picture, text }) => (picture ? element("img", { src: picture, alt: "" }) : element("div", { className: "numbers" }, text))

// `marks` is given the functions that turn an x and a y into places.
function plot({ x, y }, marks, xTicks = ticks(x.low, x.high, 6)) {
  const across = (value) => percent((value - x.low) / (x.high - x.low))
  const up = (value) => percent((y.high - value) / (y.high - y.low))
  const frame = svg("svg", {},
    ...ticks(y.low, y.high, 5).flatMap((value) => [
      svg("line", { class: "rule", x1: 0, x2: "100%", y1: up(value), y2: up(value) }),
      svg("text", { class: "axis end", x: -6, y: up(value) }, short(value)),
    ]),
    ...xTicks.map((value) => svg("text", { class: "axis", x: across(value), y: "100%", dy: "0.8em" }, short(value))),
    ...marks(across, up))
  const title = (side, { title }) => element("div", { className: `${side} muted` }, title)
  return element("div", { className: "plot" }, title("upright", y), element("div", { className: "frame" }, frame), title("level", x))
}

const PICTURES = {
  samples: ({ entries }) => entries.map(({ label, parts }) =>
    element("div", { className: "sample" }, element("b", {}, label), element("div", { className: parts.length > 1 ? "code pairs" : "code" },
      ...parts.map(({ prompt, text, tone, hint }) =>
        element("span", { title: hint }, element("span", { className: "muted" }, prompt), element("span", { className: tone }, text))),
      parts.length ? "" : "…"))),

  prose: ({ prompt, text, notice }) => [
    element("div", { className: "validation small wrap" }, notice),
    element("div", { className: "code" }, element("b", { className: "accent" }, prompt.length > 200 ? `…${prompt.slice(-200)}` : prompt), text),
  ],

  tokens: ({ pieces, losses, high, picked }, send) => [
    element("div", { className: "code tokens" }, ...pieces.map((piece, at) => element("button", {
      title: at ? `Loss ${short(losses[at])}, probability ${short(100 * Math.exp(-losses[at]))}%` : "Nothing comes before the first token.",
      style: `--heat: ${percent(0.5 * Math.min(losses[at] / high, 1))}`,
      ariaPressed: at === picked,
      tabIndex: -1,
      // Not on the release of a click, by which time a playing run has replaced the button.
      onpointerdown: () => send(at),
      onclick: ({ detail }) => detail || send(at),
    }, piece))),
    key("0", "transparent, color-mix(in srgb, var(--mui-palette-error-main) 50%, transparent)", `${short(high)}, a blind guess`),
  ],

  bars: ({ bars }) => bars.map(([piece, chance]) =>
    element("div", { className: "guess", title: `${piece}: ${short(100 * chance)}%`, style: `--share: ${percent(chance)}` },
      element("b", { className: "code text" }, piece), element("span", {}, `${(100 * chance).toFixed(1)}%`))),

  heat: ({ pieces, weights, palette }) => {
    const count = pieces.length, size = Math.min(0.95, count / 16), margin = size * 2
    const label = (piece, x, y) => svg("text", { x, y, "font-size": size / Math.max(1, [...piece].length / 3) }, piece)
    const cells = weights.flatMap((row, y) => row.slice(0, y + 1).map((weight, x) =>
      svg("rect", { x, y, width: 1, height: 1, fill: palette[Math.round(Math.sqrt(weight) * (palette.length - 1))] },
        tip(`${pieces[y]} takes ${short(100 * weight)}% from ${pieces[x]}`))))
    const labels = pieces.flatMap((piece, at) => [label(piece, -margin / 2, at + 0.5), label(piece, at + 0.5, count + margin / 2.5)])
    const map = svg("svg", { class: "heat", viewBox: `${-margin} 0 ${count + margin} ${count + margin * 0.8}` }, ...cells, ...labels)
    const scale = palette.map((colour, at) => `${colour} ${percent((at / (palette.length - 1)) ** 2)}`)
    return [element("div", { className: "room" }, map), key("0", scale, "100%")]
  },

  scatter: ({ points, labels, classes, ...axes }) => {
    const isBrief = classes.every(([name]) => name.length <= 2) // then a name can be its own marker
    const mark = (across, up) => points.map(([x, y], at) => {
      const [name, colour] = classes[labels[at]], hint = tip(`${name}: ${short(x)}, ${short(y)}`), style = `--class: ${colour}`
      return isBrief ? svg("text", { class: "mark", x: across(x), y: up(y), style }, name, hint)
        : svg("circle", { cx: across(x), cy: up(y), r: 4, fill: colour }, hint)
    })
    const legend = classes.slice(0, 12).map(([name, colour]) => element("span", {}, element("b", { style: `color: ${colour}` }, "● "), name))
    return [plot(axes, mark), isBrief ? "" : element("div", { className: "key" }, ...legend)]
  },

  curve: ({ points, ...axes }) => [plot(axes, (across, up) => points.slice(1).map(([x, y], at) =>
    svg("line", { class: "curve", x1: across(points[at][0]), y1: up(points[at][1]), x2: across(x), y2: up(y) },
      tip(`${axes.y.title} ${short(y)} at ${axes.x.title} ${short(x)}`))))],

  ranges: ({ mean, deviation, lowest, highest, ...axes }) => [plot(axes, (across, up) => mean.map((middle, at) => {
    const line = (look, from, to) => svg("line", { class: look, x1: across(at), x2: across(at), y1: up(from), y2: up(to) })
    return svg("g", {}, line("whisker", lowest[at], highest[at]), line("box", middle - deviation[at], middle + deviation[at]),
      tip(`Latent ${at}: ${short(middle)} ± ${short(deviation[at])}, from ${short(lowest[at])} to ${short(highest[at])}`))
  }), [...mean.keys()].filter((at) => mean.length <= 16 || at % 4 === 0))],

  tiles: ({ tiles, columns }) => [element("div", { className: "sheet", style: `--columns: ${columns}` },
    ...tiles.map(({ cells, hint }) => element("div", { title: hint }, ...cells.map(cell))))],

  softened: ({ cards, names }) => [
    element("div", { className: "softened" }, ...cards.map(({ cell: sample, row, teacher, student }) =>
      element("div", { title: `Sample ${row}` }, cell(sample), ...names.map((name, at) =>
        element("div", { className: "pair", title: `${name}: teacher ${short(100 * teacher[at])}%, student ${short(100 * student[at])}%` },
          element("i", { className: "validation", style: `height: ${percent(teacher[at])}` }),
          element("i", { className: "accent", style: `height: ${percent(student[at])}` }),
          element("span", { className: "text muted" }, name)))))),
    element("div", { className: "key" }, element("b", { className: "validation" }, "■ teacher"), element("b", { className: "accent" }, "■ student"),
      element("span", { className: "muted" }, "one pair of bars for each class, from 0 to 100%")),
  ],
}

const WORDS = ["samples", "prose", "bars"] // which are read and scrolled, where the others are pointed at

export function render({ model }) {
  const board = element("div", { className: "board" })
  let shape, parts
  const draw = () => {
    const columns = model.content.columns ?? [], panels = columns.flatMap((column) => column.panels)
    if (shape !== (shape = String(panels.map(({ kind }) => kind)))) {
      // The frames stay from one drawing to the next, and so keep how far they are scrolled.
      parts = panels.map(({ kind, height }) =>
        element("section", { className: `part is-${kind}`, style: `flex: ${height} 1 0` }, element("header"), element("div", { className: "room scrolls" })))
      board.replaceChildren(...columns.map(({ width, panels: own }) =>
        element("div", { style: `flex: ${width} 1 0` }, ...own.map((each) => parts[panels.indexOf(each)]))))
    }
    panels.forEach((panel, at) => {
      const part = parts[at], [header, body] = part.children
      if (part.drawn === (part.drawn = JSON.stringify(panel))) return
      if (WORDS.includes(panel.kind)) Object.assign(body, { role: "group", ariaLabel: panel.title, tabIndex: 0 })
      else asPicture(body, panel.title)
      header.title = panel.hint
      header.replaceChildren(element("b", {}, panel.title), element("span", { className: "muted text" }, panel.note))
      body.replaceChildren(...PICTURES[panel.kind](panel, (message) => model.send_msg(message)))
    })
  }
  model.on("content", draw)
  draw()
  return board
}
