"""Plain data, as JSON and TOML hold it. It may come from anyone, so its depth and its types are checked."""

from __future__ import annotations

import json
import re
import reprlib
import sys
from typing import Any

import msgspec

DEEPEST = 64  # copying or saving anything much deeper would overflow the stack
BYTES_A_VALUE = 80


def shown(value: object) -> str:
    """Someone's value, quoted and cut short, for a message."""
    shortener = reprlib.Repr()
    shortener.maxstring, shortener.maxlevel = 60, 2
    return shortener.repr(value)


def from_json(content: bytes | str, subject: str = "it") -> Any:
    """Raises ValueError, as do the others here, in words that can follow a file's name."""
    try:
        plain = json.loads(content)
    except json.JSONDecodeError as error:
        raise ValueError(f"{subject} is not valid JSON ({error})") from None
    except (ValueError, RecursionError):
        raise ValueError(
            f"{subject} is not valid JSON: it is not text, is nested too deeply or has an endless number"
        ) from None
    check_bounds(plain, subject, finite=True)
    return plain


def parsed_bytes(text: bytes) -> int:
    """About how much memory JSON will take, which can be 40 times its length."""
    return len(text) + BYTES_A_VALUE * sum(map(text.count, b"[{,:"))


def check_bounds(plain: Any, subject: str, finite: bool = False) -> None:
    """Python's whole numbers can outgrow a float, and then fail wherever they are used."""
    level, numbers = [plain], (int, float) if finite else int
    for _ in range(DEEPEST):
        if any(isinstance(each, numbers) and not abs(each) <= sys.float_info.max for each in level):
            raise ValueError(f"{subject} holds a number that is too large or not finite")
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [inner for each in nested for inner in each]):
            return
    raise ValueError(f"{subject} is nested more than {DEEPEST} levels deep")


def checked[Kind](plain: Any, kind: type[Kind] | Any, where: str = "") -> Kind:
    """The value as the type that `kind` annotates. `where` names it."""
    try:
        converted: Kind = msgspec.convert(plain, kind)
    except UnicodeError:
        raise ValueError(f"{where or 'it'} holds a name that is not valid text") from None
    except msgspec.ValidationError as error:
        fault, _, path = str(error).partition(" - at ")
        place = (where + path.rpartition("$")[2].rstrip("`")).lstrip(".") or "it"
        if missing := re.fullmatch("Object missing required field `(.*)`", fault):
            raise ValueError(f"{place} lacks {missing[1]!r}") from None
        raise ValueError(f"{place} is wrong ({fault[0].lower()}{fault[1:200].replace('`', '')})") from None
    return converted
