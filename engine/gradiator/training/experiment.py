"""`Experiment`: all that it takes to start a run, as settings that a form, a file or a link can hold."""

from __future__ import annotations

import copy
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar, Self

import param

from gradiator import nn
from gradiator.backends.base import Backend
from gradiator.data.builtin import DATASETS
from gradiator.data.corpus import TEXTS, Corpus
from gradiator.data.dataset import DataError, Dataset
from gradiator.data.full import FULL
from gradiator.data.loading import NAMES, Contents, read_file
from gradiator.data.table import Table
from gradiator.data.text import TextDataset
from gradiator.ops.random import seeded
from gradiator.training import fitting, fixed_weights, stack
from gradiator.training.batches import batches_in
from gradiator.training.file_spec import FOR_TABLES, OWN_DATA, FileSpec
from gradiator.training.layer_specs import LAYER_KINDS, Dense, Flatten, LayerSpec, Place
from gradiator.training.objectives import BINARY, CROSS_ENTROPY, LOSSES
from gradiator.training.points_spec import POINTS, PointsSpec
from gradiator.training.presets import DEFAULT_PRESET, GROUPS, PRESETS
from gradiator.training.run import Run
from gradiator.training.spec import ExperimentError, Spec, Text, as_table, of_kind, one_of, shown
from gradiator.training.stack import LayerReport
from gradiator.training.task_specs import TASK_KINDS, Base, FineTuneSpec, SupervisedSpec, TaskSpec
from gradiator.training.task_specs.base import STACK_SETTINGS
from gradiator.training.text_spec import OWN, TextSpec
from gradiator.training.trainer import Trainer
from gradiator.training.training_specs import MOST_BATCHES, DataSpec, OptimizerSpec, ScheduleSpec

__all__ = [
    "DEFAULT_PRESET", "LAYER_KINDS", "PRESETS", "TASK_KINDS", "DataSpec", "Experiment", "ExperimentError",
    "LayerReport", "LayerSpec", "OptimizerSpec", "ScheduleSpec", "TaskSpec", "TextSpec",
]  # fmt: skip

MOST_LAYERS = 40
MOST_FILE_BYTES = 100_000
LOSS_SCALES: dict[str, str | int | None] = {
    "off": None,
    "dynamic": "dynamic",
    **{str(2**n): 2**n for n in range(1, 17)},
}


