"""From a file to runs. What a run recorded can always be read; going on with it may need the user's own code."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gradiator import nn
from gradiator.backends import get_backend
from gradiator.backends.base import Backend
from gradiator.data.dataset import Dataset
from gradiator.data.full import load_named
from gradiator.data.tabular import TableDataset
from gradiator.data.text import TextDataset
from gradiator.graph import Array
from gradiator.optim.optimizers import OPTIMIZERS, Optimizer
from gradiator.optim.schedules import Schedule
from gradiator.training import edits
from gradiator.training.experiment import Experiment
from gradiator.training.files import parts
from gradiator.training.files.archive import DATA_FOLDER, Archive, FileError, Packed, understanding
from gradiator.training.history import History
from gradiator.training.objectives import Objective, Score
from gradiator.training.run import Run
from gradiator.training.state import MODEL, Group, Position, Settings, State, with_slots
from gradiator.training.timeline import SNAPSHOT_BUDGET, Edit, Timeline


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


def open_runs(source: str | Path | bytes, name: str = "The file") -> RunFile:
    """Read and check a whole `.gradiator` file, given its path or its bytes."""
    name = name if isinstance(source, bytes) else str(source)
    with understanding(name), io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
        archive = Archive(file, name, None if isinstance(source, bytes) else Path(source).parent / DATA_FOLDER)
        contents = archive.contents
        if not contents["runs"]:
            raise ValueError("there is no run in it")
        runs = [SavedRun(archive, entry) for entry in contents["runs"]]
        return RunFile(str(contents["author"]), str(contents["notes"]), float(contents["saved"]), runs)


class SavedRun:
    """A run's recorded results, under the same names as on a `Run`. `resume` makes it a Run again."""

    def __init__(self, archive: Archive, entry: Mapping[str, Any]) -> None:
        self._file, self._entry = archive.name, entry
        self.name, self.tags, self.batch = str(entry["name"]), dict(entry["tags"]), int(entry["batch"])
        self.fingerprint = {str(key): str(value) for key, value in entry["fingerprint"].items()}
        self.history = _table(archive.arrays(entry["history"]), [*entry["terms"], "lr", "seconds"])
        self.validation = _table(archive.arrays(entry["validation"]), ["batch", *entry["terms"]])
        self._health = archive.arrays(entry["health"]) if "health" in entry else {}
        self.tip = self.history.rows
        self.is_text = "tokenizer" in entry["data"]
        self.edits = tuple(Mark(int(edit["batch"]), str(edit["description"])) for edit in entry["edits"])
        self._described = {str(key): str(value) for key, value in entry["described"].items()}
        stored = [
            entry["origin"],
            *entry["snapshots"],
            *entry["edits"],
            *([] if entry["data"]["built in"] else [entry["data"]]),
        ]
        self._arrays = {each["arrays"]: archive.arrays(each["arrays"]) for each in stored}

    def describe(self) -> dict[str, str]:
        return dict(self._described)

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
        entry, backend = self._entry, get_backend(device)
        with understanding(self._file):
            experiment = None if entry["experiment"] is None else Experiment.from_dict(entry["experiment"])
            weights = self._arrays[entry["origin"]["arrays"]]
            with nn.init.placeholders(sum(array.size for array in weights.values())):
                model = self._part("model", entry["model"], model)
            assert model is not None
            rules = _Rules(self, model, optimizer, [schedule] if callable(schedule) else list(schedule or []))
            first, data = rules.settings(entry["settings"]), self._data()
            code = {
                "objective": self._part("objective", entry["objective"], objective),
                "loss": self._part("loss", entry["loss"], loss),
                "metrics": {
                    name: self._part("metrics", each, (metrics or {}).get(name))
                    for name, each in entry["metrics"].items()
                },
            }
            self._check_weights(model, weights)
            for name, layer in model.named_modules():
                layer.train(name not in entry["in eval mode"])
            run = Run(
                model,
                data,
                first.optimizer,
                first.batch_size,
                device=backend,
                validate_every=entry["validate every"],
                name=self.name,
                **code,
            )
            if set(run.validation) != set(self.validation):
                raise FileError(f"{self._file} recorded {', '.join(entry['terms'])}, unlike the objective given.")
            run.experiment, run.tags = experiment, dict(self.tags)
            run.take_up(self._timeline(run, first, rules), self.batch)
            if experiment:
                experiment.remember(run)
            for each in entry["breakpoints"]:
                run.break_when(each["watch"], **{name: value for name, value in each.items() if name != "watch"})
        return run

    def _part(self, argument: str, description: Any, given: Any) -> Any:
        if given is None and isinstance(description, dict) and "own" in description:
            raise FileError(
                f"{self._file} holds the results of {self.name!r}, but going on with it needs {description['own']}, "
                f"which is its author's own code. In Python, pass it as Run.load(path, {argument}=...)."
            )
        return parts.build(description) if given is None else given

    def _check_weights(self, model: nn.Module, arrays: Mapping[str, Array]) -> None:
        own = {name: each.shape for name, each in (*model.named_parameters(), *model.named_buffers())}
        saved = {name.removeprefix(MODEL): each.shape for name, each in arrays.items() if name.startswith(MODEL)}
        for name in {**own, **saved}:
            if own.get(name) != saved.get(name) and not name.startswith("(objective)"):
                raise FileError(
                    f"{self._file} is for another model: {name} is {saved.get(name, 'absent')} in the file "
                    f"and {own.get(name, 'absent')} in the model."
                )

    def _data(self) -> Dataset:
        described = self._entry["data"]
        if not described["built in"]:
            kind = TextDataset if "tokenizer" in described else TableDataset if "features" in described else Dataset
            return kind.restored(self._arrays[described["arrays"]], described)
        data = load_named(*described["built in"])
        if Packed.of(data.arrays()).name != described["arrays"]:
            raise FileError(f"{self._file} was trained on another version of the built-in data {data.name}.")
        return data

    def _timeline(self, run: Run, first: Settings, rules: _Rules) -> Timeline:
        entry, example = self._entry, run.timeline.origin.arrays

        def state(stored: Mapping[str, Any], settings: Settings) -> State:
            position, arrays = (
                Position(*(edits.whole_number("A position", n, 0) for n in stored["position"])),
                self._arrays[stored["arrays"]],
            )
            expected = with_slots({name: each for name, each in example.items() if name.startswith(MODEL)}, settings)
            _check_arrays({name: arrays[name] for name in expected}, expected)
            if position.batch > self.tip or position.row >= len(run.data):
                raise ValueError(f"a snapshot lies at {position}, outside the run")
            return State(arrays, settings, position)

        budget = min(
            edits.whole_number("The snapshot budget", entry["snapshot budget"] // 2**10, 0) * 2**10,
            16 * SNAPSHOT_BUDGET,
        )
        timeline = Timeline(state(entry["origin"], first), (), budget)
        timeline.history, timeline.validation = (
            self.history.prefix(self.tip),
            self.validation.prefix(self.validation.rows),
        )
        if self._health:
            if {each.shape for each in self._health.values()} != {(len(self._health["batch"]),)}:
                raise ValueError("the columns of its layers' figures differ in length")
            timeline.health = History(self._health)
        timeline.edits = tuple(
            Edit(
                mark.batch,
                mark.description,
                rules.settings(each["settings"]),
                self._arrays[each["arrays"]],
                tuple(each["forgotten"]),
            )
            for mark, each in zip(self.edits, entry["edits"], strict=True)
        )
        for edit in timeline.edits:
            _check_arrays(edit.arrays, example)
        batches = [0, *(edit.batch for edit in timeline.edits), self.tip]
        if batches != sorted(batches) or timeline.origin.batch:
            raise ValueError("its edits are out of order")
        timeline.exact_from = int(entry["exact from"])
        if self.fingerprint != run.fingerprint:
            timeline.written_by, timeline.exact_from = (self.fingerprint, timeline.exact_from), self.tip
        timeline.keep(timeline.edited(timeline.origin))
        timeline.pinned = {timeline.exact_from, self.batch}
        for stored in entry["snapshots"]:
            timeline.keep(state(stored, timeline.settings_at(stored["position"][0])))
        return timeline


class _Rules:
    """Reads settings, with the user's own optimizer and schedules in their places."""

    def __init__(
        self, saved: SavedRun, model: nn.Module, optimizer: Optimizer | None, schedules: list[Schedule]
    ) -> None:
        self._saved, self._model, self._optimizer, self._schedules = saved, model, optimizer, schedules

    def settings(self, stored: Mapping[str, Any]) -> Settings:
        kind, schedule = stored["optimizer"], stored["schedule"]
        parameters = self._optimizer.parameters() if self._optimizer else list(self._model.parameters())
        optimizer = (
            OPTIMIZERS[kind](parameters)
            if isinstance(kind, str)
            else self._saved._part("optimizer", kind, self._optimizer)
        )
        groups = tuple(
            Group(tuple(names), {name: parts.build(each) for name, each in options.items()})
            for names, options in stored["groups"]
        )
        for group in groups:
            edits.check_options(optimizer, group.options)
            if not self._optimizer and any(name.startswith("(objective)") for name in group.names):
                self._saved._part("optimizer", {"own": "the objective's parameters"}, None)
        own = None
        with contextlib.suppress(TypeError, LookupError):
            own = self._schedules[schedule["number"]]
        return Settings(**{
            **stored,
            "optimizer": optimizer,
            "groups": groups,
            "schedule": edits.checked_schedule(self._saved._part("schedule", schedule, own)),
            "batch_size": edits.whole_number("batch_size", stored["batch_size"], 1),
            "seed": edits.whole_number("seed", stored["seed"], 0),
            "clip": edits.checked_clip(stored["clip"]),
            "precision": edits.checked_precision(stored["precision"]),
            "loss_scale": edits.checked_loss_scale(stored["loss_scale"]),
            "cohorts": tuple(map(tuple, stored["cohorts"])),
            "frozen": frozenset(stored["frozen"]),
            "layer_settings": {name: float(value) for name, value in stored["layer_settings"].items()},
            "silenced": {name: tuple(map(bool, flags)) for name, flags in stored["silenced"].items()},
        })  # fmt: skip


def _table(columns: Mapping[str, Array], names: Sequence[str]) -> History:
    """safetensors keeps no order, so the columns are put back in theirs."""
    ordered = {name: columns[name] for name in (*names, *columns)}
    if len({column.shape for column in ordered.values()}) > 1 or ordered["loss"].ndim != 1:
        raise ValueError("the columns of its history differ in length")
    if not np.isfinite(ordered["loss"]).all():
        raise ValueError("its history holds a loss that is not a number")
    return History(ordered)


def _check_arrays(arrays: Mapping[str, Array], expected: Mapping[str, Array]) -> None:
    for name, array in arrays.items():
        if (array.shape, array.dtype) != (expected[name].shape, expected[name].dtype):
            raise ValueError(f"{name} is {array.dtype} of shape {array.shape}, which does not fit the model")
