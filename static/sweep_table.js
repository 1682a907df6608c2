// A sweep's results. The server sorts them, since the curves follow the top of the table.
export function render({ model }) {
  const table = element("table", { ariaLabel: "Sweep results" })
  const title = element("span", { className: "muted small text" })
  const save = iconButton("download", "Download table", () => model.send_msg({ do: "download" }), { className: "quiet small" })

  function heading([by, title], look) {
    const [sortedBy, descending] = model.content.order ?? [], sign = by !== sortedBy ? 0 : descending ? -1 : 1
    return sortHeading({ title, look }, sign, () => model.send_msg({ do: "sort", by, descending: sign > 0 }))
  }

  function member({ place, seed, label, outcome, message }) {
    const opens = outcome === "finished" || outcome === "diverged"
    const onclick = () => model.send_msg({ do: "open", member: place })
    const title = `Seed ${seed}: ${outcome}. ${message} ${opens ? "Click to open it as a run." : ""}`
    return element("button", { className: `member ${outcome}`, id: `member ${place}`, ariaLabel: `Open ${label}`, title, disabled: !opens, onclick }, `${seed}`)
  }

  function line({ colour, settings, outcome, scores, members }) {
    const key = element("span", { className: "key" })
    key.style.background = colour
    return element("tr", {},
      ...settings.map((text, place) => element(place ? "td" : "th", {}, !place && key, text)),
      element("td", { className: /diverged|failed/.test(outcome) ? "bad" : "muted", title: outcome }, outcome),
      element("td", { className: "members" }, ...members.map(member)),
      ...scores.map(([mean, spread]) => element("td", { className: "number" }, mean, element("span", { className: "muted" }, spread))))
  }

  function draw() {
    const { settings, scores, rows } = model.content
    if (!rows) return
    const plain = (text) => element("th", { className: "plain" }, text)
    const head = element("tr", {}, ...settings.map((each) => heading(each, "")), plain("Outcome"), plain("Open seed"), ...scores.map((each) => heading(each, "number")))
    table.replaceChildren(element("thead", {}, head), element("tbody", {}, ...rows.map(line)))
    const drawn = rows.filter((row) => row.colour).length
    title.textContent = model.content.title + (drawn < rows.length ? ` · the top ${drawn} rows are drawn` : "")
  }

  model.on("content", draw)
  model.on("msg:custom", saveSent)
  draw()
  return element("div", { className: "compare sweep" }, element("header", {}, title, save), element("div", { className: "scroller" }, table))
}
