"""The one background thread of each device. Trainers take turns on it, which is faster than competing."""

from __future__ import annotations

import math
import threading
import time
import weakref
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from gradiator.backends.base import Backend

REST_SECONDS = 0.012  # for each busy client; see `Worker._serve_one`
SHORTEST_REST, LONGEST_REST = 0.03, 0.3
SHORT_TURN_SECONDS = 0.005


class Client(Protocol):
    goes_first: bool  # such as a teacher: never waits in line, and gets as much time as all the others together

    def answer(self) -> None:
        """Carry out waiting commands and requests. These are quick, and go before anyone's training."""

    def due(self) -> float:
        """When, by time.perf_counter, there is next work to do; infinity for never."""

    def work(self) -> None:
        """Do a short turn of it."""


@dataclass
class Account:
    used: float = 0.0  # seconds of the device
    rests_until: float = 0.0
    queues_until: float = 0.0  # a slow request costs the right to jump the queue for a while
    is_starting: bool = False  # the first turn of work, such as one step, is part of the answer to a click
    latest: dict[bool, float] = field(default_factory=dict)  # the length of its last request, and of its last work

    def cost_of(self, seconds: float, is_request: bool) -> float:
        """One slow turn is forgiven, as it may have compiled, or waited for another thread."""
        before, self.latest[is_request] = self.latest.get(is_request, 0.0), seconds
        return min(seconds, max(before, SHORT_TURN_SECONDS))


class Worker:
    """Whoever has used the least time is next, so a model with slow steps gets no more than one with quick ones."""

    _by_backend: ClassVar[dict[Backend, Worker]] = {}
    _creating = threading.Lock()

    @classmethod
    def of(cls, backend: Backend) -> Worker:
        with cls._creating:
            if backend not in cls._by_backend:
                cls._by_backend[backend] = worker = Worker()
                # A daemon, since any other thread would keep Ctrl-C from ending the program.
                threading.Thread(target=worker._serve, name=f"gradiator-{backend.name}", daemon=True).start()
            return cls._by_backend[backend]

    def __init__(self) -> None:
        self._woken = threading.Condition()
        self._asking: dict[Client, None] = {}
        self._busy: dict[Client, float] = {}  # when each is due; idle clients are not held on to
        self._accounts: weakref.WeakKeyDictionary[Client, Account] = weakref.WeakKeyDictionary()
        self._least_used = 0.0  # a client that was idle starts from here, so that idling earns nothing

    @property
    def crowd(self) -> int:
        """How many clients have work to do."""
        return len(self._busy)

    def wake(self, client: Client) -> None:
        with self._woken:
            self._asking[client] = None
            self._woken.notify()

    def turn(self) -> None:
        """Wait for a client that has something to do, and serve it."""
        with self._woken:
            wait = min(self._busy.values(), default=math.inf) - time.perf_counter()
            if not self._asking and wait > 0:
                self._woken.wait(None if wait == math.inf else wait)
            now = time.perf_counter()
            waiting = {client: self._account(client) for client, due in self._busy.items() if due <= now}
            waiting |= {client: self._account(client) for client in self._asking}
            if not waiting:
                return
            self._least_used = min(account.used for account in waiting.values())
            chosen = min(waiting, key=lambda client: self._place_in_line(client, now))
            is_asking = chosen in self._asking
            self._asking.pop(chosen, None)
        self._serve_one(chosen, is_asking, rivals=len(waiting) - 1)

    def _serve(self) -> None:
        while True:
            self.turn()

    def _account(self, client: Client) -> Account:
        account = self._accounts.setdefault(client, Account())
        account.used = max(account.used, self._least_used)
        return account

    def _place_in_line(self, client: Client, now: float) -> tuple[int, float, bool]:
        account, is_asking = self._accounts[client], client in self._asking
        may_jump = (is_asking or account.is_starting) and now >= account.queues_until
        rank = 0 if is_asking and client.goes_first else 1 if may_jump else 2
        return rank, account.used, not client.goes_first

    def _serve_one(self, client: Client, is_asking: bool, rivals: int) -> None:
        account, start = self._accounts[client], time.perf_counter()
        if is_asking:
            client.answer()
        else:
            client.work()
        end, due = time.perf_counter(), client.due()
        cost = account.cost_of(end - start, is_asking)
        account.used += cost / (max(rivals, 1) if client.goes_first else 1)
        if is_asking or account.is_starting:
            account.queues_until = end + cost * rivals
        account.is_starting = is_asking and (account.is_starting or client not in self._busy)
        if not is_asking:
            rest = 0 if client.goes_first else REST_SECONDS * self.crowd
            account.rests_until = start + min(max(rest, SHORTEST_REST), LONGEST_REST)
        self._busy.pop(client, None)
        if due < math.inf:
            # A turn costs more than a small batch. Runs with a speed limit take fewer and longer ones.
            self._busy[client] = max(due, account.rests_until) if due > end else due
