"""Writing a file all or nothing: first as a draft beside it, which then takes its name."""

from __future__ import annotations

import contextlib
import errno
import glob
import os
import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from gradiator.training.files.errors import FileError


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once all of it is on the disk."""
    draft = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _rename(draft, path)
    except OSError as error:
        cause = "the disk is full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else error.strerror
        raise FileError(f"Could not save {path}: {cause}. Any earlier file of that name is unchanged.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _rename(draft: Path, path: Path) -> None:
    for pause in (0.01, 0.03, 0.1, 0.3, 0.6, None):
        try:
            draft.replace(path)
            break
        except PermissionError:  # on Windows, for as long as a reader or a virus scanner has the file open
            if pause is None:
                raise
            time.sleep(pause)
    # The new name must reach the disk before any file that refers to it. Windows cannot open a folder for that.
    with contextlib.suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def remove_drafts(path: Path) -> None:
    """Those that a process left when it was killed while `replacing` the file."""
    with contextlib.suppress(OSError):
        for draft in path.parent.glob(f".{glob.escape(path.name[:100])}.{'[0-9a-f]' * 8}.part"):
            draft.unlink()
