"""Draws dense layers as neurons and edges. Each neuron is a small picture of what it responds to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bokeh import palettes
from bokeh.models import ColumnDataSource, CustomJS, CustomJSHover, Image, LinearColorMapper, MultiLine, Segment

from gradiator import Dataset
from gradiator.graph import FLOAT, Array
from gradiator.training.views.flow import Flow
from gradiator.training.views.neurons import MOST_UNITS, Neurons
from gradiator_app import theme
from gradiator_app.pictures.canvas import LETTER_WIDTH, Box, Canvas, Hint, Label, Line, Patch, Patches, shortened
from gradiator_app.pictures.flow_words import short
from gradiator_app.pictures.heat_maps import NUMBER
from gradiator_app.pictures.neuron_layout import FOOTER, Column, counts_shown, edge_ends, lay_out, nearest_edge
from gradiator_app.pictures.neuron_values import SIDE, THICKEST, edges_among, edges_of, maps_of
from gradiator_app.pictures.neuron_words import Heading, Pick
from gradiator_app.pictures.verdict import WIDEST_NAME, Drawing, Sheet, least_width, verdict
from gradiator_app.widgets import change, static

USUAL_SIZE = 600, 320
REACH, REACH_UNDER_CURVES = 1.3, 2.2  # where the colour scale ends; its darkest shades would hide the shapes
EDGE_COLOURS = {False: ("#2166ac", "#c62d2d"), True: ("#5aa9f0", "#ff7a66")}  # below and above 0; light, dark
KEY_COLOURS = palettes.interp_palette(theme.DIVERGING, 9)[1:-1]
NEURON_TIP = '<div style="font-size: 13px">@name<br>gives <b style="font-size: 16px">@image{number}</b> here</div>'
EDGE_TIP = '<div style="font-size: 13px">@name<br>@kind <b style="font-size: 16px">@value{%.5g}</b></div>'


class NeuronPicture:
    def __init__(self) -> None:
        self.canvas = canvas = Canvas(USUAL_SIZE, "neurons", "Neurons and their weights")
        self.edges = ColumnDataSource(name="neuron edges")
        self.edges.data = {key: [] for key in ("x0", "y0", "x1", "y1", "sign", "width", "alpha", "value")}
        self._signs = LinearColorMapper(palette=EDGE_COLOURS[False], low=-1, high=1)
        ends: dict[str, Any] = {name: name for name in ("x0", "y0", "x1", "y1")}
        colour: Any = {"field": "sign", "transform": self._signs}
        edges = canvas.add(self.edges, Segment(**ends, line_color=colour, line_width="width", line_alpha="alpha"))
        canvas.hover(edges, EDGE_TIP, formatters={"@value": "printf"}, limit=1, line_policy="interp")
        self._still = Sheet(canvas, "neuron", Patches(canvas, radius=2))

        no_tiles: dict[str, Any] = {key: [] for key in ("image", "x", "y", "side")}
        self.tiles = ColumnDataSource(no_tiles, name="neuron maps", syncable=False)
        # Bokeh sends each array in two messages of its own, so the maps travel as one, which the browser cuts up.
        self._stack = ColumnDataSource({"maps": [], "limits": []})
        self._stack.js_on_change("data", CustomJS(args={"tiles": self.tiles}, code=static("unstack.js")))
        canvas.plot.tags = [self._stack]
        self._new_tiles: dict[str, Any] = {}  # their places, until they are sent
        self.shades = LinearColorMapper(palette=theme.DIVERGING, low=-REACH, high=REACH)
        glyph = Image(image="image", x="x", y="y", dw="side", dh="side", color_mapper=self.shades)
        number = CustomJSHover(args={"source": self.tiles}, code=NUMBER)
        canvas.hover(canvas.add(self.tiles, glyph), NEURON_TIP, formatters={"@image": number})
        self._curves = ColumnDataSource({"xs": [], "ys": []})
        canvas.add(self._curves, MultiLine(xs="xs", ys="ys", line_color=theme.LIGHT.text, line_width=1.5))
        self._moving = Sheet(canvas, "neuron batch", Patches(canvas, radius=3))
        self._drawn_for: object = None
        self._columns: list[Column] = []
        self._counts: tuple[int, ...] = ()  # of each column's neurons
        self._ending: Box | None = None

    def draw(
        self,
        neurons: Neurons,
        headings: Sequence[Heading],
        data: Dataset,
        flow: Flow | None,
        dark: bool,
        gradients: bool = False,
        picked: Pick | None = None,
    ) -> None:
        """With a `flow`, the neurons show that one sample, and the network's answer stands beside them."""
        self.canvas.fit()
        colours, ending = theme.colours(dark), least_width(flow, data) + 30 if flow else 0
        wanted = headings, ending, dark, gradients, self.canvas.room
        if wanted != self._drawn_for:
            self._place(headings, ending, dark, "gradient" if gradients else "weight")
            self._drawn_for = wanted
        drawing = verdict(flow, data, self._ending, colours) if flow and self._ending else Drawing()
        self._draw_tiles(neurons, drawing)
        edges, limit = edges_of(neurons, self._counts, gradients, picked)
        self.edges.data.update(edges)
        self._draw_key(limit, gradients, dark, drawing)
        for column, layer in zip(self._columns[1:], neurons.layers, strict=True):
            for tile in (column.tiles[unit] for unit in layer.silenced if unit < len(column.tiles)):
                drawing.patches.append(Patch(tile, colours.line))
                for top, bottom in ((tile.top, tile.bottom), (tile.bottom, tile.top)):
                    drawing.lines.append(Line(tile.left, top, tile.right, bottom, colours.muted, 1.5))
        if picked and picked.unit < len(tiles := self._columns[picked.column].tiles):
            drawing.outline(tiles[picked.unit], colours.validation, 3)
        self._moving.draw(drawing)

    def at(self, x: float, y: float) -> Pick | None:
        """What lies at a point of the canvas."""
        for place, column in enumerate(self._columns):
            for unit, tile in enumerate(column.tiles):
                if tile.left <= x <= tile.right and tile.top <= y <= tile.bottom:
                    return Pick(place, unit)
        edge = nearest_edge(edge_ends(self._columns), x, y) if self._columns else None
        return None if edge is None else edges_among(self._counts)[edge]

    def _place(self, headings: Sequence[Heading], ending: float, dark: bool, kind: str) -> None:
        canvas, colours, drawing = self.canvas, theme.colours(dark), Drawing()
        before, after = _names_width(headings[0]), 0 if ending else _names_width(headings[-1])
        left, right = max(before, 16), canvas.width - ending - max(after, 28)
        counts = counts_shown([min(each.units, MOST_UNITS) for each in headings], canvas.height)
        self._columns = columns = lay_out(counts, Box(left, 0, right - left, canvas.height))
        self._ending = Box(canvas.width - ending, 0, ending, canvas.height) if ending else None
        drawing.patches += [Patch(self._ending, colours.page)] if self._ending else []
        span = (right - left) / (len(columns) - 1)
        for column, heading in zip(columns, headings, strict=True):
            part = f"first {len(column.tiles)} of {heading.units:,}" if len(column.tiles) < heading.units else ""
            width = min(span, 2 * column.box.centre, 2 * (canvas.width - ending - column.box.centre))
            card = column.box._replace(left=column.box.centre - width / 2, width=width)
            subtitle = part or heading.subtitle
            if len(subtitle) * 11 * LETTER_WIDTH > width - 4:
                subtitle = subtitle.split()[-1] if not part else f"{len(column.tiles)}/{heading.units}"
            drawing.heading(card, heading.title, heading.meaning, subtitle, colours)
            for tile in column.tiles:
                drawing.outline(tile, colours.muted)
                if column is not columns[0] and tile.left > column.box.left:
                    drawing.lines.append(Line(column.box.left - 1, tile.middle, tile.left, tile.middle, colours.muted))
                if column is not columns[-1] and tile.right < column.box.right - 1:
                    drawing.lines.append(
                        Line(tile.right, tile.middle, column.box.right + 1, tile.middle, colours.muted)
                    )
        for place, x, align in [(0, left - 5, "right")] + [(-1, right + 5, "left")] * bool(after):
            for name, tile in zip(headings[place].names, columns[place].tiles, strict=False):
                size = min(12, tile.height)
                drawing.labels.append(
                    Label(x, tile.middle, shortened(name, WIDEST_NAME, 12), colours.text, size, align)
                )
        self._still.draw(drawing)

        self._signs.update(palette=EDGE_COLOURS[dark], nan_color=colours.muted)
        self._counts = tuple(counts)
        x0, y0, x1, y1 = edge_ends(columns).T.copy()
        names = [
            f"{headings[at - 1].name(source or 0)} → {headings[at].name(unit)}"
            for at, unit, source in edges_among(self._counts)
        ]
        unset = dict.fromkeys(("sign", "width", "alpha", "value"), np.zeros(len(names), FLOAT))
        self.edges.data = {"x0": x0, "y0": -y0, "x1": x1, "y1": -y1, "name": names, "kind": [kind] * len(names)} | unset
        tiles = [tile for column in columns for tile in column.tiles]
        self._new_tiles = {
            "x": [tile.left for tile in tiles],
            "y": [-tile.bottom for tile in tiles],
            "side": [tile.width for tile in tiles],
            "name": [each.name(unit) for each, count in zip(headings, counts, strict=True) for unit in range(count)],
        }

    def _draw_tiles(self, neurons: Neurons, drawing: Drawing) -> None:
        maps, limits = maps_of(neurons, self._counts)
        tiles = [tile for column in self._columns for tile in column.tiles]
        curves: dict[str, list[Array]] = {"xs": [], "ys": []}
        if maps.shape[1:] == (1, 1):
            for tile, share, limit in zip(tiles, maps.ravel().tolist(), limits.tolist(), strict=True):
                if tile.width >= 24:
                    ink, size = theme.ink_on_diverging(share / REACH), min(tile.width / 2.7, 13)
                    drawing.labels.append(Label(tile.centre, tile.middle, short(share * limit), ink, size))
        elif maps.shape[1] == 1:
            curves["xs"] = [np.linspace(tile.left, tile.right, SIDE, dtype=FLOAT) for tile in tiles]
            curves["ys"] = [0.45 * tile.height * row - tile.middle for tile, [row] in zip(tiles, maps, strict=True)]
        self._stack.data = {"maps": [maps], "limits": [limits]}
        if self._new_tiles:
            self.tiles.data, self._new_tiles = self._new_tiles | {"image": list(maps), "limit": limits}, {}
        reach = REACH_UNDER_CURVES if curves["xs"] else REACH
        change(self.shades, low=-reach, high=reach)
        if curves["xs"] or self._curves.data["xs"]:
            self._curves.data = dict(curves)

    def _draw_key(self, limit: float, gradients: bool, dark: bool, drawing: Drawing) -> None:
        colours, y, x = theme.colours(dark), self.canvas.height - FOOTER / 2 + 2, 2.0
        kind = "Gradient" if gradients else "Weight"
        drawing.labels.append(Label(x, y, kind, colours.text, 11, "left", "bold"))
        x += 56
        for colour, value in zip(EDGE_COLOURS[dark], (-limit, limit), strict=True):
            drawing.lines.append(Line(x, y, x + 18, y, colour, THICKEST))
            drawing.labels.append(Label(x + 22, y, "+" * (value > 0) + short(value), colours.muted, 11, "left"))
            x += 64
        meaning = "Blue is below 0 and red above; the thicker, the larger. Grey is frozen, or exactly 0."
        drawing.hints.append(Hint(Box(0, y - 9, x, 18), f"{kind}s", meaning))
        drawing.labels.append(Label(x + 14, y, "Neuron's output", colours.text, 11, "left", "bold"))
        for step, colour in enumerate(KEY_COLOURS):
            drawing.patches.append(Patch(Box(x + 132 + 11 * step, y - 5, 10, 10), colour))
        drawing.labels += [Label(x + 125, y, "−", colours.muted, 12), Label(x + 216, y, "+", colours.muted, 12)]
        meaning = "Blue is below 0, white is 0 and red above, on one scale for each layer. Click a neuron for more."
        drawing.hints.append(Hint(Box(x + 10, y - 9, 215, 18), "What each neuron gives", meaning))


def _names_width(heading: Heading) -> float:
    return min(max(map(len, heading.names)) * 12 * LETTER_WIDTH, WIDEST_NAME) + 14 if heading.names else 0
