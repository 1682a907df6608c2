"""Timing something that can be called again and again."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable


def microseconds(call: Callable[[], object], steps: int = 1, seconds: float = 0.3) -> float:
    """For each of the call's steps: the median of three rounds, after two calls to warm up."""
    call()
    call()
    rounds = []
    for _ in range(3):
        started, done = time.perf_counter(), 0
        while time.perf_counter() - started < seconds:
            call()
            done += steps
        rounds.append((time.perf_counter() - started) / done * 1e6)
    return round(statistics.median(rounds), 1)
