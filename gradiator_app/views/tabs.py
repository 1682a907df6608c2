"""The card that holds the views of the run's inside, one at a time."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import panel as pn
import param

from gradiator_app import theme
from gradiator_app.views.base import LiveView
from gradiator_app.views.fill import fill_button
from gradiator_app.views.slot import Slot
from gradiator_app.widgets import Button
from gradiator_app.workbench import Workbench


class Tabs(pn.viewable.Viewer):
    active = param.Integer(doc="The position of the view that is open.")

    def __init__(self, workbench: Workbench, views: Sequence[LiveView]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self.slots = [Slot(workbench, view) for view in views]
        self._tabs = [
            Button(functools.partial(self.param.update, active=index), label=view.title, look="tab")
            for index, view in enumerate(views)
        ]
        strip = pn.Row(
            *self._tabs,
            pn.HSpacer(),
            fill_button(workbench, self, "this view"),
            sizing_mode="stretch_width",
            styles={"padding": "0 6px", "border-bottom": theme.CARD["border"]},
        )
        self._body = pn.Column(sizing_mode="stretch_both", styles=theme.SHRINK)
        self.layout = pn.Column(strip, self._body, sizing_mode="stretch_both", styles=theme.CARD)
        self._open()

    def __panel__(self) -> pn.Column:
        return self.layout

    def visible(self) -> list[Slot]:
        return self.slots[self.active : self.active + 1] if self.workbench.shows(self) else []

    @param.depends("active", watch=True)
    def _open(self) -> None:
        for index, (tab, slot) in enumerate(zip(self._tabs, self.slots, strict=True)):
            tab.pressed = slot.layout.visible = index == self.active
            if index == self.active and slot.layout not in self._body:  # a view is only sent once it is opened
                self._body.append(slot.layout)
