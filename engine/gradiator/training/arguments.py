"""Checking the settings of a run, whether they come from a call, an edit or a file."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gradiator.optim.optimizers import Optimizer
from gradiator.optim.scaling import DYNAMIC
from gradiator.optim.schedules import Schedule


def whole_number(name: str, value: Any, lowest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or not lowest <= value < 2**31:
        raise ValueError(f"{name} must be a whole number from {lowest} up, not {value!r}.")
    return int(value)


def checked_clip(clip: float | None) -> float | None:
    if clip is not None and not 0 < clip < math.inf:
        raise ValueError(f"clip must be a number above 0, or None for no clipping, not {clip}.")
    return clip


def checked_precision(precision: str) -> str:
    if precision not in ("float32", "float16"):
        raise ValueError(f'precision must be "float32" or "float16", not {precision!r}.')
    return precision


def checked_loss_scale(scale: float | str | None) -> float | str | None:
    if scale in (None, DYNAMIC):
        return scale
    if scale is None or isinstance(scale, str) or not 0 < scale < 1e30:
        raise ValueError(f'loss_scale must be a number above 0, "dynamic" or None, not {scale!r}.')
    return float(scale)


def checked_schedule(schedule: Schedule | None) -> Schedule | None:
    if schedule is not None and not callable(schedule):
        raise TypeError(
            f"schedule must be a function of the batch number, such as optim.Cosine(1000), not {schedule!r}."
        )
    return schedule


def check_options(optimizer: Optimizer, options: Mapping[str, Any]) -> None:
    for name, default in optimizer.defaults.items():
        value = options[name]
        if np.shape(value) != np.shape(default) or (np.asarray(value).dtype.kind in "OU" and value != default):
            raise ValueError(f"{name} must be like {default!r}, not {value!r}.")
    optimizer.check(options)
