"""A run's past: what each batch scored, the edits made on the way, and snapshots to replay from."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from gradiator.graph import FLOAT, INT, Array
from gradiator.training import capacity
from gradiator.training.history import History
from gradiator.training.machine import Stretch
from gradiator.training.state import OPTIMIZER, Settings, State, with_slots

SNAPSHOT_BUDGET = 256 * 2**20
MOST_SNAPSHOTS = 1000  # for tiny models, whose snapshots are mostly Python overhead
ARRAY_OVERHEAD = 160  # bytes for each array's object and its entry in a dict


@dataclass(frozen=True, eq=False)
class Edit:
    """A change made when `batch` batches were done. It holds its results, so it replays exactly."""

    batch: int
    description: str
    settings: Settings  # from then on
    arrays: Mapping[str, Array]  # written over the state's
    forgotten: tuple[str, ...]  # parameters whose optimizer state starts again

    def applied_to(self, state: State) -> State:
        dropped = tuple(f"{OPTIMIZER}{name}/" for name in self.forgotten)
        kept = {name: array for name, array in state.arrays.items() if not name.startswith(dropped)}
        return replace(state, arrays=with_slots({**kept, **self.arrays}, self.settings), settings=self.settings)


class Timeline:
    """The state at a batch includes the edits made at that batch."""

    def __init__(self, origin: State, terms: Iterable[str], budget: int = SNAPSHOT_BUDGET) -> None:
        self.origin = origin  # batch 0, before any edit
        self.budget = capacity.snapshot_budget(budget)
        empty = {name: np.empty(0, FLOAT) for name in terms}
        self.history = History({**empty, "lr": np.empty(0), "seconds": np.empty(0, FLOAT)})
        self.validation = History({"batch": np.empty(0, INT), **empty})
        self.health = History({"batch": np.empty(0, INT)})  # each layer's figures, at batches that a Trainer sampled
        self.edits: tuple[Edit, ...] = ()
        self.snapshots = [origin]  # by batch
        self._batches = [0]
        self._passing: State | None = None
        self.pinned: set[int] = set()  # batches whose snapshots are never thinned out
        # Batches before `exact_from` were trained under another fingerprint, so replaying them may differ.
        self.exact_from = 0
        self.written_by: tuple[dict[str, str], int] | None = None  # that fingerprint, and its own `exact_from`

    @property
    def tip(self) -> int:
        """The last batch recorded."""
        return self.history.rows

    @property
    def nbytes(self) -> int:
        """Any thread may ask. What is shared with a fork counts for both."""
        states = sum(state.nbytes + ARRAY_OVERHEAD * len(state.arrays) for state in {self.origin, *self.snapshots})
        edits = sum(array.nbytes for edit in self.edits for array in edit.arrays.values())
        return states + edits + self.history.nbytes + self.validation.nbytes + self.health.nbytes

    def record(self, stretch: Stretch, until: int, seconds_each: float) -> None:
        """Add what is new, up to a batch. A replay of recorded batches leaves the record as it stands."""
        terms = {**stretch.terms, "seconds": np.full(stretch.count, seconds_each, FLOAT)}
        new = slice(self.tip - stretch.start.batch, until - stretch.start.batch)
        self.history = self.history.extended({name: values[new] for name, values in terms.items()})
        for batch, scores in stretch.validation.items():
            if batch <= until:
                self.record_validation(batch, scores)

    def is_past_validations(self, batch: int) -> bool:
        return self.validation.rows == 0 or batch > self.validation["batch"][-1]

    def record_validation(self, batch: int, scores: Mapping[str, float]) -> None:
        if self.is_past_validations(batch) and math.isfinite(scores["loss"]):
            row = {name: np.array([score]) for name, score in {"batch": batch, **scores}.items()}
            self.validation = self.validation.extended(row)

    def add_edit(self, edit: Edit, edited: State) -> None:
        """Record an edit at the tip, with the state that it leaves."""
        self.edits += (edit,)
        self.keep(edited)

    def next_edit(self, after: int) -> float:
        return next((edit.batch for edit in self.edits if edit.batch > after), math.inf)

    def edited(self, state: State) -> State:
        """A state that training has just reached, with the edits of its batch applied."""
        for edit in self.edits:
            if edit.batch == state.batch:
                state = edit.applied_to(state)
        return state

    def settings_at(self, batch: int) -> Settings:
        return next((edit for edit in reversed(self.edits) if edit.batch <= batch), self.origin).settings

    def nearest(self, batch: int) -> State:
        """The last snapshot at or before a batch."""
        return self.snapshots[bisect.bisect_right(self._batches, batch) - 1]

    def keep_for_now(self, state: State) -> None:
        """A snapshot that gives way to the next of its kind, so that stepping one by one reuses its memory."""
        if self.nearest(state.batch).batch == state.batch:
            return
        passing, self._passing = self._passing, state
        if passing and self.nearest(passing.batch) is passing and passing.batch not in self.pinned:
            place = bisect.bisect_left(self._batches, passing.batch)
            del self.snapshots[place], self._batches[place]
        self.keep(state)

    def keep(self, state: State) -> None:
        place = bisect.bisect_left(self._batches, state.batch)
        replaced = slice(place, bisect.bisect_right(self._batches, state.batch))
        self.snapshots[replaced], self._batches[replaced] = [state], [state.batch]
        kept = [state.batch, *self.pinned]
        while len(self.snapshots) > max(min(self.budget // max(state.nbytes, 1), MOST_SNAPSHOTS), len(kept) + 1):
            # Drop the snapshot whose loss leaves the shortest stretch to replay.
            batches = np.array([*self._batches, 2 * self._batches[-1]])
            gaps = np.where(np.isin(batches[1:-1], kept), np.inf, batches[2:] - batches[:-2])
            dropped = int(gaps.argmin()) + 1
            del self.snapshots[dropped], self._batches[dropped]

    def branch(self, batch: int) -> Timeline:
        """The past up to a batch, with a future of its own. Snapshots are shared, as they never change."""
        branch = Timeline(self.origin, (), self.budget)
        branch.history = self.history.prefix(batch)
        branch.validation = self.validation.prefix(int(np.searchsorted(self.validation["batch"], batch, "right")))
        branch.health = self.health.prefix(int(np.searchsorted(self.health["batch"], batch)))
        branch.edits = tuple(edit for edit in self.edits if edit.batch <= batch)
        kept = bisect.bisect_right(self._batches, batch)
        branch.snapshots, branch._batches = self.snapshots[:kept], self._batches[:kept]
        branch.exact_from = min(self.exact_from, batch)
        branch.pinned = {branch.exact_from}
        return branch
