"""Noise without a generator: each element is a hash of (key, site, element).

So every backend draws the same numbers, and a run that is rewound draws them again.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING

import numpy as np

from gradiator import modes, tracing, val
from gradiator.graph import FLOAT, INT, Array, Shape
from gradiator.ops.elementwise import Elementwise
from gradiator.ops.indexing import Arange

if TYPE_CHECKING:
    from gradiator.val import Val

_generator: ContextVar[np.random.Generator] = ContextVar("generator")
_shared = np.random.default_rng()


def manual_seed(seed: int) -> None:
    """Fix the starting weights of new layers, and the noise drawn outside a Run."""
    generator().bit_generator.state = np.random.PCG64(seed).state


def generator() -> np.random.Generator:
    return _generator.get(_shared)


def seeded(seed: int | Sequence[int]) -> modes.holding:
    """A block with random numbers of its own, which other threads neither see nor disturb."""
    return modes.holding(_generator, np.random.default_rng(seed))


def _scramble(key: Array, counter: Array, out: Array | None = None) -> Array:
    """The twin of `scramble` in shaders/functions.wgsl. The constants are Chris Wellons' lowbias32."""
    bits: Array = (counter.view(np.uint32) * np.uint32(0x9E3779B9)) ^ key.view(np.uint32)
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        bits ^= bits >> shift
        bits *= np.uint32(factor)
    return np.asarray(bits ^ (bits >> 16)).view(INT)


scramble = Elementwise(
    name="hash",
    formula="well-mixed bits made from a key and a counter",
    numpy=_scramble,
    code="scramble({0}, {1})",
    takes=INT,
)
to_fraction = Elementwise(
    name="uniform noise",
    formula="24 random bits as a number from 0 up to 1",
    numpy=lambda bits, out=None: np.multiply(bits.view(np.uint32) >> 8, 2.0**-24, out=out, dtype=FLOAT),
    code="f32(bitcast<u32>({0}) >> 8u) * 0x1p-24",
    takes=INT,
    gives=FLOAT,
)


def uniform(shape: Shape, like: Val | None = None) -> Val:
    """Numbers spread evenly from 0 up to, but never reaching, 1. They are made on the device of `like`."""
    if trace := tracing.current():
        key = scramble(*trace.next_noise())
    else:
        backend = None if like is None else like.backend
        key = val.Val(generator().integers(2**31), device=backend or "auto")
    return to_fraction(scramble(key, Arange(math.prod(shape))())).reshape(shape)


def normal(shape: Shape, like: Val | None = None) -> Val:
    """Standard normal numbers, by the Box-Muller transform."""
    radius = (-2 * (1 - uniform(shape, like)).log()).sqrt()
    return radius * (2 * math.pi * uniform(shape, like)).cos()
