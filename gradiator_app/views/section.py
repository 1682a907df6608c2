"""One part of the sidebar, which folds away under its heading."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

import panel as pn

from gradiator.training.spec import Spec
from gradiator_app.draft import Draft
from gradiator_app.forms import Field
from gradiator_app.widgets import Button, Text

WIDE = {"sizing_mode": "stretch_width", "align": "start"}


class Section(pn.viewable.Viewer):
    title: ClassVar[str]

    def __init__(self, draft: Draft, *contents: Any) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.draft = draft
        self.heading = Button(self._fold, label=self.title, icon="expand_more", look="quiet fold")
        self.summary = Text(look="muted small")
        self.body = pn.Column(*contents, sizing_mode="stretch_width", margin=(0, 10), styles={"gap": "4px"})
        head = pn.Row(self.heading, pn.HSpacer(), self.summary, sizing_mode="stretch_width", margin=(2, 10, 0, 2))
        self.layout = pn.Column(head, self.body, sizing_mode="stretch_width", styles={"flex": "none"})
        draft.param.watch(lambda _: self.draw(), "changed")
        self.draw()

    def __panel__(self) -> pn.Column:
        return self.layout

    def draw(self) -> None:
        """Show the draft."""
        raise NotImplementedError

    def fields(self, paths: Iterable[str]) -> list[Field]:
        """The inputs for settings such as "seed" or "optimizer.lr", less those that have no effect now."""
        found = {path: self._find(path) for path in paths}
        return [self.draft.field(spec, name, path) for path, (spec, name) in found.items() if name in spec.applicable()]

    def edit(self, path: str, value: object) -> None:
        self.draft.set(*self._find(path), value)

    def _find(self, path: str) -> tuple[Spec, str]:
        part, _, name = path.rpartition(".")
        return getattr(self.draft.experiment, part) if part else self.draft.experiment, name

    def _fold(self) -> None:
        self.body.visible = not self.body.visible
        self.heading.icon = "expand_more" if self.body.visible else "chevron_right"
