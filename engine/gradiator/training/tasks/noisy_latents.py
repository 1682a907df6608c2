"""A generative model in two stages: learn latents that survive noise, then learn to draw them out of pure noise.

The amount of noise is given as L, the log of the ratio of signal to noise.
"""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass

from gradiator.creation import rand, randn_like
from gradiator.nn import Linear, Module, Sequential, SiLU
from gradiator.nn import functional as F
from gradiator.ops.movement import cat
from gradiator.training.objectives import Batch
from gradiator.training.tasks.autoencoder import Autoencoder
from gradiator.val import Val

CURVES = ("linear", "cosine")


@dataclass(frozen=True)
class NoiseSchedule:
    """L falls from `cleanest` to `noisiest` as the time goes from 0 to 1."""

    curve: str = "cosine"
    cleanest: float = 5.0
    noisiest: float = -4.0

    def __post_init__(self) -> None:
        if self.curve not in CURVES or not self.noisiest < self.cleanest:
            raise ValueError(f'{self} needs a curve of "linear" or "cosine", and noisiest below cleanest.')

    def __call__(self, time: Val) -> Val:
        progress = time if self.curve == "linear" else (1 - (math.pi * time).cos()) / 2
        return self.cleanest + (self.noisiest - self.cleanest) * progress


def shares(log_snr: Val) -> tuple[Val, Val]:
    """α and σ, with α² = sigmoid(L) and σ² = sigmoid(−L), so that α² + σ² = 1."""
    return log_snr.sigmoid().sqrt(), (-log_snr).sigmoid().sqrt()


def noised(latents: Val, log_snr: Val) -> Val:
    alpha, sigma = shares(log_snr)
    return alpha * latents + sigma * randn_like(latents)


class Denoiser(Module):
    """Guesses clean latents [B, size] from noisy ones and their L [B, 1]."""

    def __init__(self, size: int, hidden: int = 128) -> None:
        self.size, self.hidden = size, hidden
        self.guess = Sequential(Linear(size + 2, hidden), SiLU(), Linear(hidden, hidden), SiLU(), Linear(hidden, size))

    def forward(self, noisy: Val, log_snr: Val) -> Val:
        alpha, sigma = shares(log_snr)
        # With little noise the input is nearly the answer, so the network only has to supply the rest.
        clean: Val = alpha * noisy + sigma * self.guess(cat([noisy, alpha, sigma], 1))
        return clean


class LatentModel(Autoencoder):
    def __init__(self, encoder: Module, decoder: Module, prior: Denoiser) -> None:
        super().__init__(encoder, decoder)
        self.prior = prior

    def second_stage(self, hidden: int | None = None) -> LatentModel:
        """Frozen copies of the encoder and the decoder, with a new denoiser."""
        encoder, decoder = (copy.deepcopy(each).requires_grad_(False).eval() for each in (self.encoder, self.decoder))
        return LatentModel(encoder, decoder, Denoiser(self.prior.size, hidden or self.prior.hidden))

    def denoising_errors(self, latents: Val, log_snr: Val) -> Val:
        guess: Val = self.prior(noised(latents, log_snr), log_snr)
        return (guess - latents).square().mean(1, keepdim=True)


@dataclass(frozen=True)
class NoisyLatents:
    """Stage 1 trains all three parts. The latents must say enough to the decoder, yet be easy for the prior."""

    schedule: NoiseSchedule = NoiseSchedule()
    prior_weight: float = 0.01
    bitrate_weight: float = 0.001

    name = "noisy latents"

    def __call__(self, model: LatentModel, batch: Batch) -> dict[str, Val]:
        inputs, cleanest = batch["inputs"], self.schedule.cleanest
        latents = model.encoder(inputs)
        rebuilt = model.decoder(noised(latents, Val(float(cleanest)))).reshape(inputs.shape)
        reconstruction = F.mse_loss(rebuilt, inputs)
        prior = model.denoising_errors(latents, self.schedule(rand(len(inputs), 1))).mean()
        bitrate = (latents.var(correction=0) * math.exp(cleanest)).log1p() / math.log(2)
        return {
            "loss": reconstruction + self.prior_weight * prior + self.bitrate_weight * bitrate,
            "reconstruction": reconstruction,
            "prior": prior,
            "bitrate": bitrate,
        }


@dataclass(frozen=True)
class Denoising:
    """Stage 2 trains only the prior, on latents that no longer move. Its two terms add up to the loss."""

    schedule: NoiseSchedule = NoiseSchedule()

    name = "denoising"

    def __call__(self, model: LatentModel, batch: Batch) -> dict[str, Val]:
        latents = model.encoder(batch["inputs"]).detach()
        log_snr = self.schedule(rand(len(latents), 1))
        errors = model.denoising_errors(latents, log_snr)
        mostly_signal, mostly_noise = (errors * (log_snr >= 0)).mean(), (errors * (log_snr < 0)).mean()
        return {"loss": mostly_signal + mostly_noise, "low noise": mostly_signal, "high noise": mostly_noise}
