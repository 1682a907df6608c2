"""The sidebar: the data, layers and training settings that a run starts from."""

from __future__ import annotations

import panel as pn

from gradiator_app.draft import Draft
from gradiator_app.theme import SHRINK
from gradiator_app.views.apply_bar import ApplyBar
from gradiator_app.views.data_section import DataSection, shape_of, size_of
from gradiator_app.views.layer_builder import LayerBuilder
from gradiator_app.views.section import WIDE
from gradiator_app.views.training_section import TrainingSection
from gradiator_app.widgets import Text
from gradiator_app.workbench import Workbench

SCROLLING = SHRINK | {"overflow": "hidden auto", "scrollbar-width": "thin", "gap": "4px", "padding-bottom": "8px"}


class Sidebar(pn.viewable.Viewer):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench, self.draft = workbench, Draft(workbench)
        self.data, self.layers = DataSection(self.draft), LayerBuilder(self.draft)
        self.training, self.bar = TrainingSection(self.draft), ApplyBar(self.draft)
        self.own_model = Text(look="wrap small", margin=10, **WIDE)
        sections = pn.Column(
            self.own_model, self.data, self.layers, self.training, sizing_mode="stretch_both", styles=SCROLLING
        )
        self.layout = pn.Column(sections, self.bar, sizing_mode="stretch_both", styles=SHRINK)
        workbench.param.watch(self._choose_contents, "experiment")
        self._choose_contents()

    def __panel__(self) -> pn.Column:
        return self.layout

    def _choose_contents(self, *_: object) -> None:
        """A run that was built in Python has no settings to edit, so it is described instead."""
        run, is_editable = self.workbench.status.run, self.workbench.experiment is not None
        for section in (self.data, self.layers, self.training):
            section.layout.visible = is_editable
        self.own_model.visible = not is_editable
        if not is_editable:
            self.own_model.text = (
                "This run was built in Python, so its settings are changed there.\n\n"
                f"{run.data.name}: {shape_of(run.data)}\n{size_of(run.data)}\n\n"
                f"{run.recipe.model!r}\n\nLoss: {run.loss_name}"
            )
