// Hands a file to the browser's downloads.
function saveFile(name, blob) {
  const href = URL.createObjectURL(blob)
  element("a", { href, download: name }).click()
  setTimeout(() => URL.revokeObjectURL(href), 60000)
}

// Saves a file that the server sent.
const saveSent = async ({ name, content }) => saveFile(name, await (await fetch(`data:application/octet-stream;base64,${content}`)).blob())
