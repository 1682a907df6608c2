"""One part of the sidebar, which folds away under its heading."""

from collections.abc import Sequence
from typing import Any, ClassVar

import panel as pn

from gradiator_app import tuning
from gradiator_app.draft import Draft
from gradiator_app.forms import Field
from gradiator_app.widgets import Button, Text, sent_once_shown

WIDE = {"sizing_mode": "stretch_width", "align": "start"}


class Section(pn.viewable.Viewer):
    title: ClassVar[str]
    starts_folded: ClassVar[bool] = False

    def __init__(self, draft: Draft, *contents: Any) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.draft = draft
        self.heading = Button(self._fold, label=self.title, icon="expand_more", look="quiet fold")
        self.summary = Text(look="muted small")
        self.body = pn.Column(
            *contents, sizing_mode="stretch_width", margin=(0, 10), styles={"gap": "4px", "flex": "none"}
        )
        head = pn.Row(self.heading, pn.HSpacer(), self.summary, sizing_mode="stretch_width", margin=(2, 10, 0, 2))
        self.layout = pn.Column(head, self.body, sizing_mode="stretch_width", styles={"flex": "none"})
        draft.param.watch(lambda _: self.draw(), "changed")
        self.draw()
        if self.starts_folded:
            self._fold()
        sent_once_shown(self.body)
        sent_once_shown(self.layout)

    def __panel__(self) -> pn.Column:
        return self.layout

    def draw(self) -> None:
        """Show the draft."""
        raise NotImplementedError

    def fields(self, paths: Sequence[str]) -> list[Field]:
        """The inputs for settings such as "seed" or "optimizer.lr", less those that have no effect now."""
        fields = {field.key: field for field in self.draft.tunables([*filter(tuning.is_tunable, paths)])}
        for path in paths:
            if not tuning.is_tunable(path) and self.draft.workbench.experiment:
                spec, name = tuning.find(self.draft.experiment, path)
                if name in spec.applicable():
                    fields[path] = self.draft.field(spec, name, path)
        return [fields[path] for path in paths if path in fields]

    def edit(self, path: str, value: object) -> None:
        if tuning.is_tunable(path):
            self.draft.tune(path, value)
        else:
            self.draft.set(*tuning.find(self.draft.experiment, path), value)

    def _fold(self) -> None:
        self.body.visible = not self.body.visible
        self.heading.icon = "expand_more" if self.body.visible else "chevron_right"
