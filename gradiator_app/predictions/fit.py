"""For regression: predicted against true and, if there is only one input, both against that input."""

from typing import Any

import numpy as np
import panel as pn
from bokeh import models
from bokeh.models.annotations.geometry import Slope
from bokeh.models.text import PlainText

from gradiator import Dataset
from gradiator.training.views.predictions import MOST_ROWS, Predictions
from gradiator_app import theme
from gradiator_app.predictions.parts import FILL
from gradiator_app.widgets import Text
from gradiator_app.workbench import Workbench


class Fit:
    def __init__(self, workbench: Workbench) -> None:
        self.workbench = workbench
        self._points = models.ColumnDataSource({"row": [], "input": [], "true": [], "predicted": []}, name="fit")
        self._against_true = self._plot("true value", "predicted value")
        diagonal = Slope(gradient=1, y_intercept=0, line_dash=[6, 4], line_width=1.5)
        self._against_true.add_layout(theme.paint(workbench, diagonal, line_color="muted"))
        self._dots(self._against_true, "true", "predicted", "accent")
        self._against_input = self._plot("input", "value")
        self._input_name = "input"
        self._dots(self._against_input, "input", "true", "validation")
        curve = self._against_input.line("input", "predicted", source=self._points, line_width=3)
        theme.paint(workbench, curve.glyph, line_color="accent")

        self._title = Text(look="heading", hint="Each dot is a sample. The nearer to the dashed line, the better.")
        keys = Text(text="● true", look="validation"), Text(text="━ predicted", look="accent")
        self._curve = _titled(self._against_input, Text(text="The fit", look="heading"), *keys)
        first = _titled(self._against_true, self._title, Text(text="╌ exact", look="muted"))
        self.layout = pn.Row(first, self._curve, **FILL)

    def draw(self, scores: Predictions, data: Dataset) -> None:
        inputs = data.columns(scores.split)["inputs"]
        outputs = scores.true.shape[1]
        self._curve.visible = is_curve = inputs[0].size == outputs == 1
        across = inputs[scores.rows].reshape(-1) if is_curve else np.zeros(len(scores.rows))
        order = np.argsort(across)[: max(MOST_ROWS // outputs, 1)]
        self._points.data = {
            "row": np.repeat(scores.rows[order], outputs),
            "input": np.repeat(across[order], outputs),
            "true": scores.true[order].reshape(-1),
            "predicted": scores.predicted[order].reshape(-1),
        }
        part = f" (first {len(order):,} samples)" * (len(order) < len(scores.rows))
        self._title.text = f"Predicted against true{part}"
        if (name := data.feature_names[0] if data.feature_names else "input") != self._input_name:
            self._input_name, self._against_input.xaxis.axis_label = name, PlainText(text=name)  # not TeX
        # Both axes span the labels, so that the line of exact answers is the diagonal and holds still.
        low, high = float(scores.true.min()), float(scores.true.max())
        seen = np.clip(np.nan_to_num(scores.predicted, nan=low), -1e30, 1e30)
        margin = (high - low) * 0.08 or 1.0
        self._against_true.x_range.update(start=low - margin, end=high + margin)
        self._against_true.y_range.update(
            start=min(low - margin, float(seen.min())), end=max(high + margin, float(seen.max()))
        )

    def _plot(self, across: str, up: str) -> Any:
        ranges = {"x_range": (0, 1), "y_range": (0, 1)} if across != "input" else {}
        plot: Any = theme.figure(self.workbench, f"{up} by {across}", x_axis_label=across, y_axis_label=up, **ranges)
        for axis in plot.axis:
            axis.ticker.desired_num_ticks = 4
        return plot

    def _dots(self, plot: Any, across: str, up: str, role: str) -> None:
        dots = plot.scatter(across, up, source=self._points, size=6, alpha=0.8, line_color=None)
        theme.paint(self.workbench, dots.glyph, fill_color=role)
        rows = [("sample", "@row"), ("true", "@true"), ("predicted", "@predicted")]
        plot.add_tools(models.HoverTool(renderers=[dots], tooltips=rows, limit=1))


def _titled(plot: Any, *words: Text) -> pn.Column:
    heading = pn.Row(*words, sizing_mode="stretch_width", styles=theme.SHRINK | {"gap": "0.8em", "flex": "none"})
    return pn.Column(heading, pn.pane.Bokeh(plot, margin=0, **FILL), **FILL)
