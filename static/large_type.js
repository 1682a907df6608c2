// The page's font size falls back to its usual one while this variable is unset.
export function render({ model }) {
  model.on("size", () => document.documentElement.style.setProperty(model.variable, model.size))
}
