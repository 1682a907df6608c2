"""Other people's names and values, made fit for a message."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from gradiator.data.plain import shown
from gradiator.graph import Array

LONGEST_NAME = 100


def some(items: Iterable[Any], most: int = 8) -> str:
    """A list in words, cut short."""
    every = list(items)
    listed = ", ".join(shown(each) if isinstance(each, str) else str(each) for each in every[:most])
    return listed + (f" and {len(every) - most:,} more" if len(every) > most else "")


def places(unit: str, lines: Sequence[int] | Array) -> str:
    return f"{unit}{'s' * (len(lines) > 1)} {some(lines)}"


def tidy(name: str) -> str:
    return "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFC", name).split())))[:LONGEST_NAME]
