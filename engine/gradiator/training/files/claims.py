"""Which process autosaves to which file, so that two that share a data folder never overwrite each other's runs.

A process lists its files in `locks/ID.files` and holds a lock on `locks/ID.lock`, which ends however it dies.
One lock for each file would be simpler, but a class's runs would use up the open files that macOS allows.
"""

from __future__ import annotations

import functools
import json
import secrets
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from gradiator.data.downloads import home

SECONDS_TO_WAIT = 2


def claim(path: Path) -> bool:
    """Make a file this process's own for as long as it lives. False if another live process has done so."""
    folder, line = home() / "locks", json.dumps(str(path.resolve()))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "claiming", SECONDS_TO_WAIT):
            own = Path(_presence(folder).lock_file).with_suffix(".files")
            for listing in list(folder.glob("*.files")):
                if (listing == own or _is_alive(listing)) and line in listing.read_text("ascii").splitlines():
                    return listing == own
            with own.open("a", encoding="ascii") as file:
                print(line, file=file)
    except Timeout:
        return False
    except OSError:  # a data folder that takes no locks must not keep a run from being saved
        pass
    return True


@functools.cache
def _presence(folder: Path) -> BaseFileLock:
    lock = FileLock(folder / f"{secrets.token_hex(8)}.lock", thread_local=False)
    lock.acquire()
    return lock


def _is_alive(listing: Path) -> bool:
    """What a dead process left is cleared away."""
    lock = listing.with_suffix(".lock")
    try:
        with FileLock(lock, blocking=False):
            listing.unlink()
    except Timeout:
        return True
    lock.unlink(missing_ok=True)
    return False
