"""Things to learn besides labels. Each file holds one objective and the model it trains, and is meant to be copied."""

from gradiator.training.tasks.autoencoder import Autoencoder, Reconstruction
from gradiator.training.tasks.distillation import Distillation, Student
from gradiator.training.tasks.fine_tuning import copy_to_tune
from gradiator.training.tasks.language import exact_match
from gradiator.training.tasks.noisy_latents import Denoiser, Denoising, LatentModel, NoiseSchedule, NoisyLatents
from gradiator.training.tasks.triplet import Triplet

__all__ = [
    "Autoencoder", "Denoiser", "Denoising", "Distillation", "LatentModel", "NoiseSchedule", "NoisyLatents",
    "Reconstruction", "Student", "Triplet", "copy_to_tune", "exact_match",
]  # fmt: skip
