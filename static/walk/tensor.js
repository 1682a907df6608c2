// An array as a heat map, with its numbers written in when there is room.
const NOT_FINITE = [140, 146, 158, 255]
// Black or white, whichever has more contrast with the colour.
const inkOn = (colour) => ([0.2126, 0.7152, 0.0722].reduce((light, share, at) => light + share * (colour[at] / 255) ** 2.2, 0) > 0.18 ? "#000" : "#fff")
const product = (sizes) => sizes.reduce((a, b) => a * b, 1)
const unravel = (flat, sizes) => sizes.map((size, axis) => Math.floor(flat / product(sizes.slice(axis + 1))) % size)

// The last two axes make a tile. Tiles are arranged to be as large as they can.
function tiling(shown, width, height, em) {
  const isColumn = shown.length === 1 && shown[0] > 4
  const [rows, columns] = isColumn ? [shown[0], 1] : [1, 1, ...shown].slice(-2)
  const count = product(shown.slice(0, -2))
  const gap = count > 1 ? (count <= 16 ? 7 : 3) : 0
  let best = { size: -Infinity }
  for (let across = 1; across <= count; across++) {
    const down = Math.ceil(count / across)
    const w = (width - gap * (across - 1)) / across / columns, h = (height - gap * (down - 1)) / down / rows
    const size = Math.min(w, h) * (count % across ? 0.85 : 1)
    if (size > best.size) best = { size, across, down, w: Math.min(w, 5.5 * em), h: Math.min(h, 3.2 * em) }
  }
  if (shown.length > 2) best.w = best.h = Math.min(best.w, best.h)
  return { ...best, rows, columns, count, gap, isColumn }
}

function heatMap(tensor, values, palette, onPick, width, height, em) {
  const { rows, columns, count, gap, across, down, w, h, isColumn } = tiling(tensor.shown, width - 4, height - 4, em)
  const corner = (tile) => [(tile % across) * (columns * w + gap), Math.floor(tile / across) * (rows * h + gap)]
  const boxOf = (flat) => {
    const [tile, row, column] = unravel(flat, [count, rows, columns]), [x, y] = corner(tile)
    return { x: x + column * w, y: y + row * h, width: w, height: h }
  }
  const size = [across * (columns * w + gap) - gap, down * (rows * h + gap) - gap].map((each) => Math.max(each, 1))
  const canvas = element("canvas", { width: size[0] * devicePixelRatio, height: size[1] * devicePixelRatio })
  asPicture(canvas, `${tensor.symbol}, ${tensor.name}, ${tensor.shape}`)
  canvas.cells = () => Array.from(values, (_, flat) => boxOf(flat))
  Object.assign(canvas.style, { width: `${size[0]}px`, height: `${size[1]}px`, cursor: onPick ? "pointer" : "crosshair" })
  const pen = canvas.getContext("2d")
  pen.scale(devicePixelRatio, devicePixelRatio)
  const colourOf = (value) => palette[Math.round(((value / (tensor.limit || 1) + 1) / 2) * (palette.length - 1))] ?? NOT_FINITE
  const pixels = element("canvas", { width: columns, height: rows * count })
  const image = new ImageData(columns, rows * count)
  values.forEach((value, flat) => image.data.set(colourOf(value), 4 * flat))
  pixels.getContext("2d").putImageData(image, 0, 0)
  pen.imageSmoothingEnabled = w < 1 || h < 1
  for (let tile = 0; tile < count; tile++) pen.drawImage(pixels, 0, tile * rows, columns, rows, ...corner(tile), columns * w, rows * h)

  const digits = w > 4.2 * em ? 4 : w > 3.2 * em ? 3 : 2
  const texts = h >= 0.9 * em && w >= 1.6 * em ? [...values].map((value) => figure(value, digits)) : []
  const type = Math.min(1.25 * em, h * 0.8, ...texts.map((text) => (w - 6) / textWidth(text, 1)))
  Object.assign(pen, { font: `${type}px Roboto, system-ui, sans-serif`, textAlign: "center", textBaseline: "middle" })
  if (type >= 0.62 * em) texts.forEach((text, flat) => {
    const { x, y } = boxOf(flat)
    pen.fillStyle = inkOn(colourOf(values[flat]))
    pen.fillText(text, x + w / 2, y + h / 2 + 1)
  })

  const frame = div("frame", canvas)
  for (let tile = 0; tensor.box && tile < count; tile++) {
    const [low, high] = tensor.box, [x, y] = corner(tile)
    if (unravel(tile, tensor.shown.slice(0, -2)).some((at, axis) => at < low[axis] || at > high[axis])) continue
    const [[top, left], [bottom, right]] = tensor.box.map((at) => (isColumn ? [at[0], 0] : [0, ...at].slice(-2)))
    const mark = div("mark")
    mark.style.cssText = `left:${x + left * w}px;top:${y + top * h}px;width:${(right - left + 1) * w}px;height:${(bottom - top + 1) * h}px`
    frame.append(mark)
  }

  const cellAt = ({ offsetX: x, offsetY: y }) => {
    const [tileWidth, tileHeight] = [columns * w + gap, rows * h + gap]
    const [row, column] = [Math.floor((y % tileHeight) / h), Math.floor((x % tileWidth) / w)]
    const flat = ((Math.floor(y / tileHeight) * across + Math.floor(x / tileWidth)) * rows + row) * columns + column
    const isInside = flat >= 0 && flat < values.length && row < rows && column < columns
    return isInside ? { flat, cell: [...tensor.held, ...unravel(flat, tensor.shown)] } : null
  }
  const tip = element("div", { className: "tip", hidden: true })
  canvas.onpointerleave = () => (tip.hidden = true)
  canvas.onpointermove = (event) => {
    const found = cellAt(event)
    tip.hidden = !found
    if (!found) return
    tip.textContent = canvas.ariaDescription = `${found.cell.length ? `[${found.cell}] = ` : ""}${figure(values[found.flat], 6)}`
    tip.style.cssText = `left:${event.offsetX}px;top:${event.offsetY}px`
  }
  canvas.onclick = (event) => cellAt(event) && onPick?.(cellAt(event).cell)
  frame.append(tip)
  return frame
}

function tensorCard(tensor, { palette, send }, isResult) {
  const values = new Float32Array(Uint8Array.from(atob(tensor.values), (letter) => letter.charCodeAt(0)).buffer)
  const onPick = tensor.weight ? (cell) => send("why", `${tensor.weight}[${cell}]`) : isResult ? (cell) => send("cell", cell) : null
  const bar = span("bar"), isSigned = values.some((value) => value < 0)
  const colours = palette.slice(isSigned ? 0 : palette.length >> 1).filter((_, at) => at % 9 === 0)
  bar.style.background = `linear-gradient(to right, ${colours.map((rgb) => `rgb(${rgb.slice(0, 3)})`)})`
  const grey = values.every(Number.isFinite) ? "" : ", grey is ±∞ or NaN"
  const scale = values.length > 1 ? [span("scale", figure(isSigned ? -tensor.limit : 0, 2), bar, figure(tensor.limit, 2), grey)] : []
  const card = div(`tensor ${tensor.role}`,
    div("caption", span("symbol", ...lowered(tensor.symbol)), element("span", { className: "name", title: tensor.name }, tensor.name)),
    fitted("cells", (...room) => heatMap(tensor, values, palette, onPick, ...room)),
    div(tensor.part ? "legend partial" : "legend", span("", [tensor.shape, tensor.part].filter(Boolean).join(", ")), ...scale))
  card.style.flexGrow = values.length <= 4 || tensor.shown.length === 1 ? 0.6 : 1
  return card
}
