// Sending a file to the server, which answers each chunk before the next one leaves.
const CHUNK_BYTES = 2 ** 20

const toBase64 = (blob) => new Promise((resolve, reject) => {
  const reader = new FileReader()
  reader.onload = () => resolve(blob.size ? reader.result.slice(reader.result.lastIndexOf(",") + 1) : "")
  reader.onerror = reject
  reader.readAsDataURL(blob)
})

// `more` resolves to whether the server wants another chunk.
async function sendInChunks(file, send, more) {
  for (let start = 0, wanted = true; wanted; start += CHUNK_BYTES) {
    send("chunk", { name: file.name, size: file.size, start, content: await toBase64(file.slice(start, start + CHUNK_BYTES)) })
    wanted = await more(Math.min(start + CHUNK_BYTES, file.size))
  }
}
