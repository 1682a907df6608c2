"""Waiting for another thread without going deaf to Ctrl-C."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

SECONDS_AT_A_TIME = 0.2


def interruptibly(wait: Callable[[float], bool], timeout: float | None) -> bool:
    """`wait(timeout)`, in short pieces: on Windows, Python sees a Ctrl-C only once a wait on a lock has ended."""
    deadline = math.inf if timeout is None else time.perf_counter() + timeout
    while (left := deadline - time.perf_counter()) > SECONDS_AT_A_TIME:
        if wait(SECONDS_AT_A_TIME):
            return True
    return wait(max(left, 0))
