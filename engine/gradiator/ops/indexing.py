"""Picking elements by index. The gradient adds each one back where it was picked from."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gradiator import tracing, val
from gradiator.backends.wgpu.index import Indices, trusted
from gradiator.backends.wgpu.loops import Code, Expression, Map, Tensor, choose, code, literal, sum_over
from gradiator.graph import FLOAT, INT, Array, DType, Node, Shape, ShapeError
from gradiator.ops.base import Primitive, axis_of
from gradiator.ops.elementwise import Cast
from gradiator.ops.movement import Permute, Reshape

if TYPE_CHECKING:
    from gradiator.val import Val


def replaced(items: tuple[Any, ...], axis: int, item: Any) -> tuple[Any, ...]:
    return (*items[:axis], item, *items[axis + 1 :])


def _from_front(index: Expression, length: int) -> Code:
    """A negative index counts from the end."""
    return code(f"u32(select({{0}}, {{0}} + {length}, {{0}} < 0))", index)


@dataclass(frozen=True)
class Arange(Primitive):
    length: int
    name = "arange"
    formula = "0, 1, 2, …"

    def shape(self) -> Shape:
        return (self.length,)

    def dtype(self) -> DType:
        return INT

    def numpy(self, out: Array | None = None) -> Array:
        return np.arange(self.length, dtype=INT)

    def wgsl(self, y: Node) -> Tensor:
        return Map(y.shape, INT, lambda at: code("i32({0})", at[0]))


@dataclass(frozen=True)
class Gather(Primitive):
    """The index has x's size, or 1, along every other axis."""

    axis: int
    name = "gather"
    formula = "yᵢ = x[indexᵢ]"
    derivative = "1 for each element that was picked"

    def shape(self, x: Node, index: Node) -> Shape:
        return replaced(x.shape, self.axis, index.shape[self.axis])

    def numpy(self, x: Array, index: Array, out: Array | None = None) -> Array:
        if index.size == index.shape[self.axis]:
            return x.take(index.ravel(), self.axis)  # whole rows at a time
        return np.take_along_axis(x, index, self.axis)

    def wgsl(self, y: Node, x: Tensor, index: Tensor) -> Tensor:
        length = x.shape[self.axis]

        def element(at: Indices) -> Expression:
            position = _from_front(index[at], length)
            picked = x[replaced(at, self.axis, trusted(position, length))]
            # A kernel cannot raise IndexError, but NaN will not go unnoticed.
            missing = literal(math.nan if y.dtype == FLOAT else 0, y.dtype)
            return choose(code(f"{{0}} < {length}u", position), picked, missing)

        return Map(y.shape, y.dtype, element)

    def gradient(self, _: int, grad: Val, y: Val, x: Val, index: Val) -> Val:
        return ScatterAdd(self.axis, x.shape[self.axis])(grad, index)


@dataclass(frozen=True)
class ScatterAdd(Primitive):
    axis: int
    length: int
    name = "scatter-add"
    formula = "yⱼ = Σ xᵢ over all i with indexᵢ = j"

    def shape(self, x: Node, index: Node) -> Shape:
        return replaced(x.shape, self.axis, self.length)

    def numpy(self, x: Array, index: Array, out: Array | None = None) -> Array:
        total = np.zeros(replaced(x.shape, self.axis, self.length), x.dtype)
        places = replaced(np.indices(x.shape, sparse=True), self.axis, index % max(self.length, 1))
        flat = sum(place * (stride // x.itemsize) for place, stride in zip(places, total.strides, strict=True))
        np.add.at(total.reshape(-1), np.ravel(flat), x.ravel())  # much faster in one dimension
        return total

    def wgsl(self, y: Node, x: Tensor, index: Tensor) -> Tensor:
        # Each output looks through all the indices. Atomic adds would be quicker, but not repeatable.
        def term(at: Indices, k: Indices) -> Expression:
            source = replaced(at, self.axis, k[0])
            lands_here = code("{0} == {1}", _from_front(index[source], self.length), at[self.axis])
            return choose(lands_here, x[source], literal(0, FLOAT))

        return sum_over(y.shape, (x.shape[self.axis],), term)


def possible_values(x: Val) -> Array | None:
    """The numbers that x can hold, if the host knows them: its own, or in a trace those of its dataset."""
    if x.trace is None:
        return None if tracing.is_state(x) else x.on_host()
    if isinstance(x.op, Reshape | Permute | Cast):
        values = possible_values(x.inputs[0])
        return None if values is None else values.astype(x.dtype)
    return x.trace.contents.get(x)


def checked_indices(index: Any, length: int, lowest: int) -> Val:
    """Indices as a Val. They are checked here if they are known, since a kernel could not raise."""
    indices = val.as_val(index)
    if indices.dtype != INT and indices.numel():
        raise IndexError(f"Indices must be whole numbers, not {indices.dtype}. Convert them with .long().")
    known = possible_values(indices)
    if known is not None and (outside := known[(known < lowest) | (known >= length)]).size:
        raise IndexError(f"Index {outside[0]} is out of range for a dimension of size {length}.")
    return indices.to(INT)


def gather(x: Val, dim: int, index: Any) -> Val:
    axis = axis_of(x, dim)
    indices = checked_indices(index, x.shape[axis], lowest=0)
    wanted = replaced(indices.shape, axis, x.shape[axis])
    if indices.ndim != x.ndim or any(size > limit for size, limit in zip(wanted, x.shape, strict=True)):
        raise ShapeError(f"gather cannot use an index of shape {indices.shape} on shape {x.shape}.")
    return Gather(axis)(x[tuple(map(slice, wanted))], indices)


def one_hot(labels: Any, classes: int) -> Val:
    """True at each label's place along a new last dimension."""
    return checked_indices(labels, classes, lowest=0).unsqueeze(-1) == Arange(classes)()
