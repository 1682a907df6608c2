"""The geometry of a window sliding over images, shared by convolution and pooling.

NumPy is fastest here with the batch axis last in memory: every copy and comparison then runs over a long
contiguous stretch. Results are NCHW views of such arrays, so the layout carries on to the next layer for free.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gradiator.backends.wgpu.index import Index, Indices
from gradiator.backends.wgpu.loops import Code, all_of, within
from gradiator.graph import Array, Shape, ShapeError

type Size = int | Sequence[int]
type Pair = tuple[int, int]


def pair(size: Size, what: str, lowest: int = 1) -> Pair:
    sizes = tuple(size) if isinstance(size, Sequence) else (size, size)
    if len(sizes) != 2 or not all(isinstance(each, int | np.integer) and each >= lowest for each in sizes):
        raise ValueError(f"{what} must be a whole number from {lowest} up, or a pair of them, not {size!r}.")
    return int(sizes[0]), int(sizes[1])


def batch_last(images: Array) -> Array:
    return images.transpose(1, 2, 3, 0)


def batch_first(images: Array) -> Array:
    return images.transpose(3, 0, 1, 2)


@dataclass(frozen=True)
class Window:
    kernel: Pair
    stride: Pair
    padding: Pair

    @staticmethod
    def of(kernel: Size, stride: Size, padding: Size) -> Window:
        return Window(pair(kernel, "kernel_size"), pair(stride, "stride"), pair(padding, "padding", lowest=0))

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        """(kernel, stride, padding), called k, s and p below, for the height and then for the width."""
        return zip(self.kernel, self.stride, self.padding, strict=True)

    def positions(self, name: str, images: Shape) -> Shape:
        """How many places the window has in these images, down and across."""
        if len(images) != 4:
            raise ShapeError(f"{name} needs images of shape (batch, channels, height, width), not {images}.")
        counts = tuple((size + 2 * p - k) // s + 1 for size, (k, s, p) in zip(images[2:], self, strict=True))
        if min(counts) < 1:
            raise ShapeError(f"{name} cannot fit a window of shape {self.kernel} in images of shape {images}.")
        return counts

    # For NumPy

    def padded(self, images: Array, fill: float) -> Array:
        """A batch-last copy of the images with a border."""
        if self.padding == (0, 0):
            return np.ascontiguousarray(batch_last(images))
        canvas = self.canvas(images.shape, fill, images.dtype)
        self.cropped(canvas)[...] = images
        return canvas

    def canvas(self, images: Shape, fill: float, dtype: np.dtype) -> Array:
        (batch, channels, height, width), (top, left) = images, self.padding
        return np.full((channels, height + 2 * top, width + 2 * left, batch), fill, dtype)

    def cropped(self, canvas: Array) -> Array:
        """The NCHW view of a canvas without its border."""
        (_, height, width, _), (top, left) = canvas.shape, self.padding
        return batch_first(canvas[:, top : height - top, left : width - left])

    def taps(self, canvas: Array) -> list[Array]:
        """For each place inside the window, a view of the pixel under it at every position."""
        (_, height, width, _), (rows, columns), (down, across) = canvas.shape, self.kernel, self.stride
        return [
            canvas[:, row : height - rows + row + 1 : down, column : width - columns + column + 1 : across]
            for row, column in itertools.product(range(rows), range(columns))
        ]

    # For WGSL

    def pixel(self, position: Indices, tap: Indices, images: Shape) -> tuple[Indices, Code]:
        """The pixel under one tap of the window at `position`, and whether it is inside the image."""
        return _both(
            within(at * s + k - p, size)
            for at, k, (_, s, p), size in zip(position, tap, self, images[-2:], strict=True)
        )

    @property
    def overlap(self) -> Shape:
        """The most windows that cover one pixel, down and across."""
        return tuple(math.ceil(k / s) for k, s, _ in self)

    def covering(self, pixel: Indices, nth: Indices, outputs: Shape) -> tuple[Indices, Code]:
        """The position of the nth window at or before a pixel, and whether there is such a window."""
        return _both(
            within((at + p) // s - back, count)
            for at, back, (_, s, p), count in zip(pixel, nth, self, outputs[-2:], strict=True)
        )

    def tap(self, pixel: Indices, nth: Indices) -> tuple[Indices, Code]:
        """That window's tap on the pixel, and whether the window reaches so far."""
        return _both(within((at + p) % s + back * s, k) for at, back, (k, s, p) in zip(pixel, nth, self, strict=True))


def _both(axes: Iterable[tuple[Index, Code]]) -> tuple[Indices, Code]:
    (row, row_holds), (column, column_holds) = axes
    return (row, column), all_of(row_holds, column_holds)
