"""The Predictions tab: the network's mistakes, its answer to a drawing, and points of one's own to train on."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import panel as pn

from gradiator import Run
from gradiator_app.predictions.mistakes import Mistakes
from gradiator_app.predictions.parts import FILL, is_images
from gradiator_app.predictions.points import Points
from gradiator_app.predictions.sketch import Sketch
from gradiator_app.theme import SHRINK
from gradiator_app.views.base import LiveView
from gradiator_app.widgets import Button
from gradiator_app.workbench import Workbench


class Mode(Protocol):
    """Like a `LiveView`, with `tools` to stand beside the buttons that choose among the modes."""

    label: str
    hint: str
    tools: list[object]
    layout: pn.Row

    def __init__(self, workbench: Workbench) -> None: ...
    def query(self) -> Callable[[Run], Any]: ...
    def draw(self, answer: Any, /) -> None: ...


MODES: list[type[Mode]] = [Mistakes, Sketch, Points]


@dataclass(frozen=True)
class Question:
    mode: Mode
    ask: Callable[[Run], Any]

    def __call__(self, run: Run) -> tuple[Mode, Any]:
        return self.mode, self.ask(run)


class PredictionsView(LiveView):
    title = "Predictions"

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self.modes: dict[type[Mode], tuple[Mode, pn.Row]] = {}  # each is built when first opened
        self._buttons = {
            kind: Button(functools.partial(self.open, kind), label=kind.label, hint=kind.hint, look="quiet")
            for kind in MODES
            if workbench.can_command or kind is not Points
        }
        for button in self._buttons.values():
            button.css_classes = ["no-download"]
        self._strip = pn.Row(*self._buttons.values(), sizing_mode="stretch_width", margin=(3, 0), styles={"gap": "4px"})
        self._body = pn.Column(**FILL)
        self.layout = pn.Column(
            self._strip, self._body, sizing_mode="stretch_both", styles=SHRINK | {"padding": "0 8px 8px"}
        )
        self.open(Mistakes)

    def __panel__(self) -> pn.Column:
        return self.layout

    def open(self, kind: type[Mode]) -> None:
        if kind not in self.modes:
            mode = kind(self.workbench)
            styles = SHRINK | {
                "gap": "6px",
                "padding-left": "8px",
                "border-left": "1px solid var(--mui-palette-divider)",
            }
            self.modes[kind] = mode, pn.Row(*mode.tools, sizing_mode="stretch_width", styles=styles)
            self._strip.append(self.modes[kind][1])
            self._body.append(mode.layout)
        self.mode = self.modes[kind][0]
        for each, (mode, tools) in self.modes.items():
            mode.layout.visible = tools.visible = each is kind
        for each, button in self._buttons.items():
            button.pressed = each is kind

    def make_points(self) -> None:
        self.open(Points)

    def query(self) -> Question:
        return Question(self.mode, self.mode.query())

    def draw(self, answer: tuple[Mode, Any]) -> None:
        can_draw = is_images(self.workbench.status.run.data)
        hint = Sketch.hint if can_draw else "Drawing needs a network that reads images, such as an MNIST one."
        self._buttons[Sketch].param.update(disabled=not can_draw, hint=hint)
        if isinstance(self.mode, Sketch) and not can_draw:
            self.open(Mistakes)
        answer[0].draw(answer[1])
