const SETTLE_MILLISECONDS = 400 // how long the thumb waits where it was put for the run to arrive
const part = (className, properties = {}) => element("div", { className, ...properties })

export function render({ model }) {
  const [past, future, thumb, marks] = ["past", "future", "thumb", "marks"].map((name) => part(name))
  const track = part("track", { role: "slider", tabIndex: 0, ariaLabel: "Timeline", ariaValueMin: 0, title: model.hint })
  track.append(part("rail"), future, past, thumb)
  const box = part("strip")
  box.append(track, marks)
  track.inert = model.inert

  let wanted = null, sent = null, settling, dragging = false
  const shown = () => wanted ?? model.batch
  const share = (batch) => (batch - model.axis[0]) / (model.axis[1] - model.axis[0])
  const percent = (batch) => `${100 * Math.min(Math.max(share(batch), 0), 1)}%`
  const draw = () => {
    Object.assign(past.style, { left: percent(0), right: `calc(100% - ${percent(shown())})` })
    Object.assign(future.style, { left: percent(0), right: `calc(100% - ${percent(model.tip)})` })
    thumb.style.left = percent(shown())
    track.ariaValueMax = model.tip
    track.ariaValueNow = shown()
  }
  const drawMarks = () => {
    const inView = model.marks.filter(([batch]) => share(batch) >= 0 && share(batch) <= 1)
    marks.replaceChildren(...inView.map(([batch, kind, text]) =>
      element("button", { className: kind, title: text, ariaLabel: text, style: `left: ${percent(batch)}`, onclick: () => go(batch) })))
  }

  // Only the latest position of each painted frame is sent.
  const go = (batch) => {
    wanted = Math.min(Math.max(Math.round(batch), 0), model.tip)
    sent ??= requestAnimationFrame(() => {
      sent = null
      model.send_msg(wanted)
      clearTimeout(settling)
      settling = setTimeout(settle, SETTLE_MILLISECONDS)
    })
    draw()
  }
  const settle = () => {
    if (dragging || sent !== null) return void (settling = setTimeout(settle, SETTLE_MILLISECONDS))
    wanted = null
    draw()
  }
  const follow = ({ clientX }) => {
    const { left, width } = track.getBoundingClientRect()
    go(model.axis[0] + ((clientX - left) / width) * (model.axis[1] - model.axis[0]))
  }
  track.onpointerdown = (event) => {
    if (event.button !== 0) return
    dragging = true
    track.setPointerCapture(event.pointerId)
    follow(event)
  }
  track.onpointermove = (event) => dragging && follow(event)
  track.onlostpointercapture = () => (dragging = false)
  track.onclick = () => track.blur() // after a click, the arrow keys belong to the page again
  track.onkeydown = (event) => {
    const far = Math.max(Math.round((model.axis[1] - model.axis[0]) / 20), 1)
    const near = event.shiftKey ? 10 : 1
    const move = {
      ArrowLeft: -near, ArrowDown: -near, ArrowRight: near, ArrowUp: near,
      PageUp: -far, PageDown: far, Home: -Infinity, End: Infinity,
    }[event.key]
    if (!move || event.ctrlKey || event.metaKey || event.altKey) return
    event.preventDefault()
    go(shown() + move)
  }

  const fit = () => Object.assign(box.style, { width: model.frame_width ? `${model.frame_width}px` : "", marginRight: `${model.border}px` })
  model.on(["batch", "tip", "axis"], () => {
    if (wanted === model.batch && !dragging && sent === null) wanted = null
    draw()
  })
  model.on(["marks", "axis"], drawMarks)
  model.on(["frame_width", "border"], fit)
  for (const first of [fit, draw, drawMarks]) first()
  return box
}
