"""What answers the pointer inside the browser, with no trip to the server."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bokeh.models import ColumnDataSource, CustomJS, Image, Quad, Text
from bokeh.models.renderers import GlyphRenderer

from gradiator.training.views.receptive import Field
from gradiator_app import theme
from gradiator_app.pictures.canvas import FONT, Canvas
from gradiator_app.pictures.heat_maps import HeatMap
from gradiator_app.widgets import static

if TYPE_CHECKING:
    from gradiator_app.pictures.boundary import Boundary
    from gradiator_app.pictures.neuron_picture import NeuronPicture

MARK = "#00c853"  # stands out on grey, and on the blue and red of the heat maps
SIDES = ("left", "right", "top", "bottom")


class ReceptiveFields:
    """Hovering over a pixel of a layer marks the pixels of the input that it depends on."""

    def __init__(self, canvas: Canvas) -> None:
        self._maps = ColumnDataSource({"left": []}, name="receptive maps")
        marks = _local("receptive field", *SIDES)
        sides: dict[str, Any] = {side: side for side in SIDES}
        canvas.add(marks, Quad(**sides, line_color=MARK, line_width=2, fill_color=MARK, fill_alpha=0.25))
        _follow(canvas, CustomJS(args={"maps": self._maps, "marks": marks}, code=static("receptive.js")))

    def place(self, maps: Sequence[tuple[HeatMap, Field]]) -> None:
        """The first map is the input's."""
        self._maps.data = {
            **{side: [getattr(each.box, side) for each, _ in maps] for side in SIDES},
            "pixel": [each.box.width / each.atlas.size[1] for each, _ in maps],
            "rows": [each.atlas.height for each, _ in maps],
            "columns": [each.atlas.width for each, _ in maps],
            "field": [list(field) for _, field in maps],
        }


def enlarge_on_hover(neurons: NeuronPicture, boundary: Boundary) -> None:
    """The neuron under the pointer takes the place of the decision boundary, beneath the points."""
    overlay, caption = _local("enlarged neuron", "image", "x", "y", "width", "height"), _local("", "x", "y", "text")
    image = Image(image="image", x="x", y="y", dw="width", dh="height", color_mapper=neurons.shades)
    text = Text(x="x", y="y", text="text", text_baseline="top", x_offset=8, y_offset=8)
    text.update(text_font={"value": FONT}, text_font_size="0.85rem", text_color=theme.LIGHT.text)
    text.update(background_fill_color=theme.LIGHT.surface, padding=3, border_radius=3)
    plot = boundary.plot
    plot.renderers.insert(boundary.underlay, GlyphRenderer(data_source=overlay, glyph=image))
    plot.renderers.append(GlyphRenderer(data_source=caption, glyph=text))
    sources = {"tiles": neurons.tiles, "overlay": overlay, "caption": caption}
    enlarge = CustomJS(args=sources | {"across": plot.x_range, "up": plot.y_range}, code=static("enlarge.js"))
    _follow(neurons.canvas, enlarge)
    neurons.tiles.js_on_change("data", enlarge)


def _local(name: str, *columns: str) -> ColumnDataSource:
    return ColumnDataSource({column: [] for column in columns}, name=name, syncable=False)


def _follow(canvas: Canvas, callback: CustomJS) -> None:
    for event in ("mousemove", "mouseleave"):
        canvas.plot.js_on_event(event, callback)
