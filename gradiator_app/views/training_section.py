"""The sidebar's Training section: how the weights start, what is minimised, and by which steps."""

from __future__ import annotations

from gradiator import Experiment
from gradiator.training.experiment import OptimizerSpec, ScheduleSpec
from gradiator.training.objectives import Supervised
from gradiator_app.draft import Draft
from gradiator_app.forms import Field, Form
from gradiator_app.views.section import WIDE, Section
from gradiator_app.widgets import Button

# The settings that lessons turn on. Every other option of the optimizer waits under "More settings".
USUAL = [
    *["optimizer.lr", "optimizer.kind", "optimizer.momentum", "batch_size", "epochs", "loss", "init", "seed"],
    *(f"schedule.{name}" for name in ScheduleSpec.fields()),
]
RARE = [path for name in OptimizerSpec.fields() if (path := f"optimizer.{name}") not in USUAL]
RARE += ["batches", "validate_every"]


class TrainingSection(Section):
    title = "Training"

    def __init__(self, draft: Draft) -> None:
        self.usual, self.rare = Form(self.edit, **WIDE), Form(self.edit, visible=False, **WIDE)
        self.more = Button(self._unfold, label="More settings", look="quiet", pressed=False, align="start")
        super().__init__(draft, self.usual, self.more, self.rare)

    def draw(self) -> None:
        experiment = self.draft.experiment
        self.usual.draw([_with_choice(each, experiment) if each.key == "loss" else each for each in self.fields(USUAL)])
        self.rare.draw(self.fields(RARE))
        self.summary.param.update(text=f"{experiment.total_batches():,} batches", hint="The length of the whole run.")

    def _unfold(self) -> None:
        self.more.pressed = self.rare.visible = not self.rare.visible


def _with_choice(loss: Field, experiment: Experiment) -> Field:
    """The loss menu, in which "auto" says what it stands for."""
    automatic = experiment.clone()
    automatic.loss = "auto"
    if automatic.problem():
        return loss
    outputs = automatic.describe_layers()[-1].shape or ()
    choice = Supervised(automatic.dataset()).task_for((1, *outputs))
    return loss._replace(options=[(each, f"auto: {choice}" if each == "auto" else text) for each, text in loss.options])
