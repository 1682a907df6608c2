"""The card of curves: charts side by side, which share their smoothing, their stretch of batches and a timeline."""

import functools
import math

import panel as pn
import param
from bokeh import events, models

from gradiator_app import series, theme
from gradiator_app.views.chart import Chart
from gradiator_app.views.overlays import RunNames
from gradiator_app.views.timeline import GoTo, Timeline
from gradiator_app.widgets import Button, Menu, change
from gradiator_app.workbench import Workbench

WINDOWS = (5, 10, 20, 50, 100, 500, 1000)
# The first of these that the run records.
SECOND_CHART = ["exact", "agreement", "accuracy", "in order", "bitrate", "high noise", "absolute error", "lr"]
FEWEST_BATCHES = 10
MARGIN = 0.015  # of the axis, so that the markers at its ends are whole
LEGEND_PLACE = {"flex": "0 0 max(150px, 11vw)", "overflow": "hidden auto", "scrollbar-width": "thin"}


class Curves(pn.viewable.Viewer):
    smoothing = param.String("auto", doc='How many batches each mean covers, or "auto".')
    zoom = param.Parameter(doc="The first and last batch that the user zoomed to, or None to show them all.")

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self._range = models.Range1d(start=0, end=FEWEST_BATCHES, min_interval=4)
        self.charts = [Chart(workbench, self._range, wanted) for wanted in (["loss"], SECOND_CHART)]
        self._frame_widths: dict[Chart | None, int] = {}  # in pixels, once the browser has laid them out
        self._smoothing = Menu(
            lambda choice: self.param.update(smoothing=choice),
            label="Smoothing",
            hint="The bold line is the mean of the last few batches.",
            options=[
                ["auto", "Smoothing: auto"],
                ["1", "Smoothing: off"],
                *([str(window), f"Smoothing: {window}"] for window in WINDOWS),
            ],
            value=self.smoothing,
            look="quiet small muted",
        )
        self._zoom_out = Button(
            self._show_all,
            label="Zoom out",
            icon="zoom_out",
            look="quiet small bare",
            hint="Zoom out. Drag or scroll on a chart to zoom in.",
        )
        wide = {"sizing_mode": "stretch_width", "styles": {"min-width": "0"}}
        self.timeline, self.go_to = Timeline(workbench, **wide), GoTo(workbench)
        self.legend = RunNames(sizing_mode="stretch_height", align="start", styles=LEGEND_PLACE)
        self._plots = pn.Row(*(chart.layout for chart in self.charts), sizing_mode="stretch_both", styles=theme.SHRINK)
        self._tools = pn.Row(self.go_to, self._smoothing, self._zoom_out, align="center", **wide)
        self._foot = pn.Row(self.timeline, self._tools, sizing_mode="stretch_width")
        self.layout = pn.Row(
            pn.Column(self._plots, self._foot, sizing_mode="stretch_both", styles=theme.SHRINK),
            self.legend,
            sizing_mode="stretch_both",
            styles=theme.CARD,
        )

        for chart in self.charts:
            chart.plot.on_event(events.RangesUpdate, self._zoomed)
            chart.plot.on_event(events.DoubleTap, lambda _: self._show_all())
            chart.plot.on_change("inner_width", functools.partial(self._resized, chart))
            chart.param.watch(self._draw, ["wanted", "log"], precedence=1)
        self.param.watch(self._draw, ["smoothing", "zoom"])
        workbench.param.watch(self._arrange, "filled")
        workbench.param.watch(self._draw, ["status", "filled", "overlays", "colour", "revision"])
        self._run = workbench.status.run
        self._arrange()
        self._draw()

    def __panel__(self) -> pn.Row:
        return self.layout

    def _arrange(self, *_: object) -> None:
        """The timeline lies under the first chart, and has the whole width when that chart has."""
        shown = sum(self.workbench.shows(chart) for chart in self.charts)
        self._plots.visible = self._smoothing.visible = shown > 0
        self._foot.styles = {"flex": "none", "flex-wrap": "wrap", "padding": "2px 0", "margin-top": "auto"}
        for part in (self.timeline, self._tools):
            width = "100%" if shown == 1 else "50%"
            part.styles = {"flex": f"0 0 {width}", "min-width": "0", "box-sizing": "border-box", "padding": "0 6px"}
        self._line_up()

    def _resized(self, chart: Chart, attr: str, old: int, new: int) -> None:
        self._frame_widths[chart] = max(new, 0)
        self._line_up()

    def _line_up(self) -> None:
        above = next((chart for chart in self.charts if self.workbench.shows(chart)), None)
        self.timeline.frame_width = self._frame_widths.get(above, 0)

    def _longest(self) -> int:
        return max([self.workbench.status.history.rows, *(each.history.rows for each in self.workbench.overlays)])

    def _whole(self) -> int:
        """Where the axis ends: a round number ahead of the run, so that the first few steps are large."""
        status = self.workbench.status
        ahead = series.round_up(max(status.history.rows + 1, FEWEST_BATCHES), (1, 1.5, 2, 3, 5, 7.5))
        return max(min(int(ahead), status.end or int(ahead)), self._longest(), 4)

    def _zoomed(self, event: events.RangesUpdate) -> None:
        if event.x0 is not None and event.x1 is not None:
            everything = event.x0 <= 0 and event.x1 >= self._whole()
            self.zoom = None if everything else (max(math.floor(event.x0), 0), max(math.ceil(event.x1), 1))

    def _show_all(self) -> None:
        self.zoom = None

    def _draw(self, *_: object) -> None:
        status = self.workbench.status
        if status.run is not self._run:
            self._run, self.zoom = status.run, None
        start, stop = self.zoom or (0, self._whole())
        span = max(min(stop, self._longest()) - start, 1)
        window = int(series.round_up(max(span / 40, 1))) if self.smoothing == "auto" else int(self.smoothing)
        with pn.io.hold():
            if self.zoom is None:
                change(self._range, start=-MARGIN * stop, end=(1 + MARGIN) * stop)
            change(self._zoom_out, disabled=self.zoom is None)
            self.timeline.draw(self._range.start, self._range.end)  # type: ignore[arg-type]
            overlays = [[each.name, each.colour] for each in self.workbench.overlays]
            runs = [[status.run.name, self.workbench.colour], *overlays]
            change(self.legend, runs=runs, visible=bool(overlays) and self._plots.visible)
            for chart in self.charts:
                if self.workbench.shows(chart):
                    chart.draw(status, start, stop, window)
