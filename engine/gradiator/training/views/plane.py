"""What a network answers at every point of its input space, for data with one or two features."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gradiator.data.dataset import Dataset
from gradiator.graph import FLOAT, Array
from gradiator.training.objectives import Supervised
from gradiator.training.run import Run
from gradiator.training.step import Step
from gradiator.val import Val

MARGIN = 0.08  # round the points, as a share of their spread
COARSEST, FINEST = 24, 112  # points along each side of the grid
MOST_PRODUCTS = 3e7  # for one picture; a large model gets a coarser grid

Bounds = tuple[tuple[float, float], ...]  # the lowest and highest value of each feature


@dataclass(frozen=True, eq=False)
class Plane:
    batch: int
    bounds: Bounds
    answers: Array  # [rows, columns, classes or outputs]. Row 0 is the lowest; one feature gives one row.
    is_classes: bool  # whether the answers are probabilities


def has_plane(run: Run) -> bool:
    """Whether the run predicts one label from one or two numbers."""
    data = run.data
    is_small = data.input_shape in ((1,), (2,)) and data.train["inputs"].dtype == FLOAT
    return is_small and isinstance(run.recipe.objective, Supervised) and data.train["labels"].ndim <= 2


def bounds_of(data: Dataset) -> Bounds:
    points = np.concatenate([data.train["inputs"], data.validation["inputs"]]).astype(float)
    low, high = points.min(0), points.max(0)
    margin = np.where(high > low, MARGIN * (high - low), 1)
    return tuple(zip((low - margin).tolist(), (high + margin).tolist(), strict=True))


def middles(low: float, high: float, count: int) -> Array:
    """The centres of that many equal cells."""
    return low + (np.arange(count) + 0.5) * (high - low) / count


def grid(bounds: Bounds, side: int) -> Array:
    """[points, features], row by row."""
    axes = np.meshgrid(*(middles(low, high, side) for low, high in bounds))
    return np.stack(axes, -1).reshape(-1, len(bounds)).astype(FLOAT)


def plane_of(run: Run, bounds: Bounds | None = None) -> Plane:
    """The present weights' answers on a grid, in evaluation mode. By default it spans the data."""
    bounds = bounds or bounds_of(run.data)
    parameters = sum(each.numel() for each in run.recipe.weights.values())
    side = min(max(int(math.sqrt(MOST_PRODUCTS / parameters)), COARSEST), FINEST) if len(bounds) == 2 else 2 * FINEST
    [(kind, values)] = run.look(answers, given={"inputs": grid(bounds, side)}).items()
    return Plane(run.batch, bounds, values.reshape(-1, side, values.shape[-1]), kind == "probabilities")


def answers(step: Step) -> dict[str, Val]:
    objective, outputs = step.recipe.objective, step.outputs
    probabilities = objective.probabilities(outputs) if isinstance(objective, Supervised) else None
    if probabilities is None:
        return {"outputs": outputs.reshape(len(outputs), -1)}
    return {"probabilities": probabilities}
