// Appended to button.js. The server answers a click with a file, which is downloaded.
export function render({ model }) {
  model.on("msg:custom", ({ name, content }) => {
    const href = `data:application/octet-stream;base64,${content}`
    Object.assign(document.createElement("a"), { href, download: name }).click()
  })
  return button({ model })
}