class Experiment(Spec):
    words_for_none: ClassVar[Mapping[str, str]] = {"speed": "max"}

    title = Text("Experiment", longest=100, label="Title", doc="The name of the experiment and of its runs.")
    description = Text("", longest=2000, label="Description", doc="What the experiment shows.")
    task: param.ClassSelector[TaskSpec] = param.ClassSelector(
        class_=TaskSpec, default=SupervisedSpec(), label="Task", doc="What kind of model learns, and to do what."
    )
    data: param.ClassSelector[DataSpec | TextSpec] = param.ClassSelector(
        class_=(DataSpec, TextSpec), default=DataSpec(), label="Data", doc="What the network learns from."
    )
    layers = param.List(
        default=[Flatten(), Dense(units=None, activation="none")],
        item_type=LayerSpec,
        bounds=(0, MOST_LAYERS),
        label="Layers",
        doc="The network, from input to output.",
    )
    init: param.Selector[str] = param.Selector(
        default="default",
        objects=list(nn.init.SCHEMES),
        label="Initialisation",
        doc="How the starting weights are drawn: too small and signals fade, too large and they blow up.",
    )
    weights = param.Dict(
        default={}, label="Fixed weights", doc="Starting values, by their names in state_dict, in place of drawn ones."
    )
    loss: param.Selector[str] = param.Selector(
        default="auto",
        objects=["auto", *LOSSES],
        label="Loss",
        doc="The measure of error that training makes smaller; auto picks the one that suits the labels.",
    )
    optimizer = param.ClassSelector(
        class_=OptimizerSpec, default=OptimizerSpec(), label="Optimizer", doc="How gradients change the weights."
    )
    schedule = param.ClassSelector(
        class_=ScheduleSpec, default=ScheduleSpec(), label="Schedule", doc="How the learning rate changes."
    )
    precision: param.Selector[str] = param.Selector(
        default="float32",
        objects=["float32", "float16"],
        label="Precision",
        doc="With float16, each layer's output and every gradient is rounded to half precision.",
    )
    loss_scale: param.Selector[str] = param.Selector(
        default="off",
        objects=list(LOSS_SCALES),
        label="Loss scale",
        doc="A factor on the loss, taken off the gradients again, that keeps small ones from rounding to 0.",
    )
    batch_size = param.Integer(
        default=64, bounds=(1, 4096), label="Batch size", doc="How many samples each update is worked out from."
    )
    epochs = param.Integer(
        default=10, bounds=(1, 100_000), label="Epochs", doc="How many times to go through the training samples."
    )
    batches = param.Integer(
        default=None,
        bounds=(1, MOST_BATCHES),
        allow_None=True,
        label="End at batch",
        doc="End after this many batches, in place of the epochs; if left empty, the epochs count.",
    )
    validate_every = param.Integer(
        default=None,
        bounds=(0, MOST_BATCHES),
        allow_None=True,
        label="Validate every",
        doc="How many batches lie between two validations; 0 for none, and if left empty, one epoch.",
    )
    seed = param.Integer(
        default=0,
        bounds=(0, 2**31 - 1),
        label="Seed",
        doc="Fixes the starting weights, the order of batches and dropout, so that a run can be repeated.",
    )
    speed = param.Number(
        default=None,
        bounds=(0.1, 1_000_000),
        allow_None=True,
        label="Speed",
        doc="The most batches a second that the dashboard starts playing at; if left empty, no limit.",
    )

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._trained: tuple[dict[str, Any], Base] | None = None  # a base, with the settings that it stands in for

    def clone(self) -> Self:
        clone = super().clone()
        clone._trained = self._trained
        return clone

    def applicable(self) -> list[str]:
        names = [name for name in self.fields() if name not in STACK_SETTINGS or name in self.task.uses]
        return [name for name in names if name != "weights" or (self.weights and "layers" in self.task.uses)]

    def _choice(self, idle: str) -> Any:
        return self.task.kind

    # Reading

    @classmethod
    def presets(cls) -> dict[str, str]:
        """The title of each preset, by its name."""
        return {name: cls.load(name).title for name in PRESETS}

    @classmethod
    def groups(cls) -> dict[str, tuple[str, ...]]:
        """The names of the presets, under the headings of a menu."""
        return dict(GROUPS)

    @classmethod
    def load(cls, source: str | Path = DEFAULT_PRESET, data: str | Path | None = None, **settings: Any) -> Self:
        """A preset or a TOML file, on its own data or on other `data`: a built-in name, a file or a folder.

        `settings` are those of the data, such as a table's `target`. A preset's layers are fitted to the data.
        Never pass text from a page or a link: it could name any file.
        """
        path = files("gradiator.training.presets") / f"{source}.toml" if source in PRESETS else Path(source)
        try:
            with path.open("rb") as file:
                content = file.read(MOST_FILE_BYTES + 1)
        except OSError as error:
            raise ExperimentError(
                f"{str(source)!r} is neither a preset nor a file that can be read ({error.strerror}). "
                f"The presets are: {', '.join(PRESETS)}."
            ) from None
        try:
            experiment = cls.from_dict({"title": Path(source).stem[:100], **parsed(content)})
        except ExperimentError as error:
            raise ExperimentError(f"{source}: {error}") from None
        contents = None if data is None else str(data) if data in NAMES else read_file(data)
        if contents is not None:
            experiment.take_data(contents)
        for name, value in settings.items():
            if value is None:
                continue
            if name in FOR_TABLES and not isinstance(contents, Table):
                raise ExperimentError(f"Only a table has a setting {name!r}. Give one with --data, or as data=.")
            if name not in experiment.data.applicable():
                raise ExperimentError(f"This data has no setting {shown(name)}.")
            experiment.data.change(name, value)
        if contents is not None and source in PRESETS and not isinstance(experiment.data, TextSpec):
            fitting.fit_layers(experiment, [])
        return experiment

    def take_data(self, data: str | Contents) -> None:
        """Learn from a built-in set, or from what was read from a file. Settings that still apply are kept."""
        is_text = isinstance(data, Corpus) or data in TEXTS
        kind = TextSpec if is_text else DataSpec if data in DATASETS else FileSpec
        spec = self.data if isinstance(self.data, kind) else kind()
        if isinstance(spec, DataSpec) and isinstance(self.data, DataSpec):
            spec.validation = self.data.validation
        if isinstance(data, str):
            spec.source = data
        else:
            spec.hold(data)  # type: ignore[union-attr, arg-type]
        name = data if isinstance(data, str) else "".join(filter(str.isprintable, data.name))
        self.param.update(data=spec, title=f"{self.title}, on {name}"[:100], description="")

    def _read(self, name: str, value: Any, where: str) -> None:
        if name == "task":
            self.task = of_kind(TASK_KINDS, value, "task.")
        elif name == "data":
            sources = [*DATASETS, POINTS, *FULL, OWN_DATA, *TEXTS, OWN]
            source = one_of(sources, as_table(value, where).get("source", "mnist"), "data.source")
            kind = PointsSpec if source == POINTS else DataSpec if source in DATASETS else TextSpec
            self.data = (FileSpec if source in (*FULL, OWN_DATA) else kind).from_dict(value, "data.")
        elif name == "weights":
            self.weights = fixed_weights.read(value, where)
        elif name != "layers":
            super()._read(name, str(value) if name == "loss_scale" and value in LOSS_SCALES.values() else value, where)
        elif not isinstance(value, list):
            raise ExperimentError(f"layers must be a list of tables, each under [[layers]], not {shown(value)}.")
        elif len(value) > MOST_LAYERS:
            raise ExperimentError(f"There are {len(value):,} layers, and the limit is {MOST_LAYERS}.")
        else:
            self.layers = [of_kind(LAYER_KINDS, each, f"layer {number}: ") for number, each in enumerate(value, 1)]

    # Checking

    def dataset(self) -> Dataset:
        if isinstance(self.data, TextSpec) and isinstance(self.task, FineTuneSpec):
            old = self.base_data()
            return self.data.load(like=old if isinstance(old, TextDataset) else None)
        return self.data.load()

    def describe_layers(self) -> list[LayerReport]:
        """Each layer's output shape, parameter count and problem, from shapes alone."""
        if "layers" not in self.task.uses:
            return [LayerReport()] * len(self.layers)
        place, classes = self._entrance(), 0 if self.task.outputs() else self.dataset().classes
        reports = stack.describe(self.layers, place)
        if reports and not reports[-1].problem and (shape := reports[-1].shape):
            says_yes_or_no = classes == 2 and shape == (1,) and "loss" in self.task.uses and self.loss != CROSS_ENTROPY
            if shape != (place.outputs,) and not says_yes_or_no:
                each_for = "one number for each class" if classes == place.outputs else "the number to predict"
                each_for = "the latent size" if self.task.outputs() else each_for
                reports[-1] = replace(reports[-1], problem=stack.wrong_ending(shape, place.outputs, each_for))
        return reports

    def problem(self) -> str:
        """Why the experiment cannot start, or "" if it can."""
        try:
            if "layers" in self.task.uses and isinstance(self.data, TextSpec):
                return f"{self.dataset().name} is text, which needs a language model, such as the preset char-gpt."
            if problem := self.task.problem(self) or self._problem_in_layers():
                return problem
        except DataError as error:
            return str(error)
        first = self.prerequisite()
        return f"{first.title} cannot be trained first. {problem}" if first and (problem := first.problem()) else ""

    def _problem_in_layers(self) -> str:
        reports = self.describe_layers()
        for number, (layer, report) in enumerate(zip(self.layers, reports, strict=True), 1):
            if report.problem:
                return f"Layer {number} ({layer.title}): {report.problem}"
        if "layers" in self.task.uses and not any(report.parameters for report in reports):
            return "The model has no weights to learn. Add a Dense layer."
        return self.weights_problem()

    def weights_problem(self) -> str:
        """Why the fixed weights do not suit the layers, or "" if they do or the layers cannot be built."""
        if "weights" not in self.applicable() or any(report.problem for report in self.describe_layers()):
            return ""
        with nn.init.placeholders():
            return fixed_weights.misfit(self.weights, self._drawn_stack())

    def _entrance(self) -> Place:
        data = self.dataset()
        is_binary = "loss" in self.task.uses and self.loss == BINARY and data.classes == 2
        outputs = self.task.outputs() or (1 if is_binary else data.classes or data.train["labels"][0].size)
        return Place(data.input_shape, outputs, min(self.batch_size, len(data)), self.init)

    # Building on another run

    def prerequisite(self) -> Experiment | None:
        """The base, teacher or first stage that has yet to be trained. Pass its run to `start` as `base`."""
        return None if self._base() else self.task.first(self)

    def build_on(self, base: Run) -> None:
        """Take a run, as it is now, in the place of the prerequisite, for as long as that one's settings stay."""
        with base.lock:
            base.update_model()
            with base.recipe.lock:
                self._keep(Base(copy.deepcopy(base.model), base.data))

    def base_data(self) -> Dataset:
        """What the prerequisite has learnt from, or will."""
        base = self._base()
        return base.data if base else (self.task.first(self) or self).dataset()

    def remember(self, run: Run) -> None:
        """Take back from a loaded run what settings do not hold: its own data and its base."""
        if isinstance(self.data, TextSpec) and isinstance(run.data, TextDataset):
            self.data.hold(run.data.corpus, self.data.source)
        if isinstance(self.data, FileSpec) and self.data.source == OWN_DATA:
            self.data.hold_prepared(run.data)
        if self.task.first(self):
            model = copy.deepcopy(run.model)
            model.load_state_dict(run.timeline.origin.weights, strict=False)
            self._keep(Base(self.task.base_in(model), run.data))

    def _keep(self, base: Base) -> None:
        if (first := self.task.first(self)) is None:
            raise ExperimentError(f"{self.title} starts from nothing, so it takes no base.")
        self._trained = first.to_dict(), base

    def _base(self) -> Base | None:
        first = self.task.first(self) if self._trained else None
        return self._trained[1] if first and self._trained and self._trained[0] == first.to_dict() else None

    # Starting

    def build_stack(self) -> nn.Sequential:
        """The layers as one flat Sequential, in which an activation is a module of its own."""
        model = self._drawn_stack()
        model.load_state_dict(fixed_weights.arrays(self.weights), strict=False)
        return model

    def _drawn_stack(self) -> nn.Sequential:
        modules, place = [], self._entrance()
        for layer in self.layers:
            modules += layer.modules(place)
            place = replace(place, shape=layer.output_shape(place))
        return nn.Sequential(*modules)

    def build_model(self, device: str | Backend = "auto") -> nn.Module:
        """The seed fixes its weights. A prerequisite is trained first, on that device."""
        if problem := self.problem():
            raise ExperimentError(problem)
        if first := self.prerequisite():
            run = first.start(device)
            run.validate_every = 0
            run.step(first.total_batches())
            self.build_on(run)
        with seeded(self.seed):
            return self.task.model(self, self._base())

    def total_batches(self) -> int:
        return self.batches or self.epochs * batches_in(len(self.dataset()), self.batch_size)

    def end(self) -> dict[str, int]:
        """Where training ends, as arguments for `Trainer` and `Trainer.set_end`."""
        return {"batches": self.batches} if self.batches else {"epochs": self.epochs}

    def start(self, device: str | Backend = "auto", base: Run | None = None) -> Run:
        """A new run at batch 0. Later changes to this experiment do not reach it."""
        own = self.clone()
        if base is not None:
            own.build_on(base)
        model = own.build_model(device)
        run = Run(
            model,
            own.dataset(),
            own.optimizer.build(model.parameters()),
            own.batch_size,
            own.seed,
            device=device,
            schedule=own.schedule.build(own.total_batches()),
            clip=own.optimizer.clip,
            precision=own.precision,
            loss_scale=LOSS_SCALES[own.loss_scale],
            validate_every=own.validate_every,
            name=own.title,
            **own.task.scoring(own),
        )
        run.experiment = own
        return run

    def trainer(self, run: Run, **options: Any) -> Trainer:
        """A Trainer with this experiment's end and speed. Pass speed=None for no limit."""
        return Trainer(run, **{**self.end(), "speed": self.speed, **options})


def parsed(content: bytes, what: str = "an experiment") -> dict[str, Any]:
    if len(content) > MOST_FILE_BYTES:
        raise ExperimentError(f"This is not {what}: it is longer than {MOST_FILE_BYTES:,} bytes.")
    try:
        settings = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ExperimentError("This is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise ExperimentError(f"This is not valid TOML. {error}.") from None
    if not settings:
        raise ExperimentError("The file holds no settings.")
    return settings
