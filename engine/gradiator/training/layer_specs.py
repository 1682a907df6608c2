"""The layers an Experiment can stack. Each works out its sizes from the shape of one sample reaching it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import param

from gradiator import nn
from gradiator.graph import Shape
from gradiator.ops.window import Window
from gradiator.training.spec import ExperimentError, Spec

ACTIVATIONS: dict[str, type[nn.Activation] | None] = {
    "none": None,
    "relu": nn.ReLU,
    "leaky relu": nn.LeakyReLU,
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "softplus": nn.Softplus,
}


@dataclass(frozen=True)
class Place:
    """What a layer needs to know of its surroundings."""

    shape: Shape  # of one sample, on its way in
    outputs: int  # how many the whole model needs
    batch_size: int
    init: str


class LayerSpec(Spec):
    kind: ClassVar[str]  # its name in files
    title: ClassVar[str]
    summary: ClassVar[str]

    def output_shape(self, place: Place) -> Shape:
        """Raises ExperimentError, in words for a student, if the layer cannot stand here."""
        return place.shape

    def parameter_count(self, place: Place) -> int:
        return 0

    def values_held(self, place: Place) -> int:
        """About how many numbers it keeps in memory for each sample of a batch."""
        return math.prod(self.output_shape(place))

    def modules(self, place: Place) -> list[nn.Module]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, **super().to_dict()}


def _activation() -> param.Selector[str]:
    return param.Selector(
        default="relu",
        objects=list(ACTIVATIONS),
        label="Activation",
        doc="The bend applied to each output, without which stacked layers could only draw straight lines.",
    )


def _followed_by(module: nn.Module, activation: str) -> list[nn.Module]:
    kind = ACTIVATIONS[activation]
    return [module, kind()] if kind else [module]


def _slid(layer: LayerSpec, shape: Shape, size: int, stride: int, padding: int) -> Shape:
    """The height and width of what a sliding window gives."""
    if len(shape) != 3:
        raise ExperimentError(
            f"{layer.title} needs an image, but gets a flat row of {shape[0]:,} numbers. "
            "Use it on image data, before any Flatten layer."
        )
    if size > min(shape[1:]) + 2 * padding:
        raise ExperimentError(
            f"A {size}×{size} window does not fit in the {shape[1]}×{shape[2]} image that reaches this layer. "
            "Make the window smaller, or shrink the image less in the layers before."
        )
    return Window.of(size, stride, padding).positions(layer.title, (1, *shape))


class Dense(LayerSpec):
    kind, title, summary = "dense", "Dense", "Each unit is a weighted sum of all the inputs, plus a bias."
    words_for_none: ClassVar[Mapping[str, str]] = {"units": "auto"}

    units = param.Integer(
        default=32,
        bounds=(1, 4096),
        allow_None=True,
        label="Units",
        doc="How many numbers the layer gives; if left empty, one for each class or target.",
    )
    activation = _activation()

    def output_shape(self, place: Place) -> Shape:
        if len(place.shape) != 1:
            raise ExperimentError(
                f"Dense needs a flat row of numbers, but gets an image of shape {written(place.shape)}. "
                "Add a Flatten layer before it."
            )
        return (self.units or place.outputs,)

    def parameter_count(self, place: Place) -> int:
        return (place.shape[0] + 1) * self.output_shape(place)[0]

    def modules(self, place: Place) -> list[nn.Module]:
        return _followed_by(nn.Linear(place.shape[0], self.output_shape(place)[0], init=place.init), self.activation)


class Conv(LayerSpec):
    kind, title, summary = "conv", "Convolution", "Slides small filters over the image, each seeking one pattern."

    channels = param.Integer(
        default=8, bounds=(1, 512), label="Channels", doc="How many filters there are; each gives one image."
    )
    kernel_size = param.Integer(
        default=3, bounds=(1, 15), label="Kernel size", doc="The width and height of each filter, in pixels."
    )
    stride = param.Integer(default=1, bounds=(1, 8), label="Stride", doc="How many pixels a filter moves at a time.")
    padding = param.Integer(
        default=1, bounds=(0, 7), label="Padding", doc="The width of a border of zeros put round the image first."
    )
    activation = _activation()

    def output_shape(self, place: Place) -> Shape:
        return (self.channels, *_slid(self, place.shape, self.kernel_size, self.stride, self.padding))

    def parameter_count(self, place: Place) -> int:
        return (place.shape[0] * self.kernel_size**2 + 1) * self.channels

    def values_held(self, place: Place) -> int:
        patch = place.shape[0] * self.kernel_size**2  # NumPy copies one out for each position
        return (patch + self.channels) * math.prod(self.output_shape(place)[1:])

    def modules(self, place: Place) -> list[nn.Module]:
        layer = nn.Conv2d(place.shape[0], self.channels, self.kernel_size, self.stride, self.padding, init=place.init)
        return _followed_by(layer, self.activation)


class Pool(LayerSpec):
    module: ClassVar[type[nn.MaxPool2d | nn.AvgPool2d]]

    kernel_size = param.Integer(
        default=2, bounds=(1, 32), label="Window size", doc="The width and height of the patch that becomes one pixel."
    )
    stride = param.Integer(
        default=None,
        bounds=(1, 32),
        allow_None=True,
        label="Stride",
        doc="How many pixels the window moves at a time; if left empty, its own size.",
    )

    def output_shape(self, place: Place) -> Shape:
        return (place.shape[0], *_slid(self, place.shape, self.kernel_size, self.stride or self.kernel_size, 0))

    def modules(self, place: Place) -> list[nn.Module]:
        return [type(self).module(self.kernel_size, self.stride)]


class MaxPool(Pool):
    kind, title, summary = "max pool", "Max pool", "Shrinks each image, keeping the largest value of each patch."
    module = nn.MaxPool2d


class AveragePool(Pool):
    kind, title, summary = "average pool", "Average pool", "Shrinks each image, keeping the mean of each patch."
    module = nn.AvgPool2d


class Flatten(LayerSpec):
    kind, title, summary = "flatten", "Flatten", "Lays out all the pixels of all the channels in one row."

    def output_shape(self, place: Place) -> Shape:
        return (math.prod(place.shape),)

    def modules(self, place: Place) -> list[nn.Module]:
        return [nn.Flatten()]


class Dropout(LayerSpec):
    kind, title, summary = "dropout", "Dropout", "Zeroes values at random in training, so that none is relied on."

    p = param.Number(
        default=0.2, bounds=(0, 0.95), step=0.05, label="Drop chance", doc="The chance that each value is zeroed."
    )

    def modules(self, place: Place) -> list[nn.Module]:
        return [nn.Dropout(self.p)]


class BatchNorm(LayerSpec):
    kind, title, summary = "batch norm", "Batch norm", "Gives each channel mean 0 and variance 1 over the batch."

    def output_shape(self, place: Place) -> Shape:
        if place.batch_size * math.prod(place.shape[1:]) < 2:
            raise ExperimentError("Batch norm compares the samples of a batch, so it needs a batch size of 2 or more.")
        return place.shape

    def parameter_count(self, place: Place) -> int:
        return 2 * place.shape[0]

    def modules(self, place: Place) -> list[nn.Module]:
        return [(nn.BatchNorm1d if len(place.shape) == 1 else nn.BatchNorm2d)(place.shape[0])]


class LayerNorm(LayerSpec):
    kind, title, summary = "layer norm", "Layer norm", "Gives the values of each sample mean 0 and variance 1."

    def parameter_count(self, place: Place) -> int:
        return 2 * math.prod(place.shape)

    def modules(self, place: Place) -> list[nn.Module]:
        return [nn.LayerNorm(place.shape)]


LAYER_KINDS: dict[str, type[LayerSpec]] = {
    layer.kind: layer for layer in (Dense, Conv, MaxPool, AveragePool, Flatten, Dropout, BatchNorm, LayerNorm)
}


def written(shape: Shape) -> str:
    return "×".join(map(str, shape))
