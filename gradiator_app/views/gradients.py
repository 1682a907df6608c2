"""The Gradients view: whether a learning signal reaches each layer, now and over the whole run."""

import functools
from collections.abc import Callable

import panel as pn

from gradiator import Run
from gradiator.training.views.health import Health, health_of
from gradiator_app.pictures.diagnosis import findings
from gradiator_app.pictures.flow_words import layer_titles
from gradiator_app.pictures.health_picture import HealthPicture
from gradiator_app.theme import SHRINK
from gradiator_app.views.base import LiveView
from gradiator_app.widgets import Button, Text
from gradiator_app.workbench import Workbench

ALL_CLEAR = "No vanishing gradients, mostly dead layers or identical units."


class GradientsView(LiveView):
    title = "Gradients"

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench, self.picture = workbench, HealthPicture()
        self._first = 0
        self.finding = Text(sizing_mode="stretch_width", styles=SHRINK)
        self.moment = Text(look="muted", hint="The table is for the batch that comes next, before its update.")
        self.window = Text(look="muted", hint="The network is too deep to fit, so some of its layers are shown.")
        self.earlier, self.later = (
            Button(functools.partial(self._turn, way), label=label, hint=label, icon=icon, look="quiet bare")
            for way, label, icon in ((-1, "Layers before", "expand_less"), (1, "Layers after", "expand_more"))
        )
        self._pager = pn.Row(self.earlier, self.window, self.later, visible=False)
        self.layout = pn.Column(
            pn.Row(
                self.finding,
                self._pager,
                self.moment,
                sizing_mode="stretch_width",
                margin=(5, 0),
                styles={"gap": "12px"},
            ),
            pn.pane.Bokeh(self.picture.canvas.plot, sizing_mode="stretch_both", margin=0, styles=SHRINK),
            sizing_mode="stretch_both",
            styles=SHRINK | {"padding": "0 8px 6px"},
        )

    def __panel__(self) -> pn.Column:
        return self.layout

    def query(self) -> Callable[[Run], Health]:
        return health_of

    def framing(self) -> object:
        return self._first, self.picture.canvas.room

    def draw(self, answer: Health) -> None:
        layers, most = answer.layers, self.picture.most_layers
        titles = {each.outline.name: each.outline.name for each in layers} | layer_titles(self.workbench.status.run)
        found = findings(layers, titles)
        said = " ".join(each.text for each in found)
        text = found[0].text + f" (+{len(found) - 1} more)" * (len(found) > 1) if found else ALL_CLEAR
        self.finding.param.update(text=text, hint=said, look="bad" if found else "muted")
        self.moment.text = f"On batch {answer.batch + 1:,}, before its update"

        self._first = first = max(min(self._first, len(layers) - most), 0)
        shown = layers[first : first + most]
        self._pager.visible = len(shown) < len(layers)
        self.window.text = f"Layers {first + 1} to {first + len(shown)} of {len(layers)}"
        self.earlier.disabled, self.later.disabled = first == 0, first + most >= len(layers)
        self.picture.draw(answer, shown, titles, found, self.workbench.dark)

    def _turn(self, way: int) -> None:
        self._first += way * (self.picture.most_layers - 1)
