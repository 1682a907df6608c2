"""What a sweep has found so far. It is immutable, so any thread can read it."""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from gradiator.graph import Array
from gradiator.training.history import VALIDATION, History
from gradiator.training.sweeps.grid import label, written

__all__ = ["VALIDATION", "Curve", "Member", "Results", "Row"]

type Outcome = Literal["waiting", "finished", "diverged", "failed", "cancelled"]
HIGHER_IS_BETTER = ("accuracy", "exact", "agreement", "in order")
COUNTS = ("batches", "epochs")  # in a summary, but no scores


@dataclass(frozen=True, eq=False)
class Member:
    """One run of a sweep. One that diverged has its history up to the last good batch."""

    settings: Mapping[str, Any]
    seed: int
    outcome: Outcome = "waiting"
    message: str = ""  # why it diverged or failed
    history: History = field(default_factory=History, repr=False)
    validation: History = field(default_factory=History, repr=False)
    summary: Mapping[str, float] = field(default_factory=dict, repr=False)
    path: Path | None = field(default=None, repr=False)  # its saved run
    reused: bool = False  # whether an earlier sweep had trained it

    @property
    def label(self) -> str:
        return label({**self.settings, "seed": self.seed})


class Curve(NamedTuple):
    """A term over the seeds. `count` says how many of them reached each batch, and `spread` is their deviation."""

    batch: Array
    mean: Array
    spread: Array
    count: Array  # type: ignore[assignment]


@dataclass(frozen=True, eq=False)
class Row:
    """One combination of settings, with a member for each seed. Its scores are those of the finished members."""

    members: Sequence[Member]

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.members[0].settings

    @property
    def label(self) -> str:
        return label(self.settings)

    @property
    def outcome(self) -> str:
        """Such as "finished 5 of 5" or "diverged 3 of 5"."""
        counts = Counter(member.outcome for member in self.members)
        told = sorted(counts.keys() - {"finished"}) or ["finished"]
        return ", ".join(f"{outcome} {counts[outcome]} of {len(self.members)}" for outcome in told)

    @functools.cached_property
    def scores(self) -> dict[str, list[float]]:
        found: dict[str, list[float]] = {}
        for member in self.members:
            for name, score in member.summary.items() if member.outcome == "finished" else ():
                found.setdefault(name, []).append(score)
        return found

    @property
    def mean(self) -> dict[str, float]:
        return {name: float(np.mean(scores)) for name, scores in self.scores.items()}

    @property
    def spread(self) -> dict[str, float]:
        """The sample standard deviation, which takes two members. Float32's rounding counts as none."""
        spreads = {name: float(np.std(scores, ddof=1)) for name, scores in self.scores.items() if len(scores) > 1}
        return {name: 0.0 if spread < 1e-6 * abs(self.mean[name]) else spread for name, spread in spreads.items()}

    def curve(self, term: str = "loss") -> Curve:
        """For a term of the history, or one such as "validation loss". Diverged members count as far as they came."""
        lines = [line for member in self.members if (line := _line(member, term))]
        batches = np.unique(np.concatenate([np.empty(0, int), *(at for at, _ in lines)]))
        values = np.full((len(lines), len(batches)), np.nan)
        for row, (at, scores) in zip(values, lines, strict=True):
            row[np.searchsorted(batches, at)] = scores
        known = np.ma.masked_invalid(values)
        spread = known.std(0, ddof=1) if len(lines) > 1 else np.zeros(len(batches))
        return Curve(batches, np.ma.filled(known.mean(0), np.nan), np.ma.filled(spread, 0), known.count(0))


def _line(member: Member, term: str) -> tuple[Array, Array] | None:
    if term in member.history:
        return np.arange(member.history.rows), member.history[term]
    if term.startswith(VALIDATION) and (name := term.removeprefix(VALIDATION)) in member.validation:
        return member.validation["batch"].astype(int), member.validation[name]
    return None


@dataclass(frozen=True, eq=False)
class Results:
    members: Sequence[Member]  # seed by seed

    @property
    def done(self) -> int:
        """How many members have finished, diverged or failed."""
        return sum(member.outcome not in ("waiting", "cancelled") for member in self.members)

    @property
    def settings(self) -> list[str]:
        return list(self.members[0].settings)

    @functools.cached_property
    def rows(self) -> list[Row]:
        count = sum(member.seed == self.members[0].seed for member in self.members)
        return [Row(self.members[start::count]) for start in range(count)]

    @property
    def scores(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.scores if name not in COUNTS))

    def curves(self, term: str = "loss") -> dict[str, Curve]:
        """By each row's label."""
        curves = {row.label: row.curve(term) for row in self.rows}
        if self.scores and not any(len(curve.batch) for curve in curves.values()):
            raise ValueError(f"No member recorded {term!r}. The scores are: {', '.join(self.scores)}.")
        return curves

    def table(self, sort_by: str | None = None, descending: bool | None = None) -> list[Row]:
        """By a setting, or by a score with the best first. Rows without that score come last."""
        if sort_by in self.settings:
            return sorted(self.rows, key=lambda row: _order(row.settings[sort_by or ""]), reverse=bool(descending))
        if sort_by is not None and self.scores and sort_by not in self.scores:
            raise ValueError(f"There is no column {sort_by!r}. Sort by: {', '.join(self.settings + self.scores)}.")
        score = sort_by or ("validation loss" if "validation loss" in self.scores else "loss")
        sign = -1 if (score.endswith(HIGHER_IS_BETTER) if descending is None else descending) else 1
        return sorted(self.rows, key=lambda row: sign * row.mean.get(score, sign * math.inf))

    def cells(self, sort_by: str | None = None, descending: bool | None = None) -> list[list[str]]:
        """The table in words, with its heading first."""
        rows = [
            [*map(written, row.settings.values()), *(_score(row, name) for name in self.scores), row.outcome]
            for row in self.table(sort_by, descending)
        ]
        return [[*self.settings, *self.scores, "outcome"], *rows]

    def __repr__(self) -> str:
        cells = self.cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _order(value: Any) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (math.inf, written(value))


def _score(row: Row, name: str) -> str:
    spread = f" ± {row.spread[name]:.2g}" if name in row.spread else ""
    return f"{row.mean[name]:.4g}{spread}" if name in row.scores else "-"
