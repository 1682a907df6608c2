"""A run's state on its device, and the compiled programs that step it and look at it."""

from __future__ import annotations

import functools
import math
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gradiator.backends.base import JOINED, Arrays, Backend, Call, Memory, Program
from gradiator.data.dataset import Dataset, Split
from gradiator.graph import FLOAT, INT, Array, Graph
from gradiator.ops.random import scramble
from gradiator.tracing import Trace
from gradiator.training.batches import BatchOrder, evaluation_size
from gradiator.training.programs import Memories, Programs
from gradiator.training.recipe import Given, Rows
from gradiator.training.state import MODEL, Position, Settings, State
from gradiator.training.step import View, score, train

# Runs on one dataset share its copy on the device, which goes when the last of them does.
_uploaded: weakref.WeakValueDictionary[tuple[Dataset, Backend, int], Memory] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class Extras:
    """What to read while training. None of it changes the steps."""

    validate_every: int | None = 0  # in batches; 0 for never, None for once an epoch
    probes: Sequence[View] = ()  # views of each batch, just before its update
    state: bool = False  # a copy of the state at the end
    weights: bool = False  # or of only the weights, for `Machine.weights`

    def validates_at(self, position: Position) -> bool:
        if self.validate_every is None:
            return position.row == 0
        return self.validate_every > 0 and position.batch % self.validate_every == 0


@dataclass
class Stretch:
    """What some batches in a row reported."""

    start: Position
    end: Position
    terms: Arrays = field(default_factory=dict)  # a value for each batch
    probed: Arrays = field(default_factory=dict)
    validation: dict[int, dict[str, float]] = field(default_factory=dict)  # by batch number
    epoch_ends: dict[int, int] = field(default_factory=dict)  # the batch that completed each epoch
    is_finite: bool = True  # the losses, the gradient norms and the state at the end
    state: State | None = None

    @property
    def count(self) -> int:
        return self.end.batch - self.start.batch


