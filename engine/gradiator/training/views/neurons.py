"""A stack of dense layers, neuron by neuron: its weights, their gradients, and what each neuron responds to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradiator.graph import FLOAT, Array, inputs_first
from gradiator.nn.layers import Linear
from gradiator.ops.matmul import MatMul
from gradiator.training.measures import activation_after, parameter_name, readers_of
from gradiator.training.objectives import Supervised
from gradiator.training.recipe import Rows
from gradiator.training.run import Run
from gradiator.training.step import Step
from gradiator.val import Val

MOST_UNITS = 32  # of each layer; the first ones stand for a wider layer


class Link(NamedTuple):
    """One dense layer of the stack, in a traced step."""

    name: str
    product: Val  # of its inputs and its weights
    outputs: Val  # what the next one receives


class Outline(NamedTuple):
    name: str  # as in state_dict
    units: int
    activation: str  # the op's name, or ""


@dataclass(frozen=True, eq=False)
class DenseLayer:
    """The arrays cover the first MOST_UNITS units, and as many of their inputs."""

    outline: Outline
    weight: Array  # [units, inputs]
    bias: Array | None
    weight_gradient: Array | None  # on the coming batch; None if it was not asked for, or is not trained
    bias_gradient: Array | None
    responses: Array  # [points, units]: what the next layer receives
    silenced: frozenset[int]
    is_frozen: bool


@dataclass(frozen=True, eq=False)
class Neurons:
    batch: int
    inputs: Array  # [points, features]
    layers: tuple[DenseLayer, ...]


def outline_of(run: Run) -> tuple[Outline, ...]:
    """The dense layers, if each feeds only the next and the model has no other matrices. Otherwise empty."""
    data = run.data
    if not isinstance(run.recipe.objective, Supervised) or len(data.input_shape) != 1:
        return ()
    if data.train["inputs"].dtype != FLOAT:
        return ()
    return run.recipe.traced(_outline, run.settings, Rows("train", min(run.settings.batch_size, len(data))))


def neurons_of(run: Run, points: Array, gradients: bool = False) -> Neurons:
    """Send the points through the present weights, in evaluation mode. `outline_of(run)` must not be empty."""
    arrays = run.look(_responses, given={"inputs": points})
    slopes = run.look(_gradients) if gradients else {}
    outlines, order, settings = outline_of(run), list(run.layer_shapes), run.settings
    starts = [order.index(each.name) if each.name in order else 0 for each in outlines]
    layers = []
    for outline, start, stop in zip(outlines, starts, [*starts[1:], len(order)], strict=True):
        weight, bias = (parameter_name(outline.name, part) for part in ("weight", "bias"))
        flags = [settings.silenced.get(name, ()) for name in order[start:stop]]
        layers.append(
            DenseLayer(
                outline,
                arrays[weight],
                arrays.get(bias),
                slopes.get(weight),
                slopes.get(bias),
                arrays[f"responses/{outline.name}"],
                frozenset(int(unit) for each in flags for unit in np.flatnonzero(each)),
                weight not in settings.trainable,
            )
        )
    return Neurons(run.batch, points[:, :MOST_UNITS], tuple(layers))


def _links(step: Step) -> list[Link]:
    outputs, modules = step.outputs, step.recipe.layers
    products = [node for node in inputs_first([outputs], lambda node: node.inputs) if isinstance(node.op, MatMul)]
    names = [name for name, module in modules.items() if isinstance(module, Linear)]
    if sorted(each.path for each in products) != sorted(names) or not names:
        return []
    if sum(each.ndim > 1 for each in step.weights.values()) != len(names):
        return []
    values = [*(each.inputs[0] for each in products), outputs]
    for product, after in zip(products, values[1:], strict=True):
        sources = _sources(after, back_to=product)
        if after.shape != product.shape or step.batch["inputs"] in sources or product not in sources:
            return []  # a branch or a skip connection, which edges between neighbours would hide
    if values[0].shape != step.batch["inputs"].shape:
        return []
    return [Link(each.path, each, after) for each, after in zip(products, values[1:], strict=True)]


def _sources(node: Val, back_to: Val) -> set[Val]:
    return set(inputs_first([node], lambda each: () if each is back_to else each.inputs))


def _outline(step: Step) -> tuple[Outline, ...]:
    links, readers = _links(step), readers_of([step.outputs])
    outlines = []
    for link in links:
        bend = activation_after(link.product, readers, {each.name for each in links} - {link.name})
        outlines.append(Outline(link.name, link.outputs.shape[1], "" if bend is None else bend.op.name))
    return tuple(outlines)


def _first(values: Val) -> Val:
    return values[(slice(MOST_UNITS),) * values.ndim]


def _responses(step: Step) -> dict[str, Val]:
    picked = {f"responses/{link.name}": link.outputs[:, :MOST_UNITS] for link in _links(step)}
    return picked | {name: _first(each) for name, each in step.weights.items() if each.ndim}


def _gradients(step: Step) -> dict[str, Val]:
    return {"loss": step.terms["loss"]} | {name: _first(each) for name, each in step.gradients.items() if each.ndim}
