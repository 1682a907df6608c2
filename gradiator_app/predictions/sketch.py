"""Draw a digit, and watch it flow through the network."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import panel as pn

from gradiator import Run
from gradiator.graph import Array
from gradiator.training.views.flow import Flow, flow_of_input
from gradiator.training.views.saliency import saliency_of
from gradiator_app import theme
from gradiator_app.pictures.flow_picture import FlowPicture
from gradiator_app.pictures.heat_maps import limit_of
from gradiator_app.predictions.parts import FILL, Pad, is_images
from gradiator_app.predictions.strokes import Stroke, image_of, style_of
from gradiator_app.widgets import Button, Menu, Text
from gradiator_app.wording import class_names, moment
from gradiator_app.workbench import Workbench

PENS = {"thin": 0.085, "thick": 0.2}  # as shares of the pad's side
MOST_POINTS = 5000
# What is on the pad until the user draws: a 2, or with the thick pen a pair of trousers.
_ARC = [(0.49 + 0.19 * math.cos(turn / 5), 0.35 + 0.19 * math.sin(turn / 5)) for turn in range(-15, 5)]
_TWO = (*_ARC, (0.3, 0.8), (0.75, 0.79))
EXAMPLES: dict[str, Stroke] = {"thin": _TWO, "thick": ((0.38, 0.78), (0.44, 0.14), (0.56, 0.14), (0.62, 0.78))}


class Reading(NamedTuple):
    flow: Flow
    saliency: Array | None  # None unless the network is a classifier


@dataclass(frozen=True)
class Question:
    strokes: tuple[Stroke, ...]
    pen: float
    room: tuple[int, int]
    first_layer: int

    def __call__(self, run: Run) -> Reading | None:
        if not is_images(run.data):
            return None
        image = image_of(self.strokes, self.pen, run.data)
        flow = flow_of_input(run, image)
        layers = tuple(replace(each, filters=None) for each in flow.layers)  # the pad needs the filters' room
        flow = replace(flow, layers=layers)
        return Reading(flow, None if flow.probabilities is None else saliency_of(run, image))


class Sketch:
    label, hint = "Draw", "Draw a digit, and watch it flow through the layers."

    def __init__(self, workbench: Workbench) -> None:
        self.workbench, self.picture = workbench, FlowPicture()
        self._strokes: tuple[Stroke, ...] | None = None  # None shows the example
        self._first_layer = self._layers = 0
        self.pad = Pad(self._take, styles=theme.SHRINK | {"flex": "0 0 19%"})
        self.pens = Menu(
            lambda _: self._show_strokes(),
            label="Pen",
            look="quiet",
            options=[[name, f"{name.title()} pen"] for name in PENS],
            hint="A thin pen writes digits; a thick one fills in shapes, such as clothes.",
            css_classes=["no-download"],
        )
        clear = Button(self._clear, label="Clear", icon="delete", look="quiet", hint="Wipe the pad.")
        self.more = Button(self._turn, look="quiet", icon="chevron_right", hint="Not all layers fit.", visible=False)
        self.moment = Text(look="muted", hint="The drawing goes through the weights as they are now.")
        self.tools: list[object] = [self.pens, clear, pn.HSpacer(), self.more, self.moment]
        plot = pn.pane.Bokeh(self.picture.canvas.plot, margin=0, **FILL)
        self.layout = pn.Row(self.pad, plot, sizing_mode="stretch_both", styles=theme.SHRINK | {"gap": "8px"})
        self._data: object = None

    def query(self) -> Question:
        data = self.workbench.status.run.data
        if data is not self._data and is_images(data):
            self._data, self.pens.value = data, "thick" if style_of(data).extent > 0.9 else "thin"
            self._show_strokes()
        return Question(self._shown(), PENS[self._pen], self.picture.canvas.room, self._first_layer)

    def draw(self, reading: Reading | None) -> None:
        if reading is None:
            return
        (flow, saliency), data = reading, self.workbench.status.run.data
        self.picture.draw(flow, data, self.workbench.dark, self._first_layer)
        self.moment.text, self._layers = moment(flow.batch), len(flow.layers)
        count = self.picture.layout.count
        self.more.param.update(visible=count < self._layers, label=f"{count} of {self._layers} layers")
        if saliency is None or flow.probabilities is None:
            self.pad.saliency = {}
            return
        values = np.nan_to_num(saliency.sum(0), posinf=0, neginf=0)  # the pen inks every channel alike
        self.pad.saliency = {
            "values": values.astype(float).round(6).tolist(),
            "limit": limit_of(values),
            "name": class_names(data, flow.probabilities.shape[-1])[int(flow.probabilities.argmax())],
        }

    @property
    def _pen(self) -> str:
        return self.pens.value or "thin"

    def _shown(self) -> tuple[Stroke, ...]:
        return (EXAMPLES[self._pen],) if self._strokes is None else self._strokes

    def _show_strokes(self) -> None:
        self.pad.content = {
            "strokes": self._shown(),
            "is_example": self._strokes is None,
            "pen": PENS[self._pen],
            "palette": list(theme.DIVERGING),
            "edition": self.pad.content.get("edition", 0) + 1,  # clearing twice must reach the browser twice
        }

    def _take(self, strokes: Any) -> None:
        if sum(map(len, strokes)) > MOST_POINTS:
            self.workbench.report("The pad is full. Press Clear to draw again.")
        else:
            self._strokes = tuple(tuple(map(tuple, np.clip(stroke, 0, 1).tolist())) for stroke in strokes)

    def _clear(self) -> None:
        self._strokes = ()
        self._show_strokes()

    def _turn(self) -> None:
        layout = self.picture.layout
        self._first_layer = 0 if layout.first + layout.count >= self._layers else layout.first + 1
