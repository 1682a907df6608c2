"""Making an experiment suit a newly chosen dataset."""

from __future__ import annotations

from collections.abc import Iterator

from gradiator import Experiment
from gradiator.data.builtin import GENERATED
from gradiator.training.layer_specs import Conv, Dense, Flatten, LayerSpec, Pool

IMAGE_PRESET, ROW_PRESET = "mnist-cnn", "spiral"
# The preset whose batch size and length suit each dataset.
PACE_PRESETS = {"mnist": "mnist-cnn", "fashion-mnist": "fashion-cnn", "penguins": "penguins"}
PACE_PRESETS |= dict.fromkeys(GENERATED, ROW_PRESET)


def pace_for(source: str) -> dict[str, int | None]:
    if source not in PACE_PRESETS:
        return {}
    preset = Experiment.load(PACE_PRESETS[source])
    return {name: getattr(preset, name) for name in ("batch_size", "epochs", "batches")}


def fit_layers(experiment: Experiment, set_aside: list[LayerSpec]) -> tuple[list[str], list[LayerSpec]]:
    """Change as little as lets the experiment start. `set_aside` are layers that an earlier dataset could not take.

    Returns the names of what was changed, and the layers that are set aside now.
    """
    own = experiment.layers
    for layers in _stacks_to_try(set_aside, own, is_image=len(experiment.dataset().input_shape) == 3):
        for loss in (experiment.loss, "auto"):
            trial = experiment.clone()
            trial.param.update(layers=layers, loss=loss)
            if not trial.problem():
                changes = ["layers"] * (layers is not own) + ["loss"] * (loss != experiment.loss)
                experiment.param.update(layers=layers, loss=loss)
                return changes, [] if layers is set_aside else set_aside or own * (layers is not own)
    return [], set_aside


def _stacks_to_try(set_aside: list[LayerSpec], own: list[LayerSpec], is_image: bool) -> Iterator[list[LayerSpec]]:
    if set_aside:
        yield set_aside
    yield own
    ended = [*own[:-1], Dense(units=None, activation="none")]
    yield ended
    flat = [layer for layer in ended if not isinstance(layer, Conv | Pool | Flatten)]
    if sum(isinstance(layer, Dense) for layer in flat) > 1:  # with no hidden layer left it could learn little
        yield [Flatten(), *flat] if is_image else flat
    yield Experiment.load(IMAGE_PRESET if is_image else ROW_PRESET).layers
