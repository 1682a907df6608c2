"""The card of curves: charts side by side, which share their smoothing and their stretch of batches."""

from __future__ import annotations

import math

import panel as pn
import param
from bokeh import events, models

from gradiator_app import series, theme
from gradiator_app.views.chart import Chart
from gradiator_app.widgets import Button, Menu, Text
from gradiator_app.workbench import Workbench

WINDOWS = (5, 10, 20, 50, 100, 500, 1000)
FEWEST_BATCHES = 10
MARGIN = 0.015  # of the axis, so that the markers at its ends are whole


class Curves(pn.viewable.Viewer):
    smoothing = param.String("auto", doc='How many batches each mean covers, or "auto".')
    zoom = param.Parameter(doc="The first and last batch that the user zoomed to, or None to show them all.")

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self._range = models.Range1d(start=0, end=FEWEST_BATCHES, min_interval=4)
        self.charts = [Chart(workbench, self._range, wanted) for wanted in (["loss"], ["accuracy", "lr"])]
        smoothing = Menu(
            lambda choice: self.param.update(smoothing=choice),
            label="Smoothing",
            hint="The bold line is the mean of the last few batches.",
            options=[
                ["auto", "Smoothing: automatic"],
                ["1", "Smoothing: off"],
                *([str(window), f"Smoothing: {window} batches"] for window in WINDOWS),
            ],
            value=self.smoothing,
            look="quiet small muted",
        )
        self._caption = Text(look="small muted centred", sizing_mode="stretch_width", styles=theme.SHRINK)
        self._zoom_out = Button(self._show_all, label="Zoom out", icon="zoom_out", look="quiet small")
        self.layout = pn.Column(
            pn.Row(*(chart.layout for chart in self.charts), sizing_mode="stretch_both", styles=theme.SHRINK),
            pn.Row(smoothing, self._caption, self._zoom_out, sizing_mode="stretch_width", margin=(0, 6, 2, 6)),
            sizing_mode="stretch_both",
            styles=theme.CARD,
        )

        for chart in self.charts:
            chart.plot.on_event(events.RangesUpdate, self._zoomed)
            chart.plot.on_event(events.DoubleTap, lambda _: self._show_all())
            chart.param.watch(self._draw, ["wanted", "log"], precedence=1)
        self.param.watch(self._draw, ["smoothing", "zoom"])
        workbench.param.watch(self._draw, ["status", "filled"])
        self._run = workbench.status.run
        self._draw()

    def __panel__(self) -> pn.Column:
        return self.layout

    def _whole(self) -> int:
        """Where the axis ends: a round number ahead of the run, so that the first few steps are large."""
        status = self.workbench.status
        ahead = series.round_up(max(status.history.rows + 1, FEWEST_BATCHES), (1, 1.5, 2, 3, 5, 7.5))
        return max(min(int(ahead), status.end or int(ahead)), status.history.rows, 4)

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
        span = max(min(stop, status.history.rows) - start, 1)
        window = int(series.round_up(max(span / 40, 1))) if self.smoothing == "auto" else int(self.smoothing)
        with pn.io.hold():
            if self.zoom is None:
                self._range.update(start=-MARGIN * stop, end=(1 + MARGIN) * stop)
            self._zoom_out.disabled = self.zoom is None
            planned = f" of {status.end:,}" if status.end else ""
            self._caption.text = f"Batches {start:,} to {stop:,}{planned} · drag or scroll on a chart to zoom"
            for chart in self.charts:
                if self.workbench.shows(chart):
                    chart.draw(status, start, stop, window)
