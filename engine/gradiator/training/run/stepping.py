"""Training a run, with its callbacks and breakpoints."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any, Self

from gradiator.backends.base import DeviceLost
from gradiator.tracing import TraceError
from gradiator.training import arguments
from gradiator.training.breakpoints import Breakpoint
from gradiator.training.history import VALIDATION, terms_of
from gradiator.training.machine import Extras
from gradiator.training.run.record import Event, exclusive
from gradiator.training.run.time_travel import TimeTravel


class Stepping(TimeTravel):
    @exclusive
    def step(self, batches: int = 1) -> None:
        """Train. Returns early at a breakpoint, and raises `Diverged` at the last good batch."""
        try:
            self.advance(arguments.whole_number("The number of batches", batches, 0), math.inf)
        except DeviceLost as error:
            error.add_note(f"The run is at batch {self.batch:,}. Call step() again to go on.")
            raise
        finally:
            self.update_model()
        self.notify("end")

    @exclusive
    def advance(self, batches: int, seconds: float) -> None:
        """Train until the batches are done or about that much time has passed, leaving `model` as it is."""
        until, deadline, self.stop_reason = self.batch + batches, time.perf_counter() + seconds, None
        if batches and not self.replays_exactly:
            self._become_a_fork()
        validate_every = self.validate_every if self._validates else 0
        while self.batch < until and not self.stop_reason:
            self.recipe.require_unchanged(self.settings)
            events, epoch = {event for event, _ in self._callbacks}, self.epoch
            most = 1 if "batch" in events else self.batches_until_epoch(epoch + 1) if "epoch" in events else batches
            end = int(min(until, self.batch + most, self.timeline.next_edit(self.batch)))
            live = [each for each in self.breakpoints if each.is_live(self.batch)]
            probes = list(dict.fromkeys(each.probe for each in live if each.probe))
            extras = Extras(validate_every, probes, weights=seconds == math.inf)
            self.stop_reason = self._player.play(end, deadline, extras, live)
            self.notify("batch")
            if self.epoch > epoch:
                self.notify("epoch")
            if time.perf_counter() > deadline:
                break

    def on(self, event: Event, callback: Callable[[Self], object]) -> None:
        """Call `callback(run)` after each "batch" or "epoch", or at the "end" of `step` or of a Trainer's run."""
        if event not in ("batch", "epoch", "end"):
            raise ValueError(f'The events are "batch", "epoch" and "end", not {event!r}.')
        self._callbacks = [*self._callbacks, (event, callback)]

    def notify(self, event: Event) -> None:
        for wanted, callback in self._callbacks:
            if wanted == event:
                self.update_model()
                optimizer = self.settings.optimizer
                options = [*map(optimizer.options_of, optimizer.param_groups)]
                callback(self)
                if event != "end" and options != [*map(optimizer.options_of, optimizer.param_groups)]:
                    raise TraceError("A Run keeps its own copy of the optimizer's options. Use run.edit(lr=...).")

    def break_when(self, watch: str, **condition: Any) -> Breakpoint:
        """Stop where a condition first holds; see `Breakpoint`. Remove it from `breakpoints` to be rid of it."""
        new = Breakpoint(watch.replace("validation_", VALIDATION).replace("val_", VALIDATION), **condition)
        new.check(terms_of(self.validation), self.layer_shapes, self._validates)
        self.breakpoints = [*self.breakpoints, new]
        return new
