"""Picking elements by index, and `x[...]` with NumPy's rules."""

from __future__ import annotations

import math
from dataclasses import dataclass
from types import EllipsisType
from typing import TYPE_CHECKING, Any

import numpy as np

from gradiator import tracing, val
from gradiator.backends.wgpu.index import Indices, trusted
from gradiator.backends.wgpu.loops import Code, Expression, Map, Tensor, choose, code, literal, sum_over
from gradiator.graph import BOOL, FLOAT, INT, Array, DType, Node, Shape, ShapeError
from gradiator.ops.base import Composite, Primitive, axis_of, broadcast
from gradiator.ops.elementwise import Cast, mask, where
from gradiator.ops.movement import Permute, Reshape, Slice

if TYPE_CHECKING:
    from gradiator.val import Val


def _replaced(items: tuple[Any, ...], axis: int, item: Any) -> tuple[Any, ...]:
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
        return _replaced(x.shape, self.axis, index.shape[self.axis])

    def numpy(self, x: Array, index: Array, out: Array | None = None) -> Array:
        if index.size == index.shape[self.axis]:
            return x.take(index.ravel(), self.axis)  # whole rows at a time
        return np.take_along_axis(x, index, self.axis)

    def wgsl(self, y: Node, x: Tensor, index: Tensor) -> Tensor:
        length = x.shape[self.axis]

        def element(at: Indices) -> Expression:
            position = _from_front(index[at], length)
            picked = x[_replaced(at, self.axis, trusted(position, length))]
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
        return _replaced(x.shape, self.axis, self.length)

    def numpy(self, x: Array, index: Array, out: Array | None = None) -> Array:
        total = np.zeros(_replaced(x.shape, self.axis, self.length), x.dtype)
        places = _replaced(np.indices(x.shape, sparse=True), self.axis, index % max(self.length, 1))
        flat = sum(place * (stride // x.itemsize) for place, stride in zip(places, total.strides, strict=True))
        np.add.at(total.reshape(-1), np.ravel(flat), x.ravel())  # much faster in one dimension
        return total

    def wgsl(self, y: Node, x: Tensor, index: Tensor) -> Tensor:
        # Each output looks through all the indices. Atomic adds would be quicker, but not repeatable.
        def term(at: Indices, k: Indices) -> Expression:
            source = _replaced(at, self.axis, k[0])
            lands_here = code("{0} == {1}", _from_front(index[source], self.length), at[self.axis])
            return choose(lands_here, x[source], literal(0, FLOAT))

        return sum_over(y.shape, (x.shape[self.axis],), term)


@dataclass(frozen=True)
class NegativeLogLikelihood(Composite):
    axis: int
    name = "negative log-likelihood"
    formula = "−(the log-probability of the right class)"
    derivative = "−1 for the right class, else 0"

    def is_right(self, log_p: Val, labels: Val) -> Val:
        classes = Arange(log_p.shape[self.axis])().reshape(-1, *[1] * (log_p.ndim - self.axis - 1))
        return labels.unsqueeze(self.axis) == classes

    def body(self, log_p: Val, labels: Val) -> Val:
        return -mask(self.is_right(log_p, labels), log_p).sum(self.axis)

    def gradient(self, _: int, grad: Val, y: Val, log_p: Val, labels: Val) -> Val:
        return mask(self.is_right(log_p, labels), -grad.unsqueeze(self.axis))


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
    wanted = _replaced(indices.shape, axis, x.shape[axis])
    if indices.ndim != x.ndim or any(size > limit for size, limit in zip(wanted, x.shape, strict=True)):
        raise ShapeError(f"gather cannot use an index of shape {indices.shape} on shape {x.shape}.")
    return Gather(axis)(x[tuple(map(slice, wanted))], indices)


def one_hot(labels: Any, classes: int) -> Val:
    """True at each label's place along a new last dimension."""
    return checked_indices(labels, classes, lowest=0).unsqueeze(-1) == Arange(classes)()


def getitem(x: Val, key: Any) -> Val:
    """`x[key]`: slice first, then gather for the axes that are indexed by arrays."""
    entries = _one_entry_per_axis(x, key)
    has_arrays = any(isinstance(entry, val.Val) for entry in entries)
    lengths = iter(x.shape)
    ranges: list[range] = []
    shape: list[int] = []
    picks: dict[int, Val] = {}
    for entry in entries:
        if entry is None:
            shape.append(1)
            continue
        length = next(lengths)
        if isinstance(entry, slice):
            ranges.append(range(length)[entry])
        elif has_arrays:
            picks[len(shape)] = checked_indices(entry, length, lowest=-length)
            ranges.append(range(length))
        else:
            if not -length <= entry < length:
                raise IndexError(f"Index {entry} is out of range for a dimension of size {length}.")
            ranges.append(range(entry % length, entry % length + 1))
            continue
        shape.append(len(ranges[-1]))
    if ranges != [range(length) for length in x.shape]:
        x = Slice(tuple(ranges))(x)
    return _pick(x.reshape(shape), picks, _side_by_side(key)) if picks else x.reshape(shape)


def _one_entry_per_axis(x: Val, key: Any) -> list[Any]:
    """The key as ints, slices, Nones and index Vals, with masks and `...` spelled out."""
    entries: list[Any] = []
    masks: dict[int, Shape] = {}
    for entry in key if isinstance(key, tuple) else (key,):
        if isinstance(entry, int | np.integer) and not isinstance(entry, bool):
            entries.append(int(entry))
        elif entry is None or entry is Ellipsis or isinstance(entry, slice):
            entries.append(entry)
        elif (array := val.as_val(entry)).dtype == BOOL:
            chosen = array.read("A mask as an index, which makes a shape depend on the data,")
            picks = [val.Val(places) for places in np.nonzero(chosen)]
            masks[id(picks[0])] = array.shape
            entries += picks
        else:
            entries.append(array)
    missing = x.ndim - sum(entry is not None and entry is not Ellipsis for entry in entries)
    dots = [position for position, entry in enumerate(entries) if entry is Ellipsis]
    if missing < 0 or len(dots) > 1:
        raise IndexError(f"Too many indices for shape {x.shape}.")
    start = dots[0] if dots else len(entries)
    entries[start : start + 1] = [slice(None)] * missing
    for axis, entry in enumerate(entry for entry in entries if entry is not None):
        if (mask := masks.get(id(entry))) and mask != x.shape[axis : axis + len(mask)]:
            raise ShapeError(f"A mask of shape {mask} cannot index shape {x.shape} at dimension {axis}.")
    return entries


def _side_by_side(key: Any) -> bool:
    """Whether nothing stands between the key's arrays, not even a `...` that covers no axis."""
    entries = key if isinstance(key, tuple) else (key,)
    places = [place for place, entry in enumerate(entries) if not isinstance(entry, slice | EllipsisType | None)]
    return places[-1] - places[0] < len(places)


def _pick(x: Val, picks: dict[int, Val], side_by_side: bool) -> Val:
    """Index several axes at once by merging them into one."""
    picked = broadcast("indexing", *[index.shape for index in picks.values()])
    (first, row), *later = picks.items()
    for axis, index in later:
        row = row * x.shape[axis] + where(index < 0, index + x.shape[axis], index)
    others = [axis for axis in range(x.ndim) if axis not in picks]
    # NumPy leaves the picked axes in place if they are neighbours, and otherwise moves them to the front.
    place = first if side_by_side else 0
    before, after = others[:place], others[place:]
    head, tail = [x.shape[axis] for axis in before], [x.shape[axis] for axis in after]
    table = x.permute(*before, *picks, *after).reshape(*head, math.prod(x.shape[a] for a in picks), *tail)
    rows = row.reshape(_replaced((1,) * table.ndim, place, row.numel()))
    return Gather(place)(table, rows).reshape(*head, *picked, *tail)
