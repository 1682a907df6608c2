// Sends the page's shortcuts to the server, unless the key means something to the control that has the focus.
const TYPING = "textarea, [contenteditable], input:not([type=range], [type=checkbox], [type=radio]), " +
  "[role=combobox], [role=listbox], [role=option], [role=menu], [role=menuitem]"
const USES_ARROWS = "input, [role=slider], [role=tab]"
const USES_SPACE = "button, summary, input:not([type=range]), [role=button], [role=tab]"

export function render({ model }) {
  // After a click on Step, Space should play. After tabbing to Step, it should press Step.
  let tabbed = false
  const onPointer = () => (tabbed = false)
  const onKey = (event) => {
    tabbed ||= event.key === "Tab"
    if (!model.keys.includes(event.key) || event.ctrlKey || event.metaKey || event.altKey) return
    const target = event.composedPath()[0]
    if (target.matches(TYPING) || (tabbed && target.matches("select"))) return
    if (event.key === " " && tabbed && target.matches(USES_SPACE)) return
    if (event.key.startsWith("Arrow") && target.matches(USES_ARROWS)) return
    event.preventDefault()
    if (!(event.repeat && event.key === " ")) model.send_msg(event.key)
  }
  const listening = new AbortController()
  window.addEventListener("keydown", onKey, { signal: listening.signal })
  window.addEventListener("pointerdown", onPointer, { signal: listening.signal, capture: true })
  model.on("remove", () => listening.abort())
}
