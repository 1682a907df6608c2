"""Making an experiment's layers suit other data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gradiator.training.layer_specs import Conv, Dense, Flatten, LayerSpec, Pool

if TYPE_CHECKING:
    from gradiator.training.experiment import Experiment

IMAGE_PRESET, ROW_PRESET = "mnist-cnn", "spiral"


def fit_layers(experiment: Experiment, set_aside: list[LayerSpec]) -> tuple[list[str], list[LayerSpec]]:
    """Change as little as lets the experiment start. `set_aside` are layers that an earlier dataset could not take.

    Returns the names of what was changed, and the layers that are set aside now.
    """
    own = experiment.layers
    for layers in _stacks_to_try(experiment, set_aside):
        for loss in (experiment.loss, "auto"):
            trial = experiment.clone()
            trial.param.update(layers=layers, loss=loss)
            if not trial.problem():
                changes = ["layers"] * (layers is not own) + ["loss"] * (loss != experiment.loss)
                experiment.param.update(layers=layers, loss=loss)
                displaced = [] if layers is own else own
                return changes, [] if layers is set_aside else set_aside or displaced
    return [], set_aside


def _stacks_to_try(experiment: Experiment, set_aside: list[LayerSpec]) -> Iterator[list[LayerSpec]]:
    own, is_image = experiment.layers, len(experiment.dataset().input_shape) == 3
    if set_aside:
        yield set_aside
    yield own
    ended = [*own[:-1], Dense(units=None, activation="none")]
    yield ended
    flat = [layer for layer in ended if not isinstance(layer, Conv | Pool | Flatten)]
    if sum(isinstance(layer, Dense) for layer in flat) > 1:  # with no hidden layer left it could learn little
        yield [Flatten(), *flat] if is_image else flat
    yield experiment.load(IMAGE_PRESET if is_image else ROW_PRESET).layers
    yield [Flatten(), *experiment.load(ROW_PRESET).layers]  # for images that are too small to pool
