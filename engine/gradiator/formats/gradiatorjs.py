"""GradiatorJS models, and the networks that its visualizer saves without weights.

GradiatorJS keeps channels last, and its Dense weights as [in, out]. Both are turned into PyTorch's layout here.
"""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gradiator import nn
from gradiator.backends.base import Backend
from gradiator.data.plain import shown
from gradiator.graph import FLOAT, Array, Shape, ShapeError
from gradiator.training import stack
from gradiator.training.experiment import Experiment
from gradiator.training.experiment_spec import MOST_LAYERS
from gradiator.training.layer_specs import LAYER_KINDS, LayerSpec, Place, written
from gradiator.training.run import Run
from gradiator.training.spec import ExperimentError, as_table, of_kind, one_of
from gradiator.val import Val

MOST_BYTES = 100 * 2**20
MOST_NUMBERS = 4_000_000
MOST_MARKS = 10_000
DIGITS = (1, 28, 28)  # the input of a network without weights, unless another is given

# GradiatorJS's softmax returns its input, and leaves the squashing to the loss.
ACTIVATIONS = {"relu": "relu", "sigmoid": "sigmoid", "tanh": "tanh", "softmax": "none", "none": "none"}
MODEL_KINDS = {"Dense": "dense", "Conv2D": "conv", "MaxPooling2D": "max pool", "Flatten": "flatten"}
VISUALIZER_KINDS = {"dense": "dense", "conv": "conv", "maxpool": "max pool", "flatten": "flatten"}
FIELDS = {  # our name for each of theirs
    "dense": {"nout": "units"},
    "conv": {"out_channels": "channels", "kernel_size": "kernel_size", "stride": "stride", "padding": "padding"},
    "max pool": {"pool_size": "kernel_size", "stride": "stride"},
    "flatten": {},
}


class ChannelsLastFlatten(nn.Flatten):
    """GradiatorJS's own order, for where the next layer's weights cannot be reordered instead."""

    def forward(self, x: Val) -> Val:
        return super().forward(x.permute(0, 2, 3, 1) if x.ndim == 4 else x)


@dataclass(frozen=True)
class Layer:
    spec: LayerSpec
    weights: Mapping[str, Array] = field(default_factory=dict)  # after a Flatten, still in height, width, channel order


@dataclass(frozen=True)
class Network:
    """A file's layers. It holds no input shape, so the methods take that of one sample."""

    stored: Sequence[Layer]

    @property
    def has_weights(self) -> bool:
        return any(layer.weights for layer in self.stored)

    def layers(self, input_shape: Shape) -> list[LayerSpec]:
        """For `Experiment.layers`."""
        return [layer.spec.clone() for layer in self._fitted(input_shape)]

    def weights(self, input_shape: Shape) -> dict[str, Array]:
        """Named as in the model of an Experiment with those layers."""
        return self.model(input_shape).state_dict() if self.has_weights else {}

    def start(self, experiment: Experiment, device: str | Backend = "auto") -> Run:
        """A run of the experiment, with this network in the place of its layers."""
        own, shape = experiment.clone(), experiment.dataset().input_shape
        if "layers" not in own.task.uses:
            raise ExperimentError(f"{own.title} has no stack of layers that this network could replace.")
        own.layers, weights = self.layers(shape), self.weights(shape)
        run = own.start(device)
        return run.edit(weights=weights) if weights else run

    def model(self, input_shape: Shape | None = None) -> nn.Sequential:
        if input_shape is None and self.has_weights:
            return _for_any_input(self.stored)
        shape = tuple(input_shape or DIGITS)
        layers, modules, channels = self._fitted(shape), [], shape[0] if len(shape) == 3 else 1
        reports = stack.describe([layer.spec for layer in layers], Place(shape, 1, 1, "default"))
        for number, (layer, report) in enumerate(zip(layers, reports, strict=True), 1):
            where = f"Layer {number} ({layer.spec.title})"
            if report.problem or report.shape is None:
                raise ShapeError(f"{where}: {report.problem}")
            if layer.weights and (wanted := layer.weights["weight"].shape[1]) != shape[0]:
                raise ShapeError(f"{where} has weights for {wanted:,} inputs or channels, but gets {written(shape)}.")
            modules += _modules(layer, shape[0], channels)
            shape = report.shape
            channels = shape[0] if len(shape) == 3 else 1 if layer.spec.kind == "dense" else channels
        if channels > 1 and layers[-1].spec.kind == "flatten":
            modules[-1] = ChannelsLastFlatten()
        return nn.Sequential(*modules)

    def _fitted(self, input_shape: Shape) -> list[Layer]:
        """GradiatorJS is handed flat rows for a network that starts with Dense, where we have images."""
        needs_flatten = len(input_shape) > 1 and self.stored[0].spec.kind == "dense"
        return [*[Layer(LAYER_KINDS["flatten"]())] * needs_flatten, *self.stored]


def _for_any_input(layers: Sequence[Layer]) -> nn.Sequential:
    """Without an input shape, only a convolution tells how many channels reach a Flatten."""
    modules: list[nn.Module] = []
    channels = 0
    for layer in layers:
        if layer.spec.kind == "flatten" and (not channels or layer is layers[-1]):
            modules.append(ChannelsLastFlatten())
            continue
        modules += _modules(layer, layer.weights["weight"].shape[1] if layer.weights else 0, channels or 1)
        if layer.weights:
            channels = len(layer.weights["bias"]) if layer.spec.kind == "conv" else 1
    return nn.Sequential(*modules)


