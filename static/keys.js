// The keyboard: the page's shortcuts go to the server, unless the key means something to what has the focus.
const TYPING = "textarea, input:not([type=range], [type=checkbox], [type=radio])"
const PRESSED = "button, [type=checkbox], [type=radio]"
const MOVING_KEY = /^(Arrow|Page)/

// After a click on Step, Space should play. After tabbing to Step, it should press Step.
function isForControl(key, target, tabbed) {
  if (key === "Escape") return target.matches("[type=search]") || Boolean(target.getRootNode().querySelector(":popover-open"))
  if (target.matches(TYPING) || (key.startsWith("Arrow") && target.matches("[type=range]"))) return true
  if (!tabbed || target === document.body || target.matches(PICTURES)) return false
  if (target.matches(PRESSED)) return key === " " || (key.startsWith("Arrow") && target.matches("[type=radio]"))
  // What is left is a menu, a slider, or a box that scrolls.
  return target.matches("select") || MOVING_KEY.test(key) || (key === " " && !target.matches("[type=range], [role=slider]"))
}

export function render({ model }) {
  const listening = new AbortController(), { signal } = listening, cursor = keyboardCursor()
  let tabbed = false
  const onKey = (event) => {
    const { key } = event
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return
    if (cursor.take(event)) return event.preventDefault()
    if (!model.keys.includes(key) || isForControl(key, focused() ?? document.body, tabbed)) return
    event.preventDefault()
    if (!(event.repeat && key === " ")) model.send_msg(key)
  }
  keepFocus(() => tabbed, (node) => cursor.follow(tabbed ? node : null), signal)
  window.addEventListener("keydown", ({ key }) => (tabbed ||= key === "Tab"), { signal, capture: true })
  window.addEventListener("keydown", onKey, { signal })
  window.addEventListener("keyup", ({ key }) => key === "Shift" && cursor.release(), { signal })
  window.addEventListener("pointerdown", ({ isTrusted }) => (tabbed &&= !isTrusted), { signal, capture: true })
  model.on("remove", () => (listening.abort(), cursor.remove()))
}
