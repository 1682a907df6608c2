"""Taking the class along when the teacher opens a view or moves through a walk. Between times, they may look around."""

from typing import TYPE_CHECKING, NamedTuple

import panel as pn

if TYPE_CHECKING:
    from gradiator_app.runs.desk import Desk
    from gradiator_app.sharing.follower import Window
    from gradiator_app.views.base import LiveView
    from gradiator_app.views.tabs import Tabs


class Focus(NamedTuple):
    view: type[LiveView]
    place: object  # see `LiveView.place`


class Leading:
    def __init__(self, tabs: Tabs, desk: Desk) -> None:
        self._tabs, self._desk = tabs, desk
        self._told: Focus | None = None

    def __call__(self) -> None:
        view = self._tabs.slots[self._tabs.active].view
        if (focus := Focus(type(view), view.place())) != self._told:  # or two tabs of the teacher's would take turns
            self._desk.focus = self._told = focus


class Following:
    def __init__(self, tabs: Tabs, window: Window) -> None:
        self._tabs, self._window = tabs, window
        self._seen: Focus | None = None

    def __call__(self) -> None:
        focus, seen, tabs = self._window.focus, self._seen, self._tabs
        if focus is seen or focus is None or not tabs.offers(focus.view):
            return
        self._seen = focus
        if seen is None or focus.view is not seen.view or focus.place is not None:
            with pn.io.hold():
                view = tabs.bring_up(focus.view)
                if focus.place is not None:
                    view.go_to(focus.place)
