// Marks the pixel under the pointer, and the part of the input that it depends on. It asks nothing of the server.
export default ({ maps, marks }, event) => {
  const places = maps.data.left.map((_, i) => Object.fromEntries(Object.entries(maps.data).map(([k, v]) => [k, v[i]])))
  const [x, y] = event.event_name == "mousemove" ? [event.x, -event.y] : [NaN, NaN]
  const [input, ...layers] = places
  const map = layers.find((each) => x >= each.left && x < each.right && y >= each.top && y < each.bottom)
  const boxes = map ? marked(input, map, Math.floor((y - map.top) / map.pixel), Math.floor((x - map.left) / map.pixel)) : []
  if (boxes.length || marks.data.left.length) {
    const side = (i, sign) => boxes.map((box) => sign * box[i])
    marks.data = { top: side(0, -1), left: side(1, 1), bottom: side(2, -1), right: side(3, 1) }
  }
}

function marked(input, map, down, across) {
  const [row, column] = [down % (map.rows + 1), across % (map.columns + 1)] // channels lie one pixel apart
  if (row == map.rows || column == map.columns) return []
  const [top, left, height, width, rowStep, columnStep] = map.field
  const inside = (start, length, most) => [start, start + length].map((end) => Math.min(Math.max(end, 0), most))
  const [first, last] = inside(top + row * rowStep, height, input.rows)
  const [from, to] = inside(left + column * columnStep, width, input.columns)
  const box = ({ top, left, pixel }, ...sides) => sides.map((side, i) => (i % 2 ? left : top) + side * pixel)
  return [box(input, first, from, last, to), box(map, down, across, down + 1, across + 1)]
}
