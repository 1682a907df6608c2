"""The sidebar's Training section: how the weights start, what is minimised, and by which steps."""

from gradiator import Experiment
from gradiator.training.objectives import Supervised
from gradiator.training.training_specs import OptimizerSpec, ScheduleSpec
from gradiator_app.draft import Draft
from gradiator_app.forms import Field, Form
from gradiator_app.tuning import DROPOUT
from gradiator_app.views.schedule_preview import SchedulePreview
from gradiator_app.views.section import WIDE, Section
from gradiator_app.widgets import Button

# The settings that lessons turn on. Every other option of the optimizer waits under "More settings".
USUAL = ["optimizer.lr", "optimizer.kind", "optimizer.momentum", "batch_size", "epochs"]
SCHEDULE = [f"schedule.{name}" for name in ScheduleSpec.fields()]
FROM_THE_START = ["loss", "init", "seed"]
RARE = [path for name in OptimizerSpec.fields() if (path := f"optimizer.{name}") not in USUAL]
RARE += ["precision", "loss_scale", "batches", "validate_every"]
RESET = Field("reset", "Reset its state", "Make the optimizer forget its momentum and running means.", False)


class TrainingSection(Section):
    """Once a run has begun, it shows that run's settings at the present batch."""

    title = "Training"

    def __init__(self, draft: Draft) -> None:
        self.usual, self.start = Form(self.edit, **WIDE), Form(self.edit, **WIDE)
        self.preview, self.rare = SchedulePreview(draft, **WIDE), Form(self.edit, visible=False, **WIDE)
        self.more = Button(self._unfold, label="More settings", look="quiet", pressed=False, align="start")
        super().__init__(draft, self.usual, self.preview, self.start, self.more, self.rare)

    def draw(self) -> None:
        draft, end = self.draft, self.draft.end()
        usual = self.fields([*USUAL, *(path for path in draft.values() if path.startswith(DROPOUT)), *SCHEDULE])
        if draft.is_edit:
            usual.insert(2, RESET._replace(value=draft.interventions.reset_optimizer))
        self.usual.draw(usual)
        self.preview.draw()
        start = self.fields(FROM_THE_START)
        self.start.draw([_with_choice(each, draft.experiment) if each.key == "loss" else each for each in start])
        self.rare.draw(self.fields(RARE))
        self.summary.param.update(text=f"{end:,} batches" if end else "no end", hint="The length of the whole run.")

    def edit(self, path: str, value: object) -> None:
        if path == RESET.key:
            self.draft.interventions.reset_optimizer = bool(value)
            self.draft.edited()
        else:
            super().edit(path, value)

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
