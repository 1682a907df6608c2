"""`ExperimentSpec`: the settings of an experiment, with their bounds and help."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar

import param

from gradiator import nn
from gradiator.data.builtin import DATASETS
from gradiator.data.corpus import TEXTS
from gradiator.data.full import FULL
from gradiator.data.plain import shown
from gradiator.training import fixed_weights
from gradiator.training.file_spec import OWN_DATA, FileSpec
from gradiator.training.layer_specs import LAYER_KINDS, Dense, Flatten, LayerSpec
from gradiator.training.objectives import LOSSES
from gradiator.training.points_spec import POINTS, PointsSpec
from gradiator.training.spec import ExperimentError, Spec, Text, as_table, of_kind, one_of
from gradiator.training.task_specs import TASK_KINDS, SupervisedSpec, TaskSpec
from gradiator.training.task_specs.base import STACK_SETTINGS
from gradiator.training.text_spec import OWN, TextSpec
from gradiator.training.training_specs import MOST_BATCHES, DataSpec, OptimizerSpec, ScheduleSpec

MOST_LAYERS = 40
DATA_KINDS: dict[str, type[DataSpec | TextSpec]] = {  # by source
    **dict.fromkeys(DATASETS, DataSpec),
    POINTS: PointsSpec,
    **dict.fromkeys([*FULL, OWN_DATA], FileSpec),
    **dict.fromkeys([*TEXTS, OWN], TextSpec),
}
LOSS_SCALES: dict[str, str | int | None] = {
    "off": None,
    "dynamic": "dynamic",
    **{str(2**n): 2**n for n in range(1, 17)},
}


class ExperimentSpec(Spec):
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

    def applicable(self) -> list[str]:
        names = [name for name in self.fields() if name not in STACK_SETTINGS or name in self.task.uses]
        return [name for name in names if name != "weights" or (self.weights and "layers" in self.task.uses)]

    def _choice(self, idle: str) -> Any:
        return self.task.kind

    def _read(self, name: str, value: Any, where: str) -> None:
        if name == "task":
            self.task = of_kind(TASK_KINDS, value, "task.")
        elif name == "data":
            source = one_of(DATA_KINDS, as_table(value, where).get("source", "mnist"), "data.source")
            self.data = DATA_KINDS[source].from_dict(value, "data.")
        elif name == "weights":
            self.weights = fixed_weights.read(value, where)
        elif name == "layers":
            self.layers = _layers(value)
        else:
            super()._read(name, str(value) if name == "loss_scale" and value in LOSS_SCALES.values() else value, where)


def _layers(plain: Any) -> list[LayerSpec]:
    if not isinstance(plain, list):
        raise ExperimentError(f"layers must be a list of tables, each under [[layers]], not {shown(plain)}.")
    if len(plain) > MOST_LAYERS:
        raise ExperimentError(f"There are {len(plain):,} layers, and the limit is {MOST_LAYERS}.")
    return [of_kind(LAYER_KINDS, each, f"layer {number}: ") for number, each in enumerate(plain, 1)]
