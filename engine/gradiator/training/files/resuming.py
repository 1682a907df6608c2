"""From a run's entry in a file to a Run. Each part is checked against the others, so that the run can go on."""

from __future__ import annotations

import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gradiator import nn
from gradiator.backends.base import Backend
from gradiator.data import downloads
from gradiator.data.dataset import Dataset
from gradiator.data.full import load_named
from gradiator.data.plain import shown
from gradiator.data.tabular import TableDataset
from gradiator.data.text import TextDataset
from gradiator.graph import FLOAT, Array
from gradiator.nn.functional import checked_probability
from gradiator.optim.optimizers import OPTIMIZERS, Optimizer
from gradiator.optim.schedules import Schedule
from gradiator.training import arguments
from gradiator.training.experiment import Experiment
from gradiator.training.files import parts, schema
from gradiator.training.files.archive import Packed
from gradiator.training.files.errors import FileError
from gradiator.training.measures import unit_count
from gradiator.training.objectives import Objective, Score
from gradiator.training.recipe import OBJECTIVE, weights_of
from gradiator.training.run import Run
from gradiator.training.state import MODEL, OPTIMIZER, SCALING, Group, Position, Settings, State, weights_in, with_slots
from gradiator.training.tasks import Distillation, Triplet
from gradiator.training.timeline import SNAPSHOT_BUDGET, Edit, Timeline

if TYPE_CHECKING:
    from gradiator.training.files.reading import SavedRun


@dataclass(frozen=True)
class Resumption:
    """Beside the saved run, whichever of its parts are the user's own code."""

    saved: SavedRun
    model: nn.Module | None
    objective: Objective | None
    loss: Score | None
    metrics: Mapping[str, Score]
    schedules: Sequence[Schedule]
    optimizer: Optimizer | None

    def run(self, backend: Backend) -> Run:
        saved, entry = self.saved, self.saved.entry
        experiment = None if entry["experiment"] is None else Experiment.from_dict(entry["experiment"], "experiment: ")
        model = self._model()
        first = self._settings(entry["settings"], model)
        data, objective = self._data(), self._part("objective", entry["objective"], self.objective)
        if objective and not (self.objective or self.model):
            _check_objective(objective, model, data)
        run = Run(
            model,
            data,
            first.optimizer,
            first.batch_size,
            device=backend,
            objective=objective,
            loss=self._part("loss", entry["loss"], self.loss),
            metrics={
                name: self._part("metrics", each, self.metrics.get(name)) for name, each in entry["metrics"].items()
            },
            validate_every=entry["validate every"],
            name=saved.name,
        )
        if set(run.validation) != set(saved.validation):
            raise FileError(f"{saved.file} recorded {shown(entry['terms'])}, unlike the objective given.")
        run.experiment, run.tags = experiment, dict(saved.tags)
        run.take_up(self._timeline(run, first), saved.batch)
        if experiment:
            experiment.remember(run)
            experiment.check_downloaded()
            if not saved.is_text:  # whose tokens are slow to make a second time
                experiment.dataset()  # so that settings which give no data are refused now, and not by the sidebar
        for each in entry["breakpoints"]:
            run.break_when(**each)
        return run

    def _part(self, role: str, description: Any, given: Any, weights: int = 0) -> Any:
        """A part may make as many weights as were saved for it, and no more."""
        if given is not None or not isinstance(description, dict):
            return description if given is None else given
        if "own" in description:
            raise FileError(
                f"{self.saved.file} holds the results of {self.saved.name!r}, but going on with it needs "
                f"{str(description['own'])[:100]}, which is its author's own code. "
                f"In Python, pass it as Run.load(path, {role}=...)."
            )
        with nn.init.placeholders(weights):
            return parts.read(description, role)

    def _model(self) -> nn.Module:
        entry = self.saved.entry
        weights = weights_in(self.saved.arrays[entry["origin"]["arrays"]])
        model: nn.Module = self._part("model", entry["model"], self.model, sum(each.size for each in weights.values()))
        own = {name: each.shape for name, each in weights_of(model).items()}
        stored = {name: each.shape for name, each in weights.items() if not name.startswith(OBJECTIVE)}
        if name := next((name for name in {**own, **stored} if own.get(name) != stored.get(name)), None):
            raise FileError(
                f"{self.saved.file} is for another model: {name[:100]} is {stored.get(name, 'absent')} in the file "
                f"and {own.get(name, 'absent')} in the model."
            )
        for name, layer in model.named_modules():
            layer.train(name not in entry["in eval mode"])
        return model

    def _data(self) -> Dataset:
        described, stored = self.saved.entry["data"], self.saved.data
        if not stored["built in"]:
            kind = TextDataset if "tokenizer" in described else TableDataset if "features" in described else Dataset
            return kind.restored(self.saved.arrays[stored["arrays"]], described)
        downloads.check_present(stored["built in"][0])
        data = load_named(*stored["built in"])
        if Packed.of(data.arrays()).name != stored["arrays"]:
            raise FileError(f"{self.saved.file} was trained on another version of the built-in data {data.name}.")
        return data

    def _settings(self, stored: schema.Settings, model: nn.Module) -> Settings:
        groups = tuple(
            Group(names, {name: tuple(each) if isinstance(each, list) else each for name, each in options.items()})
            for names, options in stored["groups"]
        )
        if not self.optimizer and any(name.startswith(OBJECTIVE) for group in groups for name in group.names):
            self._part("optimizer", {"own": "the objective's parameters"}, None)
        optimizer = self._optimizer(stored["optimizer"], model)
        for group in groups:
            if group.options.keys() != optimizer.defaults.keys():
                raise ValueError(f"{type(optimizer).__name__} needs the options {', '.join(optimizer.defaults)}")
            arguments.check_options(optimizer, group.options)
        number = (stored["schedule"] or {}).get("number")
        own = next((each for place, each in enumerate(self.schedules) if place == number), None)
        rebuilt: dict[str, Any] = {
            "optimizer": optimizer,
            "groups": groups,
            "schedule": arguments.checked_schedule(self._part("schedule", stored["schedule"], own)),
            "clip": arguments.checked_clip(stored["clip"]),
            "precision": arguments.checked_precision(stored["precision"]),
            "loss_scale": arguments.checked_loss_scale(stored["loss_scale"]),
        }
        return Settings(**{**stored, **rebuilt})

    def _optimizer(self, kind: str | schema.Part, model: nn.Module) -> Optimizer:
        if not isinstance(kind, str):
            own: Optimizer = self._part("optimizer", kind, self.optimizer)
            return own
        if kind not in OPTIMIZERS:
            raise ValueError(f"there is no optimizer called {shown(kind)}")
        return OPTIMIZERS[kind]((self.optimizer or model).parameters())

    def _timeline(self, run: Run, first: Settings) -> Timeline:
        saved, entry = self.saved, self.saved.entry
        _check_settings(first, run)
        budget = min(max(int(entry["snapshot budget"]), 0), SNAPSHOT_BUDGET)
        timeline = Timeline(self._state(entry["origin"], first, run), (), budget)
        timeline.history, timeline.validation, timeline.health = (
            table.prefix(table.rows) for table in (saved.history, saved.validation, saved.health)
        )
        timeline.edits = tuple(self._edit(each, run) for each in entry["edits"])
        timeline.exact_from = entry["exact from"]
        if saved.fingerprint != run.fingerprint:
            timeline.written_by, timeline.exact_from = (saved.fingerprint, timeline.exact_from), saved.tip
        timeline.keep(timeline.edited(timeline.origin))
        timeline.pinned = {timeline.exact_from, saved.batch}
        for stored in entry["snapshots"]:
            timeline.keep(self._state(stored, timeline.settings_at(stored["position"][0]), run))
        return timeline

    def _edit(self, stored: schema.Edit, run: Run) -> Edit:
        settings, arrays = self._settings(stored["settings"], run.model), self.saved.arrays[stored["arrays"]]
        _check_settings(settings, run)
        _check_arrays(arrays, _starting_weights(run))
        return Edit(stored["batch"], stored["description"], settings, arrays, stored["forgotten"])

    def _state(self, stored: schema.Snapshot, settings: Settings, run: Run) -> State:
        position, arrays = Position(*stored["position"]), self.saved.arrays[stored["arrays"]]
        if position.row >= len(run.data) or position.epoch > position.batch:
            raise ValueError(f"a snapshot lies at row {position.row} of epoch {position.epoch}, outside the run")
        expected = with_slots(_starting_weights(run), settings)
        _check_arrays({name: arrays[name] for name in expected}, expected)
        for name, array in arrays.items():  # a frozen layer keeps its optimizer's state, and a loss scale its own
            weight = expected.get(MODEL + name.removeprefix(OPTIMIZER).rpartition("/")[0])
            shapes = [()] if weight is None or name.endswith("/step") else [weight.shape]
            is_idle = name.startswith((OPTIMIZER, SCALING)) and array.dtype == FLOAT and array.shape in shapes
            if name not in expected and not is_idle:
                raise ValueError(f"a snapshot holds {shown(name)}, which does not fit the model")
        return State(dict(arrays), settings, position)


