"""The lesson's text, question and button: a panel in the sidebar's place, or a strip in presenter mode."""

from __future__ import annotations

import re
from typing import Any, ClassVar

import param

from gradiator_app.lessons.answers import LONGEST_ANSWER
from gradiator_app.lessons.classroom import Classroom
from gradiator_app.widgets import Control, static


class LessonPanel(Control):
    """The browser sends [action, arguments…]; see lesson.js."""

    content = param.Dict({})

    _esm = static("dom.js") + static("lesson.js")
    _stylesheets: ClassVar[list[Any]] = [static("widgets.css"), static("lesson.css")]

    def __init__(self, classroom: Classroom, **params: Any) -> None:
        super().__init__(align="start", **params)
        self._classroom = classroom
        classroom.param.watch(self._draw, ["changed", "presenting"])
        self._draw()

    def receive(self, data: Any) -> None:
        classroom = self._classroom
        match data:
            case ["go", int(index)]:
                classroom.go(index)
            case ["press"]:
                classroom.press()
            case ["answer", str(question), str(text)]:
                classroom.answer(question, text)
            case ["settings"]:
                classroom.shows_settings = True
            case ["leave"]:
                classroom.leave()
            case ["download"] if classroom.lesson:
                name = re.sub(r"\W+", "-", classroom.lesson.title.lower()).strip("-") or "lesson"
                self._send_msg({"name": f"{name}.toml", "text": classroom.lesson.source})

    def _draw(self, *_: object) -> None:
        classroom = self._classroom
        if lesson := classroom.lesson:
            index, stage = classroom.index, lesson.stages[classroom.index]
            self.content = {
                "lesson": lesson.title,
                "intro": "" if index else lesson.text,
                "titles": [each.title for each in lesson.stages],
                "index": index,
                "text": stage.text,
                "question": stage.question,
                "answer": classroom.typed.get(stage.question, ""),
                "longest": LONGEST_ANSWER,
                "button": stage.button if stage.has_button else "",
                "busy": classroom.busy_with == index,
                "done": classroom.is_done,
                "outcome": stage.outcome if classroom.is_done else "",  # sent late, so that it cannot be peeked at
                "walks": stage.hide_results,  # then the question is worked on after the press
                "settings": "Settings" in lesson.controls,
            }
