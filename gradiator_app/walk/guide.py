"""`Guide`: keeps the explanation of the coming batch, and answers the tab's questions about it."""

import functools
from dataclasses import dataclass

import numpy as np

from gradiator import Run
from gradiator.cache import Recent
from gradiator_app.walk.blackboard import Blackboard, Chalk
from gradiator_app.walk.chain import MOST_LAYERS, MOST_UNITS, dense_chain
from gradiator_app.walk.route import Route, Stop
from gradiator_app.walk.stops import Slide
from gradiator_app.walk.update import preview_scene, why_scene
from gradiator_app.walk.writing import Cell, Scene

TOO_LARGE = (
    f"The blackboard draws up to {MOST_LAYERS} dense layers, with at most {MOST_UNITS} inputs and {MOST_UNITS} units "
    "in each. Make the network smaller, or choose Graph, which walks through any model."
)


@dataclass(frozen=True)
class Place:
    """What the tab is looking at."""

    mode: str = "graph"
    at: int = 0
    sample: int = 0
    cell: Cell | None = None
    weight: str = ""
    hidden: bool = False
    wgsl: bool = False


class Guide:
    """For one batch of one run. It is used on the training thread alone."""

    def __init__(self, run: Run) -> None:
        self.explanation, self.loss_name = run.explain(), run.loss_name
        self.route = Route(self.explanation, run.recipe.layers)
        self.chain = dense_chain(self.route)
        self._boards: Recent[int, Blackboard] = Recent(1)

    @np.errstate(all="ignore")  # a diverging run is worth looking at
    def scene(self, place: Place) -> Scene:
        samples = len(self.explanation.rows)
        sample = min(place.sample, samples - 1)
        scene: Scene = {"mode": place.mode, "batch": self.explanation.batch + 1, "samples": samples, "sample": sample}
        if place.mode in ("why", "preview"):
            if not self.explanation.updates:
                return scene | {"message": "Every weight is frozen, so this step moves nothing."}
            return scene | (why_scene(self.explanation, place.weight) if place.mode == "why" else self._preview)
        if place.mode == "blackboard":
            if not self.chain:
                return scene | {"message": TOO_LARGE}
            board = self._boards.get(sample, lambda: Blackboard(self.explanation, self.chain, self.loss_name, sample))
            scene |= _progress(board.stops, place.at)
            return scene | board.scene(scene["at"], place.hidden)
        scene |= _progress(self.route.stops, place.at)
        stop = self.route.stops[scene["at"]]
        scene |= Slide(self.explanation, self.route, stop, sample, place.cell).scene()
        wgsl = stop.node.wgsl if place.wgsl else ""
        return scene | {"map": self.route.map(scene["at"]), "has_wgsl": stop.node.op is not None, "wgsl": wgsl}

    @functools.cached_property
    def _preview(self) -> Scene:
        return preview_scene(self.explanation)


def _progress(stops: list[Stop] | list[Chalk], at: int) -> Scene:
    return {"at": min(at, len(stops) - 1), "phases": [stop.phase for stop in stops]}
