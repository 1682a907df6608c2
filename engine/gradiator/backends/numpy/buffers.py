"""The arrays a compiled program works in, allocated once and reused by lifetime."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from gradiator.graph import Array

# BLAS and SIMD loops can round differently at different alignments, so every array gets the same one.
ALIGNMENT = 64


def aligned_bytes(size: int) -> Array:
    raw = np.empty(size + ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % ALIGNMENT
    return raw[start : start + size]


def aligned_copy(array: Array) -> Array:
    copy = aligned_bytes(array.nbytes).view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def laid_out_like(example: Array, block: Array) -> Array:
    """A view of `block` with the shape of `example` and its axes in the same order in memory."""
    order = sorted(range(example.ndim), key=lambda axis: -abs(example.strides[axis]))
    stored = block.view(example.dtype).reshape([example.shape[axis] for axis in order])
    return stored.transpose(np.argsort(order).tolist())


class Pool:
    """Hands out the block that was freed last, which is the one most likely to be in the cache."""

    def __init__(self) -> None:
        self._free: defaultdict[int, list[Array]] = defaultdict(list)
        self.nbytes = 0

    def take(self, size: int) -> Array:
        if self._free[size]:
            return self._free[size].pop()
        self.nbytes += size
        return aligned_bytes(size)

    def give_back(self, block: Array) -> None:
        self._free[block.nbytes].append(block)
