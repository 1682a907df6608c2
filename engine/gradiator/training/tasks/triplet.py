"""The triplet loss: place each sample nearer to another of its class than to one of a different class."""

from __future__ import annotations

from dataclasses import dataclass

from gradiator.creation import arange, rand
from gradiator.nn import Module
from gradiator.training.objectives import Batch
from gradiator.val import Val


@dataclass(frozen=True)
class Triplet:
    """mean(max(0, margin + mean((a − p)²) − mean((a − n)²)))

    Each sample of the batch is an anchor a. Its positive p and its negative n are drawn from the same batch.
    """

    margin: float = 0.2

    name = "triplet"

    def __call__(self, model: Module, batch: Batch) -> dict[str, Val]:
        points, labels = model(batch["inputs"]).flatten(1), batch["labels"]
        rows = arange(len(points))
        same_class = labels[:, None] == labels
        positives, negatives = same_class & (rows[:, None] != rows), ~same_class
        near, far = ((points - points[_any_one(each)]).square().mean(1) for each in (positives, negatives))

        complete = (positives.any(1) & negatives.any(1)).float()  # an anchor may be the only one of its class
        terms = {
            "loss": (self.margin + near - far).relu(),
            "positive distance": near,
            "negative distance": far,
            "in order": (near < far).float(),
        }
        return {name: (each * complete).sum() / complete.sum().clamp(min=1) for name, each in terms.items()}


def _any_one(allowed: Val) -> Val:
    """For each row, one of its allowed columns at random."""
    return (rand(allowed.shape) + allowed.float()).argmax(1)
