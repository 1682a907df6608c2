"""`Trainer`: plays, pauses and steps a run in the background. It publishes; whoever shows it pulls."""

from __future__ import annotations

import contextlib
import logging
import math
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from gradiator.backends.base import DeviceLost
from gradiator.training import faults
from gradiator.training.arguments import whole_number
from gradiator.training.files.autosave import Autosave
from gradiator.training.pacing import End, Pace
from gradiator.training.player import Diverged
from gradiator.training.run import Run
from gradiator.training.status import Status, TrainerState
from gradiator.training.turns import fulfil
from gradiator.training.views.health import Sampler
from gradiator.training.waiting import interruptibly
from gradiator.training.worker import Worker

__all__ = ["Status", "Trainer", "TrainerState"]


TURN_SECONDS = 0.02
SAMPLING_AT_ONCE = 4  # runs; each may spend a share of the clock on its health, so a larger crowd takes turns
LOST = "The run is paused at batch {:,}, its last saved state. Play opens the device again and goes on."

log = logging.getLogger(__name__)


class Trainer:
    """Commands return at once, and are carried out in order on the device's thread.

    It finishes after `epochs` or `batches` in all, whichever comes first, and otherwise goes on until stopped.
    `speed` is a limit on playing, in batches a second. With `autosave`, the run is saved whenever it comes to
    rest and every few seconds of training: to its `autosave_path`, or else in the user's data folder.
    """

    def __init__(
        self,
        run: Run,
        *,
        epochs: int | None = None,
        batches: int | None = None,
        speed: float | None = None,
        autosave: bool = False,
    ) -> None:
        self.run = run
        self._end, self._pace = End(epochs, batches), Pace(speed)
        self.goes_first = False  # among the Trainers that share its device
        self.saves_within: Path | None = None  # one person's folder, on a server that several use
        self._autosave = Autosave(self._report_saving) if autosave else None
        self._sample_health = Sampler()
        # Both are called on the device's thread: when `run` has become another run, and before each autosave.
        self.on_replace: Callable[[], object] = lambda: None
        self.on_save: Callable[[], object] = lambda: None
        self._playing = False
        self._steps_owed = self._turns = 0
        self._seek_length = 1
        self._losses = run.backend.losses  # as of the last start
        self._commands: deque[Callable[[], None]] = deque()
        self._changed = threading.Condition()
        self._worker = Worker.of(run.backend)
        self.status = Status(run, "ready", run.batch, run.epoch, run.history, run.validation)
        self._publish(state="paused" if run.tip else "ready")

    @property
    def state(self) -> TrainerState:
        return self.status.state

    @property
    def ends(self) -> dict[str, int | None]:
        """Where it finishes, as arguments for `set_end`."""
        return asdict(self._end)

    @property
    def speed(self) -> float | None:
        return self._pace.speed

    def wait(self, timeout: float | None = None) -> bool:
        """Block until every command is carried out and nothing is running. False if the time ran out first."""
        return interruptibly(self._wait, timeout)

    def _wait(self, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._commands and self.due() == math.inf, timeout)

    # Commands

    def play(self) -> None:
        self._send(lambda: self._start(playing=True, steps=0))

    def step(self, batches: int = 1) -> None:
        """Train exactly that many more batches, at full speed, then pause. Calls add up."""
        count = whole_number("The number of batches", batches, 1)
        self._send(lambda: self._start(playing=False, steps=self._steps_owed + count))

    def step_epoch(self) -> None:
        """Train to the end of the epoch, then pause. Calls add up."""

        def start() -> None:
            epoch = self.run.epoch + 1
            while self.run.batches_until_epoch(epoch) <= self._steps_owed:
                epoch += 1
            self._start(playing=False, steps=self.run.batches_until_epoch(epoch))

        self._send(start)

    def pause(self) -> None:
        """Also cancels steps that are still owed, and a seek."""
        self._send(lambda: self._rest("paused" if self.state == "running" else self.state))

    def stop(self) -> None:
        """End the run. It can still be looked at, rewound and extended."""
        self._send(lambda: self._finish("stopped") if self.state in ("ready", "running", "paused") else None)

    def reset(self) -> None:
        """Start again from batch 0 with the same seed. `run` becomes a new run; the old one stays whole."""

        def restart() -> None:
            self._save()
            self._go_on_with(self.run.restart())
            self._rest("ready", message="", error=None, summary=None)

        self._send(restart)

    def seek(self, batch: int) -> None:
        """Pause, and go to a recorded batch or the nearest one."""
        self._send(lambda: self._begin_seek(batch))

    def back(self, batches: int = 1) -> None:
        """Calls add up."""
        self._send(lambda: self._begin_seek((self.status.seeking or [self.run.batch])[0] - batches))

    def set_speed(self, speed: float | None) -> None:
        pace = Pace(speed)

        def apply() -> None:
            self._pace = pace

        self._send(apply)

    def set_end(self, *, epochs: int | None = None, batches: int | None = None) -> None:
        """Move the end. A stopped or finished run that is short of the new end can go on again."""
        end = End(epochs, batches)

        def apply() -> None:
            self._end = end
            reopened = self.state in ("stopped", "finished") and self._end.batches_left(self.run) > 0
            self._publish(**{"state": "paused", "summary": None} if reopened else {})

        self._send(apply)

    def edit(self, **changes: Any) -> Future[Run]:
        """`Run.edit` between two batches. In the past that makes a fork, which becomes this Trainer's run."""

        def apply(run: Run) -> Run:
            self._go_on_with(run.edit(**changes))
            return self.run

        return self.ask(apply)

    def save(self) -> Future[None]:
        """Autosave now, as after a change of name or tags."""
        return self.ask(lambda _: self._save())

    def ask[Result](self, request: Callable[[Run], Result]) -> Future[Result]:
        """Call `request(run)` between two batches. If it raises, the future fails and the run goes on."""
        future: Future[Result] = Future()

        def answer() -> Result:
            run, edits = self.run, self.run.edits
            result = request(run)
            if self.run is not run or self.run.edits is not edits or self.run.batch != self.status.batch:
                self._save()
                self._publish(state="paused" if self.state == "failed" else self.state, message="", error=None)
            return result

        self._send(lambda: fulfil(future, answer))
        return future

    def _send(self, command: Callable[[], None]) -> None:
        self._commands.append(command)
        self._worker.wake(self)

    # The rest runs on the device's thread.

    def answer(self) -> None:
        for _ in range(len(self._commands)):
            self._guarded(self._commands[0])
            with self._changed:
                self._commands.popleft()
                self._changed.notify_all()

    def due(self) -> float:
        if self.state == "running" or self.status.seeking:
            return self._pace.next_batch_due if self._playing and not self.status.seeking else 0.0
        return math.inf

    def work(self) -> None:
        self._guarded(self._seek_a_while if self.status.seeking else self._train_a_while)

    def _start(self, playing: bool, steps: int) -> None:
        if self.state in ("ready", "running", "paused"):
            if playing and not self._playing:
                self._pace = Pace(self.speed)
            self._playing, self._steps_owed, self._losses = playing, steps, self.run.backend.losses
            self._publish(state="running", message="", error=None)

    def _go_on_with(self, run: Run) -> None:
        if run is not self.run:
            self.run = run
            self.on_replace()

    def _train_a_while(self) -> None:
        if not self.run.replays_exactly:
            self._go_on_with(self.run.fork())
        self._turns += 1
        if self.goes_first or (self._turns - 1) % math.ceil(max(self._worker.crowd, 1) / SAMPLING_AT_ONCE) == 0:
            self._sample_health(self.run)
        run, before = self.run, self.run.batch
        if run.backend.losses != self._losses:  # another run, or a view, has found that out
            raise DeviceLost
        wanted = self._pace.batches_due() if self._playing else self._steps_owed
        try:
            run.advance(int(min(wanted, self._end.batches_left(self.run), 2**30)), TURN_SECONDS)
        except Diverged as error:
            return self._rest("paused", message=str(error), error=error)
        if self._playing:
            self._pace.count(run.batch - before)
        else:
            self._steps_owed -= run.batch - before
        if self._end.batches_left(self.run) <= 0:
            return self._finish("finished")
        if run.stop_reason or not (self._playing or self._steps_owed):
            return self._rest("paused", message=run.stop_reason or "")
        if self._autosave:
            self._autosave.note_change(lambda: self._send(self._save))
        return self._publish(rate=self._pace.rate_at(run.batch) if self._playing else 0.0)

    def _begin_seek(self, batch: int) -> None:
        self._playing, self._steps_owed = False, 0
        target = min(max(int(batch), 0), self.run.tip)
        self._seek_length = max(target - self.run.timeline.nearest(target).batch, 1)
        moves = target != self.run.batch or self.state == "running"
        self._publish(seeking=(target, 0.0), **{"state": "paused", "summary": None, "error": None} if moves else {})

    def _seek_a_while(self) -> None:
        assert self.status.seeking
        target = self.status.seeking[0]
        if left := self.run.seek_for(target, TURN_SECONDS):
            return self._publish(seeking=(target, 1 - left / self._seek_length))
        self.run.update_model()
        self._save()
        return self._publish(seeking=None, message="")

    def _finish(self, state: TrainerState) -> None:
        self.run.record_validation()
        self.run.notify("end")
        self._rest(state, summary=self.run.summary(), message=self.run.stop_reason or "")

    def _rest(self, state: TrainerState, **changes: object) -> None:
        self._playing, self._steps_owed = False, 0
        self.run.update_model()
        self._save()
        self._publish(state=state, rate=0.0, seeking=None, **changes)

    def _save(self) -> None:
        if self._autosave:
            self.on_save()
            self._autosave.save(self.run, self.saves_within)

    def _report_saving(self, problem: str) -> None:
        """Called on the thread that writes the files."""
        with self._changed:
            if problem != self.status.save_error:
                self.status = replace(self.status, save_error=problem)

    def _guarded(self, action: Callable[[], None]) -> None:
        """A fault in one run must not end the thread that all the others share."""
        try:
            action()
        except BaseException as error:
            log.debug("Run %r failed", self.run.name, exc_info=True)
            self._playing, self._steps_owed = False, 0
            message, is_lost = faults.explained(error), isinstance(error, DeviceLost)
            faults.let_go(error)
            self._keep_what_is_left(is_lost)
            message = f"{message} {LOST.format(self.run.batch)}" if is_lost else message
            self._publish(state="paused" if is_lost else "failed", rate=0.0, seeking=None, message=message, error=error)

    def _keep_what_is_left(self, is_lost: bool) -> None:
        """The last good batch if the device can still give it, and otherwise the snapshot before it."""
        if not is_lost:
            with contextlib.suppress(BaseException):
                self.run.snapshot()
        with contextlib.suppress(BaseException):  # the last autosave then stands
            self.run.fall_back()
            self._save()

    def _publish(self, **changes: object) -> None:
        run, left = self.run, self._end.batches_left(self.run)
        now = {"batch": run.batch, "epoch": run.epoch, "history": run.history, "validation": run.validation}
        end = None if left == math.inf else run.batch + int(left)
        with self._changed:
            self.status = replace(self.status, run=run, end=end, **now, **changes)  # type: ignore[arg-type]
            self._changed.notify_all()
