"""2-D convolution. Images are [batch, channels, height, width]; filters are [out, in / groups, rows, columns].

On the CPU each of the three ops is one matrix product with the image patches laid out as columns.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gradiator.backends.wgpu.index import Index, Indices
from gradiator.backends.wgpu.loops import Expression, Tensor, choose, literal, multiply, sum_over
from gradiator.graph import FLOAT, Array, Node, Shape, ShapeError
from gradiator.ops.base import Primitive
from gradiator.ops.window import Window, batch_first, batch_last

if TYPE_CHECKING:
    from gradiator.val import Val


@dataclass(frozen=True)
class Convolving(Primitive):
    window: Window
    groups: int

    def patches(self, x: Array) -> Array:
        """[groups, channels in a group × taps, positions × batch]"""
        taps = self.window.taps(self.window.padded(x, 0))
        return np.stack(taps, axis=1).reshape(self.groups, x.shape[1] // self.groups * len(taps), taps[0][0].size)

    def scratch(self, *nodes: Node) -> int:
        """The patches, and a padded copy of the images."""
        images, responses = self.images_and_responses(*nodes)
        return math.prod((*images.shape[:2], *self.window.kernel, *responses.shape[2:])) + images.numel()

    def images_and_responses(self, y: Node, x: Node, weight: Node, /) -> tuple[Node, Node]:
        return x, y

    def filters(self, weight: Array) -> Array:
        """[groups, filters in a group, channels in a group × taps]"""
        return weight.reshape(self.groups, -1, weight[0].size)

    def responses(self, y: Array) -> Array:
        """[groups, filters in a group, positions × batch]"""
        return batch_last(y).reshape(self.groups, y.shape[1] // self.groups, -1)

    def grouped(self, shape: Shape, axis: int) -> Shape:
        return (*shape[:axis], self.groups, shape[axis] // self.groups, *shape[axis + 1 :])

    def pixel(self, x: Tensor, sample: Index, group: Index, channel: Index, at: Indices, tap: Indices) -> Expression:
        place, inside = self.window.pixel(at, tap, x.shape)
        value = x[(sample, group * (x.shape[1] // self.groups) + channel, *place)]
        return choose(inside, value, literal(0, FLOAT))


@dataclass(frozen=True)
class Conv2d(Convolving):
    name = "conv2d"
    formula = "each output pixel = Σ filter × the patch of x under it"
    derivative = "∂L/∂filter = Σ ∂L/∂y × patch;  ∂L/∂x spreads ∂L/∂y back through the filter"

    def shape(self, x: Node, weight: Node) -> Shape:
        positions = self.window.positions(self.name, x.shape)
        if x.shape[1] != weight.shape[1] * self.groups or weight.shape[0] % self.groups:
            in_groups = f" in {self.groups} groups" if self.groups > 1 else ""
            raise ShapeError(
                f"conv2d has filters of shape {weight.shape}{in_groups}, which need "
                f"{weight.shape[1] * self.groups} input channels, but got images of shape {x.shape}."
            )
        return (x.shape[0], weight.shape[0], *positions)

    def multiplications(self, y: Node, x: Node, weight: Node) -> int:
        return y.numel() * math.prod(weight.shape[1:])

    def numpy(self, x: Array, weight: Array, out: Array | None = None) -> Array:
        if out is None:
            shape = (len(weight), *self.window.positions(self.name, x.shape), len(x))
            out = batch_first(np.empty(shape, x.dtype))
        np.matmul(self.filters(weight), self.patches(x), out=self.responses(out))
        return out

    def wgsl(self, y: Node, x: Tensor, weight: Tensor) -> Tensor:
        filters = weight.reshape(*self.grouped(weight.shape, 0))

        def term(at: Indices, k: Indices) -> Expression:
            sample, group, unit = at[:3]
            return multiply(filters[(group, unit, *k)], self.pixel(x, sample, group, k[0], at[3:], k[1:]))

        return sum_over(self.grouped(y.shape, 1), weight.shape[1:], term).reshape(*y.shape)

    def gradient(self, position: int, grad: Val, y: Val, x: Val, weight: Val) -> Val:
        if position == 0:
            return Conv2dImageGradient(self.window, self.groups, x.shape)(grad, weight)
        return Conv2dFilterGradient(self.window, self.groups)(grad, x)


@dataclass(frozen=True)
class Conv2dImageGradient(Convolving):
    images: Shape
    name = "conv2d image gradient"
    formula = "each pixel = Σ ∂L/∂y × filter, over the windows that cover it"

    def shape(self, grad: Node, weight: Node) -> Shape:
        return self.images

    def images_and_responses(self, y: Node, grad: Node, weight: Node) -> tuple[Node, Node]:
        return y, grad

    def numpy(self, grad: Array, weight: Array, out: Array | None = None) -> Array:
        canvas = self.window.canvas(self.images, 0, grad.dtype)
        taps = self.window.taps(canvas)
        patches = self.filters(weight).mT @ self.responses(grad)
        shares = patches.reshape(len(canvas), len(taps), *taps[0].shape[1:]).swapaxes(0, 1)
        for tap, share in zip(taps, shares, strict=True):
            tap += share
        return self.window.cropped(canvas)

    def wgsl(self, y: Node, grad: Tensor, weight: Tensor) -> Tensor:
        filters = weight.reshape(*self.grouped(weight.shape, 0))
        units = filters.shape[1]

        def term(at: Indices, k: Indices) -> Expression:
            (sample, group, channel), unit = at[:3], k[0]
            position, exists = self.window.covering(at[3:], k[1:], grad.shape)
            tap, reaches = self.window.tap(at[3:], k[1:])
            zero = literal(0, FLOAT)
            upstream = choose(exists, grad[(sample, group * units + unit, *position)], zero)
            return multiply(choose(reaches, filters[(group, unit, channel, *tap)], zero), upstream)

        return sum_over(self.grouped(y.shape, 1), (units, *self.window.overlap), term).reshape(*y.shape)


@dataclass(frozen=True)
class Conv2dFilterGradient(Convolving):
    name = "conv2d filter gradient"
    formula = "each weight = Σ ∂L/∂y × the pixel under that weight, over all positions and samples"

    def shape(self, grad: Node, x: Node) -> Shape:
        return (grad.shape[1], x.shape[1] // self.groups, *self.window.kernel)

    def images_and_responses(self, y: Node, grad: Node, x: Node) -> tuple[Node, Node]:
        return x, grad

    def numpy(self, grad: Array, x: Array, out: Array | None = None) -> Array:
        total: Array = self.responses(grad) @ self.patches(x).mT
        return total.reshape(grad.shape[1], -1, *self.window.kernel)

    def wgsl(self, y: Node, grad: Tensor, x: Tensor) -> Tensor:
        units = y.shape[0] // self.groups

        def term(at: Indices, k: Indices) -> Expression:
            (group, unit, channel), sample = at[:3], k[0]
            upstream = grad[(sample, group * units + unit, *k[1:])]
            return multiply(upstream, self.pixel(x, sample, group, channel, k[1:], at[3:]))

        return sum_over(self.grouped(y.shape, 0), (grad.shape[0], *grad.shape[2:]), term).reshape(*y.shape)
