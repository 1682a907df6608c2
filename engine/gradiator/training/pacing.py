"""How fast a Trainer plays, and how far."""

from __future__ import annotations

import math
import time
from collections import deque
from dataclasses import dataclass

from gradiator.training.arguments import whole_number
from gradiator.training.run import Run

RATE_SECONDS = 2.0  # the speed shown is the mean over this long
LONGEST_CATCH_UP = 1.0  # seconds; after a longer delay there is no sprint to make it up


class Pace:
    """Holds playing to a speed, in batches a second, and measures the speed that it reaches."""

    def __init__(self, speed: float | None) -> None:
        if speed is not None and not speed > 0:
            raise ValueError(f"speed must be above 0 batches a second, or None for no limit, not {speed}.")
        self.speed = None if speed == math.inf else speed
        self.next_batch_due = 0.0  # by time.perf_counter
        self._progress: deque[tuple[float, int]] = deque()

    def batches_due(self) -> float:
        if self.speed is None:
            return math.inf
        if self.next_batch_due < (now := time.perf_counter()) - LONGEST_CATCH_UP:
            self.next_batch_due = now
        return 1 + (now - self.next_batch_due) * self.speed

    def count(self, batches: int) -> None:
        if self.speed:
            self.next_batch_due += batches / self.speed

    def rate_at(self, batch: int) -> float:
        now = time.perf_counter()
        self._progress.append((now, batch))
        while len(self._progress) > 2 and self._progress[1][0] < now - RATE_SECONDS:
            self._progress.popleft()
        since, first = self._progress[0]
        return (batch - first) / (now - since) if now > since else 0.0


@dataclass(frozen=True)
class End:
    """After so many epochs or batches in all, whichever comes first. With neither, never."""

    epochs: int | None
    batches: int | None

    def __post_init__(self) -> None:
        for name, count in vars(self).items():
            if count is not None:
                vars(self)[name] = whole_number(name, count, 1)

    def batches_left(self, run: Run) -> float:
        by_epochs = math.inf if self.epochs is None else run.batches_until_epoch(self.epochs)
        return min(by_epochs, math.inf if self.batches is None else max(self.batches - run.batch, 0))
