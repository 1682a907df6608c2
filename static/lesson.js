// One stage of a lesson. views/lesson_panel.py answers each message.
const TYPING_PAUSE = 400 // milliseconds, after which an answer is sent

// A blank line starts a paragraph and **stars** make bold. Nothing else is markup.
const paragraphs = (text) => text.split(/\n\s*\n/).filter((each) => each.trim()).map((each) =>
  element("p", {}, ...each.split(/\*\*(.+?)\*\*/s).map((part, place) => (place % 2 ? element("b", {}, part) : part))))

export function render({ model }) {
  const send = (...message) => (sendAnswer(), model.send_msg(message))
  const part = (className, ...children) => element("div", { className }, ...children)
  const tool = (icon, label, action) => iconButton(icon, label, () => send(action), { className: "quiet bare", title: label })
  const turn = (way, icon, label, key) =>
    iconButton(icon, label, () => model.content.titles[model.content.index + way] === undefined || send("go", model.content.index + way),
      { className: "turn", title: `${label} ( ${key} )` })

  const [name, dots, intro, text, asked] = ["name", "dots", "intro", "words", "asked"].map((each) => part(each))
  const [heading, count] = [element("h2", { ariaLive: "polite" }), element("span", { className: "count muted" })]
  const outcome = element("div", { className: "outcome", ariaLive: "polite" })
  const answer = element("textarea", { ariaLabel: "Your answer", placeholder: "Your answer", rows: 2 })
  const question = element("label", { className: "question" }, asked, answer)
  const action = iconButton("", "", () => send("press"))
  const [previous, next] = [turn(-1, "chevron_left", "Previous stage", "["), turn(1, "chevron_right", "Next stage", "]")]
  const settings = iconButton("tune", "Settings", () => send("settings"), { className: "quiet settings" })
  const tools = [tool("download", "Download this lesson", "download"), tool("close", "Leave the lesson", "leave")]
  const page = part("page", intro, heading, text, question, outcome)
  const panel = element("section", { className: `lesson ${model.look}`, ariaLabel: "Lesson" },
    element("header", {}, name, ...tools, dots), page, part("act", action), element("footer", {}, previous, count, settings, next))

  let unsent = null, timer, drawn
  function sendAnswer() {
    clearTimeout(timer)
    if (unsent) model.send_msg(["answer", ...unsent])
    unsent = null
  }
  answer.onblur = sendAnswer
  answer.oninput = () => {
    unsent = [model.content.question, answer.value]
    clearTimeout(timer)
    timer = setTimeout(sendAnswer, TYPING_PAUSE)
  }

  function draw() {
    const now = model.content, stage = JSON.stringify([now.lesson, now.index, now.question])
    if (stage !== drawn) { // never while the same answer is being typed
      sendAnswer()
      Object.assign(answer, { value: now.answer, maxLength: now.longest })
      page.scrollTop = 0
    }
    name.textContent = name.title = now.lesson
    heading.textContent = now.titles[now.index]
    count.textContent = `${now.index + 1} of ${now.titles.length}`
    dots.replaceChildren(...now.titles.map((title, at) => element("button", {
      title, ariaLabel: `Stage ${at + 1}: ${title}`, ariaCurrent: at === now.index ? "step" : null,
      className: at <= now.index ? "reached" : "", onclick: () => send("go", at),
    })))
    for (const [place, words] of [[intro, now.intro], [text, now.text], [asked, now.question], [outcome, now.outcome]])
      place.replaceChildren(...paragraphs(words))
    question.hidden = !now.question
    action.parentNode.hidden = !now.button
    action.lastChild.textContent = action.ariaLabel = now.button
    action.firstChild.textContent = now.busy ? "hourglass_top" : now.done ? "replay" : "play_arrow"
    action.className = now.done || now.busy ? "" : "primary"
    previous.ariaDisabled = !now.index
    const isLast = (next.ariaDisabled = now.index + 1 === now.titles.length)
    next.classList.toggle("primary", !isLast && (now.done || !now.button))
    settings.hidden = !now.settings
    panel.classList.toggle("answered", Boolean(now.outcome) && !(now.walks && now.question))
    if (now.outcome && stage === drawn) page.scrollTo({ top: page.scrollHeight, behavior: "smooth" })
    drawn = stage
  }

  model.on("msg:custom", saveSent)
  model.on("content", draw)
  draw()
  return panel
}
