"""The decision boundary, or the fitted curve, over the data's points. Its coordinates are the data's own."""

from typing import Any

import numpy as np
import panel as pn
from bokeh import models
from bokeh.models.annotations.legends import Legend, LegendItem
from bokeh.models.text import PlainText

from gradiator import Dataset
from gradiator.data.dataset import Split
from gradiator.graph import FLOAT, Array
from gradiator.training.views.plane import Plane
from gradiator_app import theme
from gradiator_app.pictures.canvas import FONT
from gradiator_app.pictures.regions import class_colour, map_of, shades
from gradiator_app.pictures.verdict import class_name
from gradiator_app.workbench import Workbench

MOST_POINTS = 1500  # of each split
MOST_KEYS, KEY_LETTERS = 10, 44  # in the legend, and in one row of it
MARKERS: dict[Split, str] = {"train": "circle", "validation": "diamond"}


class Boundary(pn.viewable.Viewer):
    """Call `draw` with each new `Plane`. A Tap event on `plot` gives a point in the data's coordinates."""

    def __init__(self, workbench: Workbench, name: str = "boundary") -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self._drawn_for: object = None
        self._limit = 1.0  # of a quantity that is shown as colour
        plot: Any = theme.figure(workbench, "The network's answers over the data", x_range=(0, 1), y_range=(0, 1))
        plot.update(name=name, title=" ", min_border=4)
        self.plot, plot.grid.visible = plot, False
        plot.frame_align = False
        theme.paint(workbench, plot.title, text_color="text").update(text_font=FONT, text_font_size="0.85rem")
        for axis in plot.axis:
            axis.update(major_label_text_font_size="0.75rem", axis_label_text_font_size="0.8rem", axis_label_standoff=0)
            axis.ticker.desired_num_ticks = 4

        self._regions = _source(f"{name} regions", "image", "answer", "certainty", "x", "y", "width", "height")
        self._line = _source(f"{name} line", "x", "y")
        self._points = _source(f"{name} points", "x", "y", "colour", "marker", "size", "sample", "label")
        regions = _add(plot, models.ImageRGBA, self._regions, image="image", dw="width", dh="height")
        self._borders = _add(plot, models.Line, self._line, line_width=1.5, line_join="round")
        self.underlay = len(plot.renderers)  # where in `plot.renderers` a picture would lie just under the points
        points = _add(plot, models.Scatter, self._points, marker="marker", size="size", fill_color="colour")
        theme.paint(workbench, points.glyph, line_color="surface").update(line_width=0.7)
        rings = _add(plot, models.Scatter, self._points, marker="marker", size="size", fill_color=None)
        rings.view.filter = models.GroupFilter(column_name="marker", group=MARKERS["validation"])
        theme.paint(workbench, rings.glyph, line_color="text")
        self._curve = _add(plot, models.Line, self._line, line_width=3, line_join="round")
        for line in (self._borders, self._curve):
            theme.paint(workbench, line.glyph, line_color="text")

        self._names = models.CustomJSHover(args={"names": []}, code="return names[value] ?? String(value)")
        hover: Any = models.HoverTool
        self._region_hover = hover(renderers=[regions], formatters={"@answer": self._names}, attachment="above")
        place = [("", "@sample"), ("label", "@label"), ("at", "@x{0.000}, @y{0.000}")]
        curve = [("at", "@x{0.000}"), ("network", "@y{0.0000}")]
        plot.add_tools(
            self._region_hover,
            hover(renderers=[points], tooltips=place, limit=1, attachment="below"),
            hover(renderers=[self._curve], tooltips=curve, limit=1, attachment="above"),
        )
        self._key = _Key(workbench, plot)
        self.layout = pn.pane.Bokeh(plot, sizing_mode="stretch_both", margin=0, styles=theme.SHRINK)

    def __panel__(self) -> pn.pane.Bokeh:
        return self.layout

    def draw(self, plane: Plane, data: Dataset) -> None:
        if (wanted := (data, plane.bounds, plane.is_classes)) != self._drawn_for:
            self._draw_data(plane, data)
            self._drawn_for = wanted
        line, regions = map_of(plane, self._limit)
        self._line.data = {"x": line[0], "y": line[1]}
        if regions:
            self._draw_regions(*regions)

    def _draw_regions(self, image: Array, answer: Array, certainty: Array) -> None:
        across, up = self.plot.x_range, self.plot.y_range
        self._regions.data = {
            "image": [image],
            "answer": [answer],
            "certainty": [certainty],
            "x": [across.start],
            "width": [across.end - across.start],
            "y": [up.start],
            "height": [up.end - up.start],
        }

    def _draw_data(self, plane: Plane, data: Dataset) -> None:
        is_flat, classes = len(plane.bounds) == 1, plane.answers.shape[-1] * plane.is_classes
        names = [class_name(data, number) for number in range(classes)]
        chosen = [(split, row) for split in MARKERS for row in _spread(data.size(split))]
        inputs = np.array([data.columns(split)["inputs"][row] for split, row in chosen])
        targets = np.array([data.columns(split)["labels"][row] for split, row in chosen]).reshape(len(chosen), -1)
        labels = targets.argmax(1) if classes and targets.shape[1] > 1 else targets[:, 0]
        self._limit = float(np.abs(labels).max()) or 1.0
        if classes:
            colours, texts = [class_colour(int(each)) for each in labels], [names[int(each)] for each in labels]
        else:
            by_split = [class_colour(split == "validation") for split, _ in chosen]
            colours = by_split if is_flat else [theme.DIVERGING[shade] for shade in shades(labels, self._limit)]
            texts = [f"{each:.4g}" for each in labels]
        heights = inputs[:, 1] if not is_flat else labels == classes - 1 if classes else labels
        size = 7 if len(chosen) > 100 else 10
        self._points.data = {
            "x": inputs[:, 0],
            "y": heights.astype(FLOAT),
            "colour": colours,
            "marker": [MARKERS[split] for split, _ in chosen],
            "size": [size if split == "train" else 1.5 * size for split, _ in chosen],
            "sample": [f"{'Training' if split == 'train' else 'Validation'} sample {row}" for split, row in chosen],
            "label": texts,
        }
        self._regions.data = {name: [] for name in self._regions.data}
        self._borders.visible, self._curve.visible = not is_flat, is_flat

        low, high = float(heights.min()), float(heights.max())
        margin = 0.15 * (high - low) or 1.0
        ends = (*plane.bounds, (low - margin, high + margin))
        for span, (start, end) in zip((self.plot.x_range, self.plot.y_range), ends, strict=False):
            span.update(start=start, end=end)
        features = [*(data.feature_names or ("input 0", "input 1"))[: len(plane.bounds)]]
        features.append(f"P({names[-1]})" if classes else "label")
        for axis, feature in zip((self.plot.xaxis, self.plot.yaxis), features, strict=False):
            axis.axis_label = PlainText(text=feature)  # not TeX
        title = "Decision boundary" if classes else "Fitted curve" if is_flat else "Fitted surface"
        title += f", output 0 of {plane.answers.shape[-1]}" * (not classes and plane.answers.shape[-1] > 1)
        total = len(data) + data.size("validation")
        title += f", {len(chosen):,} of {total:,} points" * (len(chosen) < total)
        self.plot.title.text = title + "  ◆ validation" * bool(data.size("validation") and (classes or not is_flat))

        self._names.args = {"names": names}
        says = [("network says", "@answer{custom}"), ("probability", "@certainty{0.0%}")]
        self._region_hover.tooltips = says if classes else [("network says", "@certainty{0.0000}")]
        keys = [(name, "square", class_colour(number)) for number, name in enumerate(names[:MOST_KEYS])]
        if not (classes or is_flat):
            keys = [(f"{end:+.3g}", "square", theme.DIVERGING[-(end > 0)]) for end in (-self._limit, self._limit)]
        elif not classes:
            keys = [("training", MARKERS["train"], class_colour(0))]
            keys += [("validation", MARKERS["validation"], class_colour(1))] * (data.size("validation") > 0)
        self._key.draw(keys)


