"""The frame loop: the one place where a tab catches up with training."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import panel as pn
import param

from gradiator_app.views.slot import Slot
from gradiator_app.widgets import Control, change, last_used, static
from gradiator_app.workbench import Workbench

FRAME_SECONDS = 0.068  # the least time between frames
LOOK_SECONDS = 0.02  # and between two looks for something to draw
HURRY_SECONDS = 0.3  # after a click, the tab goes before those that are only watched
FLOOR_SECONDS = 0.1
CROWDED_SECONDS = 0.2  # between frames; the teacher's are never further apart
CURVES_SECONDS = 1.0
TEACHERS_FRAMES = 3  # for each of a student's, on a crowded server
OWN_RUN_LOAD = 5  # in frames: a run of their own must also be trained and looked into
MOST_UNPAINTED = 2  # Bokeh queues without limit, so a slow browser would fall ever further behind


class Pace(NamedTuple):
    """How far a crowded server spreads out one tab's frames, and its looks for something to draw, in seconds."""

    frames: float = 0.0
    looks: float = 0.0


ALONE = Pace()


class Pulse(Control):
    """Counts the frames sent, and hears from the browser which of them it has painted."""

    frame = param.Integer(default=0)
    every = param.Integer(default=1, doc="How many frames the browser paints before it says so.")
    address = param.String(doc="The `?run=` by which a reload comes back to the same runs.")
    painted = -MOST_UNPAINTED  # nothing is sent until the page is up

    _esm = static("bokeh_faults.js") + static("pulse.js")

    def go_to(self, address: str) -> None:
        self._send_msg(address)

    def _handle_msg(self, data: Any) -> None:
        if isinstance(data, int):
            self.painted = data


class FrameLoop:
    def __init__(self, workbench: Workbench, visible: Callable[[], Sequence[Slot]]) -> None:
        self.workbench, self.visible = workbench, visible
        self.pulse = Pulse(address=workbench.address)
        self.before_asking: Callable[[], object] = lambda: None
        self._document = pn.state.curdoc
        self._last_frame = self._last_look = self._last_curves = -math.inf
        self._pace = ALONE
        self._cost = 0.0
        self._asked: Sequence[Slot] = ()
        self._costs = deque([0.0], maxlen=6)  # of the latest frames, of which the dearest says little
        # How long before a frame its question is asked. A class's answers lie ready in the relay.
        self._lead = FRAME_SECONDS if workbench.can_command else 0.0
        self._is_teachers = workbench.person.role == "teacher"
        self._weight = TEACHERS_FRAMES if self._is_teachers else 1
        workbench.param.watch(lambda news: self.pulse.go_to(news.new), "leaving_for")

    # What the `Pacer` asks, many times a second. Another thread may be handling a click meanwhile.

    @property
    def load(self) -> float:
        """The seconds that its frames take in each round of the tabs, if it is being sent one after another."""
        if self.workbench.status.state != "running" or not self._has_room():
            return 0.0
        has_own_run = self.workbench.person.is_guest and self.workbench.can_command
        return self._cost * self._weight * (OWN_RUN_LOAD if has_own_run else 1)

    def wants_turn(self, now: float) -> bool:
        if self._state_has_changed() and self._has_room(extra=True):
            return True
        if not self._has_room() or now < (asking_from := self._next_frame(now) - self._lead):
            return False
        is_waiting = self._is_hurried(now) and not self._is_playing
        gap = LOOK_SECONDS if is_waiting else max(LOOK_SECONDS, self._pace.looks)
        return self._last_look < asking_from or now >= self._last_look + gap or self.would_draw(now)

    def would_draw(self, now: float) -> bool:
        """Whether a whole frame is due. News of another state, such as a pause, goes first and alone."""
        if self._state_has_changed() or not self._has_room() or now < self._next_frame(now):
            return False
        return self.workbench.stale or any(slot.answered for slot in self._asked)

    def has_the_floor(self, now: float) -> bool:
        """A teacher's click on a playing run may be Pause, and a busy event loop would hold up its way there."""
        return self._is_teachers and self._is_playing and now < last_used(self._document) + FLOOR_SECONDS

    def place_in_line(self, now: float) -> tuple[bool, bool, bool, float]:
        """Someone who has paused is waiting for that very picture."""
        return not self._is_teachers, not self._is_hurried(now), self._is_playing, self._last_frame

    # The turn itself

    def tick(self, pace: Pace = ALONE, may_draw: bool = True) -> None:
        """Send a frame if one is due, and ask the visible views' questions for the next."""
        now, self._pace = time.perf_counter(), pace
        if self._state_has_changed():
            if self._has_room(extra=True):
                with pn.io.hold():
                    self.workbench.announce()
                    self.pulse.frame += 1
        elif may_draw and self.would_draw(now):
            began = time.thread_time()
            if not self.workbench.can_command:
                self._ask(now)
            with pn.io.hold():
                self._draw(now)
            self._costs.append(time.thread_time() - began)  # the clock on the wall would also count the training
            self._cost = statistics.mean(sorted(self._costs)[:-1])
            self._last_frame = now
        # Not sooner, or a slow pace would show pictures that are a whole frame old.
        if self._has_room() and now >= self._next_frame(now) - self._lead:
            self._ask(now)

    def _ask(self, now: float) -> None:
        self._last_look = now
        self.before_asking()
        self._asked = self.visible()
        for slot in self._asked:
            slot.ask()

    def _draw(self, now: float) -> None:
        is_crowded = self._gap(now) > CROWDED_SECONDS
        change(self.pulse, every=MOST_UNPAINTED if is_crowded else 1)  # hearing of a frame costs a third of sending it
        # Curves cost as much as a picture and change less, so in a crowd some frames leave them as they are.
        may_skip = is_crowded and now < self._last_curves + CURVES_SECONDS
        try:
            if may_skip and any(slot.answered for slot in self._asked):
                self.workbench.announce()
            else:
                self._last_curves = now
                self.workbench.refresh()
        except Exception as error:  # raised by a view that watches the status
            self.workbench.report(error)
        self._asked = self.visible()
        for slot in self._asked:
            slot.draw()
        self.pulse.frame += 1

    @property
    def _is_playing(self) -> bool:
        return self.workbench.position.state == "running"

    def _state_has_changed(self) -> bool:
        return self.workbench.trainer.state != self.workbench.position.state

    def _has_room(self, extra: bool = False) -> bool:
        """A pause may have one frame more."""
        return self.pulse.frame - self.pulse.painted < MOST_UNPAINTED + (extra and self.pulse.painted >= 0)

    def _is_hurried(self, now: float) -> bool:
        return self._is_teachers or now < last_used(self._document) + HURRY_SECONDS

    def _next_frame(self, now: float) -> float:
        return self._last_frame + self._gap(now)

    def _gap(self, now: float) -> float:
        is_watching = self._is_playing and now >= last_used(self._document) + HURRY_SECONDS
        gap = self._pace.frames / self._weight if is_watching else 0.0
        return max(FRAME_SECONDS, min(gap, CROWDED_SECONDS) if self._is_teachers else gap)
