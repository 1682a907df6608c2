"""From runs to a file. Capturing a run is quick; the slow part needs no lock and can go on in another thread."""

from __future__ import annotations

import copy
import dataclasses
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from gradiator import nn
from gradiator.data.dataset import Dataset
from gradiator.graph import Array
from gradiator.optim.optimizers import OPTIMIZERS
from gradiator.training.files import parts
from gradiator.training.files.archive import Packed, write_archive
from gradiator.training.files.drafts import replacing
from gradiator.training.history import terms_of
from gradiator.training.objectives import Supervised
from gradiator.training.recipe import Recipe, weights_of
from gradiator.training.state import Settings, State

if TYPE_CHECKING:
    from gradiator.training.run import Run

type Target = str | Path | IO[bytes]

SPARE_SNAPSHOTS = 6  # besides batch 0, the present batch and the last one
SPARE_SNAPSHOT_BYTES = 8 * 2**20

_packed_data: weakref.WeakKeyDictionary[Dataset, str] = weakref.WeakKeyDictionary()


class Writer:
    """With `beside`, data goes into that folder once, and not into every version of the file."""

    def __init__(self, beside: Path | None = None) -> None:
        self._beside = beside
        self._members: dict[str, bytes] = {}

    def store(self, arrays: Mapping[str, Array]) -> str:
        packed = Packed.of(arrays)
        self._members[packed.name] = packed.content
        return packed.name

    def store_data(self, data: Dataset) -> dict[str, Any]:
        """The bundled image sets are only named. Generated data is stored, since a generator may change."""
        if not (data.built_in or self._beside):
            name = self.store(data.stored())
        elif not (name := _packed_data.get(data, "")):
            name = _packed_data[data] = Packed.of(data.stored()).name
        if self._beside and not data.built_in and not (self._beside / name).exists():
            with replacing(self._beside / name) as file:
                file.write(Packed.of(data.stored()).content)
        return {"arrays": name, "built in": data.built_in, **data.describe()}

    def write(self, target: Target, captures: Sequence[Capture], author: str = "", notes: str = "") -> None:
        contents = {"author": author, "notes": notes, "saved": time.time(), "runs": [each(self) for each in captures]}
        write_archive(Path(target) if isinstance(target, str | Path) else target, contents, self._members)


type Capture = Callable[[Writer], dict[str, Any]]


def save_runs(target: Target, runs: Sequence[Run], *, author: str = "", notes: str = "") -> None:
    """Write one or several runs to a `.gradiator` file, all or nothing."""
    if not runs:
        raise ValueError("There is no run to save.")
    Writer().write(target, [capture(run) for run in runs], author, notes)


def capture(run: Run) -> Capture:
    """The run as it is now. Everything that is kept here is immutable, so training may go on."""
    with run.lock:
        now, timeline = run.snapshot(), copy.copy(run.timeline)
        states = _chosen(list(timeline.snapshots), {now.batch, timeline.tip, timeline.exact_from})
        fingerprint, exact_from = run.fingerprint, timeline.exact_from
        if timeline.written_by and timeline.tip == exact_from:  # nothing has been trained here
            fingerprint, exact_from = timeline.written_by
        plain = {
            "name": run.name,
            "tags": copy.deepcopy(run.tags),
            "batch": now.batch,
            "described": run.describe(),
            "experiment": run.experiment.to_dict() if run.experiment else None,
            "fingerprint": fingerprint,
            "exact from": exact_from,
            "validate every": run.validate_every,
            "snapshot budget": timeline.budget,
            "breakpoints": [dataclasses.asdict(each) for each in run.breakpoints],
            **_code(run.recipe),
        }
    own_schedules: list[object] = []

    def finish(writer: Writer) -> dict[str, Any]:
        def state(each: State) -> dict[str, Any]:
            return {"position": each.position, "arrays": writer.store(each.arrays)}

        return {
            **plain,
            "data": writer.store_data(run.data),
            "terms": terms_of(timeline.validation),
            "history": writer.store(timeline.history),
            "validation": writer.store(timeline.validation),
            "health": writer.store(timeline.health),
            "settings": _settings(timeline.origin.settings, own_schedules),
            "origin": state(timeline.origin),
            "snapshots": [state(each) for each in states],
            "edits": [
                {
                    "batch": edit.batch,
                    "description": edit.description,
                    "settings": _settings(edit.settings, own_schedules),
                    "arrays": writer.store(edit.arrays),
                    "forgotten": edit.forgotten,
                }
                for edit in timeline.edits
            ],
        }

    return finish


def _chosen(snapshots: list[State], required: set[int]) -> list[State]:
    """The required snapshots, and a few evenly spaced ones that make seeking quicker after loading."""
    batches = np.array([state.batch for state in snapshots])
    spare = min(SPARE_SNAPSHOTS, SPARE_SNAPSHOT_BYTES // max(snapshots[-1].nbytes, 1))
    nearest = {batches[np.abs(batches - wanted).argmin()] for wanted in np.linspace(0, batches[-1], spare + 2)}
    return [state for state in snapshots if state.batch in required | nearest]


def _part(part: object) -> Any:
    try:
        return parts.describe(part)
    except parts.OwnCode:
        return {"own": parts.name_of(part)}


def _code(recipe: Recipe) -> dict[str, Any]:
    objective = recipe.objective
    is_default = type(objective) is Supervised
    return {
        "model": _model(recipe.model),
        "in eval mode": recipe.layers_in_eval_mode,
        "objective": None if is_default else _part(objective),
        "loss": _part(objective.loss) if isinstance(objective, Supervised) and is_default else None,
        "metrics": {name: _part(metric) for name, metric in recipe.metrics.items()},
    }


def _model(model: nn.Module) -> Any:
    """A description, if building it gives this model again. Shared layers or replaced weights would not."""
    description = _part(model)
    if "own" not in description:
        with nn.init.placeholders():
            rebuilt = parts.build(description)
        if _outline(rebuilt) == _outline(model):
            return description
    return {"own": parts.name_of(model)}


def _outline(model: nn.Module) -> object:
    weights = [(name, each.shape) for name, each in weights_of(model).items()]
    return weights, [(name, "forward" in vars(module)) for name, module in model.named_modules()]


def _settings(settings: Settings, own_schedules: list[object]) -> dict[str, Any]:
    schedule = _part(settings.schedule)
    if schedule and "own" in schedule:
        own_schedules += [] if settings.schedule in own_schedules else [settings.schedule]
        schedule["number"] = own_schedules.index(settings.schedule)
    optimizer = type(settings.optimizer)
    return {
        **{field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)},
        "optimizer": optimizer.__name__ if optimizer in OPTIMIZERS.values() else {"own": optimizer.__name__},
        "groups": [
            [names, {name: parts.describe(each) for name, each in options.items()}]
            for names, options in settings.groups
        ],
        "schedule": schedule,
        "frozen": sorted(settings.frozen),
        "shuffle": bool(settings.shuffle),
        "clip": parts.describe(settings.clip),
        "layer_settings": {name: float(value) for name, value in settings.layer_settings.items()},
    }
