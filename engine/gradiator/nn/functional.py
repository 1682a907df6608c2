"""The layers as plain functions. Import it as `F`."""

from __future__ import annotations

from collections.abc import Sequence

from gradiator.graph import ShapeError
from gradiator.nn.losses import (
    accuracy,
    binary_accuracy,
    binary_cross_entropy,
    binary_cross_entropy_with_logits,
    cross_entropy,
    l1_loss,
    mse_loss,
    nll_loss,
)
from gradiator.ops import indexing, random
from gradiator.ops.activations import Standardize
from gradiator.ops.convolution import Conv2d
from gradiator.ops.elementwise import mask
from gradiator.ops.movement import Embed
from gradiator.ops.pooling import AvgPool, MaxPool
from gradiator.ops.window import Size, Window, pair
from gradiator.val import Operand, Val, as_val

__all__ = [
    "accuracy",
    "avg_pool2d",
    "binary_accuracy",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "conv2d",
    "cross_entropy",
    "dropout",
    "embedding",
    "gelu",
    "interpolate",
    "l1_loss",
    "layer_norm",
    "leaky_relu",
    "linear",
    "log_softmax",
    "max_pool2d",
    "mse_loss",
    "nll_loss",
    "one_hot",
    "relu",
    "rms_norm",
    "sigmoid",
    "silu",
    "softmax",
    "softplus",
    "tanh",
]  # fmt: skip

relu, leaky_relu, gelu, silu, softplus = Val.relu, Val.leaky_relu, Val.gelu, Val.silu, Val.softplus
sigmoid, tanh, softmax, log_softmax = Val.sigmoid, Val.tanh, Val.softmax, Val.log_softmax


def linear(input: Val, weight: Val, bias: Val | None = None) -> Val:
    if input.shape[-1:] != weight.shape[-1:]:
        hint = " Put a Flatten before it?" if input.ndim > 2 else ""
        raise ShapeError(
            f"weights of shape {weight.shape} need inputs whose last size is {weight.shape[-1]}, "
            f"but got shape {input.shape}.{hint}"
        )
    y = input @ weight.T
    return y if bias is None else y + bias


def conv2d(
    input: Val,
    weight: Val,
    bias: Val | None = None,
    stride: Size = 1,
    padding: Size | str = 0,
    dilation: Size = 1,
    groups: int = 1,
) -> Val:
    if weight.ndim != 4:
        raise ShapeError(f"conv2d needs filters of shape (out, in, height, width), not {weight.shape}.")
    gaps = (1, 1, *pair(dilation, "dilation"))
    if max(gaps) > 1:  # a dilated filter is an ordinary one with zeros between its weights
        places = tuple(range(0, (size - 1) * gap + 1, gap) for size, gap in zip(weight.shape, gaps, strict=True))
        weight = Embed(places, tuple(place.stop for place in places))(weight)
    kernel = weight.shape[2:]
    if isinstance(padding, str):
        padding = _named_padding(padding, kernel, stride)
    y = Conv2d(Window.of(kernel, stride, padding), groups)(input.float(), weight.float())
    return y if bias is None else y + bias.reshape(-1, 1, 1)


def _named_padding(name: str, kernel: Sequence[int], stride: Size) -> Size:
    if name == "valid":
        return 0
    if name != "same" or pair(stride, "stride") != (1, 1) or any(size % 2 == 0 for size in kernel):
        raise ValueError('padding must be a number, "valid", or "same" with stride 1 and an odd kernel size.')
    return [size // 2 for size in kernel]


def max_pool2d(input: Val, kernel_size: Size, stride: Size | None = None, padding: Size = 0) -> Val:
    return MaxPool(_pool_window(kernel_size, stride, padding))(input.float())


def avg_pool2d(input: Val, kernel_size: Size, stride: Size | None = None, padding: Size = 0) -> Val:
    return AvgPool(_pool_window(kernel_size, stride, padding))(input.float())


def _pool_window(kernel_size: Size, stride: Size | None, padding: Size) -> Window:
    window = Window.of(kernel_size, kernel_size if stride is None else stride, padding)
    if any(border > kernel // 2 for kernel, _, border in window):
        raise ValueError(f"A pool's padding can be at most half its size, but {padding} is for size {kernel_size}.")
    return window


def interpolate(input: Val, *, scale_factor: Size, mode: str = "nearest") -> Val:
    """Nearest-neighbour upsampling by whole factors."""
    if mode != "nearest":
        raise ValueError(f'Only mode="nearest" is available, not {mode!r}.')
    if input.ndim != 4:
        raise ShapeError(f"interpolate needs images of shape (batch, channels, height, width), not {input.shape}.")
    (batch, channels, height, width), (down, across) = input.shape, pair(scale_factor, "scale_factor")
    blocks = input.reshape(batch, channels, height, 1, width, 1).expand(-1, -1, -1, down, -1, across)
    return blocks.reshape(batch, channels, height * down, width * across)


def checked_probability(p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"The dropout probability must be between 0 and 1, not {p}.")
    return p


def dropout(input: Val, p: Val | float = 0.5, training: bool = True) -> Val:
    rate = p if isinstance(p, Val) else Val(float(checked_probability(p)))
    if not training:
        return input
    scale = mask(rate < 1, 1 / (1 - rate))
    return input * mask(random.uniform(input.shape, like=input) >= rate, scale)


def layer_norm(
    input: Val,
    normalized_shape: Sequence[int],
    weight: Val | None = None,
    bias: Val | None = None,
    eps: float = 1e-5,
) -> Val:
    y = Standardize(_last_axes(input, normalized_shape), eps)(input.float())
    y = y if weight is None else y * weight
    return y if bias is None else y + bias


def rms_norm(input: Val, normalized_shape: Sequence[int], weight: Val | None = None, eps: float = 2**-23) -> Val:
    y = input * (input.square().mean(_last_axes(input, normalized_shape), keepdim=True) + eps).rsqrt()
    return y if weight is None else y * weight


def _last_axes(input: Val, shape: Sequence[int]) -> tuple[int, ...]:
    first = input.ndim - len(shape)
    if input.shape[first:] != tuple(shape):
        raise ShapeError(f"expected a shape ending in {tuple(shape)}, but got {input.shape}.")
    return tuple(range(first, input.ndim))


def embedding(input: Val, weight: Val) -> Val:
    return weight[indexing.checked_indices(input, len(weight), lowest=0)]


def one_hot(labels: Operand, num_classes: int = -1) -> Val:
    if num_classes == -1:
        num_classes = as_val(labels).max().item("one_hot without num_classes") + 1
    return indexing.one_hot(labels, num_classes).long()