def _modules(layer: Layer, inputs: int, channels: int) -> list[nn.Module]:
    """`channels` is that of the image which a Dense layer's inputs were flattened from."""
    modules, weights = layer.spec.modules(Place((inputs,), 1, 1, "default")), dict(layer.weights)
    if weights and layer.spec.kind == "dense":
        by_pixel = weights["weight"].reshape(len(weights["bias"]), -1, channels)
        weights["weight"] = by_pixel.swapaxes(1, 2).reshape(len(by_pixel), -1)
    if weights:
        modules[0].load_state_dict(weights)
    return modules


def parse(content: bytes) -> Network:
    """Raises ValueError, in words that follow the file's name."""
    # Parsed JSON can take 25 times the memory of its text, so its size is judged first.
    if content.count(b",") > MOST_NUMBERS or sum(map(content.count, b'[{"')) > MOST_MARKS:
        raise ValueError(
            f"it has over {MOST_NUMBERS:,} numbers or {MOST_MARKS:,} brackets and quotes, which is the limit"
        )
    try:
        plain = json.loads(content)
    except (ValueError, RecursionError) as error:
        where = f" ({error})" if isinstance(error, json.JSONDecodeError) else ""
        raise ValueError(f"it is neither safetensors nor valid JSON{where}") from None
    is_model = isinstance(plain, dict) and plain.get("modelType") == "Sequential"
    entries = plain.get("layers") if is_model else plain
    if not isinstance(entries, list):
        raise ValueError('it needs "modelType": "Sequential" and "layers", or to be a list of the visualizer\'s layers')
    if not 0 < len(entries) <= MOST_LAYERS:
        raise ValueError(f"it has {len(entries):,} layers, and needs from 1 to {MOST_LAYERS}")
    layers = [_layer(entry, is_model, f"layer {number}: ") for number, entry in enumerate(entries, 1)]
    _check_neighbours(layers)
    return Network(layers)


def _layer(plain: Any, has_weights: bool, where: str) -> Layer:
    entry = as_table(plain, where)
    key, kinds = ("layerType", MODEL_KINDS) if has_weights else ("type", VISUALIZER_KINDS)
    kind = kinds[one_of(kinds, entry.get(key), where + key)]
    fields = {"neurons": "units"} if kind == "dense" and not has_weights else FIELDS[kind]
    settings: dict[str, Any] = {ours: _count(entry, theirs, where) for theirs, ours in fields.items()}
    if kind in ("dense", "conv"):
        if not isinstance(activation := entry.get("activation", "none"), str) or activation not in ACTIVATIONS:
            raise ValueError(
                f"{where}the activation is {shown(activation)}, not one of {', '.join(ACTIVATIONS)}. A minified "
                "build of GradiatorJS writes such names: put the real one in the file"
            )
        settings["activation"] = ACTIVATIONS[activation]
    spec = of_kind(LAYER_KINDS, {"kind": kind, **settings}, where)
    if not has_weights or "activation" not in settings:
        return Layer(spec)
    if kind == "dense":
        weight = _numbers(entry, "weights", (_count(entry, "nin", where), settings["units"]), where).T
    else:
        shape = (settings["channels"], *[settings["kernel_size"]] * 2, _count(entry, "in_channels", where))
        weight = _numbers(entry, "kernels", shape, where).transpose(0, 3, 1, 2)
    return Layer(spec, {"weight": weight, "bias": _numbers(entry, "biases", (len(weight),), where)})


def _count(entry: Mapping[str, Any], key: str, where: str) -> int:
    """JSON has one kind of number, so 3.0 counts as 3."""
    value, lowest = entry.get(key), int(key != "padding")
    if isinstance(value, bool) or not isinstance(value, int | float) or not lowest <= value < 2**31 or value % 1:
        found = f"is {shown(value)}" if key in entry else "is missing"
        raise ValueError(f"{where}{key} {found}, and must be a whole number from {lowest} up")
    return int(value)


def _numbers(entry: Mapping[str, Any], key: str, shape: Shape, where: str) -> Array:
    values, wanted = entry.get(key), math.prod(shape)
    if not isinstance(values, list) or len(values) != wanted:
        found = f"has {len(values):,}" if isinstance(values, list) else f"is {shown(values)}"
        raise ValueError(f"{where}{key} needs a flat list of {wanted:,} numbers ({written(shape)}), but {found}")
    for value in values:
        if type(value) not in (int, float) or not abs(value) < 3e38:
            cause = ", which is how JavaScript saves a NaN: the model had diverged" if value is None else ""
            raise ValueError(f"{where}{key} must hold finite numbers, not {'null' if cause else shown(value)}{cause}")
    return np.array(values, FLOAT).reshape(shape)


def _check_neighbours(layers: Sequence[Layer]) -> None:
    """Whatever can be told without an input shape."""
    given, is_image = 0, False  # `given` counts the units or channels of the last layer with weights
    any_size = False  # whether a Flatten has multiplied those by an unknown number of pixels
    for number, layer in enumerate(layers, 1):
        kind = layer.spec.kind
        if kind in ("conv", "max pool") and number > 1 and not is_image:
            raise ValueError(f"layer {number} needs an image, but comes after a Flatten or Dense layer")
        if kind == "dense" and is_image:
            raise ValueError(f"layer {number} is Dense, and needs a Flatten layer before it")
        any_size = any_size or (kind == "flatten" and is_image)
        if layer.weights:
            outputs, inputs = layer.weights["weight"].shape[:2]
            if given and (inputs % given if any_size else inputs != given):
                raise ValueError(f"layer {number} takes {inputs:,} inputs, which does not fit the {given:,} before it")
            given, any_size = outputs, False
        is_image = kind in ("conv", "max pool")
