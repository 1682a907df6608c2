"""Starting weights that an experiment spells out, so that a run matches a slide."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from gradiator.data.plain import shown
from gradiator.graph import FLOAT, Array
from gradiator.nn import Module
from gradiator.training.spec import ExperimentError, as_table

LARGEST = 1e30


def read(plain: Any, where: str) -> dict[str, Any]:
    """Nested lists of numbers, by their names in `state_dict`."""
    for name, numbers in as_table(plain, where).items():
        if isinstance(numbers, Mapping):  # TOML reads 0.weight as a table within a table
            raise ExperimentError(f'{where}: put each name in quotes, as in "0.weight" = [[0.5, -1]].')
        if not _is_array(numbers):
            raise ExperimentError(
                f"{where}: {shown(name)} must be a list of numbers, or of equally long lists, not {shown(numbers)}."
            )
    return dict(plain)


def arrays(weights: Mapping[str, Any]) -> dict[str, Array]:
    return {name: np.array(numbers, FLOAT) for name, numbers in weights.items()}


def misfit(weights: Mapping[str, Any], model: Module) -> str:
    """Why the model cannot take these weights, or "" if it can."""
    shapes = {name: each.shape for name, each in model.named_state()}
    for name, numbers in weights.items():
        if name not in shapes:
            return f"weights: the layers have no {shown(name)}. They have: {', '.join(shapes)}."
        if np.shape(numbers) != shapes[name]:
            return f"weights: {name!r} must have shape {list(shapes[name])}, not {list(np.shape(numbers))}."
    return ""


def _is_array(numbers: Any) -> bool:
    try:
        array = np.array(numbers)
    except ValueError:
        return False
    return array.ndim > 0 and array.dtype.kind in "if" and bool((np.abs(array) < LARGEST).all())
