"""The foot of the sidebar, which appears when the draft differs from the run."""

from __future__ import annotations

import panel as pn

from gradiator_app import theme
from gradiator_app.draft import Draft
from gradiator_app.views.section import WIDE
from gradiator_app.widgets import Button, Text


class ApplyBar(pn.viewable.Viewer):
    """Replacing a trained run takes two clicks in different places, so that a double click cannot do it."""

    def __init__(self, draft: Draft) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.draft, self._is_asking = draft, False
        self.message = Text(role="status", **WIDE)
        self.left, self.right = Button(self._click_left), Button(self._click_right)
        self.layout = pn.Column(
            self.message,
            pn.Row(self.left, pn.HSpacer(), self.right, sizing_mode="stretch_width"),
            sizing_mode="stretch_width",
            styles={"flex": "none", "gap": "6px", "padding": "8px 10px", "border-top": theme.CARD["border"]},
        )
        draft.param.watch(lambda _: self._draw(), "changed")
        draft.workbench.param.watch(lambda _: self._draw(), "starting")
        self._draw()

    def __panel__(self) -> pn.Column:
        return self.layout

    def _click_left(self) -> None:
        """Start a new run or, while the question stands, keep the old."""
        if self._is_asking:
            self._draw()
        elif self.draft.batches_at_stake:
            self._draw(asking=True)
        elif self.draft.differs and not self.draft.experiment.problem():
            self.draft.apply()

    def _click_right(self) -> None:
        if self._is_asking:
            self.draft.apply()
        elif self.draft.differs:
            self.draft.revert()

    def _draw(self, asking: bool = False) -> None:
        self._is_asking, problem = asking, self.draft.experiment.problem() if self.draft.differs else ""
        self.layout.visible = self.draft.differs
        if asking:
            batches = self.draft.batches_at_stake
            text = f"A new run replaces this one, and its {batches:,} trained batch{'es' * (batches != 1)}."
            self.left.param.update(label="Keep this run", look="", disabled=False)
            self.right.param.update(label="Replace it", look="bad")
        else:
            text = f"This cannot start yet. {problem}" if problem else "These changes are not in the run yet."
            self.left.param.update(label="Start a new run", look="primary", disabled=bool(problem))
            self.right.param.update(label="Undo changes", look="")
        self.message.param.update(text=text, look="wrap small" + " bad" * bool(problem))
