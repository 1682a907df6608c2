"""The layers with weights, and those that reshape or thin out what passes through them."""

from __future__ import annotations

from gradiator.graph import Shape
from gradiator.nn import functional as F
from gradiator.nn import init as initial
from gradiator.nn.module import Module, Parameter
from gradiator.ops.window import Size, pair
from gradiator.val import Val


class Weighted(Module):
    """A layer with `weight` of shape [out, in, ...] and, optionally, a `bias` for each output."""

    def __init__(self, shape: Shape, bias: bool, init: str) -> None:
        self.init = init
        self.weight = Parameter(initial.weights(init, shape))
        self.bias = Parameter(initial.biases(init, shape)) if bias else None

    def reset_parameters(self) -> None:
        self.weight.assign(initial.weights(self.init, self.weight.shape))
        if self.bias is not None:
            self.bias.assign(initial.biases(self.init, self.weight.shape))


class Linear(Weighted):
    """y = x Wᵀ + b, from [..., in_features] to [..., out_features]. `init` is a name in `nn.init.SCHEMES`."""

    def __init__(self, in_features: int, out_features: int, bias: bool = True, *, init: str = "default") -> None:
        super().__init__((out_features, in_features), bias, init)
        self.in_features, self.out_features = in_features, out_features

    def forward(self, x: Val) -> Val:
        return F.linear(x, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"{self.in_features}, {self.out_features}"


class Conv2d(Weighted):
    """Slides `out_channels` filters over images of shape [batch, in_channels, height, width]."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size | str = 0,
        dilation: Size = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        init: str = "default",
    ) -> None:
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(f"{in_channels} and {out_channels} channels do not both divide into {groups} groups.")
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size = pair(kernel_size, "kernel_size")
        self.stride, self.padding, self.dilation = stride, padding, dilation
        super().__init__((out_channels, in_channels // groups, *self.kernel_size), bias, init)

    def forward(self, x: Val) -> Val:
        return F.conv2d(x, self.weight, self.bias, self.stride, self.padding, self.dilation, self.groups)

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}"


class Pool2d(Module):
    """By default the windows do not overlap."""

    def __init__(self, kernel_size: Size, stride: Size | None = None, padding: Size = 0) -> None:
        self.kernel_size, self.padding = kernel_size, padding
        self.stride = kernel_size if stride is None else stride

    def extra_repr(self) -> str:
        return f"{self.kernel_size}, stride={self.stride}"


class MaxPool2d(Pool2d):
    def forward(self, x: Val) -> Val:
        return F.max_pool2d(x, self.kernel_size, self.stride, self.padding)


class AvgPool2d(Pool2d):
    def forward(self, x: Val) -> Val:
        return F.avg_pool2d(x, self.kernel_size, self.stride, self.padding)


class Upsample(Module):
    """Repeats each pixel `scale_factor` times, down and across."""

    def __init__(self, *, scale_factor: Size, mode: str = "nearest") -> None:
        self.scale_factor, self.mode = scale_factor, mode

    def forward(self, x: Val) -> Val:
        return F.interpolate(x, scale_factor=self.scale_factor, mode=self.mode)


class Flatten(Module):
    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, x: Val) -> Val:
        return x.flatten(self.start_dim, self.end_dim)


class Dropout(Module):
    """While training, zeroes each element with probability p and scales up the rest to keep the mean."""

    editable = ("p",)

    def __init__(self, p: float = 0.5) -> None:
        self.p = F.checked_probability(p)

    def forward(self, x: Val) -> Val:
        return F.dropout(x, self.setting("p"), self.training)

    def extra_repr(self) -> str:
        return f"p={self.p}"


class Identity(Module):
    def forward(self, x: Val) -> Val:
        return x
