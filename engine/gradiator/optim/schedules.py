"""Learning-rate schedules. A schedule is any function from the batch number to a factor on the rate."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, fields

type Schedule = Callable[[int], float]


@dataclass(frozen=True, kw_only=True)
class Constant:
    """The full rate, after climbing to it over the first `warmup` batches."""

    warmup: int = 0

    def __post_init__(self) -> None:
        for each in fields(self):
            lowest = 1 if each.name in ("steps", "every") else 0
            if not lowest <= (value := getattr(self, each.name)) < math.inf:
                raise ValueError(f"A schedule's {each.name} must be {lowest} or more, not {value}.")

    def __call__(self, batch: int) -> float:
        return (batch + 1) / self.warmup if batch < self.warmup else self.after_warmup(batch)

    def after_warmup(self, batch: int) -> float:
        return 1.0


@dataclass(frozen=True)
class Step(Constant):
    """Multiplied by `gamma` once in `every` batches."""

    every: int
    gamma: float = 0.1

    def after_warmup(self, batch: int) -> float:
        return self.gamma ** (batch // self.every)


@dataclass(frozen=True)
class Linear(Constant):
    """A straight line down to the factor `floor` at batch `steps`, where it stays."""

    steps: int
    floor: float = 0.0

    def after_warmup(self, batch: int) -> float:
        if batch >= self.steps:
            return self.floor
        return self.floor + (1 - self.floor) * self.remaining((batch - self.warmup) / (self.steps - self.warmup))

    def remaining(self, progress: float) -> float:
        return 1 - progress


@dataclass(frozen=True)
class Cosine(Linear):
    """Half a cosine wave down to the factor `floor` at batch `steps`, where it stays."""

    def remaining(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2


SCHEDULES: dict[str, type[Constant]] = {kind.__name__.lower(): kind for kind in (Constant, Linear, Step, Cosine)}
