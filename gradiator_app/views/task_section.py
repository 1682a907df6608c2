"""The sidebar's section for the settings of a task, such as a GPT's size or a triplet's margin."""

from gradiator_app.draft import Draft
from gradiator_app.forms import Field, Form
from gradiator_app.views.section import WIDE, Section
from gradiator_app.widgets import Text


class TaskSection(Section):
    title = "Task"

    def __init__(self, draft: Draft) -> None:
        self.form = Form(self.edit, **WIDE)
        self.counts = Text(look="wrap small accent", hint="How many of this run's numbers training adjusts.", **WIDE)
        super().__init__(draft, self.counts, self.form)

    def draw(self) -> None:
        task, (trainable, frozen) = self.draft.experiment.task, self.draft.workbench.status.run.parameter_counts
        fields = self.fields([f"task.{name}" for name in task.applicable()])
        self.form.draw([self._with_trained(each) if each.key == "task.base" else each for each in fields])
        self.heading.param.update(label=task.title, hint=task.summary)
        self.counts.text = f"{trainable:,} trainable and {frozen:,} frozen parameters"
        self.layout.visible = bool(fields or frozen)

    def _with_trained(self, base: Field) -> Field:
        """Any run can stand in for the preset that the setting names."""
        if self.draft.experiment.prerequisite():
            return base
        names = [(each, "already trained" if each == base.value else text) for each, text in base.options]
        return base._replace(options=names)
