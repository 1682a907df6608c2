"""The methods of a `Val`, under PyTorch's names. Each tidies its arguments and picks its op."""

# `self` is always a Val, which mypy doubts in a base class.
# mypy: disable-error-code="misc"

from __future__ import annotations

import builtins  # inside the class, `float` and `bool` are methods
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gradiator.backends import get_backend
from gradiator.graph import BOOL, FLOAT, INT, DType
from gradiator.ops import activations, elementwise, indexing, movement, reductions
from gradiator.ops.base import axes_of, axis_of
from gradiator.ops.operands import also_numpy_names, as_shape, engine_type, promoted

if TYPE_CHECKING:
    from gradiator.val import Operand, Val

type Dims = int | Sequence[int] | None


class Peak(NamedTuple):
    values: Val
    indices: Val


class ValMethods:
    __slots__ = ()

    # Types and devices

    def to(self: Val, target: DType | type | str) -> Val:
        """This Val as another type of number, or on another device."""
        if isinstance(target, str):
            moved = movement.Reshape(self.shape)(self)
            moved.backend = None if target == "auto" else get_backend(target)
            return moved
        dtype = engine_type(np.dtype(target))
        return self if dtype == self.dtype else elementwise.Cast(dtype)(self)

    def float(self: Val) -> Val:
        return self.to(FLOAT)

    def long(self: Val) -> Val:
        return self.to(INT)

    def bool(self: Val) -> Val:
        return self.to(BOOL)

    def detach(self: Val) -> Val:
        return activations.Detach()(self)

    # Element by element

    def abs(self: Val) -> Val:
        return elementwise.absolute(self)

    def square(self: Val) -> Val:
        return elementwise.square(self)

    def exp(self: Val) -> Val:
        return elementwise.exp(self)

    def log(self: Val) -> Val:
        return elementwise.log(self)

    def log1p(self: Val) -> Val:
        return elementwise.log1p(self)

    def sqrt(self: Val) -> Val:
        return elementwise.sqrt(self)

    def sin(self: Val) -> Val:
        return elementwise.sin(self)

    def cos(self: Val) -> Val:
        return elementwise.cos(self)

    def tanh(self: Val) -> Val:
        return elementwise.tanh(self)

    def isnan(self: Val) -> Val:
        return elementwise.isnan(self)

    def isfinite(self: Val) -> Val:
        return elementwise.isfinite(self)

    def rsqrt(self: Val) -> Val:
        return activations.Rsqrt()(self.float())

    def erf(self: Val) -> Val:
        return activations.Erf()(self.float())

    def relu(self: Val) -> Val:
        return activations.Relu()(self.float())

    def sigmoid(self: Val) -> Val:
        return activations.Sigmoid()(self.float())

    def silu(self: Val) -> Val:
        return activations.Silu()(self.float())

    def softplus(self: Val) -> Val:
        return activations.Softplus()(self.float())

    def leaky_relu(self: Val, negative_slope: builtins.float = 0.01) -> Val:
        return activations.LeakyRelu(negative_slope)(self.float())

    def gelu(self: Val, approximate: str = "none") -> Val:
        if approximate not in ("none", "tanh"):
            raise ValueError(f'approximate must be "none" or "tanh", not {approximate!r}.')
        return (activations.TanhGelu() if approximate == "tanh" else activations.Gelu())(self.float())

    def maximum(self: Val, other: Operand) -> Val:
        return elementwise.maximum(self, other)

    def minimum(self: Val, other: Operand) -> Val:
        return elementwise.minimum(self, other)

    def clamp(self: Val, min: Operand | None = None, max: Operand | None = None) -> Val:
        lowest, highest = (-math.inf, math.inf) if self.dtype == FLOAT else (-(2**31), 2**31 - 1)
        limits = (lowest if min is None else min, highest if max is None else max)
        return activations.Clamp()(*promoted((self, *limits), INT))

    def masked_fill(self: Val, mask: Operand, value: Operand) -> Val:
        return elementwise.where(mask, value, self)

    def pow(self: Val, exponent: Operand) -> Val:
        return self**exponent

    def matmul(self: Val, other: Operand) -> Val:
        return self @ other

    __abs__ = abs

    # Along dimensions

    @also_numpy_names
    def sum(self: Val, dim: Dims = None, keepdim: builtins.bool = False) -> Val:
        return reductions.Sum(axes_of(self, dim), keepdim)(*promoted([self], INT))

    @also_numpy_names
    def mean(self: Val, dim: Dims = None, keepdim: builtins.bool = False) -> Val:
        return reductions.Mean(axes_of(self, dim), keepdim)(self.float())

    @also_numpy_names
    def var(
        self: Val,
        dim: Dims = None,
        unbiased: builtins.bool = True,
        keepdim: builtins.bool = False,
        *,
        correction: int | None = None,
    ) -> Val:
        count = math.prod(self.shape[axis] for axis in axes_of(self, dim))
        squares = (self - self.mean(dim, keepdim=True)).square()
        return squares.sum(dim, keepdim) / max(count - (unbiased if correction is None else correction), 0)

    def std(self: Val, *args: Any, **options: Any) -> Val:
        return self.var(*args, **options).sqrt()

    @also_numpy_names
    def amax(self: Val, dim: Dims = None, keepdim: builtins.bool = False) -> Val:
        return reductions.Max(axes_of(self, dim), keepdim)(*promoted([self], INT))

    @also_numpy_names
    def amin(self: Val, dim: Dims = None, keepdim: builtins.bool = False) -> Val:
        return reductions.Min(axes_of(self, dim), keepdim)(*promoted([self], INT))

    @also_numpy_names
    def any(self: Val, dim: Dims = None, keepdim: builtins.bool = False) -> Val:
        return self.bool().sum(dim, keepdim) > 0

    @also_numpy_names
    def all(self: Val, dim: Dims = None, keepdim: builtins.bool = False) -> Val:
        return ~(~self.bool()).any(dim, keepdim)

    @also_numpy_names
    def argmax(self: Val, dim: int | None = None, keepdim: builtins.bool = False) -> Val:
        if dim is None or self.ndim == 0:
            return self.flatten().argmax(0).reshape((1,) * self.ndim if keepdim else ())
        return reductions.ArgMax((axis_of(self, dim),), keepdim)(*promoted([self], INT))

    @also_numpy_names
    def argmin(self: Val, dim: int | None = None, keepdim: builtins.bool = False) -> Val:
        return (-self).argmax(dim, keepdim)

    @also_numpy_names
    def max(self: Val, dim: int | None = None, keepdim: builtins.bool = False) -> Any:
        """The largest element. With `dim`, a (values, indices) pair in which the first of a tie wins."""
        return self.amax(None, keepdim) if dim is None else self._peak(self.argmax(dim, True), dim, keepdim)

    @also_numpy_names
    def min(self: Val, dim: int | None = None, keepdim: builtins.bool = False) -> Any:
        return self.amin(None, keepdim) if dim is None else self._peak(self.argmin(dim, True), dim, keepdim)

    def _peak(self: Val, indices: Val, dim: int, keepdim: builtins.bool) -> Peak:
        values = self.gather(dim, indices)
        return Peak(values, indices) if keepdim else Peak(values.squeeze(dim), indices.squeeze(dim))

    @also_numpy_names
    def softmax(self: Val, dim: int = -1) -> Val:
        return activations.Softmax(axis_of(self, dim))(self.float())

    @also_numpy_names
    def log_softmax(self: Val, dim: int = -1) -> Val:
        return activations.LogSoftmax(axis_of(self, dim))(self.float())

    # Rearranging

    def size(self: Val, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def reshape(self: Val, *shape: int | Sequence[int]) -> Val:
        reshape = movement.Reshape(as_shape(shape))
        return self if reshape.shape(self) == self.shape else reshape(self)

    view = reshape

    def flatten(self: Val, start_dim: int = 0, end_dim: int = -1) -> Val:
        start, stop = axis_of(self, start_dim), axis_of(self, end_dim) + 1
        return self.reshape(*self.shape[:start], math.prod(self.shape[start:stop]), *self.shape[stop:])

    def unsqueeze(self: Val, dim: int) -> Val:
        axis = axis_of(self, dim, extra=1)
        return self.reshape(*self.shape[:axis], 1, *self.shape[axis:])

    def squeeze(self: Val, dim: Dims = None) -> Val:
        axes = axes_of(self, dim)
        return self.reshape([size for axis, size in enumerate(self.shape) if size != 1 or axis not in axes])

    def expand(self: Val, *shape: int | Sequence[int]) -> Val:
        wanted = as_shape(shape)
        own = (1,) * (len(wanted) - self.ndim) + self.shape
        sizes = tuple(kept if size == -1 else size for size, kept in zip(wanted, own, strict=False))
        return self if sizes == self.shape else movement.Expand(sizes)(self)

    def permute(self: Val, *dims: int | Sequence[int]) -> Val:
        axes = tuple(axis_of(self, dim) for dim in as_shape(dims))
        return self if axes == tuple(range(self.ndim)) else movement.Permute(axes)(self)

    def transpose(self: Val, dim0: int, dim1: int) -> Val:
        axes = list(range(self.ndim))
        first, second = axis_of(self, dim0), axis_of(self, dim1)
        axes[first], axes[second] = second, first
        return self.permute(axes)

    @property
    def T(self: Val) -> Val:
        return self.permute(range(self.ndim)[::-1])

    @property
    def mT(self: Val) -> Val:
        return self.transpose(-2, -1)

    def narrow(self: Val, dim: int, start: int, length: int) -> Val:
        return movement.narrow(self, dim, start, length)

    def split(self: Val, split_size: int | Sequence[int], dim: int = 0) -> tuple[Val, ...]:
        return movement.split(self, split_size, dim)

    def gather(self: Val, dim: int, index: Operand) -> Val:
        return indexing.gather(self, dim, index)
