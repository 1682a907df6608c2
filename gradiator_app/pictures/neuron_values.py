"""How each neuron and each edge looks, given how many of each column are shown. Arithmetic only."""

import functools

import numpy as np

from gradiator.graph import FLOAT, Array
from gradiator.training.views.neurons import Neurons
from gradiator_app.pictures.flow_words import activation_of
from gradiator_app.pictures.heat_maps import limit_of
from gradiator_app.pictures.neuron_words import Pick
from gradiator_app.pictures.once import once

SIDE = 32  # points along each side of a neuron's map
THICKEST = 5


@once
def maps_of(neurons: Neurons, counts: tuple[int, ...]) -> tuple[Array, Array]:
    """[neurons, rows, columns], and what each was divided by. A layer shares one scale, so a weak neuron looks pale."""
    bounded = [False, *(activation_of(layer.outline.activation).is_bounded for layer in neurons.layers)]
    responses = [neurons.inputs, *(layer.responses for layer in neurons.layers)]
    shown = [values[:, :count].T for values, count in zip(responses, counts, strict=True)]
    scales = [1.0 if is_bounded else limit_of(values) for values, is_bounded in zip(shown, bounded, strict=True)]
    limits = np.repeat(scales, counts)
    maps = np.ascontiguousarray(np.concatenate(shown) / limits[:, None], FLOAT)
    return maps.reshape(len(maps), -1, min(maps.shape[1], SIDE)), limits


@once
def edges_of(
    neurons: Neurons, counts: tuple[int, ...], gradients: bool, picked: Pick | None
) -> tuple[dict[str, Array], float]:
    """Their columns, and the value of the thickest. All layers share one scale, so that gradients are seen to fade."""
    parts, is_frozen, is_faint = [], [], []
    silenced = [frozenset[int](), *(layer.silenced for layer in neurons.layers)]
    for place, layer in enumerate(neurons.layers):
        inputs, units = counts[place : place + 2]
        shown = layer.weight_gradient if gradients else layer.weight
        parts.append((np.zeros_like(layer.weight) if shown is None else shown)[:units, :inputs].ravel())
        is_frozen += [layer.is_frozen] * (units * inputs)
    for place, unit, source in edges_among(counts):
        touched = picked in (None, (place, unit, source), (place, unit, None), (place - 1, source, None))
        is_faint.append(not touched or unit in silenced[place] or source in silenced[place - 1])
    values = np.concatenate(parts)
    limit = limit_of(values) if gradients else max(limit_of(values), 1.0)  # so that small weights are seen to grow
    size = np.nan_to_num(np.abs(values) / limit).clip(0, 1)
    least = 0.1 if len(values) > 60 else 0.35
    alpha = np.where(is_faint, 0.05, np.maximum(size**0.8, 0.6 if picked else least))
    sign = np.where(np.array(is_frozen) | (values == 0), np.nan, np.sign(values))
    columns = {"value": values, "sign": sign, "width": 0.6 + (THICKEST - 0.6) * size, "alpha": alpha}
    return {name: each.astype(FLOAT) for name, each in columns.items()}, limit


@functools.lru_cache(maxsize=16)
def edges_among(counts: tuple[int, ...]) -> list[Pick]:
    return [
        Pick(place, unit, source)
        for place in range(1, len(counts))
        for unit in range(counts[place])
        for source in range(counts[place - 1])
    ]
