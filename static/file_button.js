// Appended to dom.js and button.js. The server answers a click with a file, which is downloaded.
export function render({ model }) {
  model.on("msg:custom", saveSent)
  return button({ model })
}
