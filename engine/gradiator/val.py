"""`Val`: an array that remembers which op made it, so that gradients can flow back through it."""

from __future__ import annotations

import builtins
import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from gradiator import autodiff, drawing, modes, tracing
from gradiator.backends import get_backend
from gradiator.backends.base import Backend, Stored
from gradiator.graph import BOOL, FLOAT, INT, Array, DType, Node, Op, Shape, ShapeError
from gradiator.ops import activations, elementwise, indexing, matmul, movement, reductions
from gradiator.ops.base import axes_of, axis_of
from gradiator.ops.operands import also_numpy_names, as_array, as_shape, engine_type, promoted, truths

if TYPE_CHECKING:
    from gradiator.ops.base import Composite

Operand: TypeAlias = "Val | float | Array | Sequence[Any]"
Dims: TypeAlias = int | Sequence[int] | None

_clock = itertools.count(1)


class Leaf(Op):
    """The op of a Val that was given its numbers directly."""

    name = "value"
    formula = "given"


LEAF = Leaf()


class Peak(NamedTuple):
    values: Val
    indices: Val


class Val(Node):
    """An array of float32, int32 or bool, with PyTorch's operators and method names.

    `device` is "wgpu", "numpy" or "auto". An "auto" Val goes along with whatever it is combined with.
    """

    __slots__ = ("_data", "assigned_at", "backend", "body", "grad", "made_at", "requires_grad", "trace")
    __array_ufunc__ = None  # makes `array + val` call Val.__radd__, so that the result keeps its history

    inputs: Sequence[Val]

    def __init__(self, data: Any, requires_grad: bool = False, device: str | Backend = "auto") -> None:
        array = as_array(data, FLOAT if requires_grad else None)
        super().__init__(LEAF, (), array.shape, array.dtype)
        self._data: Stored = array  # None while tracing, when there are shapes but no numbers yet
        self.backend = None if device == "auto" else get_backend(device)
        self.requires_grad = requires_grad
        self.grad: Val | None = None
        self.trace: tracing.Trace | None = None
        self.body: Val | None = None  # for a traced composite op: the same value, made of primitives
        self.made_at = self.assigned_at = 0

    def backward(self, gradient: Operand | None = None) -> None:
        """Add this Val's gradient to the `.grad` of everything it was computed from."""
        autodiff.backward(self, None if gradient is None else as_val(gradient))

    def assign(self, value: Operand) -> None:
        """Replace the numbers of a parameter or buffer, outside the graph."""
        new = as_val(value).to(self.dtype)
        if new.shape != self.shape:
            raise ShapeError(f"Cannot assign shape {new.shape} to a Val of shape {self.shape}.")
        if trace := tracing.current():
            trace.assign(self, new)
        else:
            tracing.require_numbers(new, "assign()")
            self._data = new._data  # safe to share, since no array is ever changed in place
            self.assigned_at = next(_clock)

    # Reading the numbers

    def read(self, purpose: str) -> Array:
        tracing.require_numbers(self, purpose)
        return np.asarray(self._data)

    def on_host(self) -> Array | None:
        """The numbers, if they can be had without asking a device."""
        return self._data if isinstance(self._data, np.ndarray) else None

    @property
    def data(self) -> Val:
        """The same numbers outside the graph, so that `weight.data -= rate * weight.grad` works."""
        return self.detach()

    @data.setter
    def data(self, value: Operand) -> None:
        self.assign(value)

    @property
    def device(self) -> str:
        return (self.backend or get_backend()).name

    def numpy(self) -> Array:
        return self.read(".numpy()").copy()

    def tolist(self) -> Any:
        return self.read(".tolist()").tolist()

    def item(self, purpose: str = ".item()") -> Any:
        array = self.read(purpose)
        if array.size != 1:
            raise ValueError(f"{purpose} needs a single number, but this Val has shape {self.shape}.")
        return array.item()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.read("Converting to a NumPy array"), dtype)

    def __bool__(self) -> builtins.bool:
        return bool(self.item("bool(), `if` or `while`"))

    def __float__(self) -> builtins.float:
        return float(self.item("float()"))

    def __int__(self) -> int:
        return int(self.item("int()"))

    def __index__(self) -> int:
        return operator.index(self.item("A size or slice bound, which makes a shape depend on the data,"))

    def __format__(self, spec: str) -> str:
        return format(self.item("Formatting"), spec) if spec else repr(self)

    def __repr__(self) -> str:
        if self._data is None:
            return f"Val(traced {self.op.name}, shape={self.shape})"
        numbers = np.array2string(np.asarray(self._data), precision=4, separator=", ", prefix="Val(")
        return f"Val({numbers}{', requires_grad=True' if self.requires_grad else ''})"

    def _repr_html_(self) -> str:
        return drawing.as_html(self)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A scalar Val has no length.")
        return self.shape[0]

    def __iter__(self) -> Iterator[Val]:
        return (self[row] for row in range(len(self)))

    def __deepcopy__(self, memo: dict[int, Any]) -> Val:
        copy = type(self).__new__(type(self))
        is_leftover = self._data is None and not tracing.current()  # kept by a model from some trace
        numbers = np.zeros(self.shape, self.dtype) if is_leftover else self.read("A copy")
        Val.__init__(copy, numbers, self.requires_grad, self.backend or "auto")
        return copy

    __hash__ = object.__hash__

    # Types and devices

    def to(self, target: DType | type | str) -> Val:
        """This Val as another type of number, or on another device."""
        if isinstance(target, str):
            moved = movement.Reshape(self.shape)(self)
            moved.backend = None if target == "auto" else get_backend(target)
            return moved
        dtype = engine_type(np.dtype(target))
        return self if dtype == self.dtype else elementwise.Cast(dtype)(self)

    def float(self) -> Val:
        return self.to(FLOAT)

    def long(self) -> Val:
        return self.to(INT)

    def bool(self) -> Val:
        return self.to(BOOL)

    def detach(self) -> Val:
        return activations.Detach()(self)

    # Operators

    def __add__(self, other: Operand) -> Val:
        return elementwise.add(self, other)

    def __radd__(self, other: Operand) -> Val:
        return elementwise.add(other, self)

    def __sub__(self, other: Operand) -> Val:
        return elementwise.subtract(self, other)

    def __rsub__(self, other: Operand) -> Val:
        return elementwise.subtract(other, self)

    def __mul__(self, other: Operand) -> Val:
        return elementwise.multiply(self, other)

    def __rmul__(self, other: Operand) -> Val:
        return elementwise.multiply(other, self)

    def __truediv__(self, other: Operand) -> Val:
        return elementwise.divide(self, other)

    def __rtruediv__(self, other: Operand) -> Val:
        return elementwise.divide(other, self)

    def __floordiv__(self, other: Operand) -> Val:
        return elementwise.floor_divide(self, other)

    def __rfloordiv__(self, other: Operand) -> Val:
        return elementwise.floor_divide(other, self)

    def __mod__(self, other: Operand) -> Val:
        return self - self // other * other

    def __rmod__(self, other: Operand) -> Val:
        return as_val(other) % self

    def __pow__(self, exponent: Operand) -> Val:
        if isinstance(exponent, int | float) and exponent == 2:
            return promoted([self, exponent], INT)[0].square()  # far quicker than the general power
        return elementwise.power(self, exponent)

    def __rpow__(self, other: Operand) -> Val:
        return elementwise.power(other, self)

    def __neg__(self) -> Val:
        return elementwise.negative(self)

    def __matmul__(self, other: Operand) -> Val:
        return matmul.matmul(self.float(), as_val(other).float())

    def __rmatmul__(self, other: Operand) -> Val:
        return as_val(other) @ self

    def __lt__(self, other: Operand) -> Val:
        return elementwise.less(self, other)

    def __le__(self, other: Operand) -> Val:
        return elementwise.less_equal(self, other)

    def __gt__(self, other: Operand) -> Val:
        return elementwise.less(other, self)

    def __ge__(self, other: Operand) -> Val:
        return elementwise.less_equal(other, self)

    def __eq__(self, other: Operand) -> Val:  # type: ignore[override]
        return NotImplemented if other is None else elementwise.equal(self, other)

    def __ne__(self, other: Operand) -> Val:  # type: ignore[override]
        return NotImplemented if other is None else elementwise.not_equal(self, other)

    def __and__(self, other: Operand) -> Val:
        return elementwise.both(*truths(self, other))

    def __or__(self, other: Operand) -> Val:
        return elementwise.either(*truths(self, other))

    def __xor__(self, other: Operand) -> Val:
        return elementwise.not_equal(*truths(self, other))

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> Val:
        return elementwise.opposite(*truths(self))

    def __getitem__(self, key: Any) -> Val:
        return indexing.getitem(self, key)

    def __setitem__(self, key: Any, value: Operand) -> NoReturn:
        raise TypeError("Part of a Val cannot be changed. Build a new one with gr.where, gr.cat or masked_fill.")

    def __iadd__(self, other: Operand) -> Any:
        return self._updated(self + other)

    def __isub__(self, other: Operand) -> Any:
        return self._updated(self - other)

    def __imul__(self, other: Operand) -> Any:
        return self._updated(self * other)

    def __itruediv__(self, other: Operand) -> Any:
        return self._updated(self / other)

    def _updated(self, result: Val) -> Any:
        """`weight -= ...` must change the weight that the model holds. Other Vals are simply rebound."""
        if self.op is not LEAF or not (self.requires_grad or type(self) is not Val):
            return result
        if self.requires_grad and modes.grad_enabled.get():
            raise RuntimeError("To change a weight in place, do it inside `with gr.no_grad():`.")
        self.assign(result)
        return self

    # Element by element

    def abs(self) -> Val:
        return elementwise.absolute(self)

    def square(self) -> Val:
        return elementwise.square(self)

    def exp(self) -> Val:
        return elementwise.exp(self)

    def log(self) -> Val:
        return elementwise.log(self)

    def log1p(self) -> Val:
        return elementwise.log1p(self)

    def sqrt(self) -> Val:
        return elementwise.sqrt(self)

    def sin(self) -> Val:
        return elementwise.sin(self)

    def cos(self) -> Val:
        return elementwise.cos(self)

    def tanh(self) -> Val:
        return elementwise.tanh(self)

    def isnan(self) -> Val:
        return elementwise.isnan(self)

    def isfinite(self) -> Val:
        return elementwise.isfinite(self)

    def rsqrt(self) -> Val:
        return activations.Rsqrt()(self.float())

    def erf(self) -> Val:
        return activations.Erf()(self.float())

    def relu(self) -> Val:
        return activations.Relu()(self.float())

    def sigmoid(self) -> Val:
        return activations.Sigmoid()(self.float())

    def silu(self) -> Val:
        return activations.Silu()(self.float())

    def softplus(self) -> Val:
        return activations.Softplus()(self.float())

    def leaky_relu(self, negative_slope: builtins.float = 0.01) -> Val:
        return activations.LeakyRelu(negative_slope)(self.float())

    def gelu(self, approximate: str = "none") -> Val:
        if approximate not in ("none", "tanh"):
            raise ValueError(f'approximate must be "none" or "tanh", not {approximate!r}.')
        return (activations.TanhGelu() if approximate == "tanh" else activations.Gelu())(self.float())

    def maximum(self, other: Operand) -> Val:
        return elementwise.maximum(self, other)

    def minimum(self, other: Operand) -> Val:
        return elementwise.minimum(self, other)

    def clamp(self, min: Operand | None = None, max: Operand | None = None) -> Val:
        lowest, highest = (-math.inf, math.inf) if self.dtype == FLOAT else (-(2**31), 2**31 - 1)
        limits = (lowest if min is None else min, highest if max is None else max)
        return activations.Clamp()(*promoted((self, *limits), INT))

    def masked_fill(self, mask: Operand, value: Operand) -> Val:
        return elementwise.where(mask, value, self)

    __abs__, pow, matmul = abs, __pow__, __matmul__

    # Along dimensions

    @also_numpy_names
    def sum(self, dim: Dims = None, keepdim: builtins.bool = False) -> Val:
        return reductions.Sum(axes_of(self, dim), keepdim)(*promoted([self], INT))

    @also_numpy_names
    def mean(self, dim: Dims = None, keepdim: builtins.bool = False) -> Val:
        return reductions.Mean(axes_of(self, dim), keepdim)(self.float())

    @also_numpy_names
    def var(
        self,
        dim: Dims = None,
        unbiased: builtins.bool = True,
        keepdim: builtins.bool = False,
        *,
        correction: int | None = None,
    ) -> Val:
        count = math.prod(self.shape[axis] for axis in axes_of(self, dim))
        squares = (self - self.mean(dim, keepdim=True)).square()
        return squares.sum(dim, keepdim) / max(count - (unbiased if correction is None else correction), 0)

    def std(self, *args: Any, **options: Any) -> Val:
        return self.var(*args, **options).sqrt()

    @also_numpy_names
    def amax(self, dim: Dims = None, keepdim: builtins.bool = False) -> Val:
        return reductions.Max(axes_of(self, dim), keepdim)(*promoted([self], INT))

    @also_numpy_names
    def amin(self, dim: Dims = None, keepdim: builtins.bool = False) -> Val:
        return reductions.Min(axes_of(self, dim), keepdim)(*promoted([self], INT))

    @also_numpy_names
    def any(self, dim: Dims = None, keepdim: builtins.bool = False) -> Val:
        return self.bool().sum(dim, keepdim) > 0

    @also_numpy_names
    def all(self, dim: Dims = None, keepdim: builtins.bool = False) -> Val:
        return ~(~self.bool()).any(dim, keepdim)

    @also_numpy_names
    def argmax(self, dim: int | None = None, keepdim: builtins.bool = False) -> Val:
        if dim is None or self.ndim == 0:
            return self.flatten().argmax(0).reshape((1,) * self.ndim if keepdim else ())
        return reductions.ArgMax((axis_of(self, dim),), keepdim)(*promoted([self], INT))

    @also_numpy_names
    def argmin(self, dim: int | None = None, keepdim: builtins.bool = False) -> Val:
        return (-self).argmax(dim, keepdim)

    @also_numpy_names
    def max(self, dim: int | None = None, keepdim: builtins.bool = False) -> Any:
        """The largest element. With `dim`, a (values, indices) pair in which the first of a tie wins."""
        return self.amax(None, keepdim) if dim is None else self._peak(self.argmax(dim, True), dim, keepdim)

    @also_numpy_names
    def min(self, dim: int | None = None, keepdim: builtins.bool = False) -> Any:
        return self.amin(None, keepdim) if dim is None else self._peak(self.argmin(dim, True), dim, keepdim)

    def _peak(self, indices: Val, dim: int, keepdim: builtins.bool) -> Peak:
        values = self.gather(dim, indices)
        return Peak(values, indices) if keepdim else Peak(values.squeeze(dim), indices.squeeze(dim))

    @also_numpy_names
    def softmax(self, dim: int = -1) -> Val:
        return activations.Softmax(axis_of(self, dim))(self.float())

    @also_numpy_names
    def log_softmax(self, dim: int = -1) -> Val:
        return activations.LogSoftmax(axis_of(self, dim))(self.float())

    # Rearranging

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def reshape(self, *shape: int | Sequence[int]) -> Val:
        reshape = movement.Reshape(as_shape(shape))
        return self if reshape.shape(self) == self.shape else reshape(self)

    view = reshape

    def flatten(self, start_dim: int = 0, end_dim: int = -1) -> Val:
        start, stop = axis_of(self, start_dim), axis_of(self, end_dim) + 1
        return self.reshape(*self.shape[:start], math.prod(self.shape[start:stop]), *self.shape[stop:])

    def unsqueeze(self, dim: int) -> Val:
        axis = axis_of(self, dim, extra=1)
        return self.reshape(*self.shape[:axis], 1, *self.shape[axis:])

    def squeeze(self, dim: Dims = None) -> Val:
        axes = axes_of(self, dim)
        return self.reshape([size for axis, size in enumerate(self.shape) if size != 1 or axis not in axes])

    def expand(self, *shape: int | Sequence[int]) -> Val:
        wanted = as_shape(shape)
        own = (1,) * (len(wanted) - self.ndim) + self.shape
        sizes = tuple(kept if size == -1 else size for size, kept in zip(wanted, own, strict=False))
        return self if sizes == self.shape else movement.Expand(sizes)(self)

    def permute(self, *dims: int | Sequence[int]) -> Val:
        axes = tuple(axis_of(self, dim) for dim in as_shape(dims))
        return self if axes == tuple(range(self.ndim)) else movement.Permute(axes)(self)

    def transpose(self, dim0: int, dim1: int) -> Val:
        axes = list(range(self.ndim))
        first, second = axis_of(self, dim0), axis_of(self, dim1)
        axes[first], axes[second] = second, first
        return self.permute(axes)

    @property
    def T(self) -> Val:
        return self.permute(range(self.ndim)[::-1])

    @property
    def mT(self) -> Val:
        return self.transpose(-2, -1)

    def narrow(self, dim: int, start: int, length: int) -> Val:
        return movement.narrow(self, dim, start, length)

    def split(self, split_size: int | Sequence[int], dim: int = 0) -> tuple[Val, ...]:
        return movement.split(self, split_size, dim)

    def gather(self, dim: int, index: Operand) -> Val:
        return indexing.gather(self, dim, index)


