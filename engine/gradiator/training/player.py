"""Moves a machine along a timeline: on into new batches, or to any recorded one by replaying."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from gradiator.backends.base import Backend
from gradiator.graph import Array
from gradiator.training.breakpoints import Breakpoint
from gradiator.training.machine import Extras, Machine, Stretch
from gradiator.training.programs import Programs
from gradiator.training.recipe import Recipe
from gradiator.training.state import Position, State, weights_in
from gradiator.training.timeline import Timeline

STRETCH_SECONDS = 0.01  # long enough to hide a read-back, short enough for Pause to feel instant
LONGEST_STRETCH = 1024
EARLIER_WEIGHT = 0.7  # how much the earlier stretches count in judging the speed
SNAPSHOT_SECONDS = 0.02  # between snapshots, at least
SNAPSHOT_BYTES_A_SECOND = 40e6  # a small share of the speed at which memory is copied


class Diverged(ArithmeticError):
    """A loss, gradient or weight stopped being a finite number. The run is at the last good batch."""


class Player:
    """`position` is where the run is. The machine may have run ahead of it, and is brought back on demand."""

    def __init__(self, recipe: Recipe, backend: Backend, timeline: Timeline, position: Position) -> None:
        self.recipe, self.backend, self.timeline, self.position = recipe, backend, timeline, position
        self.programs = Programs(recipe, backend)
        self._machine: Machine | None = None
        self._spare: Machine | None = None
        self._on_track = False  # false while batches are under way, so that an interruption is harmless
        self._stretch_length = 1
        self._recent = (0.0, 0.0)  # seconds, and batches
        self._seconds_since_snapshot = 0.0

    @property
    def nbytes(self) -> int:
        """What it holds on the device, besides the data."""
        return self.programs.nbytes + sum(each.state_bytes for each in (self._machine, self._spare) if each)

    def machine(self) -> Machine:
        return self.approach(self.position.batch, math.inf)

    def release(self) -> None:
        """Free the device's memory until the run is next used."""
        self._machine = self._spare = None
        self.programs.forget()

    def spare(self, state: State) -> Machine:
        """A second machine in any state, for asking "what if" without disturbing the first."""
        self._drop_if_lost()
        if self._spare is None:
            self._spare = Machine(self.programs, state)
        else:
            self._spare.load(state)
        return self._spare

    def state(self) -> State:
        state = self.timeline.nearest(self.position.batch)
        if state.batch != self.position.batch:
            state = self.machine().save()()
            self.timeline.keep_for_now(state)
        return state

    def weights(self) -> Mapping[str, Array]:
        """The model's part of the state, which is far quicker to fetch than all of it."""
        state = self.timeline.nearest(self.position.batch)
        arrays = state.arrays if state.batch == self.position.batch else self.machine().weights()()
        return weights_in(arrays)

    def reload(self) -> None:
        """Take up an edit of the state at this batch."""
        self._on_track = False

    def approach(self, batch: int, deadline: float) -> Machine:
        """Bring the machine to a recorded batch, or as near as it gets by the deadline."""
        self._drop_if_lost()
        snapshot = self.timeline.nearest(batch)
        if self._machine is None:
            self._machine = Machine(self.programs, snapshot)
        elif not (self._on_track and snapshot.batch <= self._machine.position.batch <= batch):
            self._on_track = False
            self._machine.load(snapshot)
        machine, self._on_track = self._machine, True
        while (done := machine.position.batch) < batch:
            self._on_track = False
            count = int(min(batch, done + self._stretch_length, self.timeline.next_edit(done))) - done
            stretch, _ = self._launch(machine, done + count, Extras(), count)()
            self._keep(stretch)
            self._apply_edits(machine)
            self._on_track = True
            if time.perf_counter() > deadline:
                break
        return machine

    def play(self, until: int, deadline: float, extras: Extras, breakpoints: Sequence[Breakpoint]) -> str | None:
        """Train up to a batch or a deadline. If a breakpoint is met first, stop there and say why."""
        longest = LONGEST_STRETCH
        while self.position.batch < until:
            end = int(min(until, self.timeline.next_edit(self.position.batch)))
            wanted = replace(extras, weights=extras.weights and end == until)
            outcome = self._play_unedited(end, deadline, wanted, breakpoints, longest)
            if isinstance(outcome, str):
                return outcome
            if outcome is not None:
                if outcome.count == 1:
                    raise Diverged(_explanation(outcome))
                longest = outcome.count // 2  # the fast path only says that some batch went wrong: close in on it
            elif time.perf_counter() > deadline:
                break
        return None

    def _play_unedited(
        self, until: int, deadline: float, extras: Extras, breakpoints: Sequence[Breakpoint], longest: int
    ) -> Stretch | str | None:
        """Returns early with the stretch that was not finite, or with a breakpoint's reason."""
        machine = self.machine()
        self._on_track = False
        waiting: Callable[[], tuple[Stretch, float]] | None = self._launch(machine, until, extras, longest)
        while waiting:
            # The next stretch is launched before this one is awaited, so that the device never idles.
            more = machine.position.batch < until and time.perf_counter() < deadline
            following = self._launch(machine, until, extras, longest) if more else None
            stretch, seconds = waiting()
            if not stretch.is_finite:
                return stretch
            waiting = following
            hits = [(*hit, each) for each in breakpoints if (hit := each.first_hit(stretch, self.timeline))]
            stop = min((batch for batch, _, _ in hits), default=stretch.end.batch)
            self.timeline.record(stretch, stop, seconds / stretch.count)
            if hits:
                self.position = self.approach(stop, math.inf).position
                return " ".join(each.met(batch, value) for batch, value, each in hits if batch == stop)
            self.position = stretch.end
            self._keep(stretch)
        self._apply_edits(machine)
        self._on_track = True
        return None

    def _launch(
        self, machine: Machine, until: int, extras: Extras, longest: int
    ) -> Callable[[], tuple[Stretch, float]]:
        """Start the next stretch. Calling the result waits for it, and gives the time spent on it."""
        left = until - machine.position.batch
        count = min(left, self._stretch_length, longest)
        interval = max(SNAPSHOT_SECONDS, self.timeline.snapshots[-1].nbytes / SNAPSHOT_BYTES_A_SECOND)
        if is_due := self._seconds_since_snapshot >= interval:
            self._seconds_since_snapshot = 0.0
        started = self._clock()
        pending = machine.train(count, replace(extras, state=is_due, weights=extras.weights and count == left))
        launching = self._clock() - started

        def wait() -> tuple[Stretch, float]:
            resumed = time.perf_counter()
            stretch = pending()
            seconds = launching + time.perf_counter() - resumed
            self._pace(count, seconds)
            return stretch, seconds

        return wait

    def _drop_if_lost(self) -> None:
        if any(each.is_lost for each in (self._machine, self._spare) if each):
            self.release()

    def _keep(self, stretch: Stretch) -> None:
        if stretch.state and stretch.end.batch not in self.timeline.pinned:
            self.timeline.keep(self.timeline.edited(stretch.state))

    def _apply_edits(self, machine: Machine) -> None:
        if any(edit.batch == machine.position.batch for edit in self.timeline.edits):
            machine.load(self.timeline.edited(machine.save()()))

    def _pace(self, count: int, seconds: float) -> None:
        self._seconds_since_snapshot += seconds
        # A GPU's time may be booked on the next stretch, so only a mean over several says how fast batches are.
        recent_seconds, recent_batches = self._recent
        self._recent = (EARLIER_WEIGHT * recent_seconds + seconds, EARLIER_WEIGHT * recent_batches + count)
        fitting = int(STRETCH_SECONDS * self._recent[1] / max(self._recent[0], 1e-6))
        self._stretch_length = max(min(fitting, max(4 * count, self._stretch_length), LONGEST_STRETCH), 1)

    def _clock(self) -> float:
        return time.perf_counter() - self.programs.seconds_compiling


def _explanation(failed: Stretch) -> str:
    loss, batch = float(failed.terms["loss"][0]), failed.start.batch
    what = "a gradient or a weight" if math.isfinite(loss) else "the loss"
    advice = (
        f"Try a lower learning rate than {failed.terms['lr'][0]:.3g}, or clip the gradients."
        if batch
        else "Nothing has been learnt yet, so look for the log or square root of a number that is not "
        "positive, a division by zero, very large inputs, or a huge learning rate."
    )
    return (
        f"Training diverged: in batch {batch + 1}, {what} became infinite or not a number. "
        f"The run is at batch {batch}, the last good one. {advice}"
    )
