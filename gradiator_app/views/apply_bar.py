"""The foot of the sidebar, which appears when the draft differs from the run."""

import panel as pn

from gradiator_app import theme
from gradiator_app.draft import Draft
from gradiator_app.views.section import WIDE
from gradiator_app.widgets import Button, Text, sent_once_shown


class ApplyBar(pn.viewable.Viewer):
    def __init__(self, draft: Draft) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.draft, self._is_edit = draft, False
        self.message = Text(role="status", **WIDE)
        self.apply = Button(self._apply, look="primary")
        self.undo = Button(draft.revert, label="Undo", hint="Go back to the run's own settings.")
        self.layout = pn.Column(
            self.message,
            pn.Row(self.apply, pn.HSpacer(), self.undo, sizing_mode="stretch_width"),
            sizing_mode="stretch_width",
            styles={"flex": "none", "gap": "2px", "padding": "2px 10px 8px", "border-top": theme.CARD["border"]},
        )
        draft.param.watch(self._draw, "changed")
        draft.workbench.param.watch(self._draw, "starting")
        draft.workbench.param.watch(self._name_the_batch, "status")
        self._draw()
        sent_once_shown(self.layout)

    def __panel__(self) -> pn.Column:
        return self.layout

    def _apply(self) -> None:
        if self.draft.differs and not self.apply.disabled:  # the second of a double click finds nothing to do
            self.draft.apply()

    def _draw(self, *_: object) -> None:
        self.layout.visible = self.draft.differs
        self._is_edit = self.layout.visible and self.draft.is_edit
        problem = ""
        if self._is_edit:
            text = "\n".join(self.draft.changes())
        elif self.layout.visible:
            problem = self.draft.planned().problem()
            text = f"This cannot start yet. {problem}" if problem else "These changes need a new run. This one is kept."
            self.apply.param.update(label="Start a new run", hint="Start from batch 0. This run stays in Compare.")
        else:
            return
        self.apply.disabled = bool(problem)
        self.message.param.update(text=text, look="wrap small notice" + " bad" * bool(problem))
        self._name_the_batch()

    def _name_the_batch(self, *_: object) -> None:
        status = self.draft.workbench.status
        if not self._is_edit:
            return
        if status.batch < status.history.rows and self.draft.edit():
            label, hint = "Fork at", "Make a second run that goes on from here with these changes. This one is kept."
        else:
            label, hint = "Apply from", "Train on with these changes. They become part of the run, and replay with it."
        self.apply.param.update(label=f"{label} batch {status.batch:,}", hint=hint)
