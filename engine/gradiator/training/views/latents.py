"""The space that a model maps its samples into, and what comes back out of it."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from gradiator.data.dataset import Split
from gradiator.graph import FLOAT, INT, Array
from gradiator.training.arguments import whole_number
from gradiator.training.run import Run
from gradiator.training.step import Step
from gradiator.training.tasks import Autoencoder, LatentModel, NoiseSchedule
from gradiator.training.tasks.noisy_latents import shares
from gradiator.val import Val


@dataclass(frozen=True, eq=False)
class Embedding:
    batch: int  # the weights are those after this many updates
    split: Split
    rows: Array
    labels: Array | None
    latents: Array  # [rows, size]

    @property
    def points(self) -> Array:
        """[rows, 2]: the latents themselves or, if they have more numbers, their two directions of most spread."""
        size = self.latents.shape[1]
        if size > 2 and len(self.rows) > 1:
            centred = self.latents - self.latents.mean(0)
            directions = np.linalg.svd(centred, full_matrices=False)[2][:2]
            # A direction is as good as its opposite. Choosing by rule keeps a live picture from flipping.
            return np.asarray(centred @ (directions.T * np.where(directions.sum(1) < 0, -1, 1)))
        return np.pad(self.latents[:, :2], ((0, 0), (0, max(2 - size, 0))))

    @property
    def statistics(self) -> dict[str, Array]:
        """Over the rows, for each number of the latent. One that never varies is going unused."""
        z = self.latents
        return {"mean": z.mean(0), "deviation": z.std(0), "lowest": z.min(0), "highest": z.max(0)}


@dataclass(frozen=True, eq=False)
class Reconstructions:
    batch: int
    split: Split
    rows: Array
    inputs: Array  # as the model sees them
    rebuilt: Array


def embedding_of(run: Run, count: int = 500) -> Embedding:
    """Samples from all over the validation set, after an autoencoder's encoder or any other whole model."""
    split, rows = _spread(run, count)
    labels = run.data.columns(split).get("labels")
    latents = run.look(encode, rows, split)["latents"]
    return Embedding(run.batch, split, rows, None if labels is None else labels[rows], latents)


def reconstructions_of(run: Run, count: int = 10) -> Reconstructions:
    split, rows = _spread(run, count)
    arrays = run.look(reconstruct, rows, split)
    return Reconstructions(run.batch, split, rows, arrays["inputs"], arrays["rebuilt"])


def samples_from_prior(run: Run, count: int = 10, seed: int = 0, steps: int = 20) -> Array:
    """New samples, shaped like the inputs: pure noise is cleaned a little at a time, and then decoded."""
    model = run.recipe.model
    if not isinstance(model, LatentModel):
        raise ValueError(f"Only a LatentModel has a prior to draw from, and this is a {type(model).__name__}.")
    shape = whole_number("count", count, 1), model.prior.size
    latents = np.random.RandomState(seed).standard_normal(shape).astype(FLOAT)
    for times in itertools.pairwise(np.linspace(1, 0, whole_number("steps", steps, 1) + 1)):
        latents = run.look(clean_a_little, given={"latents": latents, "times": np.array(times, FLOAT)})["latents"]
    return run.look(decode, given={"latents": latents})["samples"].reshape(count, *run.data.input_shape)


def encode(step: Step) -> dict[str, Val]:
    model = step.recipe.model
    latents = model.encoder(step.batch["inputs"]) if isinstance(model, Autoencoder) else step.outputs
    return {"latents": latents.reshape(len(latents), -1)}


def reconstruct(step: Step) -> dict[str, Val]:
    return {"inputs": step.batch["inputs"], "rebuilt": step.outputs.reshape(step.batch["inputs"].shape)}


def clean_a_little(step: Step) -> dict[str, Val]:
    """Split the latents into the prior's guess and the noise, then mix the two again with less noise (DDIM)."""
    model, noisy = step.recipe.model, step.batch["latents"]
    assert isinstance(model, LatentModel)
    now, later = getattr(step.recipe.objective, "schedule", NoiseSchedule())(step.batch["times"])
    clean = model.prior(noisy, now.expand(len(noisy), 1))
    (alpha, sigma), (next_alpha, next_sigma) = shares(now), shares(later)
    return {"latents": next_alpha * clean + next_sigma * (noisy - alpha * clean) / sigma}


def decode(step: Step) -> dict[str, Val]:
    assert isinstance(step.recipe.model, Autoencoder)
    return {"samples": step.recipe.model.decoder(step.batch["latents"])}


def _spread(run: Run, count: int) -> tuple[Split, Array]:
    split: Split = "validation" if run.data.size("validation") else "train"
    size = run.data.size(split)
    return split, np.linspace(0, size - 1, min(whole_number("count", count, 1), size)).astype(INT)
