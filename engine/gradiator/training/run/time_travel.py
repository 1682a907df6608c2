"""Going back to any batch, changing something there, and branching off."""

from __future__ import annotations

import copy
import math
import threading
import time
from typing import TYPE_CHECKING, Any, Self, cast

from gradiator.nn.module import Module
from gradiator.training import arguments, edits
from gradiator.training.history import terms_of
from gradiator.training.player import Player
from gradiator.training.run.looking import Looking
from gradiator.training.run.record import exclusive
from gradiator.training.state import Position, State
from gradiator.training.timeline import Timeline

if TYPE_CHECKING:
    from gradiator.training.run import Run


class TimeTravel(Looking):
    @exclusive
    def seek(self, batch: int) -> None:
        """Go to any recorded batch. The batches after it stay recorded, and training on replays them."""
        self.seek_for(batch, math.inf)
        self.update_model()

    @exclusive
    def seek_for(self, batch: int, seconds: float) -> int:
        """Work on a seek for about that long. Returns the batches left to replay; the run moves once none are."""
        if arguments.whole_number("The batch", batch, 0) > self.tip:
            raise ValueError(f"This run has batches 0 to {self.tip}, so it cannot go to batch {batch}.")
        if self.batch == self.tip:
            self.timeline.pinned = {self.timeline.exact_from, self.snapshot().batch}  # so that a file can hold it
        reached = self.timeline.nearest(batch).position
        if reached.batch < batch:
            reached = self._player.approach(batch, time.perf_counter() + seconds).position
        if reached.batch == batch:
            self._player.position, self.stop_reason = reached, None
        return batch - reached.batch

    @exclusive
    def fall_back(self) -> None:
        """Go to the latest snapshot, which needs nothing of the device. The batches after it stay recorded."""
        self._player.position = self.timeline.nearest(self.batch).position
        self.release()
        self.update_model()

    @exclusive
    def edit(self, /, **changes: Any) -> Self:
        """Change settings or weights from this batch on. Returns this run at its tip, and a fork in its past."""
        if self.batch < self.tip:
            return self.fork(**changes)
        if changes:
            state = self.snapshot()
            edit = edits.make_edit(self.recipe, state, self.layer_shapes, len(self.edits), changes)
            self._check_fit(edited := edit.applied_to(state))
            self.timeline.add_edit(edit, edited)
            self._player.reload()
        self.update_model()
        return self

    @exclusive
    def fork(self, /, **changes: Any) -> Self:
        """An independent run with the same past, which sees the same batches from here on."""
        self.timeline.keep(self.snapshot())
        fork = self._relative(self.timeline.branch(self.batch), self._player.position, self._copy_of_model())
        fork.edit(**changes)
        # The change comes first, since a legend has room for only the start of a name.
        fork.name = f"{fork.edits[-1].description} · {self.name}" if changes else f"{self.name}, copy"
        return fork

    def last_snapshot(self) -> Self:
        """A copy of the run up to its latest snapshot, without waiting for a thread that is busy with it."""
        position = self.timeline.nearest(self.batch).position
        return self._relative(self.timeline.branch(position.batch), position, self._copy_of_model())

    @exclusive
    def restart(self) -> Self:
        """A new run from batch 0, with the same seed and no edits. It takes over `model` and the callbacks."""
        unwritten = Timeline(self.timeline.origin, terms_of(self.validation), self.timeline.budget)
        new = self._relative(unwritten, Position(), self.model)
        new._callbacks = self._callbacks
        self.model = self._copy_of_model()
        self.update_model()
        new.update_model()
        return new

    def take_up(self, timeline: Timeline, batch: int) -> None:
        """Adopt a past that was read from a file."""
        self._player = Player(self.recipe, self.backend, timeline, timeline.origin.position)
        self._check_fit(timeline.nearest(batch))
        self.seek(batch)

    def _become_a_fork(self) -> None:
        self.original = cast("Run", self._relative(self.timeline, self._player.position, self._copy_of_model()))
        self._player, self.autosave_path = self.fork()._player, None

    def _check_fit(self, state: State) -> None:
        self.recipe.check(state.settings)
        self._player.programs.check(state, self._validates, self._player.nbytes)

    def _copy_of_model(self) -> Module:
        with self.recipe.lock:
            return copy.deepcopy(self.model)

    def _relative(self, timeline: Timeline, position: Position, model: Module) -> Self:
        run = copy.copy(self)
        run.model, run.lock, run.stop_reason, run._callbacks = model, threading.RLock(), None, []
        run.tags, run.autosave_path, run.original = copy.deepcopy(self.tags), None, None
        run.breakpoints = [each.for_fork(position.batch) for each in self.breakpoints]
        run._player = Player(self.recipe, self.backend, timeline, position)
        return run
