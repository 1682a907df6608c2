"""The one thread that writes autosaves, and that reminds runs when their next one is due."""

from __future__ import annotations

import atexit
import threading
import time
from collections.abc import Callable
from pathlib import Path

SECONDS_BETWEEN_WRITES = 0.5  # of one file, so that a burst of clicks costs one write


class Scribe:
    """Writes the latest capture for each path. One that is overtaken before its turn is never written."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[Path, Callable[[], None]] = {}
        self._reminders: dict[object, tuple[float, Callable[[], object]]] = {}
        self._is_writing = False
        self._hurried = threading.Event()
        self._thread: threading.Thread | None = None

    def add(self, path: Path, write: Callable[[], None]) -> None:
        with self._changed:
            self._waiting[path] = write
            self._changed.notify_all()
        self.start()

    def remind(self, owner: object, due: float, call: Callable[[], object]) -> None:
        """Call that when it is due, by time.monotonic, unless the owner has a reminder already."""
        with self._changed:
            if owner not in self._reminders:
                self._reminders[owner] = due, call
                self._changed.notify_all()

    def cancel_reminder(self, owner: object) -> None:
        with self._changed:
            self._reminders.pop(owner, None)

    def start(self) -> None:
        with self._changed:
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, name="gradiator-autosave", daemon=True)
                self._thread.start()
                atexit.register(self.flush)

    def flush(self, timeout: float | None = None) -> bool:
        """Wait until everything captured so far is on the disk. False if the time ran out first."""
        with self._changed:
            self._hurried.set()
            return self._changed.wait_for(lambda: not self._waiting and not self._is_writing, timeout)

    def _serve(self) -> None:
        while True:
            with self._changed:
                while (seconds := self._call_reminders()) and not self._waiting:
                    self._changed.wait(seconds)
                writes, self._waiting, self._is_writing = list(self._waiting.values()), {}, True
                self._hurried.clear()
            while writes:
                writes.pop(0)()
            with self._changed:
                self._is_writing = False
                self._changed.notify_all()
            self._hurried.wait(SECONDS_BETWEEN_WRITES)

    def _call_reminders(self) -> float:
        """Those that are due. Returns the time until the next."""
        now = time.monotonic()
        for owner in [owner for owner, (due, _) in self._reminders.items() if due <= now]:
            self._reminders.pop(owner)[1]()
        return min((due - now for due, _ in self._reminders.values()), default=3600)