class Machine:
    def __init__(self, programs: Programs, state: State) -> None:
        self._programs, self._recipe, self._backend = programs, programs.recipe, programs.backend
        self._order = BatchOrder(len(data := self._recipe.data))
        self._layout: dict[str, Any] = {}
        self._losses = self._backend.losses
        key = (data, self._backend, self._losses)
        self._data = _uploaded[key] = _uploaded.get(key) or self._backend.memory(data.arrays())
        self.load(state)

    @property
    def is_lost(self) -> bool:
        return self._losses != self._backend.losses

    def load(self, state: State) -> None:
        arrays = {**state.arrays, **state.settings.inputs}
        layout = {name: array.shape for name, array in arrays.items()}
        if layout == self._layout:
            self._memory.write(arrays)
        else:
            # A buffer may hold infinities on purpose, as a mask does.
            watched = [name for name, each in state.arrays.items() if each.dtype == FLOAT and np.isfinite(each).all()]
            if self._layout:
                self._programs.forget(Memories(self._memory, self._data))
            self._layout = {}  # in case there is no room for the new one
            self._memory: Memory = self._backend.memory(arrays, watched)
            self._is_finite = self._backend.compile(_finite_check(self._memory.joined_size), [self._memory])
        self._layout, self._names = layout, list(state.arrays)
        self.settings: Settings = state.settings
        self.position: Position = state.position
        self._weights: Callable[[], Arrays] | None = None

    def save(self) -> Callable[[], State]:
        """Start copying the state. Calling the result waits for the copy."""
        arrays, settings, position = self._memory.read(self._names), self.settings, self.position
        return lambda: State(arrays(), settings, position)

    def weights(self) -> Callable[[], Arrays]:
        """Start copying the model's part of the state, unless that is under way."""
        self._weights = self._weights or self._memory.read([name for name in self._names if name.startswith(MODEL)])
        return self._weights

    def next_rows(self) -> Array:
        rows: Array = self._order.take(self.position, self.settings, 1)[0][0]
        return rows

    def next_feeds(self) -> Arrays:
        """All that the next batch is fed."""
        feeds = {name: rows[0] for name, rows in self._feeds(np.array([self.position.batch])).items()}
        return {**feeds, "rows": self.next_rows()}

    def train(self, count: int, extras: Extras) -> Callable[[], Stretch]:
        """Start `count` batches. Calling the result waits for them."""
        start, every = self.position, extras.validate_every
        feeds = self._feeds(np.arange(start.batch, start.batch + count))
        epoch_ends = {}
        calls: list[Call] = []
        roles: list[str | int] = []  # what each call is for; a number is the batch that a validation follows

        def add(role: str | int, new: Sequence[Call]) -> None:
            calls.extend(new)
            roles.extend([role] * len(new))

        while (done := self.position.batch - start.batch) < count:
            if self.position.batch == 0 and every != 0:
                add(0, self._validation_calls())
            most = 1 if extras.probes else min(count - done, every - self.position.batch % every if every else count)
            rows, after = self._order.take(self.position, self.settings, most)
            fed = {"rows": rows, **{name: each[done : done + len(rows)] for name, each in feeds.items()}}
            batch = Rows("train", rows.shape[1])
            add("probed", [Call(self.program(probe, batch, True), 1, fed) for probe in extras.probes])
            add("terms", [Call(self.program(train, batch, True), len(rows), fed)])
            self.position = after
            if after.row == 0:
                epoch_ends[after.epoch] = after.batch
            if extras.validates_at(after):
                add(after.batch, self._validation_calls())
        # NaN and infinity never leave a weight once they are in it, so one check at the end is enough.
        add("finite", [Call(self._is_finite, 1, {})])
        outputs, end, settings = self._backend.launch(calls), self.position, self.settings
        saving, self._weights = (self.save() if extras.state else None), None
        if extras.weights and not extras.state:
            self.weights()

        def wait() -> Stretch:
            by_role: dict[str | int, list[tuple[Call, Arrays]]] = {}
            for role, call, output in zip(roles, calls, outputs(), strict=True):
                by_role.setdefault(role, []).append((call, output))
            terms, probed, finite = (_joined(by_role.get(role, [])) for role in ("terms", "probed", "finite"))
            terms["lr"] = feeds["schedule"] * settings.lr
            data = self._recipe.data
            validation = {role: _averaged(results, data) for role, results in by_role.items() if isinstance(role, int)}
            is_finite = finite["finite"][0] and np.isfinite(terms["loss"] + terms.get("grad_norm", 0)).all()
            state = saving() if saving else None
            return Stretch(start, end, terms, probed, validation, epoch_ends, bool(is_finite), state)

        return wait

    def evaluate(self, split: Split = "validation") -> dict[str, float]:
        calls = self._validation_calls(split)
        return _averaged(list(zip(calls, self._backend.launch(calls)(), strict=True)), self._recipe.data, split)

    def look(self, view: View, batch: Rows | Given, fed: Mapping[str, Array], training: bool) -> Arrays:
        """Run a view once, with the noise that the next batch will get."""
        feeds = self._feeds(np.array([self.position.batch])) | {name: each[None] for name, each in fed.items()}
        [outputs] = self._backend.launch([Call(self.program(view, batch, training), 1, feeds)])()
        return {name: rows[0] for name, rows in outputs.items()}

    def repeat(self, view: View, steps: int) -> None:
        """Run a view on the next batch again and again, for timing. The view `train` spoils the state."""
        feeds = {name: np.repeat(each[None], steps, 0) for name, each in self.next_feeds().items()}
        self._backend.launch([Call(self.next_program(view), steps, feeds)])()

    def next_program(self, view: View) -> Program:
        return self.program(view, Rows("train", len(self.next_rows())), True)

    @property
    def state_bytes(self) -> int:
        return self._memory.nbytes

    @property
    def memory(self) -> dict[str, int]:
        """The bytes that training takes on the device."""
        return {"state": self._memory.nbytes, "data": self._data.nbytes, "step": self.next_program(train).nbytes}

    def program(self, view: View, batch: Rows | Given, training: bool) -> Program:
        return self._programs.get(Memories(self._memory, self._data), view, self.settings, batch, training)

    def _validation_calls(self, split: Split = "validation") -> list[Call]:
        total = self._recipe.data.size(split)
        size = evaluation_size(self.settings.batch_size)
        rows, whole = np.arange(total, dtype=INT), total - total % size
        calls = []
        for part in (rows[:whole].reshape(-1, size), rows[whole:][None]):
            if part.size:
                # Noise that depends on the rows alone makes one validation comparable with the next.
                feeds = {"rows": part, "noise key": self._noise_keys(-1 - part[:, 0])}
                feeds["batch number"] = np.full(len(part), self.position.batch, INT)
                calls.append(Call(self.program(score, Rows(split, part.shape[1]), False), len(part), feeds))
        return calls

    def _feeds(self, batches: Array) -> Arrays:
        schedule = self.settings.schedule
        factors = np.array([*map(schedule, batches.tolist())], float) if schedule else np.ones(len(batches))
        if not (valid := (factors >= 0) & (factors < math.inf)).all():
            wrong = int(np.argmin(valid))
            raise ValueError(f"The schedule gave {factors[wrong]} for batch {batches[wrong]}. It must give 0 or more.")
        return {
            "batch number": batches.astype(INT),
            "noise key": self._noise_keys(batches),
            "schedule": factors,
        }

    def _noise_keys(self, counters: Array) -> Array:
        seed = scramble.numpy(np.ones(1, INT), np.array([self.settings.seed], np.uint32).view(INT))
        return scramble.numpy(seed, counters.astype(INT))


@functools.lru_cache(maxsize=32)
def _finite_check(size: int) -> Graph:
    with Trace() as trace:
        return trace.graph({"finite": trace.input(JOINED, (size,), FLOAT).isfinite().all()}, {})


def _joined(results: Sequence[tuple[Call, Arrays]]) -> Arrays:
    parts: dict[str, list[Array]] = {}
    for _, outputs in results:
        for name, values in outputs.items():
            parts.setdefault(name, []).append(values)
    return {name: np.concatenate(each) for name, each in parts.items()}


def _averaged(results: Sequence[tuple[Call, Arrays]], data: Dataset, split: Split = "validation") -> dict[str, float]:
    """The mean of each term over a split, from its means over batches that hold different numbers of labels."""
    averages = {}
    for name, means in _joined(results).items():
        counted = data.counted(split, name)
        sizes = np.concatenate([counted[call.feeds["rows"]].sum(1) for call, _ in results])
        with np.errstate(invalid="ignore"):
            averages[name] = float((means * sizes)[sizes > 0].sum() / sizes.sum())
    return averages
