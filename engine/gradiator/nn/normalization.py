"""Layers that shift and scale their input to mean 0 and variance 1, then by amounts that are learnt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from gradiator.graph import Shape, ShapeError
from gradiator.modes import no_grad
from gradiator.nn import functional as F
from gradiator.nn.init import filled
from gradiator.nn.module import Buffer, Module, Parameter
from gradiator.ops.activations import Standardize
from gradiator.val import Val


class Norm(Module):
    def __init__(self, shape: Shape, eps: float, weight: bool, bias: bool) -> None:
        self.eps = eps
        self.weight = Parameter(filled(shape, 1)) if weight else None
        self.bias = Parameter(filled(shape, 0)) if weight and bias else None

    def reset_parameters(self) -> None:
        for name, each in self.named_state():
            each.assign(np.ones(each.shape) if name in ("weight", "running_var") else np.zeros(each.shape))


class LayerNorm(Norm):
    """Standardizes each sample over its last dimensions, which must have `normalized_shape`."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
    ) -> None:
        self.normalized_shape = (normalized_shape,) if isinstance(normalized_shape, int) else tuple(normalized_shape)
        super().__init__(self.normalized_shape, eps, elementwise_affine, bias)

    def forward(self, x: Val) -> Val:
        return F.layer_norm(x, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        return str(self.normalized_shape)


class RMSNorm(LayerNorm):
    """LayerNorm without the shift: it only divides by the root of the mean square."""

    def __init__(
        self, normalized_shape: int | Sequence[int], eps: float = 2**-23, elementwise_affine: bool = True
    ) -> None:
        super().__init__(normalized_shape, eps, elementwise_affine, bias=False)

    def forward(self, x: Val) -> Val:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)


class BatchNorm(Norm):
    """Standardizes each channel over the batch. In evaluation it uses running averages from training."""

    ranks: ClassVar[tuple[int, ...]]
    layout: ClassVar[str]

    def __init__(self, num_features: int, eps: float = 1e-5, momentum: float = 0.1, affine: bool = True) -> None:
        super().__init__((num_features,), eps, affine, affine)
        self.num_features, self.momentum = num_features, momentum
        self.running_mean = Buffer(filled((num_features,), 0))
        self.running_var = Buffer(filled((num_features,), 1))
        self.num_batches_tracked = Buffer(0)

    def forward(self, x: Val) -> Val:
        if x.ndim not in self.ranks or x.shape[1] != self.num_features:
            raise ShapeError(f"expected shape {self.layout.format(self.num_features)}, but got {x.shape}.")
        per_channel = (-1, *[1] * (x.ndim - 2))
        if self.training:
            if x.numel() == self.num_features:
                raise ShapeError(f"training needs two or more values for each channel, but got shape {x.shape}.")
            axes = (0, *range(2, x.ndim))
            self._track(x, axes)
            y = Standardize(axes, self.eps)(x.float())
        else:
            scale = (self.running_var + self.eps).rsqrt()
            y = (x - self.running_mean.detach().reshape(per_channel)) * scale.reshape(per_channel)
        if self.weight is None or self.bias is None:
            return y
        return y * self.weight.reshape(per_channel) + self.bias.reshape(per_channel)

    @no_grad()
    def _track(self, x: Val, axes: tuple[int, ...]) -> None:
        mean, variance = x.mean(axes, keepdim=True), x.var(axes, keepdim=True)
        self.running_mean += self.momentum * (mean.flatten() - self.running_mean)
        self.running_var += self.momentum * (variance.flatten() - self.running_var)
        self.num_batches_tracked += 1

    def extra_repr(self) -> str:
        return str(self.num_features)


class BatchNorm1d(BatchNorm):
    ranks, layout = (2, 3), "(batch, {0}) or (batch, {0}, length)"


class BatchNorm2d(BatchNorm):
    ranks, layout = (4,), "(batch, {0}, height, width)"
