"""The sidebar's Data section."""

from __future__ import annotations

from gradiator import Dataset
from gradiator.data.builtin import CREDITS
from gradiator.training.experiment import DataSpec
from gradiator.training.layer_specs import written
from gradiator_app.draft import Draft
from gradiator_app.forms import Form
from gradiator_app.views.section import WIDE, Section
from gradiator_app.widgets import Text


def shape_of(data: Dataset) -> str:
    kind = "images" if len(data.input_shape) == 3 else "feature" if data.input_shape == (1,) else "features"
    answer = f" → {data.classes} classes" if data.classes else " → a number" if "labels" in data.train else ""
    return f"{written(data.input_shape)} {kind}{answer}"


def size_of(data: Dataset) -> str:
    return f"{len(data):,} training and {data.size('validation'):,} validation samples"


class DataSection(Section):
    title = "Data"

    def __init__(self, draft: Draft) -> None:
        self.form = Form(self.edit, **WIDE)
        self.size = Text(look="wrap muted small", **WIDE)
        self.notice = Text(look="wrap accent small", role="status", **WIDE)
        super().__init__(draft, self.form, self.size, self.notice)

    def draw(self) -> None:
        if self.draft.workbench.experiment is None:
            return
        experiment = self.draft.experiment
        data, credit = experiment.dataset(), CREDITS.get(experiment.data.source)
        self.form.draw(self.fields([f"data.{name}" for name in DataSpec.fields()]))
        self.summary.param.update(text=shape_of(data), hint="The shape of one sample, and what is predicted from it.")
        self.size.param.update(text=size_of(data), hint=f"Data by {credit}." if credit else "Drawn from a formula.")
        self.notice.param.update(text=self.draft.notice, visible=bool(self.draft.notice))
