"""Conditions that stop a run on the very batch, or the very validation, at which they first hold."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from gradiator.training.history import VALIDATION
from gradiator.training.measures import DeadShare, grad_norm

if TYPE_CHECKING:
    from gradiator.graph import Array, Shape
    from gradiator.training.machine import Stretch
    from gradiator.training.step import View
    from gradiator.training.timeline import Timeline

__all__ = ["VALIDATION", "Breakpoint"]

_WORDS = {"grad_norm": "gradient norm", "lr": "learning rate"}


@dataclass(eq=False)
class Breakpoint:
    """It stops a run once. After a rewind to before that batch, it stops the run there again.

    `watch` is "batch" or "epoch" (with `at`); a term, "lr" or "grad_norm" (`above` or `below`);
    "validation <term>" (`above`, `below`, or `rises` times running); or "dead" (`layer`, and a share `above`).
    """

    watch: str
    above: float | None = None
    below: float | None = None
    at: int | None = None
    rises: int | None = None
    layer: str | None = None
    met_at: int | None = None

    def check(self, terms: Iterable[str], layers: Mapping[str, Shape], validates: bool) -> None:
        names = ["batch", "epoch", "lr", "grad_norm", "dead", *terms]
        names += [VALIDATION + term for term in terms if validates]
        if self.watch not in names:
            raise ValueError(f"This run has nothing called {self.watch!r}. It can stop on: {', '.join(names)}.")
        allowed = ["at"] if self.watch in ("batch", "epoch") else ["above", "below"]
        allowed += ["rises"] if self.watch.startswith(VALIDATION) else []
        given = {
            name: limit for name in ("above", "below", "at", "rises") if (limit := getattr(self, name)) is not None
        }
        if len(given) != 1 or not given.keys() <= set(allowed):
            raise ValueError(f"A breakpoint on {self.watch} needs exactly one of: {', '.join(allowed)}.")
        [(name, limit)] = given.items()
        if not math.isfinite(limit) or (name in ("at", "rises") and (limit < 1 or limit % 1)):
            wanted = "a whole number from 1 up" if name in ("at", "rises") else "a finite number"
            raise ValueError(f"{name} must be {wanted}, not {limit}.")
        if self.watch == "dead" and self.layer not in layers:
            raise ValueError(f"A breakpoint on dead units needs layer= to be one of: {', '.join(layers)}.")
        if self.watch == "dead" and not 0 <= limit <= 1:
            raise ValueError(f"The share of dead units is between 0 and 1, so {limit} would mean {limit:.0%}.")

    def __str__(self) -> str:
        if self.at is not None:
            return f"at {self.watch} {self.at}"
        if self.rises is not None:
            return f"when {self.watch} has risen {self.rises} times running"
        side, limit = ("above", self.above) if self.above is not None else ("below", self.below)
        if self.watch == "dead":
            return f"when the share of dead units in layer {self.layer} is {side} {limit:.0%}"
        return f"when {_WORDS.get(self.watch, self.watch)} is {side} {limit:g}"

    @property
    def probe(self) -> View | None:
        """What must be measured on each batch, beyond what a step reports anyway."""
        if self.watch == "dead":
            return DeadShare(str(self.layer))
        return grad_norm if self.watch == "grad_norm" else None

    def is_live(self, batch: int) -> bool:
        return self.met_at is None or batch < self.met_at

    def for_fork(self, batch: int) -> Breakpoint:
        return replace(self, met_at=None if self.is_live(batch) else self.met_at)

    def first_hit(self, stretch: Stretch, timeline: Timeline) -> tuple[int, float] | None:
        """The first batch in the stretch at which the condition holds, and the value there."""
        batches, values = self._series(stretch, timeline)
        if self.rises is not None:
            holds = _rises_running(values) >= self.rises
        elif self.at is not None:
            holds = values == self.at
        else:
            holds = values > self.above if self.above is not None else values < self.below
        found = np.flatnonzero(holds & (batches > stretch.start.batch))
        return (int(batches[found[0]]), float(values[found[0]])) if found.size else None

    def met(self, batch: int, value: float) -> str:
        self.met_at = batch
        shown = f"{value:.0%}" if self.watch == "dead" else f"{value:.4g}"
        return f"Stopped {self}." if self.at is not None else f"Stopped at batch {batch}, {self}: it is {shown}."

    def _series(self, stretch: Stretch, timeline: Timeline) -> tuple[Array, Array]:
        if self.watch == "epoch":
            return np.array([*stretch.epoch_ends.values()]), np.array([*stretch.epoch_ends])
        if self.watch.startswith(VALIDATION):
            term, past = self.watch.removeprefix(VALIDATION), timeline.validation
            end = int(np.searchsorted(past["batch"], stretch.start.batch, "right"))
            recent = slice(max(end - (self.rises or 0), 0), end)
            scores = dict(zip(past["batch"][recent], past[term][recent], strict=True))
            scores |= {batch: terms[term] for batch, terms in stretch.validation.items()}
            return np.array([*scores]), np.array([*scores.values()])
        batches = np.arange(stretch.start.batch, stretch.end.batch) + 1
        name = f"dead {self.layer}" if self.watch == "dead" else self.watch
        return batches, {"batch": batches, **stretch.terms, **stretch.probed}[name]


def _rises_running(values: Array) -> Array:
    """At each value, how many in a row up to it were above the one before."""
    rose = np.diff(values, prepend=math.inf) > 0
    return np.array([*itertools.accumulate(map(int, rose), lambda streak, rise: streak + 1 if rise else 0)])
