"""The parts of an Experiment beside its layers: the data, the optimizer and the schedule."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import ClassVar

import param

from gradiator.data import builtin
from gradiator.data.dataset import Dataset
from gradiator.optim.optimizers import OPTIMIZERS, Optimizer
from gradiator.optim.schedules import SCHEDULES, Constant
from gradiator.training.spec import Spec
from gradiator.val import Val

MOST_BATCHES = 10_000_000


def _share_kept(default: float, label: str, doc: str) -> param.Number[float]:
    return param.Number(default=default, bounds=(0, 1), inclusive_bounds=(True, False), step=0.01, label=label, doc=doc)


class DataSpec(Spec):
    source: param.Selector[str] = param.Selector(
        default="mnist",
        objects={title: name for name, title in builtin.DATASETS.items()},
        label="Dataset",
        doc="The samples that the network learns from.",
    )
    validation = param.Number(
        default=builtin.VALIDATION,
        bounds=(0, 0.9),
        step=0.05,
        label="Validation share",
        doc="The share of samples kept out of training, to test the network on samples it has never seen.",
    )
    samples = param.Integer(
        default=builtin.SAMPLES, bounds=(20, 100_000), step=100, label="Samples", doc="How many points to generate."
    )
    noise = param.Number(
        default=builtin.NOISE,
        bounds=(0, 1),
        step=0.01,
        label="Noise",
        doc="The standard deviation of the random shift given to each point.",
    )

    def applicable(self) -> list[str]:
        return self.fields() if self.source in builtin.GENERATED else ["source", "validation"]

    def load(self) -> Dataset:
        return builtin.load_dataset(self.source, self.validation, samples=self.samples, noise=self.noise)


class OptimizerSpec(Spec):
    own_options: ClassVar[dict[str, tuple[str, ...]]] = {
        "SGD": ("momentum", "nesterov"),
        "RMSprop": ("momentum", "alpha", "eps"),
        "Adam": ("beta1", "beta2", "eps"),
        "AdamW": ("beta1", "beta2", "eps"),
    }

    kind: param.Selector[str] = param.Selector(
        default="Adam",
        objects=list(OPTIMIZERS),
        label="Optimizer",
        doc="The rule that turns each gradient into a change of its weight.",
    )
    lr = param.Number(
        default=0.001,
        bounds=(0, 1_000_000),
        softbounds=(1e-5, 10),
        step=0.001,
        label="Learning rate",
        doc="The size of each step: too small and learning crawls, too large and the loss jumps about or explodes.",
    )
    momentum = _share_kept(0.0, "Momentum", "The share of the last step that carries on into the next.")
    nesterov = param.Boolean(
        default=False, label="Nesterov", doc="Take the gradient where the momentum is about to lead."
    )
    beta1 = _share_kept(0.9, "Beta 1", "The share of the running mean of the gradient that is kept at each batch.")
    beta2 = _share_kept(0.999, "Beta 2", "The share of the running mean of the squared gradient that is kept.")
    alpha = _share_kept(0.99, "Alpha", "The share of the running mean of the squared gradient that is kept.")
    eps = param.Number(
        default=1e-8, bounds=(1e-12, 1), step=1e-8, label="Epsilon", doc="A small number that prevents division by 0."
    )
    weight_decay = param.Number(
        default=0.0,
        bounds=(0, 10),
        step=0.001,
        label="Weight decay",
        doc="How strongly weights are pulled towards 0, which works against overfitting.",
    )
    decay_vectors = param.Boolean(
        default=False, label="Decay biases too", doc="Also apply weight decay to biases and the gains of norms."
    )
    clip = param.Number(
        default=None,
        bounds=(0, 1_000_000),
        inclusive_bounds=(False, True),
        allow_None=True,
        label="Gradient clipping",
        doc="Shrink the gradients whenever their joint length is above this; if left empty, never.",
    )

    def applicable(self) -> list[str]:
        return ["kind", "lr", *self.own_options[self.kind], "weight_decay", "decay_vectors", "clip"]

    def build(self, parameters: Iterable[Val]) -> Optimizer:
        options = {name: getattr(self, name) for name in self.applicable() if name not in ("kind", "clip")}
        if "beta1" in options:
            options["betas"] = options.pop("beta1"), options.pop("beta2")
        if not self.momentum:
            options.pop("nesterov", None)  # with no momentum there is nothing to look ahead along
        return OPTIMIZERS[self.kind](parameters, **options)


class ScheduleSpec(Spec):
    kind: param.Selector[str] = param.Selector(
        default="constant",
        objects=list(SCHEDULES),
        label="Schedule",
        doc="How the learning rate falls as training goes on.",
    )
    warmup = param.Integer(
        default=0,
        bounds=(0, MOST_BATCHES),
        label="Warm-up batches",
        doc="The learning rate climbs to its full size over this many batches.",
    )
    steps = param.Integer(
        default=None,
        bounds=(1, MOST_BATCHES),
        allow_None=True,
        label="Length in batches",
        doc="The batch at which the rate reaches its floor; if left empty, the end of the run.",
    )
    floor = param.Number(
        default=0.0, bounds=(0, 1), step=0.05, label="Floor", doc="The share of the learning rate left at the end."
    )
    every = param.Integer(
        default=200, bounds=(1, MOST_BATCHES), label="Drop every", doc="How many batches lie between two drops."
    )
    gamma = param.Number(
        default=0.5, bounds=(0, 1), step=0.05, label="Drop factor", doc="Each drop multiplies the rate by this."
    )

    def applicable(self) -> list[str]:
        return ["kind", *(field.name for field in dataclasses.fields(SCHEDULES[self.kind]))]

    def build(self, total_batches: int) -> Constant:
        options = {name: getattr(self, name) for name in self.applicable() if name != "kind"}
        if "steps" in options:
            options["steps"] = self.steps or total_batches
        return SCHEDULES[self.kind](**options)
