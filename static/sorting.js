// A column's heading, which sorts when it is clicked. `sign` is 1 or -1 if the table is sorted by it, and otherwise 0.
function sortHeading({ title, hint = "", look = "" }, sign, onclick) {
  const [arrow, ariaSort] = { 1: [" ↑", "ascending"], 0: ["", null], [-1]: [" ↓", "descending"] }[sign]
  const button = element("button", { id: `sort ${title}`, title: `${hint} Click to sort.`.trim(), onclick }, title, arrow)
  return element("th", { className: look, ariaSort }, button)
}
