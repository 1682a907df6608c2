"""Tasks in which the experiment's layers map each sample to a point of a small space."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import param

from gradiator import nn
from gradiator.graph import BYTE
from gradiator.training import capacity
from gradiator.training.spec import ExperimentError
from gradiator.training.stack import MOST_PARAMETERS
from gradiator.training.task_specs.base import Base, TaskSpec, needs_classes
from gradiator.training.tasks import (
    Autoencoder,
    Denoiser,
    Denoising,
    LatentModel,
    NoiseSchedule,
    NoisyLatents,
    Reconstruction,
    Triplet,
)
from gradiator.training.tasks.noisy_latents import CURVES
from gradiator.training.training_specs import MOST_BATCHES

if TYPE_CHECKING:
    from gradiator.training.experiment import Experiment


class Encoding(TaskSpec):
    size = param.Integer(
        default=2, bounds=(1, 256), label="Latent size", doc="How many numbers the layers turn each sample into."
    )

    def outputs(self) -> int:
        return self.size


class TripletSpec(Encoding):
    kind, title, summary = "triplet", "Triplet", "The layers learn to place samples of one class close together."

    margin = param.Number(
        default=Triplet.margin,
        bounds=(0, 100),
        step=0.1,
        label="Margin",
        doc="How much further away a sample of another class must be than one of the same class.",
    )

    def problem(self, experiment: Experiment) -> str:
        if experiment.batch_size < 3:
            return "Triplets are drawn from within a batch, so the batch size must be 3 or more."
        return needs_classes(self, experiment.dataset())

    def scoring(self, experiment: Experiment) -> dict[str, Any]:
        return {"objective": Triplet(self.margin)}


class Decoding(Encoding):
    hidden = param.Integer(
        default=128, bounds=(1, 1024), label="Decoder units", doc="The size of the decoder's hidden layer."
    )

    def problem(self, experiment: Experiment) -> str:
        own = self.hidden * (self.size + math.prod(experiment.dataset().input_shape))
        if own > MOST_PARAMETERS:
            return f"The decoder has over {own:,} parameters, and the limit is {MOST_PARAMETERS:,}. Use fewer units."
        return capacity.model_problem(own + sum(report.parameters for report in experiment.describe_layers()))

    def decoder(self, experiment: Experiment) -> nn.Sequential:
        data, init = experiment.dataset(), experiment.init
        hidden = nn.Linear(self.size, self.hidden, init=init)
        last = nn.Linear(self.hidden, math.prod(data.input_shape), init=init)
        between_0_and_1 = [nn.Sigmoid()] if data.train["inputs"].dtype == BYTE else []  # as pixels are
        return nn.Sequential(hidden, nn.ReLU(), last, *between_0_and_1)


class AutoencoderSpec(Decoding):
    kind, title, summary = "autoencoder", "Autoencoder", "The layers squeeze each sample, and a decoder rebuilds it."

    noise = param.Number(
        default=0.0,
        bounds=(0, 10),
        step=0.1,
        label="Input noise",
        doc="The standard deviation of noise added to each input, which the model must learn to remove.",
    )

    def model(self, experiment: Experiment, base: Base | None) -> nn.Module:
        return Autoencoder(experiment.build_stack(), self.decoder(experiment))

    def scoring(self, experiment: Experiment) -> dict[str, Any]:
        return {"objective": Reconstruction(self.noise)}


class NoisyLatentsSpec(Decoding):
    kind, title, summary = "noisy latents", "Noisy latents", "A denoiser learns to draw an autoencoder's latents."

    stage = param.Integer(
        default=2,
        bounds=(1, 2),
        label="Stage",
        doc="Stage 1 trains encoder, decoder and denoiser together; stage 2 then trains a new denoiser alone.",
    )
    first_batches = param.Integer(
        default=1500, bounds=(1, MOST_BATCHES), label="Stage 1 batches", doc="How long stage 1 trains before stage 2."
    )
    curve: param.Selector[str] = param.Selector(
        default=NoiseSchedule.curve,
        objects=list(CURVES),
        label="Noise schedule",
        doc="How the log of the signal-to-noise ratio falls from the cleanest to the noisiest.",
    )
    cleanest = param.Number(
        default=NoiseSchedule.cleanest, bounds=(0, 15), step=1, label="Cleanest", doc="The log-SNR the decoder sees."
    )
    noisiest = param.Number(
        default=NoiseSchedule.noisiest, bounds=(-15, -1), step=1, label="Noisiest", doc="The log-SNR samples start at."
    )
    prior_weight = param.Number(
        default=NoisyLatents.prior_weight,
        bounds=(0, 100),
        step=0.01,
        label="Prior weight",
        doc="How much the denoiser's error counts in stage 1.",
    )
    bitrate_weight = param.Number(
        default=NoisyLatents.bitrate_weight,
        bounds=(0, 100),
        step=0.001,
        label="Bitrate weight",
        doc="The price in stage 1 of each bit that a number of the latent carries.",
    )

    def applicable(self) -> list[str]:
        rest = [name for name in self.fields() if name not in ("stage", "first_batches")]
        return ["stage", *["first_batches"] * (self.stage == 2), *rest]

    def first(self, experiment: Experiment) -> Experiment | None:
        if self.stage == 1:
            return None
        first = experiment.clone()
        first.param.update(title="Noisy latents, stage 1", batches=self.first_batches)
        first.task.param.update(stage=1)
        return first

    def model(self, experiment: Experiment, base: Base | None) -> nn.Module:
        if base is None:
            return LatentModel(experiment.build_stack(), self.decoder(experiment), Denoiser(self.size))
        if not isinstance(base.model, LatentModel):
            raise ExperimentError("Stage 2 builds on a run of stage 1, which the given run is not.")
        return base.model.second_stage()

    def scoring(self, experiment: Experiment) -> dict[str, Any]:
        schedule = NoiseSchedule(self.curve, self.cleanest, self.noisiest)
        first = NoisyLatents(schedule, self.prior_weight, self.bitrate_weight)
        return {"objective": first if self.stage == 1 else Denoising(schedule)}
