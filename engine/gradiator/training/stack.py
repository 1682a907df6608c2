"""Following one sample's shape through a stack of layers, to find what is wrong before any weight is made."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gradiator.graph import Shape
from gradiator.training import capacity
from gradiator.training.batches import evaluation_size
from gradiator.training.layer_specs import LayerSpec, Place, written
from gradiator.training.spec import ExperimentError

MOST_PARAMETERS = 10_000_000
MOST_VALUES = 200_000_000  # held for one batch, by all the layers together


@dataclass(frozen=True)
class LayerReport:
    """After a layer that cannot stand where it is, shapes are unknown: None."""

    shape: Shape | None = None  # of one sample's output
    parameters: int = 0
    problem: str = ""


def describe(layers: Sequence[LayerSpec], place: Place) -> list[LayerReport]:
    """One report for each layer. Only the first problem is told, since the others may follow from it."""
    reports: list[LayerReport] = []
    parameters = values = outputs = 0
    for layer in layers:
        try:
            shape, count = layer.output_shape(place), layer.parameter_count(place)
        except ExperimentError as error:
            reports.append(LayerReport(problem=str(error)))
            break
        parameters += count
        values += layer.values_held(place) * evaluation_size(place.batch_size)
        outputs += math.prod(shape) * place.batch_size
        problem = capacity.model_problem(parameters, outputs) or _too_large(parameters, values)
        reports.append(LayerReport(shape, count, problem))
        if reports[-1].problem:
            break
        place = replace(place, shape=shape)
    return reports + [LayerReport()] * (len(layers) - len(reports))


def wrong_ending(shape: Shape, outputs: int, each_for: str) -> str:
    return (
        f"The last layer gives an output of shape {written(shape)}, but this data needs shape {outputs}: {each_for}. "
        f"End with {'Flatten and ' if len(shape) > 1 else ''}a Dense layer whose units are set to {outputs}."
    )


def _too_large(parameters: int, values: int) -> str:
    if parameters > MOST_PARAMETERS:
        return (
            f"By this layer the model has {parameters:,} parameters, and the limit is {MOST_PARAMETERS:,}. "
            "Use fewer units or channels, or pool the image first."
        )
    if values > MOST_VALUES:
        return (
            f"By this layer one batch holds {values:,} numbers, and the limit is {MOST_VALUES:,}. "
            "Use fewer channels, smaller kernels or a smaller batch, or pool the image first."
        )
    return ""
