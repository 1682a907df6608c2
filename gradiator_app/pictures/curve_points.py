"""The points that a chart draws of one run. Arithmetic only."""

from typing import NamedTuple

import numpy as np

from gradiator.graph import FLOAT, Array
from gradiator.training.trainer import Status
from gradiator_app import series
from gradiator_app.pictures.once import once

BEFORE, AFTER = "grad_norm", "clipped_norm"  # drawn together, with the second in the place of validation


class Line(NamedTuple):
    """Columns for two sources, which meet at the present batch."""

    past: dict[str, Array]
    future: dict[str, Array]
    points: int


class CurvePoints(NamedTuple):
    training: Line
    validation: Line
    extent: Array  # the lowest and highest values, which the axis must hold


@once
def curve_points(status: Status, view: series.View) -> CurvePoints:
    name, values = view.name, status.history[view.name]
    first, last = view.places(len(values))
    places = series.extremes(values, first, last)
    if first < status.batch <= last:
        places = np.union1d(places, [status.batch - 1])
    value, mean = view.shown(values[places]), view.shown(series.trailing_mean(values, places, view.window))

    at, scores = status.validation["batch"][:0], np.empty(0)
    if name in status.validation:
        chosen = series.extremes(status.validation[name], *view.validations(status.validation["batch"]))
        at, scores = status.validation["batch"][chosen], view.shown(status.validation[name][chosen])
    elif name == BEFORE and AFTER in status.history:
        at, scores = places + 1, view.shown(series.trailing_mean(status.history[AFTER], places, view.window))
    in_view = np.concatenate([value, mean, scores[(view.start <= at) & (at <= view.stop)]])
    in_view = in_view[np.isfinite(in_view)]
    return CurvePoints(
        _parted(status.batch, places + 1, value=value, mean=mean),
        _parted(status.batch, at, value=scores),
        np.array([in_view.min(), in_view.max()] if len(in_view) else []),
    )


@once
def latest(status: Status, name: str, window: int) -> float:
    """The mean of the last few batches that are done, or NaN before the first."""
    done = min(status.batch, status.history.rows)
    return float(series.trailing_mean(status.history[name], np.array([done - 1]), window)[0]) if done else np.nan


def _parted(present: int, batches: Array, **values: Array) -> Line:
    columns = {"batch": batches.astype(np.int32)} | {name: each.astype(FLOAT) for name, each in values.items()}
    done = int(np.searchsorted(batches, present, "right"))
    later = slice(max(done - 1, 0), None if done < len(batches) else 0)
    past, future = ({name: each[part] for name, each in columns.items()} for part in (slice(done), later))
    return Line(past, future, len(batches))
