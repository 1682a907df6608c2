// What to sweep, and how far the sweep has come. views/sweep.py carries it out.
export function render({ model }) {
  const settingOf = (menu) => model.content.settings.find((each) => each.path === menu.value)
  const axes = ["First", "Second"].map((which) => {
    const values = element("input", { className: "values", ariaLabel: `${which} values`, placeholder: "values, with commas", maxLength: 2000 })
    const menu = element("select", { ariaLabel: `${which} setting`, onchange: () => choose(menu.value) })
    function choose(path, typed) {
      menu.value = path
      const setting = settingOf(menu)
      Object.assign(values, { value: typed ?? setting?.suggestion ?? "", title: setting?.hint ?? "", hidden: !setting })
    }
    return { menu, values, choose }
  })
  const count = (ariaLabel, title) => element("input", { type: "number", min: 1, step: 1, required: true, ariaLabel, title })
  const seeds = count("Seeds", "How many runs for each value. Each seed has its own starting weights and batch order.")
  const batches = count("Batches", "How long each run trains.")
  const start = iconButton("play_arrow", "Start sweep", null, { type: "submit", className: "primary" })
  const cancel = iconButton("close", "Cancel sweep", () => model.send_msg({ do: "cancel" }), { title: "Finished runs are kept." })
  const bar = element("progress", { ariaLabel: "Sweep progress" })
  const news = element("span", { className: "muted text", role: "status" })
  const asked = () => ({
    settings: axes.filter(({ menu }) => menu.value).map(({ menu, values }) => [menu.value, values.value]),
    seeds: seeds.valueAsNumber,
    batches: batches.valueAsNumber,
  })
  const fields = element("fieldset", {}, ...axes.flatMap(({ menu, values }) => [menu, values]),
    element("label", {}, "Seeds", seeds), element("label", {}, "Batches", batches))
  const form = element("form", { className: "asking small" }, fields, news, start, cancel, bar)
  form.onsubmit = (event) => (event.preventDefault(), model.send_msg({ do: "start", form: asked() }))

  function offer() {
    const { settings, last } = model.content
    if (!settings) return
    const before = axes[0].menu.value ? asked() : last // what was typed outlives a change of run
    axes.forEach(({ menu, choose }, place) => {
      const options = settings.map(({ path, label }) => new Option(label, path))
      menu.replaceChildren(...(place ? [new Option("No second setting", "")] : []), ...options)
      const kept = before?.settings[place]
      if (settings.some(({ path }) => path === kept?.[0])) choose(...kept)
      else choose(place ? "" : "optimizer.lr")
    })
    seeds.value = before?.seeds || 3
    batches.value = before?.batches || model.content.batches
    showProgress()
  }

  function showProgress() {
    const { running = false, done = 0, total = 0 } = model.progress
    form.hidden = !model.content.settings?.length && !total
    fields.disabled = start.hidden = running || !model.content.settings?.length
    cancel.hidden = bar.hidden = !running
    Object.assign(bar, { max: total || 1, value: done })
    news.textContent = total ? `${done} of ${counted(total, "run", "runs")}` : ""
  }

  model.on("content", offer)
  model.on("progress", showProgress)
  showProgress()
  offer()
  return form
}
