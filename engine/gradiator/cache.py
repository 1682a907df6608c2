"""A cache that keeps what was used most recently."""

from __future__ import annotations

from collections.abc import Callable


class Recent[Key, Value]:
    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries: dict[Key, Value] = {}  # oldest first

    def get(self, key: Key, make: Callable[[], Value]) -> Value:
        value = self._entries.pop(key) if key in self._entries else make()
        self._entries[key] = value
        if len(self._entries) > self._capacity:
            del self._entries[next(iter(self._entries))]
        return value
