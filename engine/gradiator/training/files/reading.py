"""From a file to runs. What a run recorded can always be read; going on with it may need the user's own code."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gradiator import nn
from gradiator.backends import get_backend
from gradiator.backends.base import Backend
from gradiator.data.plain import checked, shown
from gradiator.graph import INT, Array
from gradiator.optim.optimizers import Optimizer
from gradiator.optim.schedules import Schedule
from gradiator.training.files import schema
from gradiator.training.files.archive import DATA_FOLDER, MOST_BYTES, Archive
from gradiator.training.files.errors import understanding
from gradiator.training.files.resuming import Resumption
from gradiator.training.history import History
from gradiator.training.objectives import Objective, Score
from gradiator.training.run import Run

MOST_COLUMNS = 10_000


class Mark(NamedTuple):
    """An edit, as far as a curve needs to know it."""

    batch: int
    description: str


@dataclass(frozen=True)
class RunFile:
    author: str
    notes: str
    saved: float  # seconds since 1970
    runs: Sequence[SavedRun]
    nbytes: int  # about what it holds in memory, unpacked


def open_runs(source: str | Path | bytes, name: str = "The file", *, most_bytes: int = MOST_BYTES) -> RunFile:
    """Read and check a whole `.gradiator` file, given its path or its bytes. Its `nbytes` is at most `most_bytes`."""
    name = name if isinstance(source, bytes) else str(source)
    with understanding(name), io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
        beside = None if isinstance(source, bytes) else Path(source).parent / DATA_FOLDER
        archive = Archive(file, name, beside, most_bytes)
        contents: schema.Contents = checked(archive.contents, schema.Contents)
        if not contents["runs"]:
            raise ValueError("there is no run in it")
        runs = [SavedRun(archive, entry) for entry in contents["runs"]]
        return RunFile(contents["author"], contents["notes"], contents["saved"], runs, archive.nbytes)


class SavedRun:
    """A run's recorded results, under the same names as on a `Run`. `resume` makes it a Run again."""

    def __init__(self, archive: Archive, entry: schema.Entry) -> None:
        self.file, self.entry = archive.name, entry
        self.name, self.tags, self.fingerprint = entry["name"], entry["tags"], entry["fingerprint"]
        # Gradiator saves a snapshot at that batch. Without one, resuming would replay any number of batches.
        snapshots = [each["position"][0] for each in entry["snapshots"]]
        self.batch = max((batch for batch in snapshots if batch <= entry["batch"]), default=0)
        self.history = _table(archive, entry["history"], ["loss", "lr", "seconds"], entry["terms"])
        self.validation = _table(archive, entry["validation"], ["loss"], ["batch", *entry["terms"]])
        self.health = (
            _table(archive, entry["health"], [], ["batch"])
            if "health" in entry
            else History({"batch": np.empty(0, INT)})
        )
        self.tip = self.history.rows
        self.is_text = "tokenizer" in entry["data"]
        self.edits = tuple(Mark(edit["batch"], edit["description"]) for edit in entry["edits"])
        self.data: schema.Data = checked(entry["data"], schema.Data, "data")
        members = [entry["origin"]["arrays"], *(each["arrays"] for each in entry["snapshots"])]
        members += [each["arrays"] for each in entry["edits"]] + [self.data["arrays"]] * (not self.data["built in"])
        self.arrays = {member: archive.arrays(member) for member in members}
        self._check_record(snapshots)

    def _check_record(self, snapshots: list[int]) -> None:
        if len(self.validation) != len({"batch", *self.entry["terms"]}):
            raise ValueError("its validations have other scores than its batches")
        sequences: dict[str, list[int] | Array] = {
            "edits": [edit.batch for edit in self.edits],
            "snapshots": snapshots,
            "validations": self.validation["batch"],
            "layers' figures": self.health["batch"],
        }
        for what, batches in sequences.items():
            if (np.diff(batches, prepend=0, append=self.tip) < 0).any():
                raise ValueError(f"its {what} are out of order, or lie beyond its last batch, {self.tip:,}")
        if self.entry["origin"]["position"] != (0, 0, 0) or self.entry["exact from"] > self.tip:
            raise ValueError("its start lies outside the run")

    def describe(self) -> dict[str, str]:
        return dict(self.entry["described"])

    def resume(
        self,
        device: str | Backend = "auto",
        *,
        model: nn.Module | None = None,
        objective: Objective | None = None,
        loss: Score | None = None,
        metrics: Mapping[str, Score] | None = None,
        schedule: Schedule | Sequence[Schedule] | None = None,
        optimizer: Optimizer | None = None,
    ) -> Run:
        """A file holds no code, so pass again whichever of these you wrote yourself."""
        backend, schedules = get_backend(device), [schedule] if callable(schedule) else list(schedule or [])
        with understanding(self.file):
            return Resumption(self, model, objective, loss, metrics or {}, schedules, optimizer).run(backend)


def _table(archive: Archive, member: str, required: Sequence[str], first: Sequence[str]) -> History:
    """safetensors keeps no order, so the columns are put back in theirs."""
    stored = archive.arrays(member, is_shared=False)
    columns: dict[str, Array] = {name: stored[name] for name in (*first, *required, *stored)}
    if len(columns) > MOST_COLUMNS:
        raise ValueError(f"its history has {len(columns):,} columns, and the limit is {MOST_COLUMNS:,}")
    if len({column.shape for column in columns.values()}) > 1:
        raise ValueError("the columns of its history differ in length")
    for name, column in columns.items():
        kinds = "i" if name == "batch" and "batch" in first else "f"
        if column.ndim != 1 or column.dtype.kind not in kinds or column.itemsize < INT.itemsize:
            raise ValueError(f"the column {shown(name)} of its history is {column.dtype} of shape {column.shape}")
    if "loss" in required and not np.isfinite(columns["loss"]).all():
        raise ValueError("its history holds a loss that is not a number")
    return History(columns)
