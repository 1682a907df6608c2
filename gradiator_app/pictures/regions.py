"""A network's answers over the plane, as colours and lines. Arithmetic only."""

import colorsys
import functools
from collections.abc import Iterable
from typing import NamedTuple

import contourpy
import numpy as np
from bokeh.colors import RGB

from gradiator.graph import FLOAT, Array
from gradiator.training.views.plane import Plane, middles
from gradiator_app import theme
from gradiator_app.pictures.canvas import rgba
from gradiator_app.pictures.once import once

# Okabe and Ito's hues, chosen for colour blindness, in shades that reach 3:1 against both themes.
CLASS_COLOURS = ("#1b78c2", "#d07300", "#009468", "#c66a9c", "#958900", "#3492bc", "#c44a00", "#808080")
MID_LUMINANCE = 0.21
STRONGEST = 0.42  # the opacity of a region where the network is certain


class Regions(NamedTuple):
    image: Array
    answer: Array  # the likeliest class, or the quantity
    certainty: Array  # its probability, or the quantity again


@functools.cache
def class_colour(number: int) -> str:
    if number < len(CLASS_COLOURS):
        return CLASS_COLOURS[number]
    hue = number * 0.618 % 1
    shades = [RGB(*(round(2.55 * at * part) for part in colorsys.hsv_to_rgb(hue, 0.6, 1))) for at in range(50, 101, 5)]
    return min((shade.to_hex() for shade in shades), key=lambda shade: abs(theme.luminance(shade) - MID_LUMINANCE))


def shades(values: Array, limit: float) -> Array:
    """Places on the diverging scale."""
    places: Array = np.rint((np.clip(values / limit, -1, 1) + 1) / 2 * (len(theme.DIVERGING) - 1))
    return places.astype(int)


@once
def map_of(plane: Plane, limit: float) -> tuple[Array, Regions | None]:
    """[(x, y), points] of the borders or the curve, and what lies behind. A quantity's colours end at `limit`."""
    answers = np.nan_to_num(plane.answers, posinf=0, neginf=0)
    axes = [middles(*ends, answers.shape[1]) for ends in plane.bounds]
    if len(axes) == 1:  # with classes, the curve is the probability of the last one
        line = np.array([axes[0], answers[0, :, -1 if plane.is_classes else 0]], FLOAT)
    else:
        line = np.ascontiguousarray(_borders(answers, *axes).T if plane.is_classes else np.empty((2, 0)), FLOAT)
    if plane.is_classes:
        return line, _classes(answers)
    values = answers[..., 0]
    colours = _channels(theme.DIVERGING)[shades(values, limit)]
    return line, Regions(rgba(colours, 0.8), values, values) if len(axes) == 2 else None


def _channels(colours: Iterable[str]) -> Array:
    return np.frombuffer(bytes.fromhex("".join(colour[1:7] for colour in colours)), np.uint8).reshape(-1, 3) / 255


def _classes(probabilities: Array) -> Regions:
    """The likeliest class's colour, fading to nothing where the runner-up draws level."""
    count = probabilities.shape[-1]
    best, second, winner = (np.zeros(probabilities.shape[:2], kind) for kind in (FLOAT, FLOAT, np.uint16))
    for number in range(count):  # sorting along so short an axis is ten times slower
        chance = probabilities[..., number]
        winner[chance > best] = number
        best, second = np.maximum(best, chance), np.maximum(second, np.minimum(best, chance))
    image = rgba(_channels(map(class_colour, range(count)))[None])[0][winner]
    image.view(np.uint8)[:, 3::4] = np.rint(255 * STRONGEST * (best - second) ** 0.6)
    return Regions(image, winner, best)


def _borders(probabilities: Array, x: Array, y: Array) -> Array:
    """[points, 2] along the lines where the likeliest class changes, with NaN between one line and the next."""
    lines = [np.empty((0, 2))]
    for winner in np.flatnonzero(np.bincount(probabilities.argmax(-1).ravel()))[:-1]:  # the last one's are all shared
        lead = probabilities[..., winner] - np.delete(probabilities, winner, -1).max(-1)
        for line in contourpy.contour_generator(x, y, lead, line_type="Separate").lines(0):
            lines += [np.asarray(line), np.full((1, 2), np.nan)]
    return np.concatenate(lines)
