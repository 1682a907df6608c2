"""Arithmetic that is done once, however many tabs of a class draw the same thing."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

from gradiator.cache import Recent

Function = TypeVar("Function", bound=Callable[..., Any])


def once(function: Function) -> Function:
    """Keep its latest results for as long as its first argument lives. `lru_cache` would keep whole runs alive."""
    results: weakref.WeakKeyDictionary[object, Recent[object, object]] = weakref.WeakKeyDictionary()

    @functools.wraps(function)
    def remembering(subject: object, *rest: object) -> object:
        return results.setdefault(subject, Recent(4)).get(rest, lambda: function(subject, *rest))

    return cast(Function, remembering)
