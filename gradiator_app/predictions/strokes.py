"""Turning pen strokes into an image like those the network has learnt from."""

import functools
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from gradiator import Dataset
from gradiator.graph import FLOAT, Array

type Stroke = tuple[tuple[float, float], ...]  # points on a pad of side 1, from its top left

FINE = 280  # pixels across the pad, before the drawing is shrunk


class Style(NamedTuple):
    """How a dataset's pictures look."""

    extent: float  # the longer side of the subject, as a share of the image's: 20/28 in MNIST
    paper: float
    ink: float


@functools.lru_cache(maxsize=2)
def style_of(data: Dataset) -> Style:
    images = data.prepare(data.train["inputs"][:200]).mean(1)
    low, high = float(images.min()), float(images.max())
    is_light = np.median(images[:, [0, -1]]) > (low + high) / 2  # the top and bottom edges show the paper
    paper, ink = (high, low) if is_light else (low, high)
    inked = np.abs(images - paper) > 0.02 * (high - low)
    return Style(float(np.median(np.maximum(inked.any(1).mean(1), inked.any(2).mean(1)))) or 1.0, paper, ink)


def image_of(strokes: tuple[Stroke, ...], pen: float, data: Dataset) -> Array:
    """As MNIST's digits were prepared: fitted into a box, then moved until their centre of mass is in the middle."""
    style, (channels, height, width) = style_of(data), data.input_shape
    drawing, image = _drawn(strokes, pen), Image.new("L", (width, height))
    if box := drawing.getbbox():
        drawing = drawing.crop(box)
        scale = style.extent * min(width / drawing.width, height / drawing.height)
        drawing = drawing.resize([max(round(side * scale), 1) for side in drawing.size], Image.Resampling.BOX)
        mass = np.asarray(drawing, float)
        image.paste(drawing, (_start(mass.sum(0), width), _start(mass.sum(1), height)))
    shades = style.paper + (style.ink - style.paper) * np.asarray(image, FLOAT) / 255
    return np.repeat(shades[None], channels, 0)


def _drawn(strokes: tuple[Stroke, ...], pen: float) -> Image.Image:
    image = Image.new("L", (FINE, FINE))
    draw = ImageDraw.Draw(image)
    for stroke in strokes:
        points = [(x * FINE, y * FINE) for x, y in stroke]
        draw.line(points, 255, round(pen * FINE))
        for point in points:  # round joints and ends
            draw.circle(point, pen * FINE / 2, 255)
    return image


def _start(mass: Array, room: int) -> int:
    """Where a drawing begins along one axis, so that it balances on the middle pixel without leaving the image."""
    centre = float(mass @ np.arange(len(mass)) / (mass.sum() or 1))
    return int(np.clip(round(room // 2 - centre), 0, room - len(mass)))
