// Shows the neuron under the pointer on the decision boundary's axes. It asks nothing of the server.
const FINER = 4

export default ({ tiles, overlay, caption, across, up }, event) => {
  if (event.event_name) overlay.pointer = event.event_name == "mousemove" ? event : null
  const { x, y, side, image, name } = tiles.data
  const at = overlay.pointer
  const index = at ? x.findIndex((left, i) => within(at.x - left, side[i]) && within(at.y - y[i], side[i])) : -1
  if (index < 0 || image[index].shape[0] == 1) {
    if (overlay.data.x.length) for (const source of [overlay, caption]) source.clear()
    return
  }
  const [width, height] = [across.end - across.start, up.end - up.start]
  overlay.data = { image: [smoothed(image[index])], x: [across.start], y: [up.start], width: [width], height: [height] }
  caption.data = { x: [across.start], y: [up.end], text: [name[index]] }
}

const within = (offset, length) => offset >= 0 && offset <= length

function smoothed(map) {
  const side = map.shape[0]
  const places = Array.from({ length: side * FINER }, (_, i) => {
    const place = Math.min(Math.max((i + 0.5) / FINER - 0.5, 0), side - 1.001)
    return [Math.floor(place), place % 1]
  })
  const mix = (start, share) => map[start] * (1 - share) + map[start + 1] * share
  const values = places.flatMap(([row, t]) =>
    places.map(([column, s]) => mix(row * side + column, s) * (1 - t) + mix((row + 1) * side + column, s) * t),
  )
  return new map.constructor(values, [places.length, places.length])
}
