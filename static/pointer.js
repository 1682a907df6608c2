// Where a pointer is in an element, from [0, 0] at its top left to [1, 1].
function within(node, { clientX, clientY }) {
  const { x, y, width, height } = node.getBoundingClientRect()
  return [(clientX - x) / width, (clientY - y) / height].map((share) => Math.min(Math.max(share, 0), 1))
}

// Follows one mouse, pen or finger from press to release.
function onDrag(node, { start, move, end }) {
  let held = null
  node.onpointerdown = (event) => {
    if (event.button || held !== null) return
    node.setPointerCapture((held = event.pointerId))
    start(within(node, event))
  }
  node.onpointermove = (event) => event.pointerId === held && move(within(node, event))
  node.onpointerup = node.onpointercancel = (event) => event.pointerId === held && ((held = null), end())
}
