"""`TaskSpec`, and the plainest task: a stack of layers that predicts the labels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from gradiator import nn
from gradiator.data.dataset import Dataset
from gradiator.training.objectives import BINARY, CROSS_ENTROPY
from gradiator.training.spec import Spec

if TYPE_CHECKING:
    from gradiator.training.experiment import Experiment

STACK_SETTINGS = ("layers", "init", "loss")


class Base(NamedTuple):
    """What an earlier run has learnt, for a task that builds on it."""

    model: nn.Module
    data: Dataset


class TaskSpec(Spec):
    kind: ClassVar[str]  # its name in files
    title: ClassVar[str]
    summary: ClassVar[str]
    uses: ClassVar[tuple[str, ...]] = ("layers", "init")  # of the experiment's STACK_SETTINGS

    def outputs(self) -> int | None:
        """How many numbers the experiment's layers must end in, unless the labels decide."""
        return None

    def problem(self, experiment: Experiment) -> str:
        """Why the task does not suit the rest of the experiment, or ""."""
        return ""

    def model(self, experiment: Experiment, base: Base | None) -> nn.Module:
        return experiment.build_stack()

    def scoring(self, experiment: Experiment) -> dict[str, Any]:
        """The loss, objective or metrics, as arguments for `Run`."""
        raise NotImplementedError

    def first(self, experiment: Experiment) -> Experiment | None:
        """The experiment whose run this task builds on, if there is one."""
        return None

    def base_in(self, model: nn.Module) -> nn.Module:
        """That run's model again, from this task's model at batch 0."""
        return model

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, **super().to_dict()}


class SupervisedSpec(TaskSpec):
    kind, title, summary = "supervised", "Predict the labels", "The layers learn to give each sample's label."
    uses = STACK_SETTINGS

    def problem(self, experiment: Experiment) -> str:
        data, loss = experiment.dataset(), experiment.loss
        if (loss == CROSS_ENTROPY and not data.classes) or (loss == BINARY and data.classes != 2):
            needs = "exactly two classes" if loss == BINARY else "classes"
            has = f"{data.classes} classes" if data.classes else "numbers to predict"
            return f"The {loss} loss needs {needs}, but {data.name} has {has}. Set the loss to auto."
        return ""

    def scoring(self, experiment: Experiment) -> dict[str, Any]:
        return {"loss": None if experiment.loss == "auto" else experiment.loss}


def needs_classes(task: TaskSpec, data: Dataset) -> str:
    return "" if data.classes > 1 else f"The {task.kind} task needs classes, but {data.name} has numbers to predict."
