"""Shrinking all gradients together when they are too large, which keeps their direction."""

from __future__ import annotations

from collections.abc import Iterable

from gradiator.modes import no_grad
from gradiator.ops.elementwise import where
from gradiator.ops.movement import stack
from gradiator.val import Val


def global_norm(gradients: Iterable[Val]) -> Val:
    """The length of all the gradients, taken as one long vector."""
    return stack([gradient.square().sum() for gradient in gradients]).sum().sqrt()


def clip_factor(norm: Val, max_norm: Val | float) -> Val:
    return where(norm > max_norm, max_norm / (norm + 1e-6), 1.0)


@no_grad()
def clip_grad_norm_(parameters: Iterable[Val] | Val, max_norm: float) -> Val:
    """For a hand-written loop: clip each `.grad` in place, and return the norm from before."""
    listed = [parameters] if isinstance(parameters, Val) else parameters
    gradients = {parameter: parameter.grad for parameter in listed if parameter.grad is not None}
    if not gradients:
        return Val(0.0)
    norm = global_norm(gradients.values())
    factor = clip_factor(norm, max_norm)
    for parameter, gradient in gradients.items():
        parameter.grad = gradient * factor
    return norm
