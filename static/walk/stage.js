// The toolbar, and below it the scene that the server sent.
const MODES = {
  graph: ["Graph", "Walk through the step's real graph, one op at a time.", graphScene],
  blackboard: ["Blackboard", "Follow one sample through a small network, one number at a time.", boardScene],
  why: ["Why?", "Why did this weight move? Pick one, and see where its change comes from.", whyScene],
  preview: ["Preview", "Preview the step: the loss along the coming update.", previewScene],
}
const PHASES = {
  Forward: "Values flow from the inputs to the answer.",
  Loss: "One number says how wrong the answers are.",
  Backward: "Gradients flow from the loss back to the weights.",
  Update: "The optimizer moves each weight.",
}

function toolbar(send) {
  let scene = {}
  const button = (label, title, className, onclick) => element("button", { title, className, onclick }, label)
  const modes = Object.entries(MODES).map(([mode, [label, hint]]) =>
    Object.assign(button(label, hint, "quiet", () => send("mode", mode)), { mode }))
  const previous = button("Previous", "The stop before (← or Page Up).", "", () => send("move", -1))
  const next = button("Next", "", "primary", () => send("move", 1))
  const phases = Object.entries(PHASES).map(([phase, hint]) =>
    button(phase, hint, `phase ${phase}`, () => send("go", scene.phases.indexOf(phase))))
  const count = element("span", { className: "count", role: "status" })
  const sample = element("input", { type: "number", min: 0, ariaLabel: "Sample to follow" })
  sample.onchange = () => send("sample", Math.min(Math.max(Math.round(sample.value), 0), scene.samples - 1))
  const picker = element("label", { title: "The sample to follow, by its place in the batch." }, "Sample ", sample)
  const hide = button("Hide results", "Each result waits for a press of Next.", "quiet", () => send("hide_results", !scene.hide_results))
  const wgsl = button("WGSL", "The shader that computes this op on a GPU.", "quiet", () => send("show_wgsl", !scene.show_wgsl))
  const bar = div("toolbar no-download", div("modes", ...modes), previous, next, div("phases", ...phases), count, picker, hide, wgsl)
  bar.update = (latest) => {
    scene = latest
    const { at = 0, phases: stops = [] } = scene, isLast = at === stops.length - 1 && !scene.hidden
    const isAside = scene.mode === "why" || scene.mode === "preview"
    for (const each of modes) each.ariaPressed = each.mode === scene.mode
    next.textContent = isAside ? "Back to the walk" : scene.hidden ? "Reveal" : isLast ? "Take the step" : "Next"
    next.ariaDisabled = !isAside && (!stops.length || (isLast && !scene.can_step))
    next.title = !isLast ? "→ or Page Down" : scene.can_step ? `Train batch ${scene.batch}, as Step does.` : "The run has ended. Extend it to train this batch."
    Object.assign(previous, { ariaDisabled: !at, hidden: isAside })
    for (const each of phases) {
      const [first, last] = [stops.indexOf(each.textContent), stops.lastIndexOf(each.textContent)]
      Object.assign(each, { hidden: first < 0, ariaCurrent: at >= first && at <= last })
      each.style.setProperty("--done", `${100 * Math.min(Math.max((at + 1 - first) / (last + 1 - first), 0), 1)}%`)
    }
    count.textContent = stops.length ? `${at + 1} of ${stops.length}` : `Batch ${scene.batch}, before its update`
    count.title = `Batch ${scene.batch}, before its update`
    Object.assign(sample, { value: scene.sample, max: scene.samples - 1 })
    picker.hidden = !stops.length || scene.samples < 2
    Object.assign(hide, { hidden: !scene.columns, ariaPressed: scene.hide_results })
    Object.assign(wgsl, { hidden: !scene.map, ariaPressed: scene.show_wgsl, disabled: !scene.has_wgsl })
  }
  return bar
}

export function render({ model }) {
  const send = (action, argument = null) => model.send_msg([action, argument])
  const palette = model.palette.map((hex) => [...[1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)), 255])
  const context = { send, palette, folds: new Map() }
  const [bar, body] = [toolbar(send), div("scene")]
  const veil = div("veil", element("h3", {}, "Pause to look inside the next batch"),
    element("button", { className: "primary", onclick: () => send("pause") }, "Pause and look"))
  const stage = div("stage", bar, body, veil)
  const redraw = () => body.querySelectorAll(".fitted").forEach((box) => box.redraw())
  const draw = () => {
    const scene = JSON.parse(model.scene)
    veil.hidden = !scene.playing
    bar.inert = body.inert = Boolean(scene.playing)
    if (!scene.mode) return bar.classList.toggle("waiting", !body.childElementCount)
    bar.classList.remove("waiting")
    bar.update(scene)
    if (!scene.at) context.folds.clear()
    stage.dataset.phase = scene.phases?.[scene.at] ?? "Update"
    body.replaceChildren(...(scene.message ? [div("message", scene.message)] : MODES[scene.mode][2](scene, context)))
    redraw()
  }
  const sizes = new ResizeObserver(redraw)
  sizes.observe(body)
  model.on("scene", draw)
  model.on("remove", () => sizes.disconnect())
  draw()
  return stage
}
