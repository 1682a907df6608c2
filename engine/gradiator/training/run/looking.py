"""Asking a run questions. None of them changes its course."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from typing import Any

import numpy as np

from gradiator.backends.base import Arrays
from gradiator.data.dataset import Split
from gradiator.graph import INT, Array
from gradiator.training.batches import evaluation_size
from gradiator.training.explain.explanation import Explanation
from gradiator.training.profile import Profile, measure
from gradiator.training.recipe import Given, Rows
from gradiator.training.run.record import Record, exclusive
from gradiator.training.state import State
from gradiator.training.step import View
from gradiator.training.step import predict as predict_view
from gradiator.training.step import train as train_view
from gradiator.training.turns import in_one_go


class Looking(Record):
    @exclusive
    def snapshot(self) -> State:
        """The whole state at this batch."""
        return self._player.state()

    @exclusive
    def evaluate(self, split: Split = "validation") -> dict[str, float]:
        """The mean of each term over a whole split, in evaluation mode."""
        if not self.data.size(split):
            raise ValueError(f'This dataset has no {split} rows. Use evaluate("train"), or give it {split}=0.2.')
        return self._player.machine().evaluate(split)

    @exclusive
    def record_validation(self) -> None:
        """Bring the validation curve up to this batch, which may lie between two regular validations."""
        if self._validates and self.timeline.is_past_validations(self.batch):
            self.timeline.record_validation(self.batch, self.evaluate())

    @exclusive
    def predict(self, inputs: Any) -> Array:
        """The model's raw outputs for new rows, in evaluation mode. `data.decode` says what they mean."""
        rows, size = self.data.prepare(self.data.encode(inputs)), evaluation_size(self.settings.batch_size)
        parts = [self.look(predict_view, given={"inputs": rows[at : at + size]}) for at in range(0, len(rows), size)]
        return np.concatenate([part["outputs"] for part in parts])

    @exclusive
    def next_rows(self) -> Array:
        """The training rows that the next batch will use."""
        return self._player.machine().next_rows()

    @exclusive
    def look(
        self,
        view: View,
        rows: Sequence[int] | Array | None = None,
        split: Split = "train",
        *,
        given: Mapping[str, Array] | None = None,
        training: bool | None = None,
    ) -> Arrays:
        """Work out `view(step)` on the present weights. It is compiled once, so pass the same view each time.

        By default the step is the coming batch, in training mode. With `rows` of a split, or arrays `given`
        as the batch, it is in evaluation mode.
        """
        machine = self._player.machine()
        training = rows is None and given is None if training is None else training
        if given is not None:
            forms = tuple((key, array.shape, array.dtype) for key, array in given.items())
            return machine.look(view, Given(forms), {f"given/{key}": each for key, each in given.items()}, training)
        chosen = machine.next_rows() if rows is None else np.asarray(rows, INT)
        if chosen.ndim != 1 or not chosen.size or not 0 <= chosen.min() <= chosen.max() < self.data.size(split):
            raise IndexError(f"The {split} rows are numbered from 0 to {self.data.size(split) - 1}, unlike {rows}.")
        return machine.look(view, Rows(split, len(chosen)), {"rows": chosen}, training)

    @exclusive
    def explain(self) -> Explanation:
        """The next batch as a list of nodes, with every value and gradient. It commits nothing."""
        feeds = self._player.machine().next_feeds()
        rows = feeds["rows"]

        def look(state: State, view: View) -> Arrays:
            with self.lock:
                return self._player.spare(state).look(view, Rows("train", len(rows)), {"rows": rows}, True)

        return Explanation(self.recipe, self.snapshot(), feeds, look)

    @exclusive
    def describe_program(self) -> str:
        """What the device runs for one training step."""
        return self._player.machine().next_program(train_view).describe()

    @exclusive
    def profile(self, seconds: float = 0.3) -> Profile:
        """Where a step's time and memory go, measured on a copy of the state for about that long."""
        return in_one_go(self.profiling(seconds))

    def profiling(self, seconds: float) -> Generator[None, None, Profile]:
        """`profile` in short pieces, for `in_turns`."""
        state = self.snapshot()
        return measure(lambda: self._player.spare(state), seconds)
