"""The sidebar's Data section."""

import panel as pn
import param

from gradiator import Dataset
from gradiator.data import builtin, full
from gradiator.data.text import TextDataset
from gradiator.training.file_spec import FOR_TABLES, OWN_DATA, FileSpec
from gradiator.training.layer_specs import written
from gradiator_app.draft import Draft
from gradiator_app.forms import Form
from gradiator_app.views.data_upload import DataUpload
from gradiator_app.views.section import WIDE, Section
from gradiator_app.widgets import Button, Text

MOST_NOTES_ON_HOVER = 25


def shape_of(data: Dataset) -> str:
    if isinstance(data, TextDataset):
        return f"{data.input_shape[0]} tokens, of {data.classes:,} kinds"
    kind = "images" if len(data.input_shape) == 3 else "feature" if data.input_shape == (1,) else "features"
    answer = f" → {data.classes} classes" if data.classes else " → a number" if "labels" in data.train else ""
    return f"{written(data.input_shape)} {kind}{answer}"


def size_of(data: Dataset) -> str:
    return f"{len(data):,} training and {data.size('validation'):,} validation samples"


def _report(data: Dataset) -> str:
    return "\n".join(data.notes[:MOST_NOTES_ON_HOVER]) or ("" if isinstance(data, TextDataset) else "Made-up points.")


class DataSection(Section):
    title = "Data"
    wants_points = param.Event(doc="The user asks for the place where points are clicked in.")

    def __init__(self, draft: Draft) -> None:
        self.form = Form(self.edit, **WIDE)
        self.size = Text(look="wrap muted small", **WIDE)
        self.notice = Text(look="wrap accent small", role="status", **WIDE)
        own_points = Button(
            lambda: self.param.trigger("wants_points"),
            label="Make your own 2-D data",
            icon="scatter_plot",
            look="quiet small accent",
            hint="Click points in, and train a network on them.",
            align="start",
        )
        self.upload = DataUpload(draft.workbench)
        ways_in = pn.Row(self.upload, own_points, styles={"flex-wrap": "wrap"}, **WIDE)
        super().__init__(draft, self.form, self.size, ways_in, self.notice)

    def draw(self) -> None:
        if self.draft.workbench.experiment is None:
            self.form.draw([])
            return
        experiment = self.draft.experiment
        data, credit = experiment.dataset(), (builtin.CREDITS | full.CREDITS).get(experiment.data.source)
        names = [name for name in experiment.data.fields() if name not in FOR_TABLES]  # the dialog sets those
        source, *others = self.fields([f"data.{name}" for name in names])
        if isinstance(spec := experiment.data, FileSpec):  # a download takes long, so only the dialog starts one
            absent = {*full.FULL, *[OWN_DATA] * (not spec.is_held)} - {spec.source}
            source = source._replace(options=[each for each in source.options if each[0] not in absent])
        self.form.draw([source, *others])
        self.summary.param.update(text=shape_of(data), hint="The shape of one sample, and what is predicted from it.")
        self.size.param.update(text=size_of(data), hint=f"Data by {credit}." if credit else _report(data))
        self.notice.param.update(text=self.draft.notice, visible=bool(self.draft.notice))
