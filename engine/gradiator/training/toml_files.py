"""Reading the TOML of experiments and lessons."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from gradiator.data import plain
from gradiator.training.spec import ExperimentError

MOST_FILE_BYTES = 100_000

# tomllib's time and memory grow with the square of the number of dots in one key.
_ENDLESS_KEY = re.compile(rf"""(\.[ \t]*+([\w-]++|"(\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+){{{plain.DEEPEST}}}""")


def content_of(source: str | Path, package: str, names: Sequence[str], what: str) -> bytes:
    """One of the files that come with a package, by its name, or else the file at that path."""
    path = files(package) / f"{source}.toml" if source in names else Path(source).expanduser()
    try:
        with path.open("rb") as file:
            return file.read(MOST_FILE_BYTES + 1)
    except OSError as error:
        raise ExperimentError(
            f"'{source}' is neither a {what} nor a file that can be read ({error.strerror}). "
            f"The {what}s are: {', '.join(names)}."
        ) from None


def parsed(content: bytes, what: str = "an experiment") -> dict[str, Any]:
    if len(content) > MOST_FILE_BYTES:
        raise ExperimentError(f"This is not {what}: it is longer than {MOST_FILE_BYTES:,} bytes.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ExperimentError("This is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    if _ENDLESS_KEY.search(text):
        raise ExperimentError(f"This is not {what}: it has a key of more than {plain.DEEPEST} parts.")
    try:
        settings = tomllib.loads(text)
        plain.check_bounds(settings, "it")
    except tomllib.TOMLDecodeError as error:
        hint = " In double quotes, write a backslash twice." * ("\\" in text)
        raise ExperimentError(f"This is not valid TOML. {error}.{hint}") from None
    except (ValueError, RecursionError):
        raise ExperimentError("This is not valid TOML: it is nested too deeply or has an endless number.") from None
    if not settings:
        raise ExperimentError("The file holds no settings.")
    return settings
