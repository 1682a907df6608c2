"""Views of a step that measure the health of a network."""

from __future__ import annotations

from dataclasses import dataclass

from gradiator.training.step import Step
from gradiator.val import Val


def by_unit(output: Val) -> Val:
    """A layer's output as [values, units]. A unit is a channel of an image, or else a place on the last axis."""
    if output.ndim == 4:
        output = output.permute(0, 2, 3, 1)
    return output.reshape(-1, output.shape[-1] if output.ndim > 1 else 1)


def dead_share(output: Val) -> Val:
    """The share of units that gave 0 for every sample in the batch."""
    return (by_unit(output).abs().amax(0) == 0).mean()


def grad_norm(step: Step) -> dict[str, Val]:
    return {"grad_norm": step.grad_norm}


@dataclass(frozen=True)
class DeadShare:
    layer: str

    def __call__(self, step: Step) -> dict[str, Val]:
        _ = step.terms  # runs the layers
        return {f"dead {self.layer}": dead_share(step.layers[self.layer])}
