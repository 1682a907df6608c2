"""Other runs on a chart, and the legend that names them."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import param
from bokeh import models

from gradiator.graph import FLOAT, Array
from gradiator_app import series
from gradiator_app.runs.listed import Overlay
from gradiator_app.views.timeline import STYLES
from gradiator_app.widgets import Control, static

POINTS_IN_ALL = 3000  # shared among the runs, since the browser paints every line again in each frame
FEWEST_POINTS, MOST_POINTS = 60, 500


class RunNames(Control):
    """The legend. The Material page would restyle a class called Legend as if it were one of Bokeh's, and fail."""

    runs = param.List(doc="Pairs of a name and a colour.")

    _esm = static("dom.js") + static("legend.js")
    _stylesheets: ClassVar[list[Any]] = STYLES


class OverlayLines:
    """For each run, its running mean and its dashed validation. They are sent only when they change."""

    def __init__(self, plot: Any) -> None:
        self.training, self.validation = (models.ColumnDataSource(_columns([])) for _ in range(2))
        self.extent: Array = np.empty(0)  # values that the chart's axis must hold
        self._drawn: object = None
        self._overlays: Sequence[Overlay] = ()  # held, so that the ids in that key stay theirs
        lines: Any = models.MultiLine
        renderers = [
            plot.add_glyph(source, lines(xs="batch", ys="value", line_color="colour", line_join="bevel", **style))
            for source, style in ((self.training, {"line_width": 1.75}), (self.validation, {"line_dash": [5, 4]}))
        ]
        hover: Any = models.HoverTool
        tooltips = [("run", "@run"), ("batch", "$snap_x{0,0}"), ("value", "$snap_y")]
        plot.add_tools(hover(renderers=renderers, tooltips=tooltips, line_policy="nearest", attachment="vertical"))

    def draw(self, overlays: Sequence[Overlay], view: series.View) -> None:
        key = view, [(each.name, each.colour, id(each.history), id(each.validation)) for each in overlays]
        if key == self._drawn or not (overlays or self._overlays):
            return
        self._drawn, self._overlays = key, overlays
        count = min(max(POINTS_IN_ALL // max(len(overlays), 1), FEWEST_POINTS), MOST_POINTS)
        means, scores = [], []
        for each in overlays:
            if view.name in each.history:
                values = each.history[view.name]
                places = series.evenly(*view.places(len(values)), count)
                means.append((each, places + 1, view.shown(series.trailing_mean(values, places, view.window))))
            if view.name in each.validation:
                places = series.evenly(*view.validations(each.validation["batch"]), count)
                scores.append((each, each.validation["batch"][places], view.shown(each.validation[view.name][places])))
        self.training.data, self.validation.data = _columns(means), _columns(scores)
        self.extent = np.concatenate([[], *(values for _, _, values in means + scores)])


def _columns(lines: Sequence[tuple[Overlay, Array, Array]]) -> dict[str, Any]:
    # Lists, as Bokeh sends each array in a websocket message of its own.
    return {
        "run": [run.name for run, _, _ in lines],
        "colour": [run.colour for run, _, _ in lines],
        "batch": [batches.tolist() for _, batches, _ in lines],
        "value": [values.astype(FLOAT).tolist() for _, _, values in lines],
    }
