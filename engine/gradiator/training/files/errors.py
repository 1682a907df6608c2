"""`FileError`, which every failure to read or write a file becomes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from gradiator.training.capacity import TooLarge


class FileError(ValueError):
    """A run file cannot be read or written. The message says why."""


@contextlib.contextmanager
def understanding(name: str, wanted: str = "a valid run") -> Iterator[None]:
    """Checksums only show that a file is as its writer left it. Whatever else is wrong with it ends up here."""
    try:
        yield
    except FileError:
        raise
    except TooLarge as error:
        raise FileError(f"{name} is too large to go on with. {error}") from error
    except OSError as error:
        raise FileError(f"Could not open {name}: {error.strerror}.") from error
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:300].rstrip(".")
        raise FileError(f"{name} does not hold {wanted}: {cause}.") from error
