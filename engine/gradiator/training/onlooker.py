"""`Onlooker`: someone who may look at a Trainer's run, and cannot command it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from gradiator.training.run import Run
from gradiator.training.trainer import Status, Trainer, TrainerState
from gradiator.training.turns import fulfil
from gradiator.training.worker import Worker


class Onlooker:
    """Has the part of `Trainer` that only reads. Its requests take turns of their own, so Pause goes before them."""

    goes_first = False

    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._requests: deque[Callable[[], None]] = deque()
        self._worker = Worker.of(trainer.run.backend)

    @property
    def run(self) -> Run:
        return self._trainer.run

    @property
    def status(self) -> Status:
        return self._trainer.status

    @property
    def state(self) -> TrainerState:
        return self._trainer.state

    def ask[Result](self, request: Callable[[Run], Result]) -> Future[Result]:
        """Call `request(run)` between two batches."""
        future: Future[Result] = Future()
        self._requests.append(lambda: fulfil(future, lambda: request(self.run)))
        self._worker.wake(self)
        return future

    # The rest runs on the device's thread.

    def answer(self) -> None:
        for _ in range(len(self._requests)):
            self._requests.popleft()()

    def due(self) -> float:
        return math.inf

    def work(self) -> None:
        """It never has any."""
