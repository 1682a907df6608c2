"""A Bokeh figure to draw on like paper: lengths are in pixels, counted from the top left."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bokeh.models import ColumnDataSource, HoverTool, Plot, Quad, Range1d, Segment, Text
from bokeh.models.renderers import GlyphRenderer

from gradiator.graph import Array
from gradiator_app.theme import SHRINK, described
from gradiator_app.widgets import change

# Not the page's web font: Bokeh measures text before that has loaded, and then sets it off centre.
FONT = "Helvetica, Arial, sans-serif"
LETTER_WIDTH = 0.54  # of the font size, on average
LARGEST_ZOOM = 1.6
HINT = '<div style="max-width: 260px; font-size: 13px"><b>@term</b><br>@meaning</div>'


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def centre(self) -> float:
        return self.left + self.width / 2

    @property
    def middle(self) -> float:
        return self.top + self.height / 2


class Label(NamedTuple):
    x: float
    y: float
    text: str
    colour: str
    size: float = 11
    align: str = "center"
    style: str = "normal"
    angle: float = 0.0


class Patch(NamedTuple):
    box: Box
    colour: str
    alpha: float = 1.0


class Line(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float
    colour: str
    width: float = 1.0


class Hint(NamedTuple):
    """An explanation that appears while the pointer is in the box."""

    box: Box
    term: str
    meaning: str


def shortened(text: str, room: float, size: float) -> str:
    letters = max(int(room / (size * LETTER_WIDTH)), 2)
    if len(text) > letters and text.count(".") > 1 and " " not in text:  # a layer's path, which its end tells best
        return "…" + text[1 - letters :]
    return text if len(text) <= letters else text[: letters - 1] + "…"


def rgba(colours: Array, opacity: Array | float = 1.0) -> Array:
    """[rows, columns, 3] from 0 to 1, packed as an ImageRGBA glyph needs it."""
    channels = np.dstack([colours, np.broadcast_to(opacity, colours.shape[:2])])
    return np.ascontiguousarray(np.rint(255 * channels.clip(0, 1)), np.uint8).view(np.uint32)[..., 0]


def edges(boxes: Sequence[Box]) -> dict[str, list[float]]:
    """Columns for a Quad. Bokeh's y axis points up, so the canvas lies below its zero."""
    return {
        "left": [box.left for box in boxes],
        "right": [box.right for box in boxes],
        "top": [-box.top for box in boxes],
        "bottom": [-box.bottom for box in boxes],
    }


class Canvas:
    """Fills the room it is given. In more room than `usual`, everything is drawn larger, type included."""

    def __init__(self, usual: tuple[int, int], name: str, description: str) -> None:
        self._usual = usual
        self.room = usual  # as the browser last reported it
        self.width, self.height, self.zoom = float(usual[0]), float(usual[1]), 1.0
        self._across, self._down = Range1d(start=0, end=self.width), Range1d(start=-self.height, end=0)
        self.plot = Plot(
            name=name,
            html_attributes=described(description),
            styles={**SHRINK},
            x_range=self._across,
            y_range=self._down,
            sizing_mode="stretch_both",
            toolbar_location=None,
            min_border=0,
            frame_align=False,  # or Bokeh gives it the margins of a neighbour that has axes
            outline_line_color=None,
            background_fill_color=None,
            border_fill_color=None,
        )
        self.plot.on_change("inner_width", self._resized)
        self.plot.on_change("inner_height", self._resized)

    def _resized(self, attr: str, old: int, new: int) -> None:
        if new >= 100:  # otherwise it is hidden, or not laid out yet
            self.room = (new, self.room[1]) if attr == "inner_width" else (self.room[0], new)

    def fit(self) -> None:
        """Take on the size of the room. Until then, the old drawing is stretched over it."""
        width, height = self.room
        self.zoom = min(max(min(width / self._usual[0], height / self._usual[1]), 1.0), LARGEST_ZOOM)
        self.width, self.height = width / self.zoom, height / self.zoom
        change(self._across, end=self.width)
        change(self._down, start=-self.height)

    def add(self, source: ColumnDataSource, glyph: Any) -> GlyphRenderer[Any]:
        """What is added later is drawn on top."""
        renderer: GlyphRenderer[Any] = GlyphRenderer(data_source=source, glyph=glyph)
        self.plot.renderers.append(renderer)
        return renderer

    def hover(self, renderer: GlyphRenderer[Any], tooltips: str, **options: Any) -> None:
        """`tooltips` is HTML, so users' text must come through @fields, which Bokeh escapes."""
        self.plot.add_tools(HoverTool(renderers=[renderer], tooltips=tooltips, point_policy="follow_mouse", **options))


def send(source: ColumnDataSource, columns: dict[str, Any]) -> None:
    """Send only the columns of plain values that have changed."""
    if changed := {name: column for name, column in columns.items() if source.data.get(name) != column}:
        source.data.update(changed)


class Patches:
    def __init__(self, canvas: Canvas, radius: int = 0) -> None:
        self.source = ColumnDataSource()
        self.draw([])
        canvas.add(self.source, _boxes(fill_color="colour", fill_alpha="alpha", border_radius=radius))

    def draw(self, patches: Sequence[Patch]) -> None:
        fills = {"colour": [each.colour for each in patches], "alpha": [each.alpha for each in patches]}
        send(self.source, edges([each.box for each in patches]) | fills)


class Lines:
    def __init__(self, canvas: Canvas) -> None:
        self.source = ColumnDataSource()
        self.draw([])
        canvas.add(self.source, Segment(x0="x0", y0="y0", x1="x1", y1="y1", line_color="colour", line_width="width"))

    def draw(self, lines: Sequence[Line]) -> None:
        send(self.source, _columns(Line._fields, [each._replace(y0=-each.y0, y1=-each.y1) for each in lines]))


class Labels:
    def __init__(self, canvas: Canvas, name: str) -> None:
        self._canvas, self.source = canvas, ColumnDataSource(name=name)
        self.draw([])
        glyph = Text(
            x="x",
            y="y",
            text="text",
            angle="angle",
            text_color="colour",
            text_font={"value": FONT},
            text_font_size={"field": "size"},
            text_font_style={"field": "style"},
            text_align={"field": "align"},
            text_baseline="middle",
        )
        canvas.add(self.source, glyph)

    def draw(self, labels: Sequence[Label]) -> None:
        # Bokeh lays text out asynchronously, and throws if its columns have become shorter in the meantime.
        spare = len(self.source.data.get("text", ())) - len(labels)
        labels = [*labels, *[each._replace(text="") for each in labels[:1]] * spare]
        columns = _columns(Label._fields, [each._replace(y=-each.y) for each in labels])
        send(self.source, columns | {"size": [f"{each.size * self._canvas.zoom:.1f}px" for each in labels]})


class Hints:
    def __init__(self, canvas: Canvas, name: str) -> None:
        self.source = ColumnDataSource(name=name)
        self.draw([])
        canvas.hover(canvas.add(self.source, _boxes(fill_color=None)), HINT)

    def draw(self, hints: Sequence[Hint]) -> None:
        words = {"term": [each.term for each in hints], "meaning": [each.meaning for each in hints]}
        send(self.source, edges([each.box for each in hints]) | words)


def _boxes(**look: Any) -> Quad:
    return Quad(left="left", right="right", top="top", bottom="bottom", line_color=None, **look)


def _columns(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, list[Any]]:
    return {name: [row[place] for row in rows] for place, name in enumerate(names)}
