"""`Pacer`: gives every open tab its turns on the event loop, the most pressing first."""

import asyncio
import contextlib
import logging
import time
import weakref
from typing import Any, ClassVar

import panel as pn
from bokeh.document import Document
from panel.io.state import set_curdoc

from gradiator_app.frames import FrameLoop, Pace
from gradiator_app.process import tidier

IDLE_SECONDS = 0.01  # how soon a tab can notice a pause
FRAMES_AT_ONCE = 3  # between two surveys of all tabs, which is also how many frames a pause can wait behind
PATIENCE_SECONDS = 0.05  # for a turn to begin, since a stalled connection can hold its document's lock
FRAMES_SHARE = 0.8  # of the time, however many tabs there are; the rest is for training and clicks
LOOK_SECONDS = 0.003  # for each tab, between two looks at an idle one

log = logging.getLogger(__name__)


class Tab:
    def __init__(self, frames: FrameLoop, document: Document) -> None:
        self.frames, self.document = frames, document
        self.has_turn = self.was_connected = self.is_closed = False

    def is_connected(self) -> bool:
        session = getattr(self.document.session_context, "session", None)
        if session and session.connection_count:
            self.was_connected = True
            return True
        if session and self.was_connected:  # a page that loses its connection reloads, into a new session
            session.request_expiration()
            self.is_closed = True
        return False


class Pacer:
    """A timer in each tab would use most of the server's time once a class has joined."""

    _by_loop: ClassVar[weakref.WeakKeyDictionary[Any, Pacer]] = weakref.WeakKeyDictionary()

    @classmethod
    def of(cls, document: Document) -> Pacer:
        return cls._by_loop.setdefault(_loop_of(document), Pacer())

    def __init__(self) -> None:
        self._tabs: dict[Tab, None] = {}
        self._serving: asyncio.Task[None] | None = None

    def open_tabs(self) -> list[FrameLoop]:
        return [tab.frames for tab in list(self._tabs) if not tab.is_closed]

    def add(self, frames: FrameLoop, document: Document) -> None:
        """Serve the tab for as long as its session lives."""
        self._tabs[tab := Tab(frames, document)] = None
        weak = weakref.ref(tab)  # Panel can keep a closed document, and with it this callback, for good
        document.on_session_destroyed(lambda _: self._remove(weak()))
        _loop_of(document).add_callback(self._start)  # Bokeh may build a page on another thread

    def _remove(self, tab: Tab | None) -> None:
        if tab:
            del self._tabs[tab]
            tab.frames.workbench.close()
            tidier.has_work = True

    def _start(self) -> None:
        if self._serving is None or self._serving.done():
            self._serving = asyncio.create_task(self._serve())

    async def _serve(self) -> None:
        while self._tabs:
            try:
                await asyncio.sleep(0 if await self._give_turns() else IDLE_SECONDS)
            except Exception:  # every tab would freeze with this task
                log.exception("Could not give the tabs their turns")
                await asyncio.sleep(PATIENCE_SECONDS)

    async def _give_turns(self) -> bool:
        watched, now = [tab for tab in list(self._tabs) if tab.is_connected()], time.perf_counter()
        for frames in self.open_tabs():  # also those that are still loading
            frames.workbench.mark_watched()
        heard = [tab for tab in watched if tab.frames.has_the_floor(now)] or watched
        waiting = [tab for tab in heard if not tab.has_turn and tab.frames.wants_turn(now)]
        if not waiting:
            return False
        pace = Pace(sum(tab.frames.load for tab in watched) / FRAMES_SHARE, LOOK_SECONDS * len(watched))
        waiting.sort(key=lambda tab: tab.frames.place_in_line(now))
        drawing = [tab for tab in waiting if tab.frames.would_draw(now)]
        # Telling a tab of a pause, or looking at one with nothing to draw, is quick enough to do for all together.
        turns = [self._turn(tab, pace, may_draw=False) for tab in waiting if tab not in drawing]
        turns += [self._turn(tab, pace, may_draw=True) for tab in drawing[:FRAMES_AT_ONCE]]
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(turns[-1].wait(), PATIENCE_SECONDS)
        return True

    def _turn(self, tab: Tab, pace: Pace, may_draw: bool) -> asyncio.Event:
        done, tab.has_turn = asyncio.Event(), True

        async def turn() -> None:  # Bokeh keeps a coroutine on the event loop
            try:
                with set_curdoc(tab.document):
                    if pn.state.loaded:  # until then, Panel drops whatever is changed in a hold
                        tab.frames.tick(pace, may_draw)
            finally:
                tab.has_turn = False
                done.set()

        tab.document.add_next_tick_callback(turn)
        return done


def _loop_of(document: Document) -> Any:
    return document.session_context.server_context.application_context.io_loop  # type: ignore[union-attr]
