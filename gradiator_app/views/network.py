"""The Network view: one sample flowing from the input, through every layer, to the network's answer."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import dataclass

import panel as pn

from gradiator import Run
from gradiator.training.views.flow import Flow, flow_of
from gradiator_app.pictures.flow_picture import FlowPicture
from gradiator_app.theme import SHRINK
from gradiator_app.views.base import LiveView
from gradiator_app.views.sample_picker import Sample, SamplePicker
from gradiator_app.widgets import Button, Text
from gradiator_app.workbench import Workbench


@dataclass(frozen=True)
class Question:
    sample: Sample
    room: tuple[int, int]  # so that a new size makes a new question, and is drawn in the next frame

    def __call__(self, run: Run) -> Flow:
        split, row = self.sample.within(run)
        return flow_of(run, row, split)


class NetworkView(LiveView):
    title = "Network"

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self.picker, self.picture = SamplePicker(workbench), FlowPicture()
        self.moment = Text(
            look="muted",
            hint="The sample goes through the weights as they are after this many updates, with dropout off.",
        )
        self.window = Text(look="muted", hint="The network is too deep to fit, so some of its layers are shown.")
        self.earlier, self.later = (
            Button(functools.partial(self._turn, way), label=label, hint=label, icon=icon, look="quiet bare")
            for way, label, icon in ((-1, "Earlier layers", "chevron_left"), (1, "Later layers", "chevron_right"))
        )
        self._pager = pn.Row(self.earlier, self.window, self.later, visible=False, margin=(0, 8))
        self._flow: Flow | None = None
        self._data = workbench.status.run.data
        self._first_layer = 0
        self.layout = pn.Column(
            pn.Row(self.picker, pn.HSpacer(), self._pager, self.moment, sizing_mode="stretch_width", margin=(3, 0)),
            pn.pane.Bokeh(self.picture.canvas.plot, sizing_mode="stretch_both", margin=0, styles=SHRINK),
            sizing_mode="stretch_both",
            styles=SHRINK | {"padding": "0 8px 8px"},
        )
        workbench.param.watch(lambda _: self._paint(), "dark")
        # So that the page arrives with batch 0 drawn. If this fails it fails again in the first frame, which says why.
        with contextlib.suppress(Exception):
            self.draw(self.query()(workbench.status.run))

    def __panel__(self) -> pn.Column:
        return self.layout

    def query(self) -> Question:
        return Question(self.picker.sample, self.picture.canvas.room)

    def draw(self, answer: Flow) -> None:
        self._flow, self._data = answer, self.workbench.status.run.data
        self.picker.draw(answer.split, answer.row)
        self.moment.text = f"After batch {answer.batch:,}" if answer.batch else "Before the first batch"
        self._paint()

    def _paint(self) -> None:
        if self._flow is None:
            return
        self.picture.draw(self._flow, self._data, self.workbench.dark, self._first_layer)
        layout, layers = self.picture.layout, len(self._flow.layers)
        self._pager.visible = layout.count < layers
        self.window.text = f"{layout.count} of {layers} layers"
        self.earlier.disabled, self.later.disabled = layout.first == 0, layout.first + layout.count >= layers

    def _turn(self, way: int) -> None:
        layout = self.picture.layout
        self._first_layer = max(layout.first + way * max(layout.count - 1, 1), 0)
        self._paint()
