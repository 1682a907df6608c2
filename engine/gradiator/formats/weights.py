"""Weights as safetensors, under the names of `state_dict`, which are PyTorch's."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import safetensors.numpy

from gradiator import nn
from gradiator.data.wording import some
from gradiator.graph import INT, Array
from gradiator.training.run import Run
from gradiator.training.state import State

MOST_BYTES = 2**30


def state_dict(run: Run, state: State) -> dict[str, Array]:
    """A shared weight stands under each of its names, and whole numbers are int64, as PyTorch expects."""
    arrays = {weight: state.weights[name] for name, weight in run.recipe.weights.items()}
    with run.recipe.lock:
        named = {name: arrays[weight] for name, weight in run.recipe.model.named_state()}
    return {name: np.asarray(each, np.int64 if each.dtype == INT else None, order="C") for name, each in named.items()}


def to_safetensors(run: Run) -> bytes:
    return safetensors.numpy.save(state_dict(run, run.snapshot()), {"format": "pt"})


def fitted(arrays: Mapping[str, Array], model: nn.Module) -> dict[str, Array]:
    """The arrays as the model's `state_dict`. PyTorch may save a shared weight under only one of its names."""
    own = dict(model.named_state())
    source = {own[name]: name for name in sorted(arrays) if name in own}
    missing = [name for name, weight in own.items() if weight not in source]
    if (unknown := sorted(arrays.keys() - own.keys())) or missing:
        lacking, spare = (some(names, 5) or "nothing" for names in (missing, unknown))
        raise ValueError(f"missing from the file: {lacking}; not in the model: {spare}")
    converted = {}
    for name, weight in own.items():
        array = arrays.get(name, arrays[source[weight]])
        if array.shape != weight.shape:
            hint = ", so it may need transposing" if array.shape[::-1] == weight.shape else ""
            raise ValueError(f"{name} has shape {array.shape} in the file and {weight.shape} in the model{hint}")
        with np.errstate(all="ignore"):
            new = converted[name] = array.astype(weight.dtype)
        # A buffer may hold infinity on purpose, as in an attention mask.
        is_sound = np.isfinite(new) | ((new == array) & isinstance(weight, nn.Buffer))
        if not is_sound.all() or (new.dtype.kind != "f" and (new != array).any()):
            raise ValueError(f"{name} holds NaN, infinity or a number that {weight.dtype} cannot hold")
        if not np.array_equal(array, arrays[source[weight]]):
            raise ValueError(f"{name} and {source[weight]} are one weight in the model, but differ in the file")
    return converted
