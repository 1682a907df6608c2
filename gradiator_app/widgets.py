"""The small controls of the page's frame, as native HTML elements.

Unlike Panel's own, they show any text as plain text, keep their accessible name when they have a hint, and
change without laying the whole page out again, which matters at ten frames a second.
"""

import math
import time
import weakref
from collections.abc import Callable
from importlib.resources import files
from typing import Any, ClassVar

import panel as pn
import param
from bokeh.document import Document
from panel.custom import JSComponent
from panel.io.state import set_curdoc
from param.parameterized import no_instance_params

PANELS_OWN = frozenset(JSComponent.param) | {"esm", "importmap"}

_last_used: weakref.WeakKeyDictionary[Document, float] = weakref.WeakKeyDictionary()


def last_used(document: Document | None) -> float:
    """When, by time.perf_counter, a control on that page was last used."""
    return _last_used.get(document, -math.inf) if document else -math.inf


def static(name: str) -> str:
    return (files("gradiator_app.static") / name).read_text(encoding="utf-8")


def change(target: object, **values: object) -> None:
    """For what every frame sets. Param and Bokeh check even a value that is there already, which adds up."""
    for name, value in values.items():
        if getattr(target, name) != value:
            setattr(target, name, value)


class Control(JSComponent):
    hint = param.String(doc="One sentence, shown on hover.")
    look = param.String(doc="Class names from widgets.css.")

    _stylesheets: ClassVar[list[Any]] = [static("widgets.css")]

    def __init__(self, **params: Any) -> None:
        no_instance_params(type(self))  # copying 30 Parameters for each control is a third of building the page
        super().__init__(**{"margin": 0, "align": "center"} | params)  # type: ignore[no-untyped-call]
        # Or every change of a text would look up the Material theme's files on the disk.
        self._design = None

    def receive(self, data: Any) -> None:
        """Act on what the browser sent."""

    @property
    def _linked_properties(self) -> tuple[str, ...]:
        return ()  # the browser sends messages, and can set nothing

    def _update_model(self, events: Any, msg: dict[str, Any], root: Any, model: Any, doc: Any, comm: Any) -> None:
        if PANELS_OWN.isdisjoint(msg):  # plain data, for which Panel's checks cost more than the change itself
            model.data.update(**msg)
        else:
            super()._update_model(events, msg, root, model, doc, comm)

    def _process_bokeh_event(self, doc: Document, event: Any) -> None:
        with set_curdoc(doc):  # Panel would also mark the whole process as busy, which nothing here shows
            self._process_event(event)

    def _handle_msg(self, data: Any) -> None:
        if document := pn.state.curdoc:
            _last_used[document] = time.perf_counter()
        # Held changes are sent at once and others later, so a mix of the two could arrive out of order.
        with pn.io.hold():
            self.receive(data)


class Text(Control):
    text = param.String()
    role = param.String(doc="An ARIA role, such as alert.")

    _esm = static("text.js")


class Table(Control):
    rows = param.List(doc="Pairs of a name and a value.")

    _esm = static("table.js")


class Button(Control):
    """Every click reaches `on_click`, however quickly it follows the last."""

    label = param.String(doc="Also the accessible name.")
    icon = param.String(doc="The name of a Material icon.")
    disabled = param.Boolean()
    pressed = param.Boolean(None, allow_None=True, doc="For a button that is on or off.")

    _esm = static("button.js")

    def __init__(self, on_click: Callable[[], object], **params: Any) -> None:
        super().__init__(**params)
        self._on_click = on_click

    def receive(self, data: Any) -> None:
        self._on_click()


class Choice(Control):
    """One of a few named options. Setting `value` shows an option; only the user's own pick reaches `on_pick`."""

    label = param.String(doc="The accessible name.")
    options = param.List(doc="Pairs of a value and its text.")
    value = param.String()

    def __init__(self, on_pick: Callable[[str], object], **params: Any) -> None:
        super().__init__(**params)
        self._on_pick = on_pick

    def receive(self, data: Any) -> None:
        if any(data == value for value, _ in self.options):
            self.value = data
            self._on_pick(data)


class Menu(Choice):
    groups = param.Dict({}, doc="The heading that an option stands under, by its value.")

    _esm = static("menu.js")


class Slider(Choice):
    _esm = static("slider.js")


def sent_once_shown[Layout: (pn.Row, pn.Column)](layout: Layout) -> Layout:
    """Leave a hidden layout empty until it is first visible, since each control delays the page by about 10 ms."""
    if layout.visible:
        return layout
    contents, layout.objects = list(layout.objects), []

    def fill(*_: object) -> None:
        layout.param.unwatch(watcher)
        layout.objects = contents

    watcher: Any = layout.param.watch(fill, "visible")
    return layout
