"""How well each layer is learning: a few cheap figures over time, and its numbers in full at the present batch."""

from __future__ import annotations

import logging
import math
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gradiator.graph import FLOAT, Array
from gradiator.training import measures
from gradiator.training.history import History
from gradiator.training.recipe import Rows
from gradiator.training.run import Run
from gradiator.training.state import MODEL
from gradiator.training.step import WHOLE_MODEL, Step
from gradiator.val import Val

FIGURES = GRADIENT, RATIO, IDLE = "gradient norm", "update ratio", "idle share"
MOST_NUMBERS = 8192  # read back for one histogram
MOST_SAMPLES = 256
TIME_SHARE = 0.02  # what sampling may cost

log = logging.getLogger(__name__)


class Part(NamedTuple):
    """A module that has parameters of its own, in a traced step."""

    name: str
    parameters: list[str]
    output: Val | None  # after its activation, if it has one
    activation: Val | None


class Outline(NamedTuple):
    name: str
    activation: str  # the op's name, or ""
    is_frozen: bool


@dataclass(frozen=True, eq=False)
class LayerHealth:
    outline: Outline
    figures: Mapping[str, float]  # by the names in FIGURES; NaN where one does not apply
    weights: Array  # flat, and an even selection of a large array; empty if there are none
    activations: Array
    gradients: Array
    has_twins: bool  # whether it has several units, all with the same weights


@dataclass(frozen=True, eq=False)
class Health:
    batch: int  # the figures are for the batch after this many
    layers: tuple[LayerHealth, ...]
    record: History  # "batch", and `column(layer, figure)`; it goes on past `batch` after a rewind
    tip: int


def column(layer: str, figure: str) -> str:
    return f"{layer}/{figure}"


def health_of(run: Run) -> Health:
    """Each layer on the coming batch, in training mode."""
    arrays, nothing = run.look(_in_full), np.empty(0, FLOAT)
    layers = []
    for outline in run.recipe.traced(_outline, run.settings, Rows("train", len(run.next_rows()))):
        name = outline.name
        figures = {figure: float(arrays.get(column(name, figure), math.nan)) for figure in FIGURES}
        numbers = {kind: arrays.get(column(name, kind), nothing) for kind in ("weights", "activations", "gradients")}
        has_twins = bool(arrays.get(column(name, "spread"), 1) == 0)
        layers.append(LayerHealth(outline, figures, has_twins=has_twins, **numbers))
    return Health(run.batch, tuple(layers), run.timeline.health, run.tip)


class Sampler:
    """Adds the figures to a run's timeline now and then. Call it between batches."""

    def __init__(self) -> None:
        self._due = 0.0
        self._costs = deque([0.0], maxlen=4)

    def __call__(self, run: Run) -> None:
        record, started = run.timeline.health, time.perf_counter()
        is_new = not record.rows or run.batch > record["batch"][-1] + run.batch // MOST_SAMPLES
        if not is_new or (record.rows and started < self._due):
            return
        try:
            figures = run.look(_figures)
        except Exception:  # the run may still be able to train, and `health_of` will name the fault
            log.debug("Run %r cannot be sampled", run.name, exc_info=True)
            figures = {}
        row = {"batch": np.array([run.batch]), **{name: each[None] for name, each in figures.items()}}
        run.timeline.health = _thinned(record.extended(row) if record.rows else History(row))
        self._costs.append(time.perf_counter() - started)
        # The least of a few, since a look that had to compile, or to wait its turn, says nothing about the next.
        self._due = started + min(self._costs) / TIME_SHARE


def _thinned(record: History) -> History:
    """Without the sample that is closest to its neighbours, once there are too many."""
    if record.rows <= MOST_SAMPLES:
        return record
    dropped = int(np.argmin(record["batch"][2:] - record["batch"][:-2])) + 1
    return History({name: np.delete(values, dropped) for name, values in record.items()})


def _parts(step: Step) -> list[Part]:
    """In the order they run."""
    readers = measures.readers_of(step.terms.values())
    outputs = step.layers | ({WHOLE_MODEL: step.outputs} if step.has_outputs else {})
    owned: dict[str, list[str]] = {}
    for group in step.settings.groups:
        for name in group.names:
            owned.setdefault(measures.owner_of(name), []).append(name)
    for name, _ in step.recipe.model.named_parameters():
        if name not in owned.setdefault(owner := measures.owner_of(name), []):
            owned[owner].append(name)
    parts = []
    for name in dict.fromkeys(each for each in (*outputs, *owned) if each in owned):
        output = outputs.get(name)
        bend = None if output is None else measures.activation_after(output, readers, owned.keys() - {name})
        parts.append(Part(name, owned[name], output if bend is None else bend, bend))
    return parts


def _outline(step: Step) -> tuple[Outline, ...]:
    trainable = step.settings.trainable.keys()
    return tuple(
        Outline(each.name, "" if each.activation is None else each.activation.op.name, not trainable & each.parameters)
        for each in _parts(step)
    )


def _figures(step: Step) -> dict[str, Val]:
    figures = {"loss": step.terms["loss"]}  # so that there is something to read, even with every layer frozen
    for part in _parts(step):
        if trained := [name for name in part.parameters if name in step.gradients]:
            moved = measures.length(step.updates[MODEL + name] - step.weights[name] for name in trained)
            figures[column(part.name, GRADIENT)] = measures.length(step.gradients[name] for name in trained)
            figures[column(part.name, RATIO)] = moved / measures.length(step.weights[name] for name in trained)
        if part.activation is not None and (idle := measures.idle_share(part.activation)) is not None:
            figures[column(part.name, IDLE)] = idle
    return figures


def _in_full(step: Step) -> dict[str, Val]:
    picked = _figures(step)
    for part in _parts(step):
        main = max(part.parameters, key=lambda name: step.weights[name].numel())  # the weight, and not the bias
        weight = step.weights[main]
        arrays = {"weights": weight, "activations": part.output, "gradients": step.gradients.get(main)}
        picked |= {column(part.name, kind): _selection(each) for kind, each in arrays.items() if each is not None}
        if weight.ndim > 1 and len(weight) > 1:
            picked[column(part.name, "spread")] = (weight - weight[:1]).abs().amax()
    return picked


def _selection(values: Val) -> Val:
    """Steps that share a factor with the shape would meet the same few units again and again."""
    stride = math.ceil(values.numel() / MOST_NUMBERS)
    while math.gcd(stride, values.numel()) > 1:
        stride += 1
    return values.float().reshape(-1)[::stride]
