"""Where the time and the memory of a step go."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass

from gradiator.training.machine import Machine
from gradiator.training.step import Step, View, score, train
from gradiator.val import Val

SLICE_SECONDS = 0.01  # steps are timed in groups of about this length


@dataclass(frozen=True)
class Profile:
    """Times are in seconds. The parts of a step are fused, so each is the extra time that including it takes."""

    forward: float
    backward: float
    update: float
    dispatches: int  # kernels on a GPU, or calls to NumPy
    memory: dict[str, int]  # bytes for the "state", the "data" and the working memory of a "step"


def measure(spare: Callable[[], Machine], seconds: float) -> Generator[None, None, Profile]:
    """Yields after every few steps, so that others can have the device. It spoils the state of each `spare()`."""
    times = []
    for view in (score, _through_backward, train):
        times.append((yield from _time(spare, view, seconds / 3)))
    forward, backward, whole = times
    backward = min(max(backward, forward), whole)
    forward, machine = min(forward, backward), spare()
    return Profile(
        forward, backward - forward, whole - backward, machine.next_program(train).dispatches, machine.memory
    )


def _through_backward(step: Step) -> dict[str, Val]:
    """Reads every gradient, or the compiler would leave the work out."""
    return {**step.terms, "grad_norm": step.grad_norm}


def _time(spare: Callable[[], Machine], view: View, seconds: float) -> Generator[None, None, float]:
    spare().repeat(view, 1)  # compiles it
    steps, spent, best = 1, 0.0, float("inf")
    while spent < seconds:
        yield
        machine = spare()
        started = time.perf_counter()
        machine.repeat(view, steps)
        took = time.perf_counter() - started
        spent, best, steps = spent + took, min(best, took / steps), steps * (2 if took < SLICE_SECONDS else 1)
    yield
    return best
