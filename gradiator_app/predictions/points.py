"""Click points in to make a dataset, and train on it."""

from typing import Any, NamedTuple

import numpy as np
import panel as pn

from gradiator import Dataset, Experiment, Run, Trainer
from gradiator.data.builtin import VALIDATION
from gradiator.graph import Array
from gradiator.training.points_spec import LONGEST_NAME, MOST_CLASSES, MOST_POINTS, POINTS_TITLE, PointsSpec
from gradiator.training.views import plane
from gradiator_app.pictures.boundary import Boundary
from gradiator_app.pictures.regions import CLASS_COLOURS
from gradiator_app.predictions.parts import Plane
from gradiator_app.theme import SHRINK
from gradiator_app.widgets import Button, Text
from gradiator_app.wording import class_names, moment
from gradiator_app.workbench import Workbench

PRESET = "spiral"
COLOUR_NAMES = ("blue", "orange", "green", "pink", "yellow", "sky", "red", "grey")  # of CLASS_COLOURS
USUAL_CLASSES, MOST_UNDONE = 4, 200
LEAST_TO_HOLD_BACK = 30  # with fewer points, each one was placed to be learnt from
LEAST_BATCHES = 900


class Sheet(NamedTuple):
    """The points so far. Every change makes a new sheet, so Undo has only to go back to the one before."""

    points: Array = np.empty((0, 3))  # x, y and class
    bounds: plane.Bounds = ((-2, 2), (-2, 2))
    names: tuple[str, ...] = COLOUR_NAMES[:USUAL_CLASSES]

    @staticmethod
    def of(data: Dataset) -> Sheet:
        splits = data.train, data.validation
        points = np.concatenate([np.c_[each["inputs"], each["labels"]] for each in splits])
        kept = np.sort(np.random.RandomState(0).permutation(len(points))[:MOST_POINTS])
        own = ("".join(filter(str.isprintable, name))[:LONGEST_NAME] for name in class_names(data, data.classes))
        names = (*own, *COLOUR_NAMES[data.classes : USUAL_CLASSES])
        return Sheet(points[kept], plane.bounds_of(data), names)

    def plus(self, added: Any) -> Sheet:
        points = np.array(added, float).reshape(-1, 3)
        if not (np.isfinite(points).all() and np.isin(points[:, 2], range(len(self.names))).all()):
            raise ValueError("A point needs two coordinates and one of the classes.")
        return self._replace(points=np.r_[self.points, points][:MOST_POINTS])

    def counts(self) -> list[int]:
        return [int((self.points[:, 2] == label).sum()) for label in range(len(self.names))]

    def spec(self) -> PointsSpec:
        points = [[float(f"{x:.4g}"), float(f"{y:.4g}"), int(label)] for x, y, label in self.points.tolist()]
        names = self.names[: int(self.points[:, 2].max(initial=0)) + 1]
        held = VALIDATION if len(points) >= LEAST_TO_HOLD_BACK else 0
        return PointsSpec.from_dict({"points": points, "class_names": names, "validation": held})


def is_points(data: Dataset) -> bool:
    return data.input_shape == (2,) and 0 < data.classes <= MOST_CLASSES and data.train["labels"].ndim == 1


def experiment_on(points: PointsSpec, present: Experiment | None) -> Experiment:
    """The present experiment if it suits the points, and otherwise a small network."""
    if present is not None and is_points(present.dataset()):
        same = _moved(present.clone(), points)
        if not same.problem():
            return same
    return _moved(Experiment.load(PRESET), points)


def _moved(experiment: Experiment, points: PointsSpec) -> Experiment:
    experiment.param.update(
        data=points, title=POINTS_TITLE, description="A network learns points that were clicked in."
    )
    if experiment.total_batches() < LEAST_BATCHES:  # an epoch of a few points is a single batch
        experiment.batches = LEAST_BATCHES
    return experiment


def _boundary(run: Run) -> plane.Plane | None:
    return plane.plane_of(run) if is_points(run.data) and plane.has_plane(run) else None


class Points:
    label, hint = "Make a dataset", "Click 2-D points in, and train a network on them."

    def __init__(self, workbench: Workbench) -> None:
        self.workbench, self._sheets = workbench, [Sheet()]
        self.plane, self.boundary = Plane(self._add), Boundary(workbench, "points boundary")
        self.undo = Button(self._undo, label="Undo", icon="undo", look="quiet", hint="Take back the last change.")
        self.clear = Button(
            lambda: self._push(Sheet()), label="Clear", icon="delete", look="quiet", hint="Remove every point."
        )
        self.copy = Button(
            self._copy,
            label="Copy the run's points",
            look="quiet",
            hint="Start from the 2-D data that the run has now.",
        )
        self.train = Button(self._train, label="Train on these", icon="play_arrow", look="quiet accent")
        self.moment = Text(look="muted")
        self.tools: list[object] = [self.undo, self.clear, self.copy, self.train, pn.HSpacer(), self.moment]
        self.waiting = Text(
            text="Add points of two classes or more, and press Train on these. What the network learns appears here.",
            look="wrap muted centred",
            sizing_mode="stretch_width",
            margin=(0, 40),
        )
        parts = self.plane, self.boundary.layout, self.waiting
        self.layout = pn.Row(*parts, sizing_mode="stretch_both", styles=SHRINK | {"gap": "1em"})
        self.boundary.layout.visible = False
        self._show()

    @property
    def sheet(self) -> Sheet:
        return self._sheets[-1]

    def query(self) -> Any:
        return _boundary

    def draw(self, answer: plane.Plane | None) -> None:
        data = self.workbench.status.run.data
        self.copy.disabled = not is_points(data)
        self.boundary.layout.visible, self.waiting.visible = answer is not None, answer is None
        self.moment.text = moment(answer.batch) if answer else ""
        if answer:
            self.boundary.draw(answer, data)

    def _show(self) -> None:
        sheet = self.sheet
        self.plane.content = {
            **sheet._asdict(),
            "points": sheet.points.round(5).tolist(),
            "counts": sheet.counts(),
            "colours": CLASS_COLOURS,
            "note": f"The most is {MOST_POINTS:,} points." * (len(sheet.points) == MOST_POINTS),
            "edition": self.plane.content.get("edition", 0) + 1,  # so that points beyond the most are wiped
        }
        self.undo.disabled, self.clear.disabled = len(self._sheets) == 1, not len(sheet.points)
        is_ready = np.count_nonzero(sheet.counts()) > 1
        hint = "Start a new run on these points." if is_ready else "Add points of at least two classes first."
        self.train.param.update(disabled=not is_ready, hint=hint)

    def _push(self, sheet: Sheet) -> None:
        self._sheets = [*self._sheets[-MOST_UNDONE:], sheet]
        self._show()

    def _add(self, points: Any) -> None:
        self._push(self.sheet.plus(points))

    def _undo(self) -> None:
        self._sheets = self._sheets[:-1] or self._sheets
        self._show()

    def _copy(self) -> None:
        if is_points(data := self.workbench.status.run.data):
            self._push(Sheet.of(data))

    def _train(self) -> None:
        try:
            self.workbench.start(experiment_on(self.sheet.spec(), self.workbench.experiment))
        except ValueError as error:
            self.workbench.report(error)
        else:
            self.workbench.command(Trainer.play)