def apply(op: Op, inputs: Sequence[Val]) -> Val:
    """Every primitive comes through here: it is computed at once or, while tracing, only written down."""
    trace = tracing.current()
    if trace:
        inputs = [trace.stand_in(source) for source in inputs]
    result = _record(op, inputs, op.shape(*inputs), op.dtype(*inputs), trace)
    if not trace:
        backend = result.backend or get_backend("auto" if inputs else "numpy")  # a range of numbers needs no GPU
        result._data = backend.evaluate(result, [source._data for source in inputs])
        if not result.requires_grad:
            result.inputs = ()  # no gradient will come this way, so let the inputs be freed
    return result


def apply_composite(op: Composite, inputs: Sequence[Val]) -> Val:
    trace = tracing.current()
    if trace:
        inputs = [trace.stand_in(source) for source in inputs]
    with modes.no_grad():
        body = op.body(*inputs)
    result = _record(op, inputs, body.shape, body.dtype, trace)
    if trace:
        result.body = body
    else:
        result._data = body._data
        if not result.requires_grad:
            result.inputs = ()
    return result


def _record(op: Op, inputs: Sequence[Val], shape: Shape, dtype: DType, trace: tracing.Trace | None) -> Val:
    result = Val.__new__(Val)
    result.op, result.inputs, result.shape, result.dtype = op, inputs, shape, dtype
    result.path = trace.path if trace else ""
    result._data = result.grad = result.body = result.backend = None
    result.trace = trace
    result.made_at, result.assigned_at = next(_clock), 0
    wanted = False
    for source in inputs:
        wanted = wanted or source.requires_grad
        result.backend = result.backend or source.backend
    result.requires_grad = wanted and dtype == FLOAT and op.differentiable and modes.grad_enabled.get()
    return result


def placeholder(op: Op, shape: Shape, dtype: DType, trace: tracing.Trace) -> Val:
    """A Val with no numbers, for an input or constant of a trace."""
    return _record(op, (), shape, dtype, trace)


def last_assigned(vals: Iterable[Val]) -> float:
    """When any of these was last given new numbers, on a clock that only counts up."""
    return max((each.assigned_at for each in vals), default=0)


def as_val(operand: Operand) -> Val:
    return operand if isinstance(operand, Val) else Val(operand)
