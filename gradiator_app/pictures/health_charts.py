"""Each layer's figures over the batches: three small charts, one above the other, on a canvas."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from bokeh.models import ColumnDataSource, CustomJSHover, MultiLine

from gradiator.graph import FLOAT, Array
from gradiator.training.views.health import GRADIENT, IDLE, RATIO, Health, LayerHealth, column
from gradiator_app.pictures.canvas import Box, Canvas, Hint, Label, Line, Patch
from gradiator_app.pictures.drawing import Drawing
from gradiator_app.pictures.flow_words import Term
from gradiator_app.series import round_up
from gradiator_app.theme import Colours

TERMS = {
    GRADIENT: Term(
        "Gradient norm", "The length of the layer's gradient, weights and biases together, before clipping."
    ),
    RATIO: Term(
        "Update ÷ weight",
        "How far the update moves the layer's weights, as a share of their size. Far below 0.0001 it hardly learns.",
    ),
    IDLE: Term(
        "Dead or saturated",
        "Units that are off for the whole batch; after tanh or sigmoid, values on the flat ends of the curve.",
    ),
}
AXIS, TITLE, FOOTER = 38, 17, 15
TIP = '<div style="font-size: 13px">@layer<br>@figure <b>@values{at}</b><br>after batch @batches{at}</div>'
AT = "return Number(value[special_vars.segment_index].toPrecision(value instanceof Int32Array ? 12 : 4)).toString()"
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Decades(NamedTuple):
    """A logarithmic axis from 10 ** low to 10 ** high."""

    low: int
    high: int

    @staticmethod
    def around(arrays: Sequence[Array], least: int = 2) -> Decades:
        values = np.concatenate([np.empty(0), *arrays])
        powers = np.log10(values[np.isfinite(values) & (values > 0)])
        low, high = (math.floor(powers.min()), math.ceil(powers.max())) if powers.size else (0, 0)
        return Decades(min(low, high - least), high)

    def share(self, values: Array | float) -> Array:
        """How far along the axis. 0 lies at its start and infinity at its end."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.clip((np.log10(values) - self.low) / (self.high - self.low), 0, 1))

    def ticks(self, most: int) -> dict[float, str]:
        powers = range(self.high, self.low - 1, -math.ceil((self.high - self.low) / max(most - 1, 1)))
        return {(power - self.low) / (self.high - self.low): _power(power) for power in powers}


class Charts:
    def __init__(self, canvas: Canvas) -> None:
        self.source = ColumnDataSource({"xs": [], "ys": [], "colour": []}, name="health lines")
        lines = canvas.add(
            self.source, MultiLine(xs="xs", ys="ys", line_color="colour", line_width=1.8, line_join="bevel")
        )
        at = CustomJSHover(code=AT)
        canvas.hover(lines, TIP, formatters={"@values": at, "@batches": at}, limit=1, line_policy="nearest")

    def draw(
        self,
        health: Health,
        layers: Sequence[LayerHealth],
        titles: Mapping[str, str],
        inks: Sequence[str],
        room: Box,
        colours: Colours,
        drawing: Drawing,
    ) -> None:
        end = round_up(max(health.tip, 10), (1, 1.5, 2, 3, 4, 5, 6, 8))
        height = (room.height - FOOTER) / len(TERMS)
        rows: list[tuple[object, ...]] = []
        for place, (figure, term) in enumerate(TERMS.items()):
            box = Box(room.left + AXIS, room.top + place * height + TITLE, room.width - AXIS, height - TITLE - 5)
            series = [_series(health, layer, figure) for layer in layers]
            decades = Decades.around([values for _, values in series])
            has_zeros = figure != IDLE and any((values == 0).any() for _, values in series)
            decades = decades._replace(low=decades.low - has_zeros)  # 0 has no logarithm, so it gets the bottom line
            ticks = {0.0: "0%", 0.5: "50%", 1.0: "100%"} if figure == IDLE else decades.ticks(int(box.height / 20) + 1)
            if has_zeros:
                ticks = {share: text for share, text in ticks.items() if share * box.height > 12} | {0.0: "0"}
            drawing.patches.append(Patch(box, colours.page))
            drawing.labels.append(Label(box.left, box.top - 8, term.text, colours.text, 12, "left", "bold"))
            drawing.hints.append(Hint(box._replace(top=box.top - TITLE, height=TITLE - 3), *term))
            for share, text in ticks.items():
                y = box.bottom - share * box.height
                drawing.lines.append(Line(box.left, y, box.right, y, colours.line))
                drawing.labels.append(Label(box.left - 4, y, text, colours.muted, 11, "right"))
            cursor = box.left + health.batch / end * box.width
            if health.batch < health.tip:
                drawing.lines.append(Line(cursor, box.top, cursor, box.bottom, colours.text, 1.5))
            for layer, ink, (batches, values) in zip(layers, inks, series, strict=True):
                shares = values if figure == IDLE else decades.share(values)
                xs, ys = box.left + batches / end * box.width, shares * box.height - box.bottom
                if len(batches):
                    name = titles[layer.outline.name]
                    rows.append((xs.astype(FLOAT), ys.astype(FLOAT), ink, name, term.text, values, batches))
                for y in ys[batches == health.batch]:
                    drawing.patches.append(Patch(Box(cursor - 3, -float(y) - 3, 6, 6), ink))
        y = room.bottom - 8
        drawing.labels += [
            Label(box.left, y, "0", colours.muted, 11, "left"),
            Label(box.centre, y, "batch", colours.muted),
            Label(box.right, y, f"{end:,.0f}", colours.muted, 11, "right"),
        ]
        names = "xs", "ys", "colour", "layer", "figure", "values", "batches"
        self.source.data = {name: [row[place] for row in rows] for place, name in enumerate(names)}


def _series(health: Health, layer: LayerHealth, figure: str) -> tuple[Array, Array]:
    """The recorded samples, with the present batch among them."""
    name, record = column(layer.outline.name, figure), health.record
    known = dict(zip(record["batch"].tolist(), record[name].tolist(), strict=True)) if name in record else {}
    points = sorted((known | {health.batch: layer.figures[figure]}).items())
    batches, values = np.array(points).T
    kept = ~np.isnan(values)
    return batches[kept].astype(np.int32), values[kept].astype(FLOAT)


def _power(power: int) -> str:
    return f"{10.0**power:g}" if -2 <= power <= 2 else "10" + str(power).translate(SUPERSCRIPTS)
