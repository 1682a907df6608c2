"""The data of an Experiment that learns from a few 2-D points of one's own."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import param

from gradiator.data import builtin
from gradiator.data.dataset import DataError, Dataset
from gradiator.data.plain import shown
from gradiator.training.spec import ExperimentError
from gradiator.training.training_specs import DataSpec

POINTS, POINTS_TITLE = "points", "Your points"
MOST_POINTS, MOST_CLASSES, LONGEST_NAME, FARTHEST = 2000, 8, 40, 1e30


class PointsSpec(DataSpec):
    """The points are settings like any other, so files and links carry them."""

    source: param.Selector[str] = param.Selector(
        default=POINTS, objects={title: name for name, title in builtin.DATASETS.items()} | {POINTS_TITLE: POINTS}
    )
    points: param.Parameter[tuple[Any, ...]] = param.Parameter((), doc="Each point as [x, y, class number].")
    class_names: param.Parameter[tuple[Any, ...]] = param.Parameter((), doc="A name for each class.")

    def applicable(self) -> list[str]:
        return ["source", "validation", "points", "class_names"] if self.source == POINTS else super().applicable()

    def load(self) -> Dataset:
        return _dataset(self.points, self.class_names, self.validation) if self.source == POINTS else super().load()

    def _read(self, name: str, value: Any, where: str) -> None:
        if name == "points":
            rule = f"[x, y, class], with a class from 0 to {MOST_CLASSES - 1}"
            self.points = tuple(map(tuple, _list_of(value, _is_point, MOST_POINTS, where, rule)))
        elif name == "class_names":
            rule = f"text of at most {LONGEST_NAME} printable characters"
            self.class_names = _list_of(value, _is_name, MOST_CLASSES, where, rule)
        else:
            super()._read(name, value, where)


def _list_of(value: Any, fits: Any, most: int, where: str, rule: str) -> tuple[Any, ...]:
    if not isinstance(value, list | tuple) or len(value) > most:
        raise ExperimentError(f"{where} must be a list of at most {most:,} entries, not {shown(value)}.")
    for number, each in enumerate(value, 1):
        if not fits(each):
            raise ExperimentError(f"Entry {number} of {where} must be {rule}, not {shown(each)}.")
    return tuple(value)


def _is_point(point: Any) -> bool:
    is_triple = isinstance(point, list | tuple) and len(point) == 3
    is_numbers = is_triple and all(type(each) in (int, float) and abs(each) < FARTHEST for each in point)
    return is_numbers and point[2] in range(MOST_CLASSES)


def _is_name(name: Any) -> bool:
    return isinstance(name, str) and len(name) <= LONGEST_NAME and name.isprintable()


@functools.lru_cache(maxsize=8)
def _dataset(points: tuple[Any, ...], class_names: tuple[str, ...], validation: float) -> Dataset:
    if len(points) != 1 and len({label for *_, label in points}) < 2:  # one alone is a slide's worked example
        raise DataError("The points need at least two classes, so that there is something to tell apart.")
    table = np.array(points, float)
    inputs, labels = table[:, :2], table[:, 2].astype(int)
    return Dataset(inputs, labels, validation, name=POINTS_TITLE, class_names=class_names, feature_names=("x", "y"))
