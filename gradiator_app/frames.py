"""The frame loop: the one place where the page catches up with training."""

from __future__ import annotations

import logging
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import panel as pn
import param
from bokeh.document import Document
from tornado.websocket import WebSocketClosedError

from gradiator_app.views.slot import Slot
from gradiator_app.widgets import Control, static
from gradiator_app.workbench import Workbench

TICK_MILLISECONDS = 20  # how soon the page can notice a pause
FRAME_SECONDS = 0.068  # the least time between frames
MOST_UNPAINTED = 2  # Bokeh queues without limit, so a slow browser would fall ever further behind


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """A frame that was on its way when its tab was closed or reloaded is no fault."""
    return not (record.exc_info and isinstance(record.exc_info[1], WebSocketClosedError))


logging.getLogger("asyncio").addFilter(_is_worth_logging)


class Pulse(Control):
    """Counts the frames sent, and hears from the browser which of them it has painted."""

    frame = param.Integer(default=0)
    secret = param.String(doc="Goes into the address, so that a reload comes back to the same runs.")
    painted = -MOST_UNPAINTED  # nothing is sent until the page is up

    _esm = static("pulse.js")

    def _handle_msg(self, data: Any) -> None:
        if isinstance(data, int):
            self.painted = data


class FrameLoop:
    def __init__(self, workbench: Workbench, visible: Callable[[], Sequence[Slot]]) -> None:
        self.workbench, self.visible = workbench, visible
        self.pulse = Pulse(secret=workbench.desk.secret)
        self._next_frame = 0.0

    def attach(self, document: Document) -> None:
        """Run for as long as the browser tab lives."""
        loop = weakref.proxy(self)  # Panel can keep a closed document, and with it this callback, for good
        # Not pn.state.add_periodic_callback, which flips a process-wide busy flag on every tick.
        document.add_periodic_callback(lambda: loop._tick_if_watched(document), TICK_MILLISECONDS)
        document.on_session_destroyed(lambda _: self.workbench.close())

    def tick(self) -> None:
        """Send a frame if one is due, and ask the visible views' questions for the next."""
        workbench, now = self.workbench, time.perf_counter()
        urgent = workbench.trainer.state != workbench.status.state  # such as Pause, which may have one frame more
        if self.pulse.frame - self.pulse.painted >= MOST_UNPAINTED + (urgent and self.pulse.painted >= 0):
            return
        news = workbench.stale or any(slot.answered for slot in self.visible())
        if news and (urgent or now >= self._next_frame):
            self._next_frame = now + FRAME_SECONDS
            with pn.io.hold():
                self._draw()
        for slot in self.visible():
            slot.ask()

    def _draw(self) -> None:
        try:
            self.workbench.refresh()
        except Exception as error:  # raised by a view that watches the status
            self.workbench.report(error)
        for slot in self.visible():
            slot.draw()
        self.pulse.frame += 1

    def _tick_if_watched(self, document: Document) -> None:
        # Bokeh destroys a session many seconds after its tab closes.
        if document.session_context.session.connection_count > 0:  # type: ignore[union-attr]
            self.workbench.desk.last_watched = time.monotonic()
            if pn.state.loaded:  # until then, Panel drops whatever is changed in a hold
                self.tick()
