"""`Corpus`: a text as it was read, which is either plain or JSON Lines of prompts and completions."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gradiator.data import downloads
from gradiator.data.dataset import DataError
from gradiator.data.sources import File

MOST_BYTES = 32 * 2**20
KEYS = (("prompt", "completion"), ("query", "response"), ("source", "target"))
TOOL_CALL = "tool:execute"


class Pair(NamedTuple):
    prompt: str
    completion: str


@dataclass(frozen=True)
class Corpus:
    name: str
    text: str = field(repr=False)
    has_pairs: bool = False

    @staticmethod
    def of(file: File, has_pairs: bool = False) -> Corpus:
        if len(file.content) > MOST_BYTES:
            raise DataError(f"{file.name} is over {MOST_BYTES // 2**20} MiB, the limit for text. Use a part of it.")
        return Corpus(file.name, file.text(), has_pairs)

    def pairs(self, keys: tuple[str, str] | None = None) -> tuple[list[Pair], int]:
        """The pairs, and how many lines were passed over as events of an agent's trace other than tool calls."""
        pairs, others = [], 0
        for number, line in enumerate(self.text.split("\n"), 1):
            if line.strip():
                try:
                    pair = _pair_in(json.loads(line), keys)
                except (ValueError, RecursionError) as error:
                    raise DataError(f"{self.name}, line {number}: {_fault(error)}") from None
                pairs += [pair] if pair else []
                others += pair is None
        if not pairs:
            raise DataError(f'{self.name} holds no pairs. Give it lines like {{"prompt": "…", "completion": "…"}}.')
        return pairs, others


def _fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"this is not JSON ({error.msg}, at column {error.colno}). Each line must be one whole object."
    return "its brackets are nested too deeply." if isinstance(error, RecursionError) else str(error)


def _pair_in(record: Any, keys: tuple[str, str] | None) -> Pair | None:
    if not isinstance(record, dict):
        raise ValueError("each line must be one JSON object, in curly brackets.")
    for names in [keys] if keys else KEYS:
        if all(name in record for name in names):
            return Pair(*(_as_text(record, name) for name in names))
    if not keys and record.get("type") == TOOL_CALL:
        return _tool_call(record.get("payload"))
    if not keys and "type" in record and not any(name in record for names in KEYS for name in names):
        return None
    wanted = ", or ".join(f"{first!r} and {second!r}" for first, second in ([keys] if keys else KEYS))
    raise ValueError(
        f"it needs the keys {wanted}, but has {str(list(record))[:100]}. Name others as prompt_key and completion_key."
    )


def _tool_call(payload: Any) -> Pair:
    if not isinstance(payload, dict) or not isinstance(tool := payload.get("tool"), str):
        raise ValueError(f'a {TOOL_CALL} event needs a "payload" that names its "tool".')
    asked = next((_as_text(payload, key) for key in ("prompt", "query") if payload.get(key)), f"call {tool}")
    args, result = _compact(payload.get("args", {})), _compact(payload.get("result", payload.get("output")))
    return Pair(asked, f"tool:{tool}\nargs:{args}\nresult:{result}")


def _as_text(record: Mapping[str, Any], key: str) -> str:
    value = record[key]
    if value is None:
        raise ValueError(f"{key!r} is null, and must be text.")
    return value if isinstance(value, str) else _compact(value)


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


# The built-in texts


def _python_manual() -> str:
    from pydoc_data.topics import topics

    return "\n".join(topics.values())


def _sums() -> str:
    return "\n".join(_compact({"prompt": f"{a}+{b}", "completion": a + b}) for a in range(100) for b in range(100))


def _counting() -> str:
    return "".join(_in_words(number) + (", " if number % 10 else ".\n") for number in range(1, 1000))


_SMALL = (
    "", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
_TENS = ("", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")


def _in_words(number: int) -> str:
    hundreds, rest = divmod(number, 100)
    ending = _SMALL[rest] if rest < 20 else f"{_TENS[rest // 10]}-{_SMALL[rest % 10]}".rstrip("-")
    return f"{_SMALL[hundreds]} hundred {ending}".strip() if hundreds else ending


TEXTS = {
    "python-manual": "Python's manual",
    "counting": "Counting in words",
    "addition": "Sums up to 99+99",
    "shakespeare": "Tiny Shakespeare",
}
PAIRED = ("addition",)
_SOURCES: dict[str, Callable[[], str]] = {
    "python-manual": _python_manual,
    "counting": _counting,
    "addition": _sums,
    "shakespeare": lambda: downloads.fetch("tinyshakespeare.txt").read_text(encoding="utf-8"),
}


@functools.cache
def built_in(name: str) -> Corpus:
    return Corpus(TEXTS[name], _SOURCES[name](), name in PAIRED)