class _Key:
    """A legend below the plot, whose entries stand for no particular point."""

    def __init__(self, workbench: Workbench, plot: Any) -> None:
        # It always has MOST_KEYS rows: the browser may paint new entries against old rows, or old against new.
        self._source = models.ColumnDataSource(self._rows(["square"], [class_colour(0)]))
        self._marks = _add(plot, models.Scatter, self._source, marker="marker", fill_color="colour", size=9)
        self._marks.glyph.line_color = "colour"
        self._legend = Legend(location="center", margin=0, spacing=4, label_standoff=1)
        self._legend.update(padding=0, border_line_color=None, background_fill_color=None, label_text_font=FONT)
        self._legend.update(label_text_font_size="0.75rem", glyph_width=12, glyph_height=12, label_height=12)
        plot.add_layout(theme.paint(workbench, self._legend, label_text_color="text"), "below")

    def draw(self, keys: list[tuple[str, str, str]]) -> None:
        texts, markers, colours = map(list, zip(*keys, strict=True))
        self._source.data = self._rows(markers, colours)
        items = [
            LegendItem(label={"value": text[:16]}, renderers=[self._marks], index=place)
            for place, text in enumerate(texts)
        ]
        fitting = KEY_LETTERS // (max(len(text[:16]) for text in texts) + 4)
        self._legend.update(items=items, ncols=min(len(items), fitting), orientation="horizontal")

    @staticmethod
    def _rows(markers: list[str], colours: list[str]) -> dict[str, Any]:
        spare = MOST_KEYS - len(markers)
        return {
            **{axis: [1e30] * MOST_KEYS for axis in "xy"},
            "marker": markers + markers[:1] * spare,
            "colour": colours + colours[:1] * spare,
        }


def _add(plot: Any, kind: Any, source: models.ColumnDataSource, **look: object) -> Any:
    return plot.add_glyph(source, kind(x="x", y="y", **look))


def _source(name: str, *columns: str) -> models.ColumnDataSource:
    return models.ColumnDataSource({column: [] for column in columns}, name=name)


def _spread(count: int) -> list[int]:
    """Rows from all over a split. Even steps could fall in with labels that take turns."""
    return sorted(np.random.RandomState(0).permutation(count)[:MOST_POINTS].tolist())
