"""Heat maps on a canvas, each with a colour bar, and with the real number under the pointer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from bokeh.models import ColumnDataSource, CustomJS, CustomJSHover, Image, ImageRGBA, LinearColorMapper

from gradiator.graph import Array
from gradiator_app.pictures.atlas import EMPTY, Atlas
from gradiator_app.pictures.canvas import Box, Canvas, rgba

BAR_STEPS = 32
AXES = {0: [], 1: ["unit"], 2: ["row", "column"], 3: ["channel", "row", "column"]}

TOOLTIP = '<div style="font-size: 13px">@title<br>@place{where}<br><b style="font-size: 16px">@image{number}</b></div>'
COLOURS = "red", "green", "blue"
COLOUR_TOOLTIP = "<br>".join(f"{name} <b>@{name}{{0.0000}}</b>" for name in COLOURS)
NUMBER = """
    const number = value * source.data.limit[special_vars.index]
    return String(Number(number.toPrecision(5))).replace("-", "−")
"""
WHERE = """
    const [shape, axes, names] = ["shape", "axes", "names"].map((key) => source.data[key][special_vars.index])
    if (value < names.length) return names[value]
    const parts = []
    for (let axis = shape.length - 1; axis >= 0; value = Math.floor(value / shape[axis--]))
        parts.unshift(`${axes[axis]} ${value % shape[axis]}`)
    return parts.join(", ")
"""


class HeatMap(NamedTuple):
    """Where one array is drawn."""

    title: str
    atlas: Atlas
    box: Box
    bar: Box
    names: Sequence[str] = ()  # of the numbers in a vector
    axes: Sequence[str] = ()  # their names, unless the usual ones


class Scaled(NamedTuple):
    """Values, and the size of number that gets the strongest colour."""

    values: Array
    limit: float


def extent(values: Array) -> tuple[float, float]:
    """The lowest and highest finite value. A single number is its own range, so it is measured from 0."""
    finite = np.append(values[np.isfinite(values)], [0.0] * (values.size == 1))
    return (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)


def limit_of(*arrays: Array) -> float:
    return max(abs(end) for array in arrays for end in extent(array)) or 1.0


class HeatMaps:
    """The palette spans `low` to 1, and each picture is divided by its limit to match.

    Pictures travel as float32, so the browser has the real numbers and hovering asks nothing of the server.
    """

    def __init__(self, canvas: Canvas, palette: Sequence[str], low: float, name: str) -> None:
        mapper = LinearColorMapper(palette=palette, low=low, high=1, nan_color="rgba(0, 0, 0, 0)")
        self.source = ColumnDataSource(name=name)
        self.place([], [])
        glyph = Image(image="image", x="x", y="y", dw="width", dh="height", color_mapper=mapper)
        canvas.hover(
            canvas.add(self.source, glyph),
            TOOLTIP,
            formatters={
                "@image": CustomJSHover(args={"source": self.source}, code=NUMBER),
                "@place": CustomJSHover(args={"source": self.source}, code=WHERE),
            },
            filters={"@place": CustomJS(code=f"export default (args, tool, {{value}}) => value != {EMPTY}")},
        )

    def place(self, maps: Sequence[HeatMap], arrays: Sequence[Scaled]) -> None:
        """Each map takes two rows of the source: its atlas in the first half, and its colour bar in the second."""
        self._maps = maps
        boxes = [each.box for each in maps] + [each.bar for each in maps]
        shapes = [each.atlas.shape for each in maps]
        bars = [np.full((1, BAR_STEPS), EMPTY, np.int32)] * len(maps)
        self.source.data = {
            "x": [box.left for box in boxes],
            "y": [-box.bottom for box in boxes],
            "width": [box.width for box in boxes],
            "height": [box.height for box in boxes],
            "place": [_bottom_up(each.atlas.places) for each in maps] + bars,
            "title": [each.title for each in maps] * 2,
            "names": [list(each.names) for each in maps] * 2,
            "shape": [list(shape) for shape in shapes] * 2,
            "axes": [list(each.axes) or _axes(len(each.atlas.shape)) for each in maps] * 2,
            **self._pixels(arrays),
        }

    def draw(self, arrays: Sequence[Scaled]) -> None:
        """New numbers for the maps that were placed."""
        if arrays:
            self.source.data.update(self._pixels(arrays))

    def _pixels(self, arrays: Sequence[Scaled]) -> dict[str, list[Array] | list[float]]:
        atlases = [each.atlas.picture(values / limit) for each, (values, limit) in zip(self._maps, arrays, strict=True)]
        bars = [np.linspace(*extent(values / limit), BAR_STEPS, dtype=np.float32)[None] for values, limit in arrays]
        return {"image": [*map(_bottom_up, atlases), *bars], "limit": [each.limit for each in arrays] * 2}


class ColourImage:
    """Three channels as red, green and blue."""

    def __init__(self, canvas: Canvas, name: str) -> None:
        self.source = ColumnDataSource({key: [] for key in ("image", "x", "y", "width", "height")}, name=name)
        glyph = ImageRGBA(image="image", x="x", y="y", dw="width", dh="height")
        canvas.hover(canvas.add(self.source, glyph), COLOUR_TOOLTIP)

    def draw(self, channels: Array, box: Box) -> None:
        low, high = extent(channels)
        low, high = min(low, 0), max(high, 1)  # so that standardized pixels still look like their picture
        numbers = {name: [_bottom_up(each.astype(np.float32))] for name, each in zip(COLOURS, channels, strict=True)}
        image = rgba((channels.transpose(1, 2, 0)[::-1] - low) / (high - low))
        place = {"x": [box.left], "y": [-box.bottom], "width": [box.width], "height": [box.height]}
        self.source.data = {"image": [image], **place, **numbers}

    def clear(self) -> None:
        self.source.data = {key: [] for key in self.source.data}


def _axes(count: int) -> list[str]:
    return AXES.get(count, ["index"] * (count - 3) + AXES[3])


def _bottom_up(picture: Array) -> Array:
    return np.ascontiguousarray(picture[::-1])
