// Samples with the network's verdict on each: as pictures, or as the rows of a table.
const tone = ({ wrong }) => (wrong ? "bad" : "good")

function pictures({ samples, headings }) {
  const longest = Math.max(...samples.flatMap(({ verdict }) => verdict.slice(0, 2).map((name) => name.length)))
  const tile = (sample) => {
    const [truth, said, figure] = sample.verdict
    const title = `Sample ${sample.row}: ${headings.map((name, at) => `${name} ${sample.verdict[at]}`).join(", ")}`
    const lines = longest > 2 ? [truth, `→ ${said}`] : [`${truth} → ${said}`]
    return element(
      "figure",
      { title },
      element("img", { src: sample.picture, alt: title }),
      ...lines.map((line, at) => element("div", { className: `text ${at === lines.length - 1 ? tone(sample) : ""}` }, line)),
      element("div", { className: "text muted" }, figure),
    )
  }
  return element("div", { className: "tiles", style: `--least: ${longest > 2 ? 6.2 : 4}em` }, ...samples.map(tile))
}

function table({ samples, features, headings }) {
  const row = (sample) =>
    element(
      "tr",
      {},
      element("td", { className: "muted" }, sample.row),
      ...sample.verdict.map((text, at) => element("td", { className: at === 1 ? tone(sample) : "" }, text)),
      ...sample.features.map((text) => element("td", { className: "muted" }, text)),
    )
  const head = element("tr", {}, ...["sample", ...headings, ...features].map((name) => element("th", {}, name)))
  return element("table", {}, head, ...samples.map(row))
}

export function render({ model }) {
  const meaning = "The worst first: those whose true label the network finds least likely, or misses by most."
  const title = element("span", { className: "heading text", title: meaning }), note = element("span", { className: "muted text" })
  const back = element("button", { className: "quiet small accent", onclick: () => model.send_msg("close") }, "Worst mistakes")
  const list = element("div", { className: "room scrolls", tabIndex: 0, role: "group", ariaLabel: "Samples" })
  const draw = () => {
    const { samples, opened } = model.content
    if (!samples) return
    if (title.textContent !== model.content.title) list.scrollTop = 0
    title.textContent = model.content.title
    note.textContent = model.content.note + (samples[0]?.picture ? " · true → predicted, how sure" : "")
    back.style.display = opened ? "" : "none"
    const none = element("p", { className: "muted centred" }, opened ? "No sample falls in this cell." : "Every one of these samples is right.")
    list.replaceChildren(!samples.length ? none : (samples[0].picture ? pictures : table)(model.content))
  }
  model.on("content", draw)
  draw()
  return element("div", { className: "part" }, element("header", {}, title, note, back), list)
}
