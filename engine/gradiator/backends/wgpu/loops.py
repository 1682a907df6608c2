"""The small language in which an op tells the GPU how to compute one element of its result.

A `Map` gives each element as an expression. A `Fold` combines many terms into each element. Expressions
read other tensors, and the scheduler decides whether a read is a load from memory or is computed on the spot.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradiator.backends.wgpu.index import ZERO, Index, Indices, every_index, flatten, trusted, unflatten
from gradiator.graph import BOOL, BYTE, FLOAT, INT, Array, DType, Shape

WGSL_TYPES = {FLOAT: "f32", INT: "i32", BOOL: "bool", BYTE: "u32"}


class Code(NamedTuple):
    """A WGSL expression, with {0}, {1}, ... standing for the arguments."""

    template: str
    arguments: tuple[Expression, ...] = ()


class Read(NamedTuple):
    tensor: Tensor
    at: Indices


type Expression = Code | Read | Index
TRUE, FALSE = Code("true"), Code("false")
PRODUCT = "{0} * {1}"


def code(template: str, *arguments: Expression) -> Code:
    return Code(template, arguments)


def literal(value: float, dtype: DType) -> Code:
    if dtype == BOOL:
        return TRUE if value else FALSE
    if dtype != FLOAT:
        return Code(f"{WGSL_TYPES[dtype]}({int(value)})")
    if math.isfinite(value):
        return Code(f"f32({float(value)!r})")
    return Code(f"from_bits({np.float32(value).view(np.uint32)}u)")  # WGSL has no literal for these


def below(index: Index, size: int) -> Code:
    """Whether 0 <= index < size. One comparison does it, as a negative u32 wraps round to a huge one."""
    if index.low >= 0 and index.high < size:
        return TRUE
    if index.high < 0 or index.low >= size:
        return FALSE
    return code(f"{{0}} < {size}u", index)


def within(index: Index, size: int) -> tuple[Index, Code]:
    """An index that may fall outside 0..size, and the condition under which it does not."""
    return trusted(index, size), below(index, size)


def all_of(*conditions: Code) -> Code:
    open_ones = [condition for condition in conditions if condition != TRUE]
    if FALSE in open_ones:
        return FALSE
    if len(open_ones) < 2:
        return open_ones[0] if open_ones else TRUE
    return code(" & ".join(f"{{{position}}}" for position in range(len(open_ones))), *open_ones)


def choose(condition: Code, chosen: Expression, otherwise: Expression) -> Expression:
    """Both sides are evaluated. That is safe: WebGPU makes a read outside a buffer harmless."""
    if condition in (TRUE, FALSE):
        return chosen if condition == TRUE else otherwise
    return code("select({2}, {1}, {0})", condition, chosen, otherwise)


def multiply(left: Expression, right: Expression) -> Code:
    return code(PRODUCT, left, right)


@dataclass(eq=False)
class Tensor:
    shape: Shape
    dtype: DType

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, at: Sequence[Index]) -> Read:
        """Reads broadcast as in NumPy: missing leading axes and axes of length 1 are ignored."""
        own = at[len(at) - len(self.shape) :]
        return Read(self, tuple(ZERO if size == 1 else i for i, size in zip(own, self.shape, strict=True)))

    def reshape(self, *shape: int) -> Tensor:
        if shape == self.shape:
            return self
        return Map(shape, self.dtype, lambda at: self[unflatten(flatten(at, shape), self.shape)])


@dataclass(eq=False)
class Source(Tensor):
    """Already in memory when a step starts: a named array, a feed, or a table of constants."""

    name: str
    fed: bool = False
    table: Array | None = None


@dataclass(eq=False)
class Map(Tensor):
    element: Callable[[Indices], Expression]


class Combine(NamedTuple):
    template: str
    start: Code


def summing(dtype: DType) -> Combine:
    return Combine("{0} + {1}", literal(0, dtype))


def largest(dtype: DType) -> Combine:
    if dtype == FLOAT:
        return Combine("max_or_nan({0}, {1})", literal(-math.inf, FLOAT))
    return Combine("max({0}, {1})", literal(-(2**31), INT))


def smallest(dtype: DType) -> Combine:
    if dtype == FLOAT:
        return Combine("min_or_nan({0}, {1})", literal(math.inf, FLOAT))
    return Combine("min({0}, {1})", literal(2**31 - 1, INT))


@dataclass(eq=False)
class Fold(Tensor):
    """element[at] = term(at, k), combined for every k in the shape `over`."""

    over: Shape
    term: Callable[[Indices, Indices], Expression]
    combine: Combine

    @property
    def length(self) -> int:
        return math.prod(self.over)

    def element(self, at: Indices) -> Expression:
        """The fold written out term by term, which suits a short one."""
        terms = [self.term(at, k) for k in every_index(self.over)]
        return functools.reduce(lambda a, b: code(self.combine.template, a, b), terms) if terms else self.combine.start


def sum_over(shape: Shape, over: Shape, term: Callable[[Indices, Indices], Expression]) -> Fold:
    return Fold(shape, FLOAT, over, term, summing(FLOAT))


def first_peak(values: Fold, peaks: Tensor) -> Fold:
    """For each element of a fold, the position of the first term that equals its peak."""
    is_peak = "({0} == {1}) | is_nan({0})" if values.dtype == FLOAT else "{0} == {1}"
    term, over, last = values.term, values.over, values.length - 1  # as they are now, before any split

    def position(at: Indices, k: Indices) -> Expression:
        found = code(is_peak, term(at, k), peaks[at])
        return choose(found, code("i32({0})", flatten(k, over)), literal(last, INT))

    return Fold(values.shape, INT, over, position, smallest(INT))
