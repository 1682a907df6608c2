// Keeps the focus in its place when the control that has it is drawn anew, moved or taken away.
const CONTROLS = "button, input, select, textarea, a[href], [tabindex]:not([tabindex='-1'])"
const LOOK_MILLISECONDS = 100

// In the order of the page, through every shadow root.
function descendants(node, found = []) {
  for (const child of (node.shadowRoot ?? node).children) if (!child.matches("style, link, script")) found.push(child), descendants(child, found)
  return found
}

const isUsable = (node) => node.checkVisibility({ visibilityProperty: true }) && !node.matches(":disabled, [inert] *")
const controls = () => descendants(document.body).filter((each) => each.matches(CONTROLS) && isUsable(each))
const nameOf = (node) => node.id || node.ariaLabel || node.textContent

function focused() {
  let node = document.activeElement
  while (node?.shadowRoot?.activeElement) node = node.shadowRoot.activeElement
  return node === document.body ? null : node
}

// The focus goes to the control's new self. If it has none, a user of the keyboard is taken to the next control.
// A browser sends no event for such a loss, nor for a move within one shadow root, so this keeps looking.
function keepFocus(isByKeyboard, onmove, signal) {
  let held = null
  const sizes = new ResizeObserver(() => look()) // hears of a removal before it is painted

  function hold(node) {
    sizes.disconnect()
    held = node && { node, root: node.getRootNode(), among: isByKeyboard() ? controls() : [] }
    onmove(node)
    if (node) requestAnimationFrame(() => held?.node === node && sizes.observe(node))
  }

  function successor({ node, root, among }) {
    const same = [node, ...root.querySelectorAll(CONTROLS)].find((each) => nameOf(each) === nameOf(node) && isUsable(each))
    if (same || !isByKeyboard()) return same
    const now = controls(), before = among.slice(0, among.indexOf(node)).findLast((each) => now.includes(each))
    return now[now.indexOf(before) + 1] ?? before
  }

  function look() {
    if (held && !focused()) successor(held)?.focus({ preventScroll: !isByKeyboard() })
    if (focused() !== (held?.node ?? null)) hold(focused())
  }

  const timer = setInterval(look, LOOK_MILLISECONDS), early = { signal, capture: true }
  window.addEventListener("keydown", ({ key }) => (look(), key === "Tab" && hold(null)), early)
  window.addEventListener("pointerdown", ({ isTrusted }) => isTrusted && hold(null), early)
  for (const type of ["keyup", "click"]) window.addEventListener(type, look, early)
  window.addEventListener("focusin", () => setTimeout(look), early)
  signal.addEventListener("abort", () => (clearInterval(timer), hold(null)))
}
