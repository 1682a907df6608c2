"""Starting values for weights. Too small and signals fade layer by layer; too large and they blow up."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextvars import ContextVar

import numpy as np

from gradiator.graph import Array, Shape
from gradiator.modes import holding
from gradiator.ops.random import generator

_placeholders: ContextVar[list[float]] = ContextVar("placeholders")


def placeholders(most: float = math.inf) -> holding:
    """For layers whose weights are about to be loaded: draws nothing, and allows only that many in all."""
    return holding(_placeholders, [most])


def _is_placeholder(shape: Shape) -> bool:
    if allowance := _placeholders.get(None):
        allowance[0] -= abs(math.prod(shape))
        if allowance[0] < 0:
            raise ValueError("the model has more weights than were saved")
    return allowance is not None


def _uniform(shape: Shape, bound: float) -> Array:
    return generator().uniform(-bound, bound, shape)


def _normal(shape: Shape, deviation: float) -> Array:
    return generator().normal(0, deviation, shape)


# Each takes (shape, fan_in, fan_out): how many inputs feed one unit, and how many units one input feeds.
SCHEMES: dict[str, Callable[[Shape, int, int], Array]] = {
    "default": lambda shape, fan_in, fan_out: _uniform(shape, 1 / math.sqrt(fan_in)),  # PyTorch's
    "he": lambda shape, fan_in, fan_out: _normal(shape, math.sqrt(2 / fan_in)),  # suits ReLU
    "xavier": lambda shape, fan_in, fan_out: _uniform(shape, math.sqrt(6 / (fan_in + fan_out))),  # suits tanh
    "small": lambda shape, fan_in, fan_out: _normal(shape, 0.02),
    "large": lambda shape, fan_in, fan_out: _normal(shape, 1),
    "zeros": lambda shape, fan_in, fan_out: np.zeros(shape),
}


def weights(scheme: str, shape: Shape) -> Array:
    """Weights of shape [out, in, *kernel]."""
    if scheme not in SCHEMES:
        raise ValueError(f"There is no initialisation called {scheme!r}. Choose one of: {', '.join(SCHEMES)}.")
    if min(shape) < 1:
        raise ValueError(f"A layer needs at least one input and one output, but its weights would be {shape}.")
    if _is_placeholder(shape):
        return np.zeros(shape, np.float32)
    return SCHEMES[scheme](shape, math.prod(shape[1:]), shape[0] * math.prod(shape[2:]))


def filled(shape: Shape, value: float) -> Array:
    return np.full(shape, 0 if _is_placeholder(shape) else value, np.float32)


def biases(scheme: str, weight_shape: Shape) -> Array:
    if scheme == "default" and not _placeholders.get(None):
        return _uniform(weight_shape[:1], 1 / math.sqrt(math.prod(weight_shape[1:])))
    return np.zeros(weight_shape[:1])
