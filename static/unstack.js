// Cuts a stack of maps into one for each neuron.
export default ({ tiles }, stack) => {
  const { maps: [all], limits: [limit] } = stack.data
  const [count, ...shape] = all.shape
  const size = all.length / count
  const map = (_, index) => new all.constructor(new Float32Array(all.buffer, all.byteOffset + 4 * size * index, size), shape)
  if (count == tiles.data.x.length) tiles.data = { ...tiles.data, limit, image: Array.from({ length: count }, map) }
}
