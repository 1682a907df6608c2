"""The lesson's text, question and button: a panel in the sidebar's place, or a strip in presenter mode."""

from typing import Any, ClassVar

from gradiator_app.components import Component, script, styles
from gradiator_app.lessons.answers import LONGEST_ANSWER
from gradiator_app.lessons.classroom import Classroom
from gradiator_app.runs.models import download


class LessonPanel(Component):
    """The browser sends [action, arguments…]; see lesson.js."""

    _esm = script("saving", "lesson")
    _stylesheets: ClassVar[list[Any]] = styles("lesson")

    def __init__(self, classroom: Classroom, **params: Any) -> None:
        super().__init__(self._act, **params)
        self._classroom = classroom
        classroom.param.watch(self._draw, ["changed", "presenting"])
        self._draw()

    def _act(self, message: Any) -> None:
        classroom = self._classroom
        match message:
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
                self.hand_over(download(classroom.lesson.title.lower(), ".toml", classroom.lesson.source.encode()))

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
