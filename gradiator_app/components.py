"""The Python halves of the page's larger controls. Each has a script in static/, which draws it."""

from collections.abc import Callable, Mapping
from typing import Any

import param

from gradiator_app.widgets import Control, static


def script(*names: str) -> str:
    """dom.js and these scripts as one module, since a component can import nothing from the server."""
    return "\n".join(static(f"{name}.js") for name in ("dom", *names))


def styles(*names: str) -> list[str]:
    return [static(f"{name}.css") for name in ("widgets", *names)]


class Component(Control):
    """Draws its `content`, and reports what the user does to `on_message`."""

    content = param.Dict({})

    def __init__(self, on_message: Callable[[Any], object] = lambda _: None, **params: Any) -> None:
        super().__init__(**{"align": "start"} | params)
        self._on_message = on_message

    def receive(self, data: Any) -> None:
        self._on_message(data)

    def hand_over(self, file: dict[str, str]) -> None:
        """Send a file for the script to save; see `runs.models.download`."""
        self._send_msg(file)


class Dialogs(Control):
    """The browser sends {do, ...}, which calls one of the `actions` with the rest, and is answered in the same form."""

    def __init__(self, actions: Mapping[str, Callable[..., object]], **params: Any) -> None:
        super().__init__(**params)
        self._actions = actions

    def receive(self, data: Any) -> None:
        self._actions[data.pop("do")](**data)

    def answer(self, action: str, **content: Any) -> None:
        self._send_msg({"do": action, **content})
