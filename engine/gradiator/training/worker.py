"""The one background thread of each device. Trainers take turns on it, which is faster than competing."""

from __future__ import annotations

import math
import threading
import time
from typing import ClassVar, Protocol

from gradiator.backends.base import Backend


class Client(Protocol):
    def answer(self) -> None:
        """Carry out waiting commands and requests. These are quick, and go before anyone's training."""

    def due(self) -> float:
        """When, by time.perf_counter, there is next work to do; infinity for never."""

    def work(self) -> None:
        """Do a short turn of it."""


class Worker:
    _by_backend: ClassVar[dict[Backend, Worker]] = {}
    _creating = threading.Lock()

    @classmethod
    def of(cls, backend: Backend) -> Worker:
        with cls._creating:
            if backend not in cls._by_backend:
                cls._by_backend[backend] = Worker(backend.name)
            return cls._by_backend[backend]

    def __init__(self, name: str) -> None:
        self._woken = threading.Condition()
        self._asking: dict[Client, None] = {}
        self._busy: dict[Client, None] = {}  # in the order of their turns; idle clients are not held on to
        # A daemon, since any other thread would keep Ctrl-C from ending the program.
        self.thread = threading.Thread(target=self._serve, name=f"gradiator-{name}", daemon=True)
        self.thread.start()

    def wake(self, client: Client) -> None:
        with self._woken:
            self._asking[client] = None
            self._woken.notify()

    def _serve(self) -> None:
        while True:
            self._turn()

    def _turn(self) -> None:
        with self._woken:
            wait = min((client.due() for client in self._busy), default=math.inf) - time.perf_counter()
            if not self._asking and wait > 0:
                self._woken.wait(None if wait == math.inf else wait)
            asking, self._asking = self._asking, {}
        for client in asking:
            client.answer()
        now = time.perf_counter()
        if chosen := next((client for client in {**self._busy, **asking} if client.due() <= now), None):
            chosen.work()
        queue = [
            *(client for client in {**self._busy, **asking} if client is not chosen),
            *([chosen] if chosen else []),
        ]
        self._busy = {client: None for client in queue if client.due() < math.inf}