def _check_objective(objective: Any, model: nn.Module, data: Dataset) -> None:
    wanted = typing.get_type_hints(type(objective).__call__)["model"]
    if not isinstance(model, wanted):
        raise ValueError(f"its {objective.name} objective needs a {wanted.__name__}, not a {type(model).__name__}")
    if isinstance(objective, Distillation | Triplet) and "labels" not in data.train:
        raise ValueError(f"its {objective.name} objective needs labels, which its data lacks")


def _starting_weights(run: Run) -> dict[str, Array]:
    return {name: each for name, each in run.timeline.origin.arrays.items() if name.startswith(MODEL)}


def _check_arrays(arrays: Mapping[str, Array], expected: Mapping[str, Array]) -> None:
    for name, array in arrays.items():
        if name not in expected or (array.shape, array.dtype) != (expected[name].shape, expected[name].dtype):
            raise ValueError(f"{shown(name)} is {array.dtype} of shape {array.shape}, which does not fit the model")


def _check_settings(settings: Settings, run: Run) -> None:
    """They name weights, layers and attributes of layers, which must all be this run's."""
    grouped = [name for group in settings.groups for name in group.names]
    counted = [name for cohort in settings.cohorts for name in cohort]
    if unknown := {*grouped, *settings.frozen} - {*run.recipe.parameter_names}:
        raise ValueError(f"its settings name {shown(min(unknown))}, which is no parameter of the model")
    if len(grouped) > len({*grouped}) or not {*counted} <= settings.trainable.keys():
        raise ValueError("its optimizer's groups repeat a parameter, or leave out one whose steps it counts")
    editable = run.timeline.origin.settings.layer_settings
    if settings.layer_settings.keys() != editable.keys():
        raise ValueError(f"its layers' settings must be these: {', '.join(editable) or 'none'}")
    for name, value in settings.layer_settings.items():
        if isinstance(run.recipe.layers[name.rpartition(".")[0]], nn.Dropout):
            checked_probability(value)
    for layer, flags in settings.silenced.items():
        if not flags or len(flags) != unit_count(run.layer_shapes.get(layer, ())):
            raise ValueError(f"it silences units of a layer {shown(layer)}, which has no such units")
