"""Ops that only rearrange elements. The gradient of each moves every element back where it came from."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gradiator.backends.wgpu.index import Indices
from gradiator.backends.wgpu.loops import Expression, Map, Tensor, all_of, below, choose, literal, within
from gradiator.graph import BOOL, Array, Node, Shape, ShapeError
from gradiator.ops.base import Primitive, axis_of, broadcast
from gradiator.ops.operands import promoted

if TYPE_CHECKING:
    from gradiator.val import Val


@dataclass(frozen=True)
class Reshape(Primitive):
    to: Shape
    name = "reshape"
    formula = "the same elements in the same order, in another shape"

    def shape(self, x: Node) -> Shape:
        known = math.prod(size for size in self.to if size != -1)
        shape = tuple(x.numel() // known if size == -1 and known else size for size in self.to)
        if math.prod(shape) != x.numel() or self.to.count(-1) > 1 or min(shape, default=0) < 0:
            raise ShapeError(f"reshape cannot turn shape {x.shape}, of {x.numel()} elements, into {self.to}.")
        return shape

    def numpy(self, x: Array, out: Array | None = None) -> Array:
        if out is None:
            return x.reshape(self.to)
        out.reshape(x.shape, copy=False)[...] = x
        return out

    def wgsl(self, y: Node, x: Tensor) -> Tensor:
        return x.reshape(*y.shape)

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return grad.reshape(x.shape)


@dataclass(frozen=True)
class Permute(Primitive):
    axes: tuple[int, ...]
    name = "transpose"
    formula = "x with its axes in another order"

    @property
    def inverse(self) -> tuple[int, ...]:
        return tuple(self.axes.index(axis) for axis in range(len(self.axes)))

    def shape(self, x: Node) -> Shape:
        if sorted(self.axes) != list(range(x.ndim)):
            raise ShapeError(f"permute needs each dimension of shape {x.shape} once, but got {self.axes}.")
        return tuple(x.shape[axis] for axis in self.axes)

    def numpy(self, x: Array, out: Array | None = None) -> Array:
        return x.transpose(self.axes)

    def wgsl(self, y: Node, x: Tensor) -> Tensor:
        return Map(y.shape, y.dtype, lambda at: x[[at[axis] for axis in self.inverse]])

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return grad.permute(self.inverse)


@dataclass(frozen=True)
class Expand(Primitive):
    to: Shape
    name = "broadcast"
    formula = "x repeated along new axes"

    def shape(self, x: Node) -> Shape:
        if broadcast("expand", x.shape, self.to) != self.to:
            raise ShapeError(f"expand cannot stretch shape {x.shape} to {self.to}.")
        return self.to

    def numpy(self, x: Array, out: Array | None = None) -> Array:
        return np.broadcast_to(x, self.to)

    def wgsl(self, y: Node, x: Tensor) -> Tensor:
        return Map(y.shape, y.dtype, lambda at: x[at])

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return grad  # the backward walk sums over whatever was broadcast


def _slices(ranges: Sequence[range]) -> tuple[slice, ...]:
    """A range that runs down past 0 stops at −1, which a slice would read as "the last element"."""
    return tuple(slice(r.start, r.stop if r.stop >= 0 else None, r.step) if r else slice(0) for r in ranges)


@dataclass(frozen=True)
class Slice(Primitive):
    ranges: tuple[range, ...]  # one for each axis
    name = "slice"
    formula = "a regular part of x"

    def shape(self, x: Node) -> Shape:
        return tuple(map(len, self.ranges))

    def numpy(self, x: Array, out: Array | None = None) -> Array:
        return x[_slices(self.ranges)]

    def wgsl(self, y: Node, x: Tensor) -> Tensor:
        def element(at: Indices) -> Expression:
            return x[[i * part.step + part.start for i, part in zip(at, self.ranges, strict=True)]]

        return Map(y.shape, y.dtype, element)

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return Embed(self.ranges, x.shape)(grad)


@dataclass(frozen=True)
class Embed(Primitive):
    """The opposite of a slice, and so also padding."""

    ranges: tuple[range, ...]
    to: Shape
    name = "pad"
    formula = "x placed among zeros"

    def shape(self, x: Node) -> Shape:
        return self.to

    def numpy(self, x: Array, out: Array | None = None) -> Array:
        out = np.empty(self.to, x.dtype) if out is None else out
        out.fill(0)
        out[_slices(self.ranges)] = x
        return out

    def wgsl(self, y: Node, x: Tensor) -> Tensor:
        def element(at: Indices) -> Expression:
            source, conditions = [], []
            for i, part in zip(at, self.ranges, strict=True):
                step = abs(part.step)
                distance, inside = within((i - part.start) * (part.step // step), len(part) * step)
                source.append(distance // step)
                conditions += [inside, below(distance % step, 1)]
            return choose(all_of(*conditions), x[source], literal(0, y.dtype))

        return Map(y.shape, y.dtype, element)

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return Slice(self.ranges)(grad)


@dataclass(frozen=True)
class Cat(Primitive):
    axis: int
    name = "cat"
    formula = "the inputs side by side"

    MOST_INPUTS = 4  # node by node each input is a buffer of its own, and a kernel may bind only 8

    def shape(self, *parts: Node) -> Shape:
        first = parts[0].shape
        before, after = first[: self.axis], first[self.axis + 1 :]
        for part in parts:
            if part.ndim != len(first) or part.shape != (*before, part.shape[self.axis], *after):
                raise ShapeError(f"cat along dimension {self.axis} cannot join {first} and {part.shape}.")
        return (*before, sum(part.shape[self.axis] for part in parts), *after)

    def numpy(self, *parts: Array, out: Array | None = None) -> Array:
        return np.concatenate(parts, self.axis, out=out)

    def wgsl(self, y: Node, *parts: Tensor) -> Tensor:
        def element(at: Indices) -> Expression:
            value: Expression = literal(0, y.dtype)
            position = at[self.axis]
            for part in parts:
                index, inside = within(position, part.shape[self.axis])
                value = choose(inside, part[(*at[: self.axis], index, *at[self.axis + 1 :])], value)
                position -= part.shape[self.axis]
            return value

        return Map(y.shape, y.dtype, element)

    def gradient(self, position: int, grad: Val, y: Val, *parts: Val) -> Val:
        start = sum(part.shape[self.axis] for part in parts[:position])
        return grad.narrow(self.axis, start, parts[position].shape[self.axis])


def cat(vals: Sequence[Val], dim: int = 0) -> Val:
    """Join Vals along an existing dimension."""
    parts = promoted(vals, BOOL)
    if not parts or parts[0].ndim == 0:
        raise ShapeError("cat needs at least one Val with at least one dimension. For scalars, use stack.")
    join, most = Cat(axis_of(parts[0], dim)), Cat.MOST_INPUTS
    while len(parts) > 1:
        parts = [join(*parts[start : start + most]) for start in range(0, len(parts), most)]
    return parts[0]


def stack(vals: Sequence[Val], dim: int = 0) -> Val:
    """Join Vals of one shape along a new dimension."""
    parts = promoted(vals, BOOL)
    for first, second in itertools.pairwise(parts):
        if first.shape != second.shape:
            raise ShapeError(f"stack needs equal shapes, but got {first.shape} and {second.shape}.")
    return cat([part.unsqueeze(dim) for part in parts], dim)


def narrow(x: Val, dim: int, start: int, length: int) -> Val:
    axis = axis_of(x, dim)
    first = start + x.shape[axis] if start < 0 else start
    if not 0 <= first <= first + length <= x.shape[axis]:
        raise ShapeError(f"narrow cannot take {length} from {start} on in dimension {dim} of shape {x.shape}.")
    return x[(*[slice(None)] * axis, slice(first, first + length))]


def split(x: Val, sizes: int | Sequence[int], dim: int) -> tuple[Val, ...]:
    length = x.shape[axis_of(x, dim)]
    if not isinstance(sizes, Sequence):  # equal parts and a shorter last one; a size below 1 is refused below
        sizes = [min(sizes, length - start) for start in range(0, length or 1, sizes)] if sizes > 0 else [sizes]
    if sum(sizes) != length:
        raise ShapeError(f"split cannot cut dimension {dim} of shape {x.shape} into {list(sizes)}.")
    starts = itertools.accumulate(sizes, initial=0)
    return tuple(x.narrow(dim, start, size) for start, size in zip(starts, sizes, strict=False))
