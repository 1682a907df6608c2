"""Reverse-mode differentiation: walk the graph from the loss back to the weights, applying the chain rule."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gradiator import modes, tracing, val
from gradiator.graph import FLOAT, Shape, ShapeError, inputs_first

if TYPE_CHECKING:
    from gradiator.val import Val


class Stop(NamedTuple):
    """One node on the way back."""

    node: Val
    grad: Val  # ∂root/∂node, summed over every path
    passed_back: dict[int, Val]  # what this node adds to the gradient of each input, by position


def walk(root: Val, seed: Val | None = None) -> Iterator[Stop]:
    """Visit every node that `root` depends on, each after all the nodes that use it.

    That order is the whole trick: when a node's turn comes, its gradient is already complete.
    """
    totals = {id(root): _checked_seed(root, seed)}  # for each node still to come, its gradient so far
    for node in reversed(inputs_first([root], _differentiable_inputs)):
        grad = totals.pop(id(node))
        passed_back = {}
        with modes.no_grad(), tracing.inside(node.path):
            for position, source in enumerate(node.inputs):
                if source.assigned_at > node.made_at:
                    raise RuntimeError(f"An input of {node.op.name} was changed before backward() reached it.")
                if source.requires_grad:
                    # The chain rule: the op multiplies `grad` by its own derivative with respect to this input.
                    share = node.op.gradient(position, grad, node, *node.inputs)
                    share = passed_back[position] = _summed_to(share, source.shape)
                    # Where paths meet, gradients add.
                    totals[id(source)] = totals[id(source)] + share if id(source) in totals else share
        yield Stop(node, grad, passed_back)


def gradients(root: Val) -> dict[Val, Val]:
    """∂root/∂node for every node, leaving `.grad` alone."""
    return {stop.node: stop.grad for stop in walk(root)}


def backward(root: Val, seed: Val | None) -> None:
    """Add each node's gradient to its `.grad`. `seed` is the root's own gradient, which for a single number is 1."""
    if tracing.current():
        raise tracing.refusal("backward() cannot be called", "Return the loss, and Run will differentiate it.")
    with modes.no_grad():
        for node, grad, _ in walk(root, seed):
            node.grad = grad if node.grad is None else node.grad + grad


def _differentiable_inputs(node: Val) -> list[Val]:
    return [source for source in node.inputs if source.requires_grad]


def _checked_seed(root: Val, seed: Val | None) -> Val:
    if not root.requires_grad:
        raise RuntimeError("This Val does not depend on anything with requires_grad=True, so it has no gradient.")
    if seed is None:
        if root.numel() != 1:
            raise ShapeError(f"backward() on shape {root.shape} needs a gradient of that shape. Or sum it first.")
        return val.Val(np.ones(root.shape, FLOAT), device=root.backend or "auto")
    if seed.shape != root.shape:
        raise ShapeError(f"backward() on shape {root.shape} was given a gradient of shape {seed.shape}.")
    return seed.float().detach()


def _summed_to(grad: Val, shape: Shape) -> Val:
    """Undo broadcasting: an element that was used many times gets the sum of those gradients."""
    if grad.shape == shape:
        return grad
    padded = (1,) * (grad.ndim - len(shape)) + shape
    stretched = [axis for axis, size in enumerate(padded) if size != grad.shape[axis]]
    return (grad.sum(stretched) if stretched else grad).reshape(shape)
