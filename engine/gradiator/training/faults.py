"""What went wrong in a run, in words for the person who started it."""

from __future__ import annotations

import sys
import traceback

from gradiator.backends.base import DeviceError

_LIBRARIES = {"gradiator", "gradiator_app", "numpy", "wgpu", *sys.stdlib_module_names}


def explained(error: BaseException) -> str:
    said = str(traceback.TracebackException.from_exception(error, limit=0))  # even if its own __str__ raises
    if isinstance(error, MemoryError):
        said = f"The computer ran out of memory. {_sentence(said)} Use a smaller batch or model, or close other runs."
    elif not isinstance(error, DeviceError):
        said = f"{type(error).__name__}: {said}".removesuffix(": ")
    parts = [said, *getattr(error, "__notes__", ())]
    if (place := _users_line(error)) and place not in said:
        parts.insert(1, f"It was raised at {place}.")
    return said if len(parts) == 1 else " ".join(map(_sentence, parts))


def _users_line(error: BaseException) -> str:
    """The innermost line of the traceback that is in nobody's library."""
    places = [
        f"{frame.f_code.co_filename}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if str(frame.f_globals.get("__name__")).partition(".")[0] not in _LIBRARIES
    ]
    return places[-1] if places else ""


def _sentence(words: str) -> str:
    return words if not words or words.endswith((".", "!", "?")) else f"{words}."


def let_go(error: BaseException | None) -> None:
    """An error that is kept would keep the variables of every call it passed through, with all their arrays."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
