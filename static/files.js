// The Share, Save and Open buttons. views/files.py answers each message.
function ago(seconds) {
  const [unit, length] = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, length]) => seconds >= length) ?? []
  return unit ? new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / length), unit) : "just now"
}

export function render({ model }) {
  const send = (action, content) => model.send_msg({ do: action, ...content })
  const button = (icon, label, action, title) => iconButton(icon, label, () => send(action), { title, className: "quiet" })
  const open = button("folder_open", "Open", "choose recent", "Open run files, a lesson or an experiment, or continue a recent run.")
  const bar = element("div", { className: "file-buttons" },
    button("link", "Share", "share", "Get a link to this experiment's settings and seed."),
    button("save", "Save", "choose runs", "Download or export this run, or hand in several."),
    open)
  const explanation = (text) => element("p", { className: "muted" }, text)
  const primary = (icon, label, onclick, properties) => iconButton(icon, label, onclick, { className: "primary", ...properties })
  const written = { author: "", notes: "" } // kept for the next time
  let answered = () => {}

  function copyable(label, value) {
    const box = element("input", { value, readOnly: true, ariaLabel: label, onfocus: () => box.select() })
    const copy = primary("content_copy", "Copy", async () => {
      await navigator.clipboard.writeText(value)
      copy.lastChild.textContent = "Copied"
    }, { ariaLabel: `Copy the ${label.toLowerCase()}` })
    return element("div", { className: "copyable" }, box, navigator.clipboard && copy) // which plain HTTP lacks
  }

  function share({ link, obstacle, edited, classLink }) {
    const [address, code] = classLink ? classLink.split("?key=") : [location.origin + location.pathname]
    const joining = classLink ? [
      explanation("Students follow your run, and can take their own copy. They go to this address and type the code:"),
      ...[["Address", address], ["Code", code]].map(([name, text]) =>
        element("p", { className: "joining" }, element("small", {}, name), element("strong", {}, text))),
      copyable("Class link", classLink),
      element("h3", {}, "Or this experiment alone"),
    ] : []
    const reach = classLink ? "It holds the class code too." : "It gives no access to your runs."
    showDialog(bar, classLink ? "Share with the class" : "Share this experiment", [
      ...joining,
      explanation(link ? `The link starts a new run with these settings and this seed. ${reach}` : obstacle),
      link && edited && explanation("It leaves out the edits made during this run. To pass those on, save a file."),
      link && copyable("Link", `${classLink ? `${classLink}&` : `${address}?`}experiment=${link}`),
    ])
  }

  function chooseRuns({ runs, longest, exports }) {
    const chosen = () => runs.filter((_, place) => boxes[place].checked).map((run) => run.key)
    const download = primary("download", "Download", null, { type: "submit", autofocus: true })
    const boxes = runs.map((run) => element("input", { type: "checkbox", checked: run.current, onchange: () => (download.disabled = !chosen().length) }))
    const rows = runs.map((run, place) => element("label", { className: "item" }, boxes[place],
      element("span", { className: "text" }, run.name), element("span", { className: "muted" }, counted(run.batches, "batch", "batches"))))
    const field = (tag, key, label) => element("label", { className: "field" }, label,
      element(tag, { value: written[key], maxLength: longest[key], oninput: (event) => (written[key] = event.target.value) }))
    const formats = exports.map(([suffix, title]) => element("button", { type: "button", className: "item", onclick: () => (dialog.close(), send("export", { suffix })) },
      element("span", { className: "text" }, title), element("span", { className: "muted" }, suffix)))
    const dialog = showDialog(bar, "Save or hand in", [
      explanation("One file holds the runs you tick, with their history, edits and weights."),
      element("div", { className: "items" }, ...rows),
      field("input", "author", "Your name (optional)"),
      field("textarea", "notes", "Notes (optional)"),
      element("footer", {}, download),
      element("h3", {}, "Or export the current run"),
      element("div", { className: "items" }, ...formats),
    ], [], () => send("save", { keys: chosen(), ...written }))
  }

  function chooseRecent({ runs }) {
    const take = (files) => (dialog.close(), upload([...files]))
    const picker = element("input", { type: "file", multiple: true, accept: ".json,.safetensors,.toml,.gradiator", hidden: true, onchange: () => take(picker.files) })
    const drop = element("div", { className: "drop" }, primary("upload_file", "Choose files", () => picker.click()), "or drop .gradiator files, a lesson or an experiment here", picker)
    const go = (run, place) => {
      dialog.close()
      if (!run.at) return send("continue", { place })
      const address = new URL(location)
      address.searchParams.set("run", run.at)
      location.assign(address)
    }
    const rows = runs.map((run, place) => element("button", { type: "button", className: "item", onclick: () => go(run, place) },
      element("span", { className: "text" }, run.name),
      element("span", { className: "muted" }, `batch ${run.batch.toLocaleString("en")} · ${ago(run.age)}${run.at ? " · in another tab's list" : ""}`)))
    const dialog = showDialog(bar, "Open runs", [
      drop,
      explanation("A GradiatorJS .json file starts a new run on the current data. A .safetensors file gives the current run its weights."),
      element("h3", {}, "Recent runs"),
      rows.length ? element("div", { className: "items" }, ...rows) : explanation("Runs are saved here by themselves, once they have trained."),
    ])
    acceptDrops(dialog, take)
  }

  async function upload(files) {
    const unreadable = []
    open.disabled = true
    for (const [done, file] of files.entries()) {
      open.lastChild.textContent = `Opening ${done + 1} of ${files.length}`
      await sendInChunks(file, send, () => new Promise((resolve) => (answered = resolve))).catch(() => unreadable.push(file.name))
    }
    send("sent", { unreadable })
    open.disabled = false
    open.lastChild.textContent = "Open"
  }

  const answers = { share, download: saveSent, "choose runs": chooseRuns, "choose recent": chooseRecent, more: () => answered(true), "next file": () => answered(false) }
  model.on("msg:custom", (answer) => answers[answer.do](answer))
  return bar
}
