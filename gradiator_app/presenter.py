"""Presenter mode's button, which also enlarges the whole page's type."""

import param

from gradiator_app.lessons.classroom import Classroom
from gradiator_app.widgets import Button, Control, static

SIZE_VARIABLE = "--gradiator-presenter-size"
LARGE = "clamp(19px, 1.4vw, 36px)"


class LargeType(Control):
    variable = param.String(SIZE_VARIABLE)
    size = param.String(doc="A CSS length, or nothing for the usual size.")

    _esm = static("large_type.js")

    def __init__(self, classroom: Classroom) -> None:
        super().__init__()
        classroom.param.watch(lambda change: self.param.update(size=LARGE if change.new else ""), "presenting")


def toggle(classroom: Classroom) -> None:
    classroom.presenting = not classroom.presenting


def present_button(classroom: Classroom) -> Button:
    hint = "Presenter mode: large type and no sidebar (P)."
    button = Button(
        lambda: toggle(classroom), label="Present", icon="co_present", hint=hint, look="quiet", pressed=False
    )
    classroom.param.watch(lambda change: button.param.update(pressed=change.new), "presenting")
    return button
