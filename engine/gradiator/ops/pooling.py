"""Max and average pooling over [batch, channels, height, width]."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gradiator.backends.wgpu.index import Indices, flatten
from gradiator.backends.wgpu.loops import (
    Combine,
    Expression,
    Fold,
    Tensor,
    all_of,
    choose,
    code,
    first_peak,
    largest,
    literal,
    sum_over,
    summing,
)
from gradiator.graph import FLOAT, Array, Node, Shape
from gradiator.ops.base import Composite, Primitive
from gradiator.ops.elementwise import mask
from gradiator.ops.window import Window, batch_first, batch_last

if TYPE_CHECKING:
    from gradiator.val import Val


@dataclass(frozen=True)
class Pooling(Primitive):
    window: Window

    def pooled(self, images: Shape) -> Shape:
        return (*images[:2], *self.window.positions(self.name, images))

    def reduce(self, x: Array, combine: np.ufunc, fill: float) -> Array:
        first, *others = self.window.taps(self.window.padded(x, fill))
        return batch_first(functools.reduce(lambda y, tap: combine(y, tap, out=y), others, first.copy()))

    def fold(self, x: Tensor, combine: Combine) -> Fold:
        def term(at: Indices, tap: Indices) -> Expression:
            pixel, inside = self.window.pixel(at[2:], tap, x.shape)
            return choose(inside, x[(*at[:2], *pixel)], combine.start)

        return Fold(self.pooled(x.shape), FLOAT, self.window.kernel, term, combine)

    def spread(self, images: Shape, grad: Tensor, winners: Tensor | None = None) -> Fold:
        """Each pixel sums the gradients of the windows over it, or only of those that it won."""

        def term(at: Indices, nth: Indices) -> Expression:
            position, exists = self.window.covering(at[2:], nth, grad.shape)
            tap, counts = self.window.tap(at[2:], nth)
            window = (*at[:2], *position)
            if winners:
                counts = all_of(counts, code("u32({0}) == {1}", winners[window], flatten(tap, self.window.kernel)))
            return choose(all_of(exists, counts), grad[window], literal(0, FLOAT))

        return sum_over(images, self.window.overlap, term)


@dataclass(frozen=True)
class MaxPool(Pooling):
    name = "max pool"
    formula = "the largest pixel in each window"
    derivative = "1 for that pixel (the first, in a tie), else 0"

    def shape(self, x: Node) -> Shape:
        return self.pooled(x.shape)

    def numpy(self, x: Array, out: Array | None = None) -> Array:
        return self.reduce(x, np.maximum, -math.inf)

    def wgsl(self, y: Node, x: Tensor) -> Tensor:
        return self.fold(x, largest(FLOAT))

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return MaxPoolGradient(self.window)(grad, x, y)


@dataclass(frozen=True)
class MaxPoolGradient(Pooling):
    name = "max pool gradient"
    formula = "each window's gradient goes to the pixel that won it"

    def shape(self, grad: Node, x: Node, y: Node) -> Shape:
        return x.shape

    def numpy(self, grad: Array, x: Array, y: Array, out: Array | None = None) -> Array:
        canvas = self.window.canvas(x.shape, 0, x.dtype)
        upstream, peaks = np.ascontiguousarray(batch_last(grad)), batch_last(y)
        undecided = np.ones(peaks.shape, bool)
        pixels = self.window.taps(self.window.padded(x, -math.inf))
        for tap, total in zip(pixels, self.window.taps(canvas), strict=True):
            wins = (tap == peaks) & undecided
            undecided ^= wins
            total += mask.numpy(wins, upstream)
        return self.window.cropped(canvas)

    def wgsl(self, node: Node, grad: Tensor, x: Tensor, y: Tensor) -> Tensor:
        return self.spread(x.shape, grad, first_peak(self.fold(x, largest(FLOAT)), y))


@dataclass(frozen=True)
class SumPool(Pooling):
    name = "average pool"
    formula = "the sum of each window"

    def shape(self, x: Node) -> Shape:
        return self.pooled(x.shape)

    def numpy(self, x: Array, out: Array | None = None) -> Array:
        return self.reduce(x, np.add, 0)

    def wgsl(self, y: Node, x: Tensor) -> Tensor:
        return self.fold(x, summing(FLOAT))


@dataclass(frozen=True)
class SumPoolGradient(Pooling):
    images: Shape
    name = "average pool gradient"
    formula = "each window's gradient goes to all its pixels"

    def shape(self, grad: Node) -> Shape:
        return self.images

    def numpy(self, grad: Array, out: Array | None = None) -> Array:
        canvas = self.window.canvas(self.images, 0, grad.dtype)
        for total in self.window.taps(canvas):
            total += batch_last(grad)
        return self.window.cropped(canvas)

    def wgsl(self, y: Node, grad: Tensor) -> Tensor:
        return self.spread(self.images, grad)


@dataclass(frozen=True)
class AvgPool(Composite):
    window: Window
    name = "average pool"
    formula = "the mean of each window"
    derivative = "1 / n for each of its n pixels"

    def body(self, x: Val) -> Val:
        return SumPool(self.window)(x) / math.prod(self.window.kernel)

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return SumPoolGradient(self.window, x.shape)(grad / math.prod(self.window.kernel))
