"""Work that is too slow for the server's event loop."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

# Python runs one thread at a time, so a whole class starting at once would leave the event loop next to nothing.
_guests = threading.Semaphore(3)


class Background:
    """One job at a time, on a thread that lasts while there are any. Unlike a pool's, it never keeps Ctrl-C waiting."""

    def __init__(self, name: str, for_guest: bool = False) -> None:
        self._name = name
        self._permit: contextlib.AbstractContextManager[Any] = _guests if for_guest else contextlib.nullcontext()
        self._jobs: deque[tuple[Future[Any], Callable[[], Any]]] = deque()  # the first is under way
        self._lock = threading.Lock()

    def submit[Result](self, job: Callable[[], Result]) -> Future[Result]:
        future: Future[Result] = Future()
        with self._lock:
            self._jobs.append((future, job))
            if len(self._jobs) == 1:
                threading.Thread(target=self._serve, name=f"gradiator-{self._name}", daemon=True).start()
        return future

    def _serve(self) -> None:
        while True:
            with self._permit:
                self._do(*self._jobs[0])
            with self._lock:
                self._jobs.popleft()
                if not self._jobs:
                    return

    @staticmethod
    def _do(future: Future[Any], job: Callable[[], Any]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)
