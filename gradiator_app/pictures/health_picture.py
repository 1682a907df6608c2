"""Draws a `Health`: charts over time beside a table of the present batch, with a row for each layer."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from bokeh import palettes
from bokeh.models import ColumnDataSource, Quad

from gradiator.graph import FLOAT, Array
from gradiator.training.views.health import GRADIENT, IDLE, MOST_NUMBERS, RATIO, Health, LayerHealth
from gradiator_app import theme
from gradiator_app.pictures.canvas import LETTER_WIDTH, Box, Canvas, Hint, Label, Line, Patch, Patches
from gradiator_app.pictures.diagnosis import Finding, idle_word
from gradiator_app.pictures.drawing import Drawing, Sheet
from gradiator_app.pictures.flow_words import Term, short
from gradiator_app.pictures.health_charts import TERMS, Charts, Decades
from gradiator_app.pictures.heat_maps import limit_of

USUAL_SIZE = 1000, 320
HEADER, FOOTER, LEAST_ROW, TALLEST_ROW, GAP = 30, 15, 20, 92, 8
BINS = 21  # odd, so that 0 is in the middle of one
_SELECTION = f" Of a large layer, about {MOST_NUMBERS:,} evenly chosen numbers are counted."
HISTOGRAMS = {
    "weights": Term("Weights", "How the layer's weights are spread, on the layer's own scale." + _SELECTION),
    "activations": Term("Activations", "How the layer's outputs are spread, after its activation." + _SELECTION),
    "gradients": Term(
        "Gradient sizes",
        "The sizes of the weights' gradients, on one logarithmic scale. The bar on the left is exactly 0." + _SELECTION,
    ),
}
WIDTHS = {GRADIENT: 1.0, RATIO: 0.8, IDLE: 0.8, "weights": 1.15, "activations": 1.15, "gradients": 1.35}
# From the first layer to the last. The ends of the scale that would fade into the page are left out.
INKS = {False: palettes.Plasma256[15:155], True: palettes.Plasma256[110:240]}
TIP = '<div style="font-size: 13px">@from{%.3g} to @to{%.3g}<br><b>@share{0.0%}</b> of the numbers</div>'
BAR_COLUMNS = "left", "right", "top", "bottom", "from", "to", "share"


class HealthPicture:
    def __init__(self) -> None:
        self.canvas = canvas = Canvas(USUAL_SIZE, "health", "Gradients of each layer")
        self._sheet = Sheet(canvas, "health", Patches(canvas, radius=3))
        self._charts = Charts(canvas)
        self.bars = ColumnDataSource({name: [] for name in (*BAR_COLUMNS, "colour")}, name="health histograms")
        glyph = Quad(left="left", right="right", top="top", bottom="bottom", fill_color="colour", line_color=None)
        canvas.hover(canvas.add(self.bars, glyph), TIP, formatters={"@from": "printf", "@to": "printf"}, limit=1)

    @property
    def most_layers(self) -> int:
        self.canvas.fit()
        return max(int((self.canvas.height - HEADER - FOOTER) / LEAST_ROW), 2)

    def draw(
        self,
        health: Health,
        layers: Sequence[LayerHealth],
        titles: Mapping[str, str],
        found: Sequence[Finding],
        dark: bool,
    ) -> None:
        """`layers` are those to show: `most_layers` at most."""
        canvas, colours, drawing = self.canvas, theme.colours(dark), Drawing()
        canvas.fit()
        inks = [INKS[dark][int(at)] for at in np.linspace(0, len(INKS[dark]) - 1, len(layers))]
        charts = Box(0, 0, 0.29 * canvas.width, canvas.height)
        self._charts.draw(health, layers, titles, inks, charts, colours, drawing)
        room = Box(charts.right + 14, 0, canvas.width - charts.right - 14, canvas.height)
        table = _Table(layers, [titles[each.outline.name] for each in layers], room, colours, drawing)
        for layer, ink, row in zip(layers, inks, table.rows, strict=True):
            flagged = {each.figure for each in found if each.layer == layer.outline.name}
            table.add(layer, titles[layer.outline.name], ink, row, flagged)
        self._sheet.draw(drawing)
        bars = np.concatenate([np.empty((0, len(BAR_COLUMNS))), *table.bars]).T.astype(FLOAT, order="C")
        self.bars.data = {**dict(zip(BAR_COLUMNS, bars, strict=True)), "colour": table.inks}


class _Table:
    def __init__(
        self, layers: Sequence[LayerHealth], names: Sequence[str], room: Box, colours: theme.Colours, drawing: Drawing
    ) -> None:
        self.colours, self.drawing, self.bars, self.inks = colours, drawing, list[Array](), list[str]()
        height = min((room.height - HEADER - FOOTER) / len(layers), TALLEST_ROW)
        self.rows = [room._replace(top=HEADER + place * height, height=height - 2) for place in range(len(layers))]
        self.names_width = min(max(map(len, names)) * 12 * LETTER_WIDTH + 20, 0.27 * room.width)
        self.scales = {name: Decades.around([np.array([each.figures[name] for each in layers])], 3) for name in TERMS}
        self.scales = {name: scale._replace(low=scale.low - 1) for name, scale in self.scales.items()}  # no empty bar
        sizes = [np.abs(each.gradients[np.isfinite(each.gradients) & (each.gradients != 0)]) for each in layers]
        self.sizes = Decades.around([np.percentile(each, [5, 100]) for each in sizes if each.size], 4)

        self.cells: dict[str, Box] = {}
        left, unit = room.left + self.names_width, (room.width - self.names_width) / sum(WIDTHS.values())
        for name, term in (TERMS | HISTOGRAMS).items():
            self.cells[name] = cell = Box(left, 0, WIDTHS[name] * unit - GAP, HEADER)
            left += WIDTHS[name] * unit
            for y, text in zip((9.0, 22.0), term.text.split(" ", 1), strict=False):
                drawing.labels.append(
                    Label(cell.centre, y if " " in term.text else 22, text, colours.text, 11.5, style="bold")
                )
            drawing.hints.append(Hint(cell, *term))
        y, axis = self.rows[-1].bottom + 9, self._log_part(self.cells["gradients"])
        drawing.labels.append(Label(self.cells["gradients"].left + 3, y, "0", colours.muted, 10))
        for share, text in self.sizes.ticks(3).items():
            align = "right" if share == 1 else "left" if share < 0.1 else "center"
            drawing.labels.append(Label(axis.left + share * axis.width, y, text, colours.muted, 10, align))
        both = (self.cells[GRADIENT].left + self.cells[RATIO].right) / 2
        drawing.labels.append(Label(both, y, "bars on a logarithmic scale", colours.muted, 10))

    def add(self, layer: LayerHealth, title: str, ink: str, row: Box, flagged: set[str]) -> None:
        drawing, colours = self.drawing, self.colours
        drawing.patches += [Patch(row, colours.page), Patch(row._replace(width=5), ink)]
        letters = int((self.names_width - 18) / (12 * LETTER_WIDTH))
        text = title if len(title) <= letters else "…" + title[1 - letters :]  # long names differ at their ends
        drawing.labels.append(Label(row.left + 10, row.middle, text, colours.text, 12, "left"))
        drawing.hints.append(Hint(row._replace(width=self.names_width), title, f"In code: {layer.outline.name}"))
        for name, column in self.cells.items():
            cell = row._replace(left=column.left, width=column.width)
            if name in flagged:
                drawing.outline(
                    cell._replace(left=cell.left - 1, top=cell.top + 1, height=cell.height - 2), colours.bad, 2
                )
            if name in TERMS:
                self._figure(layer, name, cell, ink, title)
            elif not (values := getattr(layer, name)).size:
                drawing.labels.append(Label(cell.centre, cell.middle, "–", colours.muted))
            elif name == "gradients":
                self._sizes(values, cell, ink)
            else:
                self._spread(values, cell, ink)

    def _figure(self, layer: LayerHealth, name: str, cell: Box, ink: str, title: str) -> None:
        value, drawing = layer.figures[name], self.drawing
        if math.isnan(value):
            text = "frozen" if layer.outline.is_frozen and name != IDLE else "–"
            drawing.labels.append(Label(cell.centre, cell.middle, text, self.colours.muted))
            return
        share = value if name == IDLE else float(self.scales[name].share(value))
        text = f"{value:.0%}" if name == IDLE else "∞" if value == math.inf else short(value)
        if cell.height >= 34:  # room for the number above its bar
            track = Box(cell.left + 2, cell.middle + 3, cell.width - 4, 9)
            drawing.patches += [Patch(track, self.colours.line), Patch(track._replace(width=share * track.width), ink)]
            word = " dead" * (name == IDLE and idle_word(layer.outline.activation) == "dead")
            drawing.labels.append(Label(track.left, cell.middle - 7, text + word, self.colours.text, 13, "left"))
        else:
            drawing.patches.append(Patch(Box(cell.left, cell.top + 2, share * cell.width, cell.height - 4), ink, 0.35))
            drawing.labels.append(Label(cell.left + 3, cell.middle, text, self.colours.text, 12, "left"))
        what = f"share {idle_word(layer.outline.activation)}" if name == IDLE else TERMS[name].text
        drawing.hints.append(Hint(cell, title, f"{what}: {value:.5g}"))

    def _spread(self, values: Array, cell: Box, ink: str) -> None:
        limit, drawing, muted = limit_of(values), self.drawing, self.colours.muted
        low = 0 if values.any() and values.min() >= 0 else -limit
        counts, edges = np.histogram(values[np.isfinite(values)].astype(float), BINS, (low, limit))
        is_tall = cell.height >= 34
        box = cell._replace(height=cell.height - 12) if is_tall else cell._replace(width=cell.width - 30)
        self._histogram(counts / values.size, edges, box, ink, counts.max() / values.size)
        drawing.lines.append(Line(box.left, box.bottom, box.right, box.bottom, self.colours.line))
        if not values.any():
            drawing.labels.append(Label(cell.right - 2, cell.middle, "all 0", self.colours.bad, 11, "right", "bold"))
        elif is_tall:
            ends = [(cell.left, low, "left"), (cell.right, limit, "right"), *[(cell.centre, 0, "center")] * bool(low)]
            drawing.labels += [Label(x, cell.bottom - 5, short(end, 2), muted, 10, align) for x, end, align in ends]
        else:
            drawing.labels.append(
                Label(cell.right, cell.middle, ("±" if low else "≤") + short(limit, 2), muted, 10, "right")
            )

    def _sizes(self, gradients: Array, cell: Box, ink: str) -> None:
        sizes = np.abs(gradients[np.isfinite(gradients) & (gradients != 0)])
        shares = np.histogram(self.sizes.share(sizes), BINS, (0, 1))[0] / gradients.size
        edges = np.logspace(self.sizes.low, self.sizes.high, BINS + 1)
        edges[0] = 0  # the first bar takes whatever is smaller still
        zeros = float((gradients == 0).mean())
        self._histogram(shares, edges, self._log_part(cell), ink, max(shares.max(), zeros / 3))
        self._histogram(np.array([zeros]), np.zeros(2), cell._replace(width=7), self.colours.bad, 1)

    @staticmethod
    def _log_part(cell: Box) -> Box:
        return cell._replace(left=cell.left + 12, width=cell.width - 12)

    def _histogram(self, shares: Array, edges: Array, box: Box, ink: str, fullest: float) -> None:
        sides = np.linspace(box.left, box.right, len(shares) + 1)
        heights = np.maximum(shares / (fullest or 1) * (box.height - 3), 1)
        bottoms = np.full(len(shares), -box.bottom)
        bars = np.stack([sides[:-1], sides[1:] - 0.4, bottoms + heights, bottoms, edges[:-1], edges[1:], shares], 1)
        self.bars.append(bars[shares > 0])
        self.inks += [ink] * len(self.bars[-1])
