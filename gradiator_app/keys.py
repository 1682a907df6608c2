"""Keyboard shortcuts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import param
from panel.custom import JSComponent

from gradiator_app.widgets import static


class Keys(JSComponent):
    """Calls an action for each press of its key, which is named as in JavaScript's `KeyboardEvent.key`."""

    keys = param.List()

    _esm = static("keys.js")

    def __init__(self, actions: Mapping[str, Callable[[], object]]) -> None:
        super().__init__(keys=list(actions), width=0, height=0, margin=0)
        self._actions = actions

    def _handle_msg(self, data: Any) -> None:
        if data in self.keys:
            self._actions[data]()
