// Text and formulas. Everything goes in as text nodes, so that no name can become markup.
const div = (className, ...children) => element("div", { className }, ...children)
const span = (className, ...children) => element("span", { className }, ...children)

const figure = (value, digits = 4) => {
  const size = Math.abs(value)
  const text = size && (size < 1e-3 || size >= 1e5) ? value.toExponential(digits - 2) : String(+value.toPrecision(digits))
  return text.replaceAll("-", "−")
}

const SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖ"
const plainSubscript = (text) => [...text].map((letter) => "0123456789ijk"[SUBSCRIPTS.indexOf(letter)]).join("")

// Unicode's own subscripts are too small for the back of a room.
const lowered = (text, sub = (part) => element("sub", {}, part)) =>
  text.replaceAll("ᵀ", "\u200aᵀ").split(/([₀-₉ᵢⱼₖ]+)/).map((part, place) => (place % 2 ? sub(plainSubscript(part)) : part))

function fraction(text) {
  const [above, below] = text.split("/").map((half) => span("", ...lowered(half)))
  return span(`fraction ${text.startsWith("∂L") ? "gradient" : "local"}`, above, span("over"), below)
}

// Writes each ∂a/∂b as a fraction.
const math = (text) => span("math", ...text.split(/(∂[\p{L}\p{N}]+\/∂[\p{L}\p{N}]+(?:\[[\d,]*\])?)/u)
  .flatMap((part, place) => (place % 2 ? fraction(part) : lowered(part))))

// name = formula = numbers = result, along one line or down the page.
function working([name, formula, numbers, result], className = "") {
  const steps = [formula, numbers === result ? "" : numbers].filter(Boolean).map((text) => span("step", "= ", math(text)))
  const answer = span("step", "= ", span(result === "?" ? "result unknown" : "result", result))
  return div(`working ${className}`, math(name), div("steps", ...steps, answer))
}

// A box that is drawn at its real size, and again whenever that changes.
function fitted(className, draw) {
  const box = div(`fitted ${className}`)
  box.redraw = () => {
    const { clientWidth: width, clientHeight: height } = box
    if (!width || !height) return
    box.replaceChildren(draw(width, height, parseFloat(getComputedStyle(box).fontSize)))
    box.drawn?.()
  }
  return box
}

const ruler = document.createElement("canvas").getContext("2d")
function textWidth(text, size) {
  ruler.font = `${size}px Roboto, system-ui, sans-serif`
  return ruler.measureText(text).width
}
