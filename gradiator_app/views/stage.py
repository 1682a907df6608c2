"""The line that says what is being prepared or trained before the run that was asked for, and why."""

import panel as pn

from gradiator_app import theme
from gradiator_app.views.notices import banner
from gradiator_app.widgets import Button, Text
from gradiator_app.workbench import Workbench

# By the kind of task: what it needs first.
NEEDS = {
    "fine-tune": "a trained model to start from",
    "distillation": "a teacher to learn from",
    "noisy latents": "latents to learn from",
}


class Stage(pn.viewable.Viewer):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self.text = Text(look="wrap notice", role="status", sizing_mode="stretch_width", styles=theme.SHRINK)
        self.skip = Button(
            workbench.go_on, label="Go on now", icon="fast_forward", hint="Use it as it is now.", look="quiet accent"
        )
        self.layout = banner("primary", self.text, self.skip)
        workbench.param.watch(self._draw, ["trainer", "starting", "preparing", "revision"])
        self._draw()

    def __panel__(self) -> pn.Row:
        return self.layout

    def _draw(self, *_: object) -> None:
        workbench, sequel = self.workbench, self.workbench.sequel
        if workbench.preparing:
            self.text.text = f"Preparing “{workbench.preparing}”: fetching and reading its data, and compiling…"
        elif sequel:
            self.text.text = (
                f"Step 1 of 2. “{sequel.title}” needs {NEEDS[sequel.task.kind]}, so “{workbench.status.run.name}” "
                "trains first. Step 2 starts by itself."
            )
        self.skip.visible = bool(sequel) and not workbench.preparing
        self.layout.visible = bool(workbench.preparing or sequel)
