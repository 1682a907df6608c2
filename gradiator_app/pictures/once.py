"""Arithmetic that is done once, however many tabs of a class draw the same thing."""

import functools
import threading
import weakref
from collections.abc import Callable
from typing import Any, cast

from gradiator.cache import Recent


def once[Function: Callable[..., Any]](function: Function) -> Function:
    """Keep its latest results for as long as its first argument lives. `lru_cache` would keep whole runs alive."""
    results: weakref.WeakKeyDictionary[object, Recent[object, object]] = weakref.WeakKeyDictionary()
    lock = threading.Lock()  # Bokeh builds pages and handles clicks on threads of its own

    @functools.wraps(function)
    def remembering(subject: object, *rest: object) -> object:
        with lock:
            return results.setdefault(subject, Recent(4)).get(rest, lambda: function(subject, *rest))

    return cast(Function, remembering)
