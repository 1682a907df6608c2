"""An autoencoder squeezes each sample into a few numbers, its latent, and must rebuild the sample from them."""

from __future__ import annotations

from dataclasses import dataclass

from gradiator.creation import randn_like
from gradiator.nn import Module
from gradiator.nn import functional as F
from gradiator.training.objectives import Batch
from gradiator.val import Val


class Autoencoder(Module):
    def __init__(self, encoder: Module, decoder: Module) -> None:
        self.encoder, self.decoder = encoder, decoder

    def forward(self, inputs: Val) -> Val:
        rebuilt: Val = self.decoder(self.encoder(inputs))
        return rebuilt.reshape(inputs.shape)


@dataclass(frozen=True)
class Reconstruction:
    """The mean squared difference between each sample and the model's copy of it. No label is used."""

    noise: float = 0.0  # the deviation of noise added to the inputs, which the model must learn to remove

    name = "reconstruction"

    def __call__(self, model: Module, batch: Batch) -> dict[str, Val]:
        clean = batch["inputs"]
        rebuilt = model(clean + self.noise * randn_like(clean) if self.noise else clean)
        return {"loss": F.mse_loss(rebuilt, clean), "absolute error": F.l1_loss(rebuilt, clean)}
