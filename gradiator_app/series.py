"""Turning a recorded series of any length into the few points that a plot can show."""

import math
from typing import NamedTuple

import numpy as np

from gradiator.graph import Array

MOST_POINTS = 1024


class Meaning(NamedTuple):
    title: str
    explanation: str
    unit: str = ""
    factor: float = 1.0  # from what is recorded to that unit


MEANINGS = {
    "loss": Meaning("Loss", "How wrong the network is. Training tries to make this small."),
    "accuracy": Meaning("Accuracy", "The share of samples that the network puts in the right class.", "%", 100),
    "lr": Meaning("Learning rate", "How far each update moves the weights, after the schedule."),
    "seconds": Meaning("Time per batch", "How long the device took over each batch.", " ms", 1000),
    "grad_norm": Meaning("Gradient norm", "The length of all the gradients together, before clipping and after."),
    "clipped_norm": Meaning("Clipped norm", "The length of all the gradients together, after clipping."),
    "clipped": Meaning(
        "Clipped steps", "The share of batches whose gradients were too long, and were shrunk.", "%", 100
    ),
    "loss_scale": Meaning("Loss scale", "The factor on the loss that keeps small gradients from rounding to 0."),
    "skipped": Meaning("Skipped steps", "The share of updates left out because a gradient overflowed.", "%", 100),
    "underflow": Meaning("Underflow share", "The share of gradients that float16 rounds to 0.", "%", 100),
    "exact": Meaning("Exact answers", "The share of answers in which every token is right.", "%", 100),
    "agreement": Meaning("Agreement", "How often the student picks the same class as the teacher.", "%", 100),
    "teacher loss": Meaning("Teacher loss", "How far the student's softened probabilities are from the teacher's."),
    "label loss": Meaning("Label loss", "The student's cross-entropy on the true labels."),
    "in order": Meaning(
        "Triplets in order", "How often a sample is nearer to its own class than to another.", "%", 100
    ),
    "positive distance": Meaning("Same-class distance", "The mean squared distance to a sample of the same class."),
    "negative distance": Meaning("Other-class distance", "The mean squared distance to a sample of another class."),
    "absolute error": Meaning("Absolute error", "How far each rebuilt number is from the input, on average."),
    "reconstruction": Meaning("Reconstruction error", "The squared error of samples rebuilt from noisy latents."),
    "prior": Meaning("Denoiser error", "The squared error of the denoiser's guess at the clean latents."),
    "bitrate": Meaning("Bitrate proxy", "About how many bits each number of the latent carries through the noise."),
    "low noise": Meaning("Low-noise error", "The part of the denoiser's error from latents that are mostly signal."),
    "high noise": Meaning("High-noise error", "The part of the denoiser's error from latents that are mostly noise."),
}


def meaning(name: str) -> Meaning:
    return MEANINGS.get(name) or Meaning(name, "A term that this run records for each batch.")


class View(NamedTuple):
    """What a chart shows: a series from one batch to another, with means over `window` batches."""

    name: str
    start: int
    stop: int
    window: int
    log: bool

    def shown(self, values: Array) -> Array:
        """In the unit of the axis, with gaps where a logarithmic one has no place for them."""
        scaled: Array = values.astype(float) * meaning(self.name).factor
        if self.log:
            scaled[scaled <= 0] = np.nan
        return scaled

    def places(self, rows: int) -> tuple[int, int]:
        """The stretch of a history to draw. It reaches a little past each edge, so that the line does too."""
        return min(max(self.start - 1, 0), rows), min(self.stop + 1, rows)

    def validations(self, batches: Array) -> tuple[int, int]:
        """The same for validations, which were made at these batches."""
        first, last = np.searchsorted(batches, [self.start, self.stop])
        return max(int(first) - 1, 0), min(int(last) + 1, len(batches))


def evenly(start: int, stop: int, count: int) -> Array:
    """At most `count` places from start up to stop, with both ends among them."""
    return np.linspace(start, stop - 1, min(count, stop - start)).round().astype(int)


def extremes(values: Array, start: int, stop: int) -> Array:
    """Places in values[start:stop] to draw: its ends, and the lowest and highest of each stretch, so no spike is lost.

    Stretches begin at multiples of a power of two, which keeps the line still while the series grows.
    """
    if stop - start <= MOST_POINTS:
        return np.arange(start, stop)
    size = 2 ** math.ceil(math.log2(2 * (stop - start) / MOST_POINTS))
    first, last = -(-start // size) * size, stop // size * size
    places = [np.array([start, stop - 1])]
    for begin, end, length in ((start, first, first - start), (first, last, size), (last, stop, stop - last)):
        if length:
            stretches, offsets = values[begin:end].reshape(-1, length), np.arange(begin, end, length)
            places += [offsets + stretches.argmin(axis=1), offsets + stretches.argmax(axis=1)]
    return np.unique(np.concatenate(places))


def trailing_mean(values: Array, places: Array, window: int) -> Array:
    """At each place, the mean of the last `window` values up to it. Gaps (NaN) are left out, and stay gaps."""
    if window == 1 or not len(places):
        return values[places].astype(float)
    # Summing between the windows' edges reads the series once, however wide the window is.
    edges, which = np.unique([np.maximum(places + 1 - window, 0), places + 1], return_inverse=True)
    part, cuts = values[edges[0] : edges[-1]], edges[:-1] - edges[0]

    def over_windows(each: Array) -> Array:
        # Not differences of a running total, in which one huge loss would drown all the later ones.
        pieces = np.append(np.add.reduceat(each, cuts, dtype=float), 0)
        return np.add.reduceat(pieces, which.reshape(2, -1).T.ravel())[::2]

    if not np.isnan(sums := over_windows(part)).any():  # the usual case, and several times quicker
        return np.asarray(sums / np.minimum(places + 1, window))
    known = ~np.isnan(part)
    means = over_windows(np.where(known, part, 0)) / np.maximum(over_windows(known), 1)
    return np.asarray(np.where(np.isnan(values[places]), np.nan, means))


def round_up(value: float, steps: tuple[float, ...] = (1, 2, 5)) -> float:
    """The first of 1, 2, 5, 10, 20 and so on that is at least a positive value."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (*steps, 10, 20) if step * power >= value)


def limits(values: Array, log: bool) -> tuple[float, float]:
    """Round limits for an axis that holds the values, so that it seldom moves."""
    values = values[np.isfinite(values) & (values > 0 if log else True)]
    if not len(values):
        return (0.1, 1.0) if log else (0.0, 1.0)
    low, high = float(values.min()), float(values.max())
    if log:
        return 0.9 / round_up(1 / low), 1.1 * round_up(high)
    if 0 <= low <= high / 2 or low == high:
        low, high = min(low, 0), max(high, 0)
    step = round_up((high - low) / 10 or 0.1)
    return (math.floor(low / step) - 0.3) * step, (max(math.ceil(high / step), math.floor(low / step) + 1) + 0.3) * step
