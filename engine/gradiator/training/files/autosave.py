"""Saving runs as they train, and finding them again after a restart."""

from __future__ import annotations

import contextlib
import json
import secrets
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradiator.data.downloads import home
from gradiator.training.files.archive import CONTENTS, DATA_FOLDER, SUFFIX
from gradiator.training.files.claims import claim
from gradiator.training.files.drafts import remove_drafts
from gradiator.training.files.errors import FileError
from gradiator.training.files.scribe import Scribe
from gradiator.training.files.writing import Capture, Writer, capture

if TYPE_CHECKING:
    from gradiator.training.run import Run

SECONDS_BETWEEN_SAVES = 5.0


def runs_folder(within: Path | None = None) -> Path:
    """Where runs save themselves: in the user's data folder, or `within` one person's folder there."""
    return (within or home()) / "runs"


def _is_in_a_runs_folder(path: Path) -> bool:
    return path.is_relative_to(home()) and path.parent == runs_folder(path.parent.parent)


_scribe = Scribe()
flush = _scribe.flush


class Autosave:
    """`report` is told why a save failed, and "" after one that worked."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        _scribe.start()  # the first save may come as the program exits, when no thread can be started
        self._last = time.monotonic()
        self._claimed: Path | None = None

    def note_change(self, ask_for_a_save: Callable[[], object]) -> None:
        """The clock decides when to save, since on a crowded device a run's next turn may be long in coming."""
        _scribe.remind(self, self._last + SECONDS_BETWEEN_SAVES, ask_for_a_save)

    def save(self, run: Run, within: Path | None = None) -> None:
        self._last = time.monotonic()
        _scribe.cancel_reminder(self)
        path = run.autosave_path
        if path is None and not run.tip and not run.edits:
            return  # nothing has happened that could be lost
        if path is None or (path != self._claimed and not _take_over(path, run)):
            path = runs_folder(within) / f"{time.strftime('%Y-%m-%d')}-{secrets.token_hex(8)}{SUFFIX}"
            claim(path)
        run.autosave_path = self._claimed = path
        captured = capture(run)
        _scribe.add(path, lambda: self._write(path, captured))

    def _write(self, path: Path, captured: Capture) -> None:
        beside = path.parent / DATA_FOLDER if _is_in_a_runs_folder(path) else None
        try:
            if beside:
                beside.mkdir(parents=True, exist_ok=True)
            Writer(beside).write(path, [captured])
        except Exception as error:  # the thread must live on for the other runs
            self._report(str(error) if isinstance(error, FileError) else f"Could not save {path}: {error}")
        else:
            self._report("")


def _take_over(path: Path, run: Run) -> bool:
    """Not from a live process, nor from one that has trained further since the run was read."""
    if not claim(path):
        return False
    _scribe.add(path.with_name(f"{path.name}.part"), lambda: remove_drafts(path))
    return not _is_in_a_runs_folder(path) or _first_run(path).get("batch", 0) <= run.tip


@dataclass(frozen=True)
class Recent:
    path: Path
    name: str
    batch: int
    saved: float  # seconds since 1970


def recent_runs(most: int = 20, within: Path | None = None) -> list[Recent]:
    """The autosaved runs, newest first. Their files are only checked when they are opened."""
    found = []
    for draft in runs_folder(within).glob("*.part"):  # left by a process that was killed while writing
        with contextlib.suppress(OSError):
            if draft.stat().st_mtime < time.time() - 3600:
                draft.unlink()
    for path in runs_folder(within).glob(f"*{SUFFIX}"):
        with contextlib.suppress(OSError):
            found.append((path.stat().st_mtime, path))
    newest = [(saved, path, _first_run(path)) for saved, path in sorted(found, reverse=True)[:most]]
    return [
        Recent(path, str(run.get("name", path.stem)), int(run.get("batch", 0)), saved) for saved, path, run in newest
    ]


def forget(path: Path) -> None:
    """Delete an autosaved run, and the stored data that no other run uses.

    Other files are left alone, and so is a run that another process is saving.
    """

    def delete() -> None:
        with contextlib.suppress(OSError):
            data = _first_run(path).get("data", {}).get("arrays")
            path.unlink()
            others = [_first_run(other) for other in path.parent.glob(f"*{SUFFIX}")]
            if data and all(run and run["data"]["arrays"] != data for run in others):
                (path.parent / DATA_FOLDER / Path(data).name).unlink()

    if _is_in_a_runs_folder(path) and claim(path):
        _scribe.add(path, delete)  # in the place of any write that is still waiting


def _first_run(path: Path) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            return dict(json.loads(archive.read(CONTENTS))["runs"][0])
    except (OSError, zipfile.BadZipFile, LookupError, ValueError, TypeError):
        return {}
