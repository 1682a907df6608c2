"""Ops that combine the elements along some axes into one."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gradiator.backends.wgpu.index import Indices
from gradiator.backends.wgpu.loops import (
    Combine,
    Expression,
    Fold,
    Tensor,
    first_peak,
    largest,
    smallest,
    summing,
)
from gradiator.graph import INT, Array, DType, Node, Shape, ShapeError
from gradiator.ops.base import Composite, Primitive
from gradiator.ops.elementwise import mask

if TYPE_CHECKING:
    from gradiator.val import Val


@dataclass(frozen=True)
class Reduction:
    axes: tuple[int, ...]
    keepdim: bool

    def kept(self, shape: Shape) -> Shape:
        """The result's shape with the reduced axes left in, so that it broadcasts against the input."""
        return tuple(1 if axis in self.axes else size for axis, size in enumerate(shape))

    def reduced(self, shape: Shape) -> Shape:
        if self.keepdim:
            return self.kept(shape)
        return tuple(size for axis, size in enumerate(shape) if axis not in self.axes)

    def reduce(self, ufunc: Any, x: Array, out: Array | None) -> Array:
        result: Array = ufunc.reduce(x, self.axes, x.dtype, out, self.keepdim)
        return result

    def fold(self, x: Tensor, combine: Combine) -> Fold:
        def term(at: Indices, k: Indices) -> Expression:
            along = dict(zip(self.axes, k, strict=True))
            return x[[along.get(axis, index) for axis, index in enumerate(at)]]

        return Fold(self.kept(x.shape), x.dtype, tuple(x.shape[axis] for axis in self.axes), term, combine)


@functools.lru_cache(maxsize=64)
def _ones(length: int, dtype: DType, as_column: bool) -> Array:
    return np.ones((length, 1) if as_column else length, dtype)


@dataclass(frozen=True)
class Sum(Reduction, Primitive):
    name = "sum"
    formula = "Σ x"
    derivative = "1 for every element"

    def shape(self, x: Node) -> Shape:
        return self.reduced(x.shape)

    def numpy(self, x: Array, out: Array | None = None) -> Array:
        if self.axes == (x.ndim - 1,) and x.ndim > 1 and 0 < x.shape[-1] <= 1024 and x.dtype.kind == "f":
            # NumPy takes as long to start on each short row as BLAS takes to add it up.
            return np.matmul(x, _ones(x.shape[-1], x.dtype, self.keepdim), out=out)
        return self.reduce(np.add, x, out)

    def wgsl(self, y: Node, x: Tensor) -> Tensor:
        return self.fold(x, summing(x.dtype)).reshape(*y.shape)

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return grad.reshape(self.kept(x.shape)).expand(x.shape)


@dataclass(frozen=True)
class Mean(Reduction, Composite):
    name = "mean"
    formula = "Σ x / n"
    derivative = "1 / n for every element"

    def count(self, x: Val) -> int:
        return math.prod(x.shape[axis] for axis in self.axes)

    def body(self, x: Val) -> Val:
        return Sum(self.axes, self.keepdim)(x) / self.count(x)

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return (grad / self.count(x)).reshape(self.kept(x.shape)).expand(x.shape)


@dataclass(frozen=True)
class Max(Reduction, Primitive):
    name = "max"
    formula = "the largest element"
    derivative = "1 for the winner, shared equally in a tie"

    ufunc = np.maximum
    combine = staticmethod(largest)

    def shape(self, x: Node) -> Shape:
        if any(x.shape[axis] == 0 for axis in self.axes):
            raise ShapeError(f"{self.name} has no element to choose in shape {x.shape}.")
        return self.reduced(x.shape)

    def numpy(self, x: Array, out: Array | None = None) -> Array:
        return self.reduce(self.ufunc, x, out)

    def wgsl(self, y: Node, x: Tensor) -> Tensor:
        return self.fold(x, self.combine(x.dtype)).reshape(*y.shape)

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        kept = self.kept(x.shape)
        winners = x == y.reshape(kept)
        return mask(winners, grad.reshape(kept) / winners.sum(self.axes, keepdim=True))


@dataclass(frozen=True)
class Min(Max):
    name = "min"
    formula = "the smallest element"

    ufunc = np.minimum
    combine = staticmethod(smallest)


@dataclass(frozen=True)
class ArgMax(Max):
    """Along one axis. The first of several equal winners is chosen."""

    name = "argmax"
    formula = "the position of the largest element"
    derivative = ""

    def dtype(self, x: Node) -> DType:
        return INT

    def numpy(self, x: Array, out: Array | None = None) -> Array:
        position: Array = x.argmax(self.axes[0], keepdims=self.keepdim)  # type: ignore[call-overload]
        return position

    def wgsl(self, y: Node, x: Tensor) -> Tensor:
        peaks = self.fold(x, largest(x.dtype))
        return first_peak(peaks, peaks).reshape(*y.shape)
