"""Tasks that build on a trained model: fine-tuning it, and teaching a smaller one with it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import param

from gradiator import nn
from gradiator.data.dataset import Dataset
from gradiator.data.text import TextDataset
from gradiator.training.layer_specs import written
from gradiator.training.presets import CLASSIFIERS, LANGUAGE_MODELS
from gradiator.training.spec import ExperimentError, Text
from gradiator.training.task_specs.base import Base, TaskSpec, needs_classes
from gradiator.training.task_specs.language import scoring_for
from gradiator.training.tasks import Distillation, Student, copy_to_tune

if TYPE_CHECKING:
    from gradiator.training.experiment import Experiment


class FineTuneSpec(TaskSpec):
    kind, title, summary = "fine-tune", "Fine-tune", "A model that is already trained goes on to learn from new data."
    uses = ()

    method: param.Selector[str] = param.Selector(
        default="lora",
        objects={"LoRA": "lora", "The weights themselves": "weights"},
        label="Method",
        doc="Learn a small correction beside each dense layer (LoRA), or change the model's own weights.",
    )
    base: param.Selector[str] = param.Selector(
        default="char-gpt",
        objects=[*LANGUAGE_MODELS, *CLASSIFIERS],
        label="Base",
        doc="The preset that is trained first, unless a trained run is given.",
    )
    rank = param.Integer(
        default=4, bounds=(1, 256), label="Rank", doc="How many numbers each correction is squeezed through."
    )
    alpha = param.Number(
        default=8.0, bounds=(0.01, 1024), step=1, label="Alpha", doc="Each correction is scaled by alpha / rank."
    )
    targets = Text("", longest=1000, label="Layers to adapt", doc="Ends of layer names, with commas; if empty, all.")
    freeze = Text("", longest=1000, label="Layers to freeze", doc="Names of layers that stay fixed, with commas.")

    def applicable(self) -> list[str]:
        return ["method", "base", *(["rank", "alpha", "targets"] if self.method == "lora" else ["freeze"])]

    def first(self, experiment: Experiment) -> Experiment:
        return type(experiment).load(self.base)

    def problem(self, experiment: Experiment) -> str:
        return _mismatch("base", experiment.base_data(), experiment.dataset())

    def model(self, experiment: Experiment, base: Base | None) -> nn.Module:
        assert base is not None
        if self.method == "lora":
            return nn.LoRA(copy_to_tune(base.model), self.rank, self.alpha, _names(self.targets))
        return copy_to_tune(base.model, _names(self.freeze))

    def scoring(self, experiment: Experiment) -> dict[str, Any]:
        return scoring_for(experiment.dataset())


class DistillationSpec(TaskSpec):
    kind, title, summary = "distillation", "Distillation", "The layers learn to answer as a larger, trained model does."

    teacher: param.Selector[str] = param.Selector(
        default="mnist-cnn",
        objects=list(CLASSIFIERS),
        label="Teacher",
        doc="The preset that is trained on this data first, unless a trained run is given.",
    )
    temperature = param.Number(
        default=Distillation.temperature,
        bounds=(0.1, 100),
        step=0.5,
        label="Temperature",
        doc="The higher it is, the more the teacher's second and third guesses count.",
    )
    weight = param.Number(
        default=Distillation.weight,
        bounds=(0, 1),
        step=0.1,
        label="Teacher's share",
        doc="The share of the loss that comes from the teacher; the rest comes from the labels.",
    )
    top_k = param.Integer(
        default=None,
        bounds=(2, 100),
        allow_None=True,
        label="Top k",
        doc="Compare only this many of the teacher's likeliest classes; if left empty, all.",
    )

    def first(self, experiment: Experiment) -> Experiment:
        teacher = type(experiment).load(self.teacher)
        teacher.param.update(data=experiment.data.clone(), title=f"Teacher ({self.teacher})")
        return teacher

    def problem(self, experiment: Experiment) -> str:
        data = experiment.dataset()
        return needs_classes(self, data) or _mismatch("teacher", experiment.base_data(), data)

    def model(self, experiment: Experiment, base: Base | None) -> nn.Module:
        assert base is not None
        return Student(experiment.build_stack(), copy_to_tune(base.model))

    def scoring(self, experiment: Experiment) -> dict[str, Any]:
        return {"objective": Distillation(self.temperature, self.weight, self.top_k)}

    def base_in(self, model: nn.Module) -> nn.Module:
        if not isinstance(model, Student):
            raise ExperimentError("A run of distillation needs a model that carries its teacher.")
        return model.teacher


def _mismatch(role: str, old: Dataset, new: Dataset) -> str:
    if isinstance(old, TextDataset) and isinstance(new, TextDataset):
        return ""
    if (old.input_shape, old.classes) == (new.input_shape, new.classes):
        return ""
    return f"The {role} learnt from {_in_words(old)}, so it cannot take {_in_words(new)}."


def _in_words(data: Dataset) -> str:
    shape = f"inputs of shape {written(data.input_shape)}, {data.classes or 'no'} classes"
    return f"{data.name} ({'text' if isinstance(data, TextDataset) else shape})"


def _names(listed: str) -> list[str]:
    return listed.replace(",", " ").split()
