// Samples with the network's verdict on each: as pictures, or as the rows of a table.
const tone = ({ wrong }) => (wrong ? "bad" : "good")

function pictures({ samples, headings }) {
  const longest = Math.max(...samples.flatMap(({ verdict }) => verdict.slice(0, 2).map((name) => name.length)))
  const tile = (sample) => {
    const [truth, said, figure] = sample.verdict
    const title = `Sample ${sample.row}: ${headings.map((name, at) => `${name} ${sample.verdict[at]}`).join(", ")}`
    const lines = longest > 2 ? [truth, `→ ${said}`] : [`${truth} → ${said}`]
    return html(
      "figure",
      { title },
      html("img", { src: sample.picture, alt: title }),
      ...lines.map((line, at) => html("div", { class: `text ${at === lines.length - 1 ? tone(sample) : ""}` }, line)),
      html("div", { class: "text muted" }, figure),
    )
  }
  return html("div", { class: "tiles", style: `--least: ${longest > 2 ? 6.2 : 4}em` }, ...samples.map(tile))
}

function table({ samples, features, headings }) {
  const row = (sample) =>
    html(
      "tr",
      {},
      html("td", { class: "muted" }, sample.row),
      ...sample.verdict.map((text, at) => html("td", { class: at === 1 ? tone(sample) : "" }, text)),
      ...sample.features.map((text) => html("td", { class: "muted" }, text)),
    )
  const head = html("tr", {}, ...["sample", ...headings, ...features].map((name) => html("th", {}, name)))
  return html("table", {}, head, ...samples.map(row))
}

export function render({ model }) {
  const meaning = "The worst first: those whose true label the network finds least likely, or misses by most."
  const title = html("span", { class: "heading text", title: meaning }), note = html("span", { class: "muted text" })
  const back = html("button", { class: "quiet small accent", onclick: () => model.send_msg("close") }, "Worst mistakes")
  const list = html("div", { class: "room scrolls", tabindex: 0 })
  const draw = () => {
    const { samples, opened } = model.content
    if (!samples) return
    if (title.textContent !== model.content.title) list.scrollTop = 0
    title.textContent = model.content.title
    note.textContent = model.content.note + (samples[0]?.picture ? " · true → predicted, how sure" : "")
    back.style.display = opened ? "" : "none"
    const none = html("p", { class: "muted centred" }, opened ? "No sample falls in this cell." : "Every one of these samples is right.")
    list.replaceChildren(!samples.length ? none : (samples[0].picture ? pictures : table)(model.content))
  }
  model.on("content", draw)
  draw()
  return html("div", { class: "part" }, html("header", {}, title, note, back), list)
}
