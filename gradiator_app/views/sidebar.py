"""The sidebar: the data, layers and training settings of a run, and the ways to change it and stop it."""

import functools

import panel as pn

from gradiator_app.draft import Draft
from gradiator_app.theme import CARD, SHRINK
from gradiator_app.views.apply_bar import ApplyBar
from gradiator_app.views.breakpoint_section import BreakpointSection
from gradiator_app.views.data_section import DataSection, shape_of, size_of
from gradiator_app.views.fine_tune_section import FineTuneSection
from gradiator_app.views.layer_builder import LayerBuilder
from gradiator_app.views.layer_section import LayerSection
from gradiator_app.views.section import WIDE
from gradiator_app.views.slot import Slot
from gradiator_app.views.task_section import TaskSection
from gradiator_app.views.training_section import TrainingSection
from gradiator_app.widgets import Button, Text
from gradiator_app.workbench import Workbench

SCROLLING = SHRINK | {"overflow": "hidden auto", "scrollbar-width": "thin", "gap": "4px", "padding-bottom": "8px"}


class Sidebar(pn.viewable.Viewer):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench, self.draft = workbench, Draft(workbench)
        self.data, self.layers = DataSection(self.draft), LayerBuilder(self.draft)
        self.training, self.bar = TrainingSection(self.draft), ApplyBar(self.draft)
        self.task, self.fine_tune = TaskSection(self.draft), FineTuneSection(self.draft)
        self.own_model = Text(look="wrap small notice", margin=(6, 10), **WIDE)
        self.layer, self.breakpoints = LayerSection(self.draft), BreakpointSection(self.draft)
        self._pages: dict[str, list[object]] = {
            "Settings": [self.own_model, self.data, self.task, self.layers, self.training, self.fine_tune],
            self.layer.title: [self.layer.body],
            self.breakpoints.title: [self.breakpoints.body],
        }
        self._built: dict[str, pn.Column] = {}  # a page is only sent once it is opened
        self.tabs = {
            title: Button(functools.partial(self.open, title), label=title, look="tab small") for title in self._pages
        }
        strip = pn.Row(
            *self.tabs.values(),
            sizing_mode="stretch_width",
            styles={"flex": "none", "justify-content": "space-around", "border-bottom": CARD["border"]},
        )
        self._body = pn.Column(sizing_mode="stretch_both", styles=SHRINK)
        self.layout = pn.Column(strip, self._body, self.bar, sizing_mode="stretch_both", styles=SHRINK)
        self.open("Settings")
        workbench.param.watch(self._choose_contents, "experiment")
        self._choose_contents()

    def __panel__(self) -> pn.Column:
        return self.layout

    def open(self, title: str) -> None:
        if title not in self._built:
            styles = SCROLLING | {"padding-top": "0" if title == "Settings" else "8px"}
            self._built[title] = pn.Column(*self._pages[title], sizing_mode="stretch_both", styles=styles)
            self._body.append(self._built[title])
        for each, page in self._built.items():
            self.tabs[each].pressed = page.visible = each == title

    def visible(self) -> list[Slot]:
        """The parts that read from the run in each frame."""
        return [self.layer.slot] if self.tabs[self.layer.title].pressed and self.workbench.filled is None else []

    def _choose_contents(self, *_: object) -> None:
        """A run that was built in Python has its data and layers from there, so they are only described."""
        run, is_editable = self.workbench.status.run, self.workbench.experiment is not None
        self.data.layout.visible = is_editable
        self.layers.layout.visible = is_editable and "layers" in self.draft.experiment.applicable()
        self.own_model.visible = not is_editable
        if not is_editable:
            self.own_model.text = (
                "This run was built in Python, so its data and layers are changed there.\n"
                f"{run.data.name}: {shape_of(run.data)}\n{size_of(run.data)}\n\n"
                f"{run.recipe.model!r}\n\nLoss: {run.loss_name}"
            )
