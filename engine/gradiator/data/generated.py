"""Small sets of points, drawn from a formula. Each gives (inputs, labels) without noise, at a scale of about 1."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy import pi

from gradiator.graph import Array

type Random = np.random.RandomState  # unlike Generator, the same in every NumPy version
type Formula = Callable[[int, Random], tuple[Array, Array]]


def spiral(samples: int, random: Random) -> tuple[Array, Array]:
    labels, along = np.arange(samples) % 2, np.sqrt(random.uniform(0.01, 1, samples))
    return _polar(2 * along, 3 * pi * along + pi * labels), labels


def moons(samples: int, random: Random) -> tuple[Array, Array]:
    labels = np.arange(samples) % 2
    upper = _polar(1.0, random.uniform(0, pi, samples)) - [0.5, 0.25]
    return np.where(labels[:, None], -upper, upper), labels


def circles(samples: int, random: Random) -> tuple[Array, Array]:
    labels = np.arange(samples) % 2
    return _polar(np.where(labels, 0.6, 1.4), random.uniform(0, 2 * pi, samples)), labels


def xor(samples: int, random: Random) -> tuple[Array, Array]:
    signs = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])[np.arange(samples) % 4]
    return signs * random.uniform(0.15, 1.5, (samples, 2)), np.arange(samples) % 2


def blobs(samples: int, random: Random) -> tuple[Array, Array]:
    labels = np.arange(samples) % 3
    return _polar(1.0, pi / 2 + 2 * pi / 3 * labels) + random.normal(0, 0.3, (samples, 2)), labels


def curve(samples: int, random: Random) -> tuple[Array, Array]:
    x = random.uniform(-2, 2, (samples, 1))
    return x, np.sin(3 * x) + 0.3 * x


def _polar(radius: Array | float, angle: Array) -> Array:
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
