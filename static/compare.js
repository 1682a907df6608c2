// The table of runs. Sorting and filtering stay in the browser; views/compare.py carries out the rest.
export function render({ model }) {
  const send = (action, rows, value = null) => model.send_msg({ do: action, keys: rows.map((row) => row.key), value })
  const small = (icon, label, onclick, title, look = "") => iconButton(icon, label, onclick, { title, className: `quiet small ${look}` })
  const filter = element("input", { type: "search", placeholder: "Find a run or author", ariaLabel: "Find a run or author", oninput: () => draw() })
  const keep = element("input", { type: "checkbox", onchange: () => send("keep training", [], keep.checked) })
  const keepLabel = element("label", { className: "keep small" }, keep, "Keep training when I leave")
  const count = element("span", { className: "muted small text" })
  const table = element("table", { ariaLabel: "Runs" })
  const advice = element("p", { className: "muted" }, "To compare, go back and edit a setting, press Reset, start another experiment or open files. Every run stays here.")
  const root = element("div", { className: "compare" },
    element("header", {}, filter,
      small("visibility", "Show all", () => send("show", listed(), true), "Draw the listed runs on the curves."),
      small("visibility_off", "Hide all", () => send("show", listed(), false), "Take the listed runs off the curves."),
      count, keepLabel),
    element("div", { className: "scroller" }, table, advice))
  let order = { title: null, sign: 1 }
  let liveCells = []

  const results = (row) => (row.current ? model.live : row.results)

  // Each column has a title, and gives for a row its text and the value that it sorts by.
  function columns() {
    const { rows, results: scores, settings, leading } = model.content
    const words = (title, read) => ({ title, read: (row) => [read(row), read(row)] })
    const numbers = scores.map(([name, title, hint]) => ({ title, hint, name, look: "number", read: (row) => results(row)[name] ?? ["–"] }))
    return [
      ...(rows.some((row) => row.author) ? [{ ...words("Author", (row) => row.author), look: "author" }] : []),
      ...numbers.slice(0, leading),
      ...settings.map((title, place) => ({ ...words(title, (row) => row.settings[place]), look: "setting", hint: "A setting in which the runs differ." })),
      ...numbers.slice(leading),
    ]
  }
  const nameColumn = { title: "Run", read: (row) => [row.name, row.name] }

  function listed() {
    const wanted = filter.value.toLowerCase()
    const rows = model.content.rows.filter((row) => `${row.name}\n${row.author}`.toLowerCase().includes(wanted))
    const column = [nameColumn, ...columns()].find((each) => each.title === order.title)
    const compare = (a, b) => {
      if (a === undefined || b === undefined) return (a === undefined) - (b === undefined)
      return order.sign * (typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true }))
    }
    return column ? rows.sort((a, b) => compare(column.read(a)[1], column.read(b)[1])) : rows
  }

  function heading(column) {
    const sign = order.title === column.title ? order.sign : 0
    return sortHeading(column, sign, () => ((order = { title: column.title, sign: -sign || 1 }), draw()))
  }

  function confirmDelete(row) {
    const text = element("p", { className: "wrap" }, `“${row.name}” and its autosave will be gone for good. Files that you downloaded are not touched.`)
    const yes = iconButton("delete", "Delete", null, { type: "submit", className: "primary danger" })
    showDialog(root, "Delete this run?", [text], [yes], () => send("delete", [row]))
  }

  function controls(row) {
    const named = (part, what) => Object.assign(part, { id: `${what} ${row.key}`, ariaLabel: `${what} ${row.name}` })
    const { colours } = model.content
    const colour = element("select", { className: "swatch", title: "Its colour.", onchange: () => send("colour", [row], colour.selectedIndex) },
      ...colours.map(([name], place) => new Option(name, name, false, place === row.colour)))
    colour.style.background = colours[row.colour][1]
    const name = element("input", { value: row.name, title: `${row.name}\nClick to rename.`, maxLength: 100, onchange: () => send("rename", [row], name.value) })
    const eye = small(row.hidden ? "visibility_off" : "visibility", "", () => send("show", [row], row.hidden), "Whether it is drawn on the curves.", row.hidden ? "faint" : "")
    eye.disabled = row.current
    return element("th", { scope: "row" }, element("div", { className: "run" },
      named(element("input", { type: "radio", checked: row.current, title: "Make this the current run.", onclick: () => send("select", [row]) }), "Select"),
      named(eye, row.hidden ? "Show" : "Hide"),
      named(colour, "Colour of"),
      named(name, "Name of"),
      named(small(row.notes ? "comment" : "info_outline", "", () => send("details", [row]), row.notes || "All its settings and results."), "Details of"),
      named(small("delete_outline", "", () => confirmDelete(row), "Delete this run."), "Delete")))
  }

  function draw() {
    if (!model.content.rows) return
    const all = columns(), rows = listed(), total = model.content.rows.length
    liveCells = []
    const line = (row) => element("tr", { className: row.current ? "current" : "" }, controls(row), ...all.map((column) => {
      const [text] = column.read(row)
      const cell = element("td", { className: column.look ?? "", title: column.name ? "" : text }, text)
      if (row.current && column.name) liveCells.push(() => (cell.textContent = column.read(row)[0]))
      return cell
    }))
    table.replaceChildren(element("thead", {}, element("tr", {}, ...[nameColumn, ...all].map(heading))), element("tbody", {}, ...rows.map(line)))
    const drawn = model.content.rows.filter((row) => !row.hidden || row.current).length
    count.textContent = `${counted(total, "run", "runs")}, ${drawn} on the curves${total > 1 && !model.content.settings.length ? ", all with the same settings" : ""}`
    advice.hidden = total > 1
    keep.checked = model.content.keepsTraining
    keepLabel.title = `Otherwise the run pauses ${model.content.pauseAfter} seconds after its last tab is closed.`
  }

  model.on("content", draw)
  model.on("live", () => liveCells.forEach((update) => update()))
  draw()
  return root
}
