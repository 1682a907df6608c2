// "Why did this weight move?" and "Preview the step".

// Axes that hold the given values. Returns the picture, and where a value goes in it.
function chart(width, height, em, reach, values, [xTitle, yTitle]) {
  const [least, most] = [Math.min(...values), Math.max(...values)], pad = (most - least || Math.abs(most) || 1) * 0.17
  const [low, high, left, bottom] = [least - pad, most + pad, 5.2 * em, height - 2.6 * em]
  const x = (value) => left + (value / reach) * (width - left - 1.5 * em)
  const y = (value) => bottom - ((value - low) / (high - low)) * (bottom - 0.3 * em)
  const picture = svg("svg", { width, height },
    ...ticks(low, high, Math.max(height / em / 3.5, 3)).flatMap((tick) => [
      svg("path", { d: `M${left},${y(tick)} H${x(reach)}`, class: "rule" }),
      svg("text", { x: left - 0.4 * em, y: y(tick), class: "tick end" }, figure(tick, 4))]),
    svg("text", { x: x(reach / 2), y: height - 0.7 * em, class: "tick" }, xTitle),
    svg("text", { transform: `translate(${0.6 * em},${bottom / 2}) rotate(-90)`, class: "tick" }, yTitle))
  return { picture: asPicture(picture, `${yTitle}, by ${xTitle}`), x, y, bottom }
}

function drawShares({ shares, rows }, width, height, em) {
  const count = shares.length
  const { picture, x, y, bottom } = chart(width, height, em, count, [0, ...shares], ["sample in the batch", "share of the gradient"])
  const room = x(1) - x(0), wide = Math.min(room * 0.8, 4 * em)
  shares.forEach((share, at) => picture.append(svg("rect", {
    x: x(at + 0.5) - wide / 2, width: wide, y: Math.min(y(0), y(share)), height: Math.max(Math.abs(y(share) - y(0)), 1),
    class: share < 0 ? "negative" : "positive",
  }, svg("title", {}, `Sample ${at}, row ${rows[at]} of the training set: ${figure(share ?? NaN)}`))))
  for (const at of ticks(0, Math.max(count, 5), 5)) {
    if (at < count) picture.append(svg("text", { x: x(at + 0.5), y: bottom + 0.7 * em, class: "tick" }, String(at)))
  }
  return picture
}

function whyScene(scene, context) {
  const typed = element("input", { value: scene.weight, ariaLabel: "Weight", spellcheck: false, title: "A parameter and an index, such as 0.weight[1,0]" })
  const names = element("select", { ariaLabel: "Parameter" }, ...scene.names.map((name) =>
    element("option", { selected: name === scene.picture?.name }, name)))
  for (const each of [typed, names]) each.onchange = () => context.send("why", each.value)
  const picker = div("picker", names, typed)
  if (scene.problem) return [div("why", div("part", picker), element("div", { className: "message bad", role: "alert" }, scene.problem))]
  const part = (title, ...children) => div("part", element("h3", {}, title), ...children)
  return [div("why",
    div("part", picker, tensorCard(scene.picture, context)),
    part("1  Each sample pulls its own way", fitted("chart", (...room) => drawShares(scene, ...room)), working(scene.total)),
    div("part sums",
      element("h3", {}, "2  A check without calculus"), working(scene.check), div(scene.agrees ? "note good" : "note bad", scene.verdict),
      element("h3", {}, `3  The optimizer: ${scene.move}`), ...scene.working.map((line) => working(line, "aside"))))]
}

function drawPreview({ multiples, losses, rate, best }, width, height, em) {
  const step = multiples.indexOf(1), reach = multiples.at(-1)
  // A loss that explodes far along would flatten the part that matters.
  const worst = Math.max(losses[0], losses[step] ?? 0), ceiling = worst + 2 * (worst - losses[best]) || 1
  const points = multiples.map((multiple, at) => [multiple, losses[at]]).filter(([, loss]) => loss !== null)
  const { picture, x, y, bottom } = chart(width, height, em, reach, points.map(([, loss]) => Math.min(loss, ceiling)),
    ["learning rate for this one step", "loss of this batch"])
  const line = (some) => `M${some.map(([multiple, loss]) => `${x(multiple)},${Math.max(y(loss), -1e4)}`).join(" L")}`
  for (const tick of ticks(0, reach * rate, 7)) picture.append(svg("text", { x: x(tick / rate), y: bottom + 0.7 * em, class: "tick" }, figure(tick, 3)))
  picture.append(
    svg("path", { d: `${line(points)} V${bottom} H${x(0)} Z`, class: "ground" }),
    svg("path", { d: line(points), class: "curve" }),
    svg("path", { d: line(points.filter(([multiple]) => multiple <= 1)), class: "curve taken" }),
    svg("path", { d: `M${x(1)},${0.3 * em} V${bottom}`, class: "marker" }),
    ...points.map(([multiple, loss]) => svg("circle", { cx: x(multiple), cy: y(loss), r: 0.6 * em, class: "reach" },
      svg("title", {}, `Learning rate ${figure(multiple * rate)}: loss ${figure(loss, 6)}`))))
  const mark = (at, className, words, level, side) => picture.append(
    losses[at] === null ? "" : svg("circle", { cx: x(multiples[at]), cy: y(losses[at]), r: 0.42 * em, class: className }),
    svg("text", { x: x(multiples[at]) + (side === "end" ? -0.6 : 0.6) * em, y: level, class: `callout ${className} ${side}` }, words))
  if (best && best !== step) {
    const side = multiples[best] > 0.7 * reach ? "end" : "start"
    mark(best, "lowest", `lowest, at ${figure(multiples[best] * rate, 3)}`, y(losses[best]) + 1.1 * em, side)
  }
  mark(0, "now", `now: ${figure(losses[0] ?? NaN)}`, y(losses[0]) + (best ? -0.8 : 0.8) * em, "start")
  mark(step, "after", `after a step at ${figure(rate, 3)}: ${figure(losses[step] ?? NaN)}`, 0.8 * em, "start")
  return picture
}

function previewScene(scene) {
  const verdict = element("h3", { className: scene.title === "Downhill" ? "good" : "bad" }, scene.title)
  return [div("headline", verdict, span("note", scene.note)), fitted("chart", (...room) => drawPreview(scene, ...room))]
}
