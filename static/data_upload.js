// The Upload button of the Data section, and its dialog. views/data_upload.py answers each message.
const USES = { input: "Input", categories: "Categories", without: "Leave out" }
const TASKS = { auto: "auto", classification: "classification", regression: "regression" }
const DECIMALS = { auto: "auto", point: "point (1,234.5)", comma: "comma (1.234,5)" }
const TESTS = { 0: "none", 0.1: "10%", 0.2: "20%" }

export function render({ model }) {
  const send = (action, content) => model.send_msg({ do: action, ...content })
  const host = element("div", {}, iconButton("upload_file", "Upload…", open, { className: "quiet small accent", title: "Train on a table, images, arrays or text of your own." }))
  let dialog, body, status, problem, start, choices, uses
  let answered = () => {}
  let isSending = false

  function open() {
    body = element("div", { className: "body" })
    status = element("p", { className: "muted", role: "status" })
    problem = element("p", { className: "problem", role: "alert", hidden: true })
    start = iconButton("check", "Start a run", null, { type: "submit", className: "primary", disabled: true })
    dialog = showDialog(host, "Your own data", [body, problem, status], [start], () => send("start"))
    dialog.addEventListener("close", () => (answered(false), send("close")))
    acceptDrops(dialog, ([file]) => upload(file))
    const picker = element("input", { type: "file", accept: model.suffixes.join(), hidden: true, onchange: () => (upload(picker.files[0]), (picker.value = "")) })
    const download = ([name, title]) => iconButton("download", title, () => isSending || (begin(`Downloading ${title}, unless it is here already…`), send("download", { name })), { className: "quiet small" })
    body.append(
      element("div", { className: "drop" }, iconButton("upload_file", "Choose a file", () => picker.click(), { className: "primary" }), "or drop it here", picker),
      element("p", { className: "muted" }, "A table (CSV, TSV, Excel, Parquet), NumPy arrays (.npz), a zip with a folder of images for each class or with IDX files, or text (.txt, .jsonl)."),
      element("h3", {}, "Or download a full set"),
      element("div", { className: "choices" }, ...Object.entries(model.downloads).map(download)))
  }

  function wait(text) {
    status.textContent = text
    start.disabled = problem.hidden = true
  }

  function begin(text) {
    [choices, uses] = [{}, new Map()]
    wait(text)
  }

  async function upload(file) {
    if (!file || isSending) return
    isSending = true
    begin(`Sending ${file.name}…`)
    const own = dialog
    const more = (sent) => {
      if (!own.open) return false
      wait(sent < file.size ? `Sending ${file.name}: ${Math.round((100 * sent) / file.size)}%` : `Reading ${file.name}…`)
      return new Promise((resolve) => (answered = resolve))
    }
    await sendInChunks(file, send, more).catch(() => show({ problem: `The browser could not read ${file.name}. Zip a folder first.` }))
    isSending = false
  }

  function choose() {
    const used = (as) => [...uses].filter(([name, use]) => use === as && name !== choices.target).map(([name]) => name)
    wait("Preparing…")
    send("choose", { choices: { ...choices, test: Number(choices.test ?? 0), categories: used("categories"), without: used("without") } })
  }

  function menu(label, options, value, onpick) {
    const select = element("select", { ariaLabel: label, onchange: () => (onpick(select.value), choose()) },
      ...options.map(([value, text]) => element("option", { value }, text)))
    select.value = value
    return select
  }

  const setting = (key, label, title, options) =>
    element("label", { className: "field", title }, label, menu(label, options, choices[key] ?? options[0][0], (value) => (choices[key] = value)))

  function preview({ columns, rows, names }) {
    const kind = ({ name, became }) => (name === choices.target ? "target" : became === "left out" ? "unused" : "")
    const isPassedOver = ({ name, became }) => became === "left out" && uses.get(name) !== "without"
    const heading = (column) => element("th", { className: kind(column) },
      element("div", { className: "name", title: column.name }, column.name),
      column.name === choices.target ? element("div", { className: "role" }, "Target")
        : menu(`Use of ${column.name}`, Object.entries(isPassedOver(column) ? { ...USES, input: "Auto" } : USES), uses.get(column.name) ?? "input", (use) => uses.set(column.name, use)),
      element("div", { className: "muted" }, column.became))
    const line = (cells) => element("tr", {}, ...cells.map((cell, place) => element("td", { className: kind(columns[place]) }, cell)))
    const rest = names.length > columns.length && element("caption", {}, `The first ${columns.length} of ${counted(names.length, "column", "columns")}`)
    return element("div", { className: "preview" }, element("table", {}, rest,
      element("thead", {}, element("tr", {}, ...columns.map(heading))), element("tbody", {}, ...rows.map(line))))
  }

  function show(shown) {
    answered(false)
    status.textContent = shown.sizes ?? ""
    problem.textContent = shown.problem
    start.disabled = !(problem.hidden = !shown.problem)
    if (!shown.name) return
    const scrolled = body.querySelector(".preview")?.scrollLeft ?? 0
    choices.target ??= shown.target
    const settings = shown.table ? [
      setting("target", "Target", "The column to predict.", shown.table.names.map((name) => [name, name])),
      setting("task", "Task", "Whether the target is a class or a quantity.", Object.entries(TASKS)),
      setting("decimal", "Decimal mark", "How to read a number such as 1,234, where no other cell settles it.", Object.entries(DECIMALS)),
    ] : []
    if (shown.takes_test) settings.push(setting("test", "Test share", "Samples kept out of both training and validation.", Object.entries(TESTS)))
    dialog.classList.toggle("wide", Boolean(shown.table))
    body.replaceChildren(...[
      element("h3", {}, shown.name),
      element("div", { className: "choices" }, ...settings),
      shown.table && preview(shown.table),
      shown.notes?.length && element("ul", { className: "items", ariaLabel: "What was done", tabIndex: 0 }, ...shown.notes.map((note) => element("li", {}, note))),
    ].filter(Boolean))
    body.querySelector(".preview")?.scrollTo(scrolled, 0)
  }

  const answers = { show, more: () => answered(true) }
  model.on("msg:custom", (answer) => answers[answer.do](answer))
  return host
}
