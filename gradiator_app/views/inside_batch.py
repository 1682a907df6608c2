"""The "Inside a batch" view: the coming step, taken apart and walked through."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

import param

from gradiator import Run, Trainer
from gradiator.cache import Recent
from gradiator_app import theme
from gradiator_app.components import Component, script, styles
from gradiator_app.views.base import LiveView
from gradiator_app.walk.guide import Guide, Place
from gradiator_app.walk.writing import Cell, Scene
from gradiator_app.workbench import Workbench

WALKS = ("graph", "blackboard")
KEYS = {"ArrowRight": 1, "PageDown": 1, "ArrowLeft": -1, "PageUp": -1}
# The mode comes first, since changing it begins a walk anew.
PLACE = ("mode", "hide_results", "sample", "weight", "show_wgsl", "walking", "_moment", "_at", "_revealed", "_cell")


class WalkStage(Component):
    """Draws a scene, and sends back [action, argument] for whatever is clicked."""

    scene = param.String("{}", doc="As JSON.")
    palette = param.List(list(theme.DIVERGING))

    _esm = script("numbers", *(f"walk/{name}" for name in ("writing", "tensor", "map", "board", "update", "stage")))
    _stylesheets: ClassVar[list[Any]] = styles("walk/walk")


@dataclass(frozen=True)
class Question:
    guides: Recent[object, Guide]
    place: Place | None  # None while the run plays
    settings: tuple[bool, str]  # so that the toolbar is drawn again when they change

    def __call__(self, run: Run) -> Scene:
        if self.place is None:
            return {"playing": True}
        return self.guides.get((run, run.batch, len(run.edits)), lambda: Guide(run)).scene(self.place)


class InsideBatchView(LiveView):
    title = "Inside a batch"

    mode: param.Selector[str] = param.Selector(
        default="graph", objects=[*WALKS, "why", "preview"], doc="What the tab shows."
    )
    hide_results = param.Boolean(doc="On the blackboard, whether each result waits for a press of Next.")
    sample = param.Integer(0, bounds=(0, None), doc="The sample to follow, by its place in the batch.")
    weight = param.String(doc='The weight that "why" is about, such as 0.weight[1,0].')
    show_wgsl = param.Boolean(doc="Whether the graph's stops show their shaders.")
    walking = param.Boolean(doc="Whether a walk is under way. The view sets it.")

    def __init__(self, workbench: Workbench, **params: Any) -> None:
        super().__init__(**params)  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self.stage = WalkStage(lambda message: self.act(*message), sizing_mode="stretch_both", styles=theme.SHRINK)
        self._guides: Recent[object, Guide] = Recent(1)
        self._walk = self.mode if self.mode in WALKS else "graph"  # the one that Next returns to
        self._moment: object = None
        self._cell: Cell | None = None  # the one that the user asked to have worked out
        self._begin()

    def __panel__(self) -> WalkStage:
        return self.stage

    def query(self) -> Question:
        status = self.workbench.trainer.status
        if self._moment != (status.run, status.batch):
            self._moment = status.run, status.batch
            self._begin()
        is_moving = status.state == "running" or status.seeking is not None
        place = Place(self.mode, self._at, self.sample, self._cell, self.weight, self._is_hidden, self.show_wgsl)
        return Question(self._guides, None if is_moving else place, (self.hide_results, status.state))

    def draw(self, answer: Scene) -> None:
        if answer.get("mode") == self._walk and answer["batch"] == self.workbench.trainer.status.batch + 1:
            self._length = len(answer.get("phases", ()))
        settings = {"hide_results": self.hide_results, "show_wgsl": self.show_wgsl, "can_step": self._can_step}
        self.stage.scene = json.dumps(answer | settings | {"hidden": self._is_hidden})

    def place(self) -> dict[str, Any] | None:
        return None if self.workbench.trainer.state == "running" else {name: getattr(self, name) for name in PLACE}

    def go_to(self, place: dict[str, Any]) -> None:
        for name, value in place.items():
            setattr(self, name, value)

    def on_key(self, key: str) -> bool:
        is_used = key in KEYS and self.workbench.trainer.state != "running"
        if is_used:
            self.move(KEYS[key])
        return is_used

    def act(self, action: str, argument: Any) -> None:
        match action:
            case "move":
                self.move(int(argument))
            case "go":
                self._go(int(argument))
            case "cell":
                self._cell = tuple(map(int, argument))
            case "why":
                self.param.update(weight=str(argument), mode="why")
            case "pause":
                self.workbench.command(Trainer.pause)
            case "mode" | "hide_results" | "show_wgsl" | "sample":
                setattr(self, action, argument)

    def move(self, way: int) -> None:
        """Next, for 1, or Previous, for -1. Next at the last stop trains the batch."""
        if self.mode not in WALKS:
            self.mode = self._walk
        elif way > 0 and self._is_hidden:
            self._revealed = self._at
        elif way < 0 or self._at + 1 < self._length:
            self._go(self._at + way)
        elif self._length and self._can_step:
            self._begin()  # with no stops until the next batch is drawn, a double click cannot train two
            self.workbench.command(Trainer.step)

    @property
    def _is_hidden(self) -> bool:
        return self.mode == "blackboard" and self.hide_results and self._at > self._revealed

    @property
    def _can_step(self) -> bool:
        return self.workbench.can_command and self.workbench.trainer.state in ("ready", "paused")

    def _begin(self) -> None:
        self._length = self._revealed = 0
        self._go(0)

    def _go(self, at: int) -> None:
        self._at = max(min(at, self._length - 1), 0)
        self._cell = None
        self._revealed = min(self._revealed, self._at)
        self.walking = self._at > 0

    @param.depends("mode", watch=True)
    def _change_walk(self) -> None:
        if self.mode in WALKS and self.mode != self._walk:
            self._walk = self.mode
            self._begin()
