"""Keyboard shortcuts."""

from collections.abc import Callable, Mapping
from typing import Any

import param

from gradiator_app.widgets import Control, static


class Keys(Control):
    """Calls an action for each press of its key, which is named as in JavaScript's `KeyboardEvent.key`.

    Each press is first offered to `taken`, which returns True if something else has used it.
    """

    keys = param.List()

    _esm = static("focus.js") + static("cursor.js") + static("keys.js")

    def __init__(self, actions: Mapping[str, Callable[[], object]], taken: Callable[[str], bool]) -> None:
        super().__init__(keys=list(actions))
        self._actions, self._taken = actions, taken

    def receive(self, data: Any) -> None:
        if data in self.keys and not self._taken(data):
            self._actions[data]()
