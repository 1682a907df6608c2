"""`Experiment`: all that it takes to start a run, as settings that a form, a file or a link can hold."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar, Self

import param

from gradiator import nn
from gradiator.backends.base import Backend
from gradiator.data.dataset import Dataset
from gradiator.ops.random import seeded
from gradiator.training import stack
from gradiator.training.batches import batches_in
from gradiator.training.layer_specs import LAYER_KINDS, Dense, Flatten, LayerSpec, Place, layer_from_dict
from gradiator.training.objectives import BINARY, CROSS_ENTROPY, LOSSES
from gradiator.training.run import Run
from gradiator.training.spec import ExperimentError, Spec, Text, shown
from gradiator.training.stack import LayerReport
from gradiator.training.trainer import Trainer
from gradiator.training.training_specs import MOST_BATCHES, DataSpec, OptimizerSpec, ScheduleSpec

__all__ = [
    "DEFAULT_PRESET", "LAYER_KINDS", "DataSpec", "Experiment", "ExperimentError", "LayerReport", "LayerSpec",
    "OptimizerSpec", "ScheduleSpec",
]  # fmt: skip

PRESETS = ("spiral", "penguins", "mnist-mlp", "mnist-cnn", "fashion-cnn")  # the simplest first
DEFAULT_PRESET = "mnist-cnn"
MOST_LAYERS = 40
MOST_FILE_BYTES = 100_000


class Experiment(Spec):
    words_for_none: ClassVar[Mapping[str, str]] = {"speed": "max"}

    title = Text("Experiment", longest=100, label="Title", doc="The name of the experiment and of its runs.")
    description = Text("", longest=2000, label="Description", doc="What the experiment shows.")
    data = param.ClassSelector(class_=DataSpec, default=DataSpec(), label="Data", doc="What the network learns from.")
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

    # Reading

    @classmethod
    def presets(cls) -> dict[str, str]:
        """The title of each preset, by its name."""
        return {name: cls.load(name).title for name in PRESETS}

    @classmethod
    def load(cls, source: str | Path = DEFAULT_PRESET) -> Self:
        """A preset, or a TOML file. Never pass text from a page or a link: it could name any file."""
        path = files("gradiator.training") / "presets" / f"{source}.toml" if source in PRESETS else Path(source)
        try:
            with path.open("rb") as file:
                content = file.read(MOST_FILE_BYTES + 1)
        except OSError as error:
            raise ExperimentError(
                f"{str(source)!r} is neither a preset nor a file that can be read ({error.strerror}). "
                f"The presets are: {', '.join(PRESETS)}."
            ) from None
        try:
            return cls.from_dict({"title": Path(source).stem[:100], **_parsed(content)})
        except ExperimentError as error:
            raise ExperimentError(f"{source}: {error}") from None

    def _read(self, name: str, value: Any, where: str) -> None:
        if name != "layers":
            super()._read(name, value, where)
        elif not isinstance(value, list):
            raise ExperimentError(f"layers must be a list of tables, each under [[layers]], not {shown(value)}.")
        elif len(value) > MOST_LAYERS:
            raise ExperimentError(f"There are {len(value):,} layers, and the limit is {MOST_LAYERS}.")
        else:
            self.layers = [layer_from_dict(each, f"layer {number}: ") for number, each in enumerate(value, 1)]

    # Checking

    def dataset(self) -> Dataset:
        return self.data.load()

    def describe_layers(self) -> list[LayerReport]:
        """Each layer's output shape, parameter count and problem, from shapes alone."""
        place, classes = self._entrance(), self.dataset().classes
        reports = stack.describe(self.layers, place)
        if reports and not reports[-1].problem and (shape := reports[-1].shape):
            says_yes_or_no = classes == 2 and shape == (1,) and self.loss != CROSS_ENTROPY
            if shape != (place.outputs,) and not says_yes_or_no:
                each_for = "one number for each class" if classes == place.outputs else "the number to predict"
                reports[-1] = replace(reports[-1], problem=stack.wrong_ending(shape, place.outputs, each_for))
        return reports

    def problem(self) -> str:
        """Why the experiment cannot start, or "" if it can."""
        data, reports = self.dataset(), self.describe_layers()
        if (self.loss == CROSS_ENTROPY and not data.classes) or (self.loss == BINARY and data.classes != 2):
            needs = "exactly two classes" if self.loss == BINARY else "classes"
            has = f"{data.classes} classes" if data.classes else "numbers to predict"
            return f"The {self.loss} loss needs {needs}, but {data.name} has {has}. Set the loss to auto."
        for number, (layer, report) in enumerate(zip(self.layers, reports, strict=True), 1):
            if report.problem:
                return f"Layer {number} ({layer.title}): {report.problem}"
        if not any(report.parameters for report in reports):
            return "The model has no weights to learn. Add a Dense layer."
        return ""

    def _entrance(self) -> Place:
        data = self.dataset()
        outputs = 1 if self.loss == BINARY and data.classes == 2 else data.classes or data.train["labels"][0].size
        return Place(data.input_shape, outputs, min(self.batch_size, len(data)), self.init)

    # Starting

    def build_model(self) -> nn.Sequential:
        """One flat Sequential, in which an activation is a module of its own. The seed fixes its weights."""
        if problem := self.problem():
            raise ExperimentError(problem)
        modules, place = [], self._entrance()
        with seeded(self.seed):
            for layer in self.layers:
                modules += layer.modules(place)
                place = replace(place, shape=layer.output_shape(place))
        return nn.Sequential(*modules)

    def total_batches(self) -> int:
        return self.batches or self.epochs * batches_in(len(self.dataset()), self.batch_size)

    def end(self) -> dict[str, int]:
        """Where training ends, as arguments for `Trainer` and `Trainer.set_end`."""
        return {"batches": self.batches} if self.batches else {"epochs": self.epochs}

    def start(self, device: str | Backend = "auto") -> Run:
        """A new run at batch 0. Later changes to this experiment do not reach it."""
        own = self.clone()
        model = own.build_model()
        run = Run(
            model,
            own.dataset(),
            own.optimizer.build(model.parameters()),
            own.batch_size,
            own.seed,
            device=device,
            loss=None if own.loss == "auto" else own.loss,
            schedule=own.schedule.build(own.total_batches()),
            clip=own.optimizer.clip,
            validate_every=own.validate_every,
            name=own.title,
        )
        run.experiment = own
        return run

    def trainer(self, run: Run, **options: Any) -> Trainer:
        """A Trainer with this experiment's end and speed. Pass speed=None for no limit."""
        return Trainer(run, **{**self.end(), "speed": self.speed, **options})


def _parsed(content: bytes) -> dict[str, Any]:
    if len(content) > MOST_FILE_BYTES:
        raise ExperimentError(f"This is not an experiment: it is longer than {MOST_FILE_BYTES:,} bytes.")
    try:
        settings = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ExperimentError("This is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise ExperimentError(f"This is not valid TOML. {error}.") from None
    if not settings:
        raise ExperimentError("The file holds no settings.")
    return settings
