// Numbers as the page writes them.
const short = (value, digits = 3) => String(+value.toPrecision(digits)).replace("-", "−")
const counted = (count, one, many) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`

// Round numbers between the ends of an axis, at most about `count` of them.
function ticks(low, high, count) {
  const rough = (high - low) / count, power = 10 ** Math.floor(Math.log10(rough))
  const step = power * ([1, 2, 5].find((each) => each * power >= rough) ?? 10), first = Math.ceil(low / step)
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step)
}
