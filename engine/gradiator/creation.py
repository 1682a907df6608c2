"""Making new Vals. Inside a Run, the random ones are drawn afresh for every batch, and again after a rewind."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gradiator.ops import random
from gradiator.ops.operands import as_shape
from gradiator.val import Val


def zeros(*shape: int | Sequence[int], requires_grad: bool = False, device: str = "auto") -> Val:
    return Val(np.zeros(as_shape(shape)), requires_grad, device)


def ones(*shape: int | Sequence[int], requires_grad: bool = False, device: str = "auto") -> Val:
    return Val(np.ones(as_shape(shape)), requires_grad, device)


def arange(*bounds: float, device: str = "auto") -> Val:
    return Val(np.arange(*bounds), device=device)


def rand(*shape: int | Sequence[int], device: str = "auto") -> Val:
    """Uniform from 0 up to 1."""
    return random.uniform(as_shape(shape), like=Val(0, device=device))


def randn(*shape: int | Sequence[int], device: str = "auto") -> Val:
    """Normal, with mean 0 and variance 1."""
    return random.normal(as_shape(shape), like=Val(0, device=device))


def rand_like(other: Val) -> Val:
    return random.uniform(other.shape, like=other)


def randn_like(other: Val) -> Val:
    return random.normal(other.shape, like=other)
