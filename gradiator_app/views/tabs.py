"""The card that holds the views of the run's inside, one at a time."""

import functools
from collections.abc import Sequence
from typing import cast

import panel as pn
import param

from gradiator_app import theme
from gradiator_app.views.base import LiveView
from gradiator_app.views.download import DOWNLOADABLE, Download
from gradiator_app.views.fill import fill_button
from gradiator_app.views.slot import Slot
from gradiator_app.widgets import Button
from gradiator_app.workbench import Workbench


class Tabs(pn.viewable.Viewer):
    active = param.Integer(doc="The position of the view that is open.")

    def __init__(self, workbench: Workbench, views: Sequence[type[LiveView]]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self.views = views
        self.slots: dict[int, Slot] = {}  # a view is only built and sent once it is opened
        self._tabs = [
            Button(functools.partial(self.param.update, active=index), label=view.title, look="tab")
            for index, view in enumerate(views)
        ]
        strip = pn.Row(
            *self._tabs,
            pn.HSpacer(),
            Download(workbench, "this view", lambda: self.views[self.active].title),
            fill_button(workbench, self, "this view"),
            sizing_mode="stretch_width",
            styles={"padding": "0 6px", "border-bottom": theme.CARD["border"]},
        )
        self._body = pn.Column(sizing_mode="stretch_both", styles=theme.SHRINK)
        self.layout = pn.Column(strip, self._body, sizing_mode="stretch_both", styles=theme.CARD)
        self.layout.css_classes = self._body.css_classes = [DOWNLOADABLE]
        self._hidden: Sequence[str] = ()
        self._own: list[int] = []  # the views that are made for the current run
        workbench.param.watch(self._follow_run, "trainer")
        self._follow_run()
        self._open()

    def __panel__(self) -> pn.Column:
        return self.layout

    def bring_up[Shown: LiveView](self, kind: type[Shown]) -> Shown:
        """Open a view's tab, and return the view."""
        self.active = self.views.index(kind)
        return cast(Shown, self.slots[self.active].view)

    def offers(self, kind: type[LiveView]) -> bool:
        return kind in self.views and bool(self._tabs[self.views.index(kind)].visible)

    def hide(self, titles: Sequence[str]) -> None:
        """Take these tabs off the page, and bring the others back."""
        self._hidden = titles
        self._follow_run()

    def visible(self) -> list[Slot]:
        return [self.slots[self.active]] if self.workbench.shows(self) else []

    def _follow_run(self, *_: object) -> None:
        suits = [view.title not in self._hidden and view.is_made_for(self.workbench.status.run) for view in self.views]
        before, self._own = self._own, [index for index, suited in enumerate(suits) if suited]
        for tab, suited in zip(self._tabs, suits, strict=True):
            tab.visible = suited is not False
        if suits[self.active] is False or (self._own and self._own != before):
            self.active = next(iter(self._own or (index for index, tab in enumerate(self._tabs) if tab.visible)), 0)

    @param.depends("active", watch=True)
    def _open(self) -> None:
        for index, tab in enumerate(self._tabs):
            tab.pressed = index == self.active
        for index, slot in self.slots.items():
            slot.layout.visible = index == self.active
        if self.active not in self.slots:
            self.slots[self.active] = Slot(self.workbench, self.views[self.active](self.workbench))  # type: ignore[call-arg]
            self._body.append(self.slots[self.active].layout)
