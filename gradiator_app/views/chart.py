"""One recorded series over the batches: each batch, its running mean, and validation."""

from typing import Any

import numpy as np
import panel as pn
import param
from bokeh import models
from bokeh.models.annotations.geometry import Span

from gradiator.training.trainer import Status
from gradiator_app import marks, series, theme
from gradiator_app.pictures.curve_points import AFTER, BEFORE, Line, curve_points, latest
from gradiator_app.views.download import DOWNLOADABLE, Download
from gradiator_app.views.fill import fill_button
from gradiator_app.views.overlays import OverlayLines
from gradiator_app.widgets import Button, Menu, Text, change
from gradiator_app.workbench import Workbench, number

UNSMOOTHED = ("lr", "loss_scale")  # exact, so a mean would only make it late
PIXELS = 500  # about the width of a chart
MOST_DASHED = 200  # points; a line that zigzags through more shows no dashes, and takes long to dash
DASHED = {"line_width": 2, "line_dash": [6, 3]}
FADED = 0.3  # the opacity of the recorded future


class Chart(pn.viewable.Viewer):
    """`wanted` lists the series to show, best first: a run without accuracy shows the next."""

    wanted = param.List(item_type=str)
    log = param.Boolean()

    def __init__(self, workbench: Workbench, x_range: models.Range1d, wanted: list[str]) -> None:
        super().__init__(wanted=wanted)  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self._training, self._future = (
            models.ColumnDataSource({"batch": [], "value": [], "mean": []}) for _ in range(2)
        )
        self._validation, self._future_validation = (
            models.ColumnDataSource({"batch": [], "value": []}) for _ in range(2)
        )
        self._edits = models.ColumnDataSource({"batch": [], "text": []})
        self._glyphs: list[tuple[Any, str]] = []  # each is of "training" or of "validation"
        self._drawn: object = None
        self.plot = self._make_plot(x_range)

        self._menu = Menu(self._pick, label="Series", look="quiet heading")
        self._training_key, self._validation_key = Text(look="accent"), Text(look="accent")
        self._log = Button(
            lambda: self.param.update(log=not self.log),
            label="Log",
            hint="A logarithmic scale, on which every tenfold change looks the same size.",
            look="quiet",
            pressed=False,
        )
        self._fill = fill_button(workbench, self, "this chart")
        save = Download(
            workbench, "this chart", lambda: f"{series.meaning(self._menu.value).title} by batch", with_runs=True
        )
        keys = pn.Row(
            self._training_key,
            self._validation_key,
            align="center",
            sizing_mode="stretch_width",
            styles=theme.SHRINK | {"gap": "0.8em"},
        )
        self.layout = pn.Column(
            pn.Row(self._menu, keys, self._log, save, self._fill, sizing_mode="stretch_width", styles={"gap": "4px"}),
            pn.pane.Bokeh(self.plot, sizing_mode="stretch_both", margin=0),
            sizing_mode="stretch_both",
            styles=theme.SHRINK | {"padding": "4px 6px 0"},
            css_classes=[DOWNLOADABLE],
        )
        workbench.param.watch(self._recolour, ["colour", "overlays", "dark"])
        self._recolour()

    def __panel__(self) -> pn.Column:
        return self.layout

    def draw(self, status: Status, start: int, stop: int, window: int) -> None:
        """Show the recorded batches from `start` up to `stop`, with means over `window` batches."""
        name = next(each for each in (*self.wanted, "loss") if each in status.history)
        meaning, values = series.meaning(name), status.history[name]
        window = 1 if name in UNSMOOTHED else window
        options = [[each, series.meaning(each).title] for each in status.history]
        change(self._menu, options=options, value=name, hint=meaning.explanation)
        view = series.View(name, start, stop, window, self.log)
        self._draw_keys(status, name, window)
        # Painting is the browser's dearest work, and in a long run most frames add less than a pixel.
        progress = status.batch // max((stop - start) // PIXELS, 1) if status.state == "running" else status
        drawn = view, progress, status.run, status.run.edits, self.workbench.revision, self.workbench.dark
        if drawn == self._drawn:
            return
        self._drawn = drawn
        change(self.plot, html_attributes=theme.described(f"{meaning.title} by batch"))

        training, validation, extent = curve_points(status, view)
        _send(training, self._training, self._future)
        _send(validation, self._validation, self._future_validation)
        change(self._dots, visible=stop - start <= 60)  # few enough to tell apart, and one batch alone makes no line
        change(self._diamonds, visible=validation.points <= 40 and name != BEFORE)
        solid = {"line_width": 1 + (name == BEFORE), "line_dash": []}
        for line in self._dashed:
            change(line.glyph, **DASHED if validation.points <= MOST_DASHED else solid)

        change(self._cursor, visible=status.batch < len(values))  # at the tip, the end of the line is the cursor
        if self._cursor.visible:
            self._cursor.location = status.batch
        edits = marks.edit_marks(status.run)
        if [mark.text for mark in edits] != self._edits.data["text"]:
            self._edits.data = {"batch": [mark.batch for mark in edits], "text": [mark.text for mark in edits]}
        self.overlays.draw(self.workbench.overlays, view)

        low, high = series.limits(np.concatenate([extent, self.overlays.extent]), self.log)
        if name in ("accuracy", "exact", "agreement") and not self.log and start == 0:
            low, high = -3, 103
        change(self.plot.y_range, start=low, end=high)
        change(self._numbers, format="%.4g" + meaning.unit.replace("%", "%%"))

    def _draw_keys(self, status: Status, name: str, window: int) -> None:
        """The legend, which also gives the latest values."""
        # The names of other runs take room from the keys, and so does a long title.
        is_tight = self.workbench.overlays or len(series.meaning(name).title) > 12
        training, validation = ("train", "val.") if is_tight else ("training", "validation")
        training = "before" if name == BEFORE else training
        span = f"The mean of the last {window} batches" if window > 1 else "The last batch"
        change(
            self._training_key,
            text=f"● {training} {written(name, latest(status, name, window))}",
            hint=f"{span}, scored before learning from it. The pale line shows every batch.",
        )
        if name == BEFORE and AFTER in status.history and status.batch:
            after, hint = latest(status, AFTER, window), series.meaning(AFTER).explanation
            change(self._validation_key, text=f"● after {written(AFTER, after)}", hint=hint)
            return
        count = int(np.searchsorted(status.validation["batch"], status.batch, "right")) * (name in status.validation)
        change(
            self._validation_key,
            text=f"◆ {validation} {written(name, status.validation[name][count - 1])}" if count else "",
            hint="The latest score on samples that the network never trains on.",
        )

    def _recolour(self, *_: object) -> None:
        """Among other runs, a colour must stand for one run, so validation is told by its dashes alone."""
        own, usual = self.workbench.colour, theme.colours(self.workbench.dark)
        is_alone = own == usual.accent and not self.workbench.overlays
        colours = {"training": own, "validation": usual.validation if is_alone else own}
        self._training_key.styles = {"--accent": colours["training"]}
        self._validation_key.styles = {"--accent": colours["validation"]}
        for glyph, role in self._glyphs:
            glyph.update(**{name: colours[role] for name in ("line_color", "fill_color") if hasattr(glyph, name)})

    def _pick(self, name: str) -> None:
        self.wanted = list(dict.fromkeys([name, *self.wanted]))

    @param.depends("log", watch=True)
    def _set_scale(self) -> None:
        self._log.pressed, self._drawn = self.log, None
        self.plot.y_range.update(start=0.1, end=1)  # valid on either scale, until the next drawing
        self.plot.y_scale = models.LogScale() if self.log else models.LinearScale()
        self.plot.yaxis.ticker = (models.LogTicker if self.log else models.BasicTicker)(desired_num_ticks=4)
        self.plot.ygrid.ticker = self.plot.yaxis.ticker

    def _make_plot(self, x_range: models.Range1d) -> Any:
        plot: Any = theme.figure(self.workbench, "Curves", x_range=x_range, y_range=(0, 1), min_border_right=16)
        plot.min_border_top = 9  # for the upper half of the highest label
        plot.min_border_left = 56  # so that the curve stays put when the labels change width
        plot.xaxis.formatter = models.NumeralTickFormatter(format="0,0")
        plot.xaxis.ticker.update(min_interval=1, desired_num_ticks=5)
        plot.yaxis.formatter = self._numbers = models.PrintfTickFormatter()
        plot.yaxis.ticker.desired_num_ticks = 4
        plot.xgrid.grid_line_color = None

        def add(kind: Any, y: str, source: object, role: str, **style: object) -> Any:
            self._glyphs.append((glyph := kind(x="batch", y=y, **style), role))
            return plot.add_glyph(source, glyph)  # `plot.line` would make two more glyphs, for selections

        add(models.Line, "value", self._training, "training", line_alpha=0.3, line_join="bevel")
        self.overlays = OverlayLines(plot)
        add(models.Line, "value", self._future, "training", line_alpha=0.3 * FADED, line_join="bevel")
        later = add(models.Line, "mean", self._future, "training", line_width=2.5, line_alpha=FADED, line_join="round")
        self._dashed = [add(models.Line, "value", self._future_validation, "validation", line_alpha=FADED)]
        edits = plot.add_glyph(self._edits, models.VSpan(x="batch", line_dash=[2, 3], line_width=1.5))
        theme.paint(self.workbench, edits.glyph, line_color="muted")
        cursor: Any = Span
        self._cursor = theme.paint(self.workbench, cursor(dimension="height", line_width=1.5), line_color="text")
        plot.add_layout(self._cursor)
        mean = add(models.Line, "mean", self._training, "training", line_width=2.5, line_join="round")
        self._dots = add(models.Scatter, "value", self._training, "training", size=5, fill_alpha=0.7, line_width=0)
        self._dashed.append(add(models.Line, "value", self._validation, "validation"))
        self._diamonds = add(models.Scatter, "value", self._validation, "validation", marker="diamond", size=9)

        scores = [("validation", "@value{%.4g}"), ("after batch", "@batch{0,0}")]
        batches = [("batch", "@batch{0,0}"), ("before its update", "@value{%.4g}"), ("smoothed", "@mean{%.4g}")]
        printf = {"@value": "printf", "@mean": "printf"}
        hover: Any = models.HoverTool
        box, wheel = models.BoxZoomTool(dimensions="width"), models.WheelZoomTool(dimensions="width")
        plot.add_tools(
            hover(renderers=[edits], tooltips="@text", attachment="vertical", point_policy="follow_mouse"),
            hover(
                renderers=[mean, later],
                tooltips=batches,
                formatters=printf,
                mode="vline",
                line_policy="nearest",
                limit=1,
            ),
            hover(renderers=[self._diamonds], tooltips=scores, formatters=printf, attachment="vertical", limit=1),
            box,
            wheel,
        )
        plot.toolbar.update(active_drag=box, active_scroll=wheel)
        return plot


def _send(line: Line, past: models.ColumnDataSource, future: models.ColumnDataSource) -> None:
    """Only what changed is sent."""
    for source, columns in ((past, line.past), (future, line.future)):
        if any(each.tobytes() != np.asarray(source.data[name]).tobytes() for name, each in columns.items()):
            source.data = dict(columns)


def written(name: str, value: float) -> str:
    """A series' value with its unit."""
    meaning = series.meaning(name)
    if not np.isfinite(value):
        return ""
    return (f"{value * 100:.1f}" if meaning.unit == "%" else number(value * meaning.factor)) + meaning.unit
