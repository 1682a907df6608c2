"""A sweep's curves: for each combination of settings, the mean over its seeds in a band of one deviation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bokeh import models

from gradiator.training.sweeps.results import Curve
from gradiator_app import series, theme
from gradiator_app.workbench import Workbench

MOST_POINTS = 150


class Line(NamedTuple):
    label: str
    colour: str
    curve: Curve
    has_diverged: bool


def thinned(curve: Curve) -> Curve:
    """Means over stretches of batches, which also calms a training curve."""
    if len(curve.batch) <= MOST_POINTS:
        return curve
    return Curve(*(np.array([each.mean() for each in np.array_split(part, MOST_POINTS)]) for part in curve))


class SweepCurves:
    def __init__(self, workbench: Workbench) -> None:
        columns = ("batch", "mean", "edge_batch", "edge", "colour", "label")
        self._lines = models.ColumnDataSource({name: [] for name in columns})
        self.plot: Any = theme.figure(workbench, "Sweep curves", x_range=(0, 1), y_range=(0, 1), min_border_right=16)
        self.plot.xaxis.update(axis_label="Batch", formatter=models.NumeralTickFormatter(format="0,0"))
        self.plot.xaxis.ticker = models.BasicTicker(min_interval=1, desired_num_ticks=4)
        self.plot.xgrid.grid_line_color = None
        self.plot.patches(
            "edge_batch", "edge", source=self._lines, fill_color="colour", fill_alpha=0.18, line_color=None
        )
        means = self.plot.multi_line("batch", "mean", source=self._lines, line_color="colour", line_width=2.5)
        hover: Any = models.HoverTool
        tips = [("settings", "@label"), ("batch", "$snap_x{0,0}"), ("mean", "$snap_y")]
        self.plot.add_tools(hover(renderers=[means], tooltips=tips, line_policy="nearest"))

    def draw(self, lines: Sequence[Line], term: str) -> None:
        meaning = series.meaning(term)
        batches = [line.curve.batch.astype(float) for line in lines]
        means = [line.curve.mean.astype(float) * meaning.factor for line in lines]
        spreads = [line.curve.spread * meaning.factor for line in lines]
        # A curve on its way to infinity would flatten all the others, so it leaves through the top.
        sound = [mean[:1] if line.has_diverged else mean for line, mean in zip(lines, means, strict=True)]
        low, high = series.limits(np.concatenate([np.empty(0), *sound]), log=False)
        far = low - 100 * (high - low), high + 100 * (high - low)  # a canvas cannot draw to 1e30
        edges = [np.r_[mean + spread, (mean - spread)[::-1]] for mean, spread in zip(means, spreads, strict=True)]
        self._lines.data = {
            "batch": batches,
            "mean": [each.clip(*far) for each in means],
            "edge_batch": [np.r_[each, each[::-1]] for each in batches],
            "edge": [each.clip(*far) for each in edges],
            "colour": [line.colour for line in lines],
            "label": [line.label for line in lines],
        }
        self.plot.x_range.end = max([1, *(each[-1] for each in batches if len(each))])
        self.plot.y_range.update(start=low, end=high)
        self.plot.yaxis.formatter = models.PrintfTickFormatter(format="%.4g" + meaning.unit.replace("%", "%%"))
