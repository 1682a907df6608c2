"""Settings and housekeeping for a whole process that serves the dashboard."""

import ctypes
import functools
import gc
import logging
import platform
import time
import warnings

from bokeh.settings import settings
from tornado.websocket import WebSocketClosedError

# What Bokeh and Panel warn of when a tab is closed or reloaded while a frame is on its way.
TAB_HAS_GONE = ("Failed sending message as connection was closed", "scheduled to discard but came back to life")
LOGGERS = ("asyncio", "bokeh.server.views.ws", "bokeh.server.contexts", "panel.io.document")
TIDYING_SHARE = 0.15  # of the time while tabs are closing, since a collection stops every thread


# Only glibc's allocator needs telling to give memory back.
GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
M_ARENA_MAX = -8


def use_one_heap() -> None:
    """Call it before threads start. Each would get a heap of its own, whose free end `malloc_trim` cannot give back."""
    if GLIBC:
        GLIBC.mallopt(M_ARENA_MAX, 1)


@functools.cache
def prepare() -> None:
    """Call it once everything is imported."""
    # A full collection walks every object of Panel and Bokeh, which stops the page and training for 0.2 s.
    gc.collect()
    gc.freeze()
    # Open pages must soon reach the oldest generation too, since the middle one is walked whole and often.
    gc.set_threshold(20_000, 0, 200)
    settings.perform_document_validation = False  # the same page every time, and the tests have checked it


@functools.cache
def silence_false_alarms() -> None:
    for name in LOGGERS:
        logging.getLogger(name).addFilter(_is_worth_logging)
    # BokehJS takes a control that has just arrived for one of its own making, and if its next message is from that
    # control, sends the whole control along. The server keeps the one it has, and so nothing is lost.
    warnings.filterwarnings("ignore", "reference already known")


def _is_worth_logging(record: logging.LogRecord) -> bool:
    is_closed = record.exc_info and isinstance(record.exc_info[1], WebSocketClosedError)
    return not is_closed and not str(record.msg).endswith(TAB_HAS_GONE)


class Tidier:
    """Gives back the memory of closed tabs and desks. Left to pile up, it would stay with the process for good."""

    def __init__(self) -> None:
        self.has_work = False
        self._due = 0.0

    def tidy_if_due(self) -> None:
        if self.has_work and time.monotonic() >= self._due:
            self.has_work, began = False, time.thread_time()
            gc.collect()
            if GLIBC:
                GLIBC.malloc_trim(0)
            self._due = time.monotonic() + (time.thread_time() - began) / TIDYING_SHARE


tidier = Tidier()
