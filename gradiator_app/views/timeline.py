"""The ways to any recorded batch: a track under the curves, and a box to type its number in."""

import time
from typing import Any, ClassVar

import panel as pn
import param

from gradiator import Trainer
from gradiator_app import marks, theme
from gradiator_app.forms import Field, Form, whole_number
from gradiator_app.widgets import Button, Control, Text, change, static
from gradiator_app.workbench import Workbench

SLOW_SECONDS = 0.25  # a quicker seek is over before its progress could be read
BOX = Field("batch", "Go to batch", "Type a recorded batch and press Enter.", "", low=0, step=1)
STYLES = [static("widgets.css"), static("timeline.css")]


class Timeline(Control):
    batch = param.Integer(doc="Where the run is, or is going.")
    tip = param.Integer()
    axis = param.List([0, 1], doc="The batches at the left and right edges.")
    frame_width = param.Integer(doc="Of the chart above, in pixels; 0 if there is none.")
    border = param.Integer(16, doc="To the right of that chart's frame, in pixels.")
    marks = param.List()
    inert = param.Boolean(doc="Whether it only shows where the run is.")

    _esm = static("dom.js") + static("timeline.js")
    _stylesheets: ClassVar[list[Any]] = STYLES

    def __init__(self, workbench: Workbench, **params: Any) -> None:
        super().__init__(hint="Drag to any recorded batch. The pale stretch is the recorded future.", **params)
        self._workbench, self.inert = workbench, not workbench.can_command

    def receive(self, data: Any) -> None:
        if isinstance(data, int):
            self._workbench.command(lambda trainer: trainer.seek(data))

    def draw(self, start: float, end: float) -> None:
        status = self._workbench.status
        change(
            self,
            batch=status.seeking[0] if status.seeking else status.batch,
            tip=status.history.rows,
            axis=[start, end],
            marks=[list(mark) for mark in (*marks.edit_marks(status.run), *marks.breakpoint_marks(status.run))],
        )


class GoTo(pn.viewable.Viewer):
    """The box, with the length of the run beside it or else the progress of a slow seek."""

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self._seeking_since: float | None = None
        self.box = Form(self._go, look="slim", align="center")
        self.caption = Text(sizing_mode="stretch_width", styles=theme.SHRINK)
        self.cancel = Button(
            lambda: workbench.command(Trainer.pause),
            label="Cancel",
            hint="Stay at this batch.",
            look="quiet small accent",
        )
        self.layout = pn.Row(
            self.box, self.caption, self.cancel, sizing_mode="stretch_width", styles=theme.SHRINK | {"gap": "6px"}
        )
        self.layout.visible = workbench.can_command
        if workbench.can_command:
            workbench.param.watch(self._draw, "status")
            self._draw()

    def __panel__(self) -> pn.Row:
        return self.layout

    def _go(self, _: str, typed: object) -> None:
        tip = self.workbench.status.history.rows
        try:
            if typed is not None:
                batch = whole_number(BOX._replace(high=tip), typed)
                self.workbench.command(lambda trainer: trainer.seek(batch))
        except ValueError as error:
            self.caption.param.update(text=f"Type 0 to {tip:,}", look="small bad", hint=str(error))

    def _draw(self, *_: object) -> None:
        status, now = self.workbench.status, time.perf_counter()
        self._seeking_since = (self._seeking_since or now) if status.seeking else None
        shown = "" if status.state == "running" else str(status.seeking[0] if status.seeking else status.batch)
        self.box.draw([BOX._replace(value=shown)])
        is_slow = now - (self._seeking_since or now) >= SLOW_SECONDS
        change(self.cancel, visible=is_slow)
        if status.seeking and is_slow:
            text, hint = f"Replaying {status.seeking[1]:.0%}", "The batches since the nearest snapshot run again."
        else:
            planned = f", of {status.end:,} planned" if status.end else ""
            text, hint = f"of {status.history.rows:,}", f"{status.history.rows:,} batches are recorded{planned}."
        change(self.caption, text=text, hint=hint, look="small accent" if is_slow else "small muted")
