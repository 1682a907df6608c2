// Rare mistakes show too, and the fullest cell leaves its number legible.
const shadeOf = (share) => Math.sqrt(share) / 2

// A row for each true class and a column for each predicted one. The cells are kept while their numbers change.
export function render({ model }) {
  const note = element("span", { className: "muted" })
  const meaning = "Each row holds the samples of one true class, sorted into columns by what the network predicts."
  const grid = asPicture(svg("svg"), "Confusion matrix")
  const room = element("div", { className: "room" }, grid)
  let cells = [], laidOutFor

  function layOut({ names, classes }, width, height) {
    const em = parseFloat(getComputedStyle(room).fontSize), count = names.length
    const longest = Math.min(Math.max(...names.map((name) => name.length)), 14), legend = 4.6 * em
    const size = Math.min(Math.max(height / count / 2.3, 0.8 * em), 1.15 * em), reach = longest * size * 0.54
    const left = 1.5 * em + reach + 8, across = Math.min((width - left - legend) / count, 9 * em)
    const slants = reach > across, top = slants ? reach * 0.55 + size : size * 1.5
    const down = Math.min((height - top - 1.5 * em) / count, across), bottom = top + count * down
    const text = (x, y, words, more) => svg("text", { x, y, "font-size": size, ...more }, words)
    const short = (name) => (name.length > longest ? `${name.slice(0, longest - 1)}…` : name)
    const parts = [
      text(left + (count * across) / 2, bottom + 0.85 * em, "predicted class", { class: "axis" }),
      text(0, 0, "true class", { class: "axis", transform: `translate(${0.6 * em} ${(top + bottom) / 2}) rotate(-90)` }),
    ]
    cells = names.map((name, row) => {
      const turn = `translate(${left + (row + 0.5) * across} ${top - size * 0.7}) rotate(${slants ? -32 : 0})`
      parts.push(text(left - 6, top + (row + 0.5) * down, short(name), { class: "end" }))
      parts.push(text(slants ? -size / 2 : 0, 0, short(name), { transform: turn, class: slants ? "start" : "" }))
      return names.map((_, column) => {
        const [x, y] = [left + column * across, top + row * down], open = () => model.send_msg([classes[row], classes[column]])
        const box = { x: x + 0.75, y: y + 0.75, width: across - 1.5, height: down - 1.5, rx: 3 }
        const cell = svg(
          "g",
          { class: "cell", role: "button", onclick: open },
          svg("title"),
          svg("rect", { ...box, class: "ground" }),
          svg("rect", { ...box, class: row === column ? "right" : "wrong" }),
          text(x + across / 2, y + down / 2, "", { "font-size": Math.min(down * 0.68, across / 2.6, 1.6 * em) }),
        )
        parts.push(cell)
        return cell
      })
    })
    const x = left + count * across + 0.7 * em, step = Math.min((bottom - top) / 11, 1.4 * em), small = { "font-size": 0.8 * em }
    parts.push(text(x, top + step / 2, "of the row", { ...small, class: "start axis" }))
    for (const [order, kind] of ["right", "wrong"].entries()) {
      const y = top + (1.2 + 5 * order) * step
      parts.push(text(x, y + step / 2, kind, { ...small, class: "start" }))
      for (const [place, share] of [1, 0.25, 0.05].entries())
        parts.push(
          svg("rect", { x, y: y + (place + 1) * step, width: em, height: step - 1, class: kind, opacity: shadeOf(share) }),
          text(x + 1.25 * em, y + (place + 1.5) * step, `${share * 100}%`, { ...small, class: "start axis" }),
        )
    }
    grid.replaceChildren(...parts)
  }

  function draw() {
    const { names, classes, counts, totals, opened, part } = model.content, { clientWidth: width, clientHeight: height } = room
    if (!names || width < 100 || height < 60) return
    const wanted = JSON.stringify([names, classes, width, height])
    if (wanted !== laidOutFor) layOut(model.content, width, height)
    laidOutFor = wanted
    note.textContent = part || "click a cell to see its samples"
    note.classList.toggle("no-download", !part)
    for (const [row, inRow] of cells.entries())
      for (const [column, cell] of inRow.entries()) {
        const count = counts[row][column], share = count / (totals[row] || 1), [title, , shade, number] = cell.children
        title.textContent = `True ${names[row]}, predicted ${names[column]}: ${count} of ${totals[row]} (${(share * 100).toFixed(1)}%)`
        shade.setAttribute("fill-opacity", shadeOf(share))
        number.textContent = count || ""
        cell.ariaPressed = opened?.[0] === classes[row] && opened?.[1] === classes[column]
      }
  }
  model.on("content", draw)
  new ResizeObserver(draw).observe(room)
  return element("div", { className: "part" }, element("header", {}, element("span", { className: "heading", title: meaning }, "Confusion matrix"), note), room)
}
