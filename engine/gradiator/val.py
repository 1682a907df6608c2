"""`Val`: an array that remembers which op made it, so that gradients can flow back through it.

Follow `y = a * b`. `ops/operators.py` picks the op `multiply`, and `apply`, below, has a backend work out the numbers
and notes the op and its inputs in `y`. `y.backward()` then follows those notes in reverse, in `autodiff.py`.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gradiator import autodiff, drawing, modes, tracing
from gradiator.backends import get_backend
from gradiator.backends.base import Backend, Stored
from gradiator.graph import FLOAT, Array, DType, Node, Op, Shape, ShapeError
from gradiator.ops.methods import ValMethods
from gradiator.ops.operands import as_array
from gradiator.ops.operators import ValOperators

if TYPE_CHECKING:
    from gradiator.ops.base import Composite

type Operand = Val | float | Array | Sequence[Any]

_clock = itertools.count(1)  # tells whether a weight was changed after an op had used it


class Leaf(Op):
    """The op of a Val that was given its numbers directly."""

    name = "value"
    formula = "given"


LEAF = Leaf()


class Val(Node, ValOperators, ValMethods):
    """An array of float32, int32 or bool, with PyTorch's operators and method names.

    `device` is "wgpu", "numpy" or "auto". An "auto" Val goes along with whatever it is combined with.
    """

    __slots__ = ("_data", "assigned_at", "backend", "body", "grad", "made_at", "requires_grad", "trace")
    __array_ufunc__ = None  # makes `array + val` call Val.__radd__, so that the result keeps its history
    __hash__ = object.__hash__  # by identity, since `==` compares the numbers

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
        self.made_at = self.assigned_at = 0  # by `_clock`

    def backward(self, gradient: Operand | None = None) -> None:
        """Add this Val's gradient to the `.grad` of everything it was computed from."""
        autodiff.backward(self, None if gradient is None else as_val(gradient))

    @property
    def device(self) -> str:
        return (self.backend or get_backend()).name

    # Changing the numbers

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

    @property
    def data(self) -> Val:
        """The same numbers outside the graph, so that `weight.data -= rate * weight.grad` works."""
        return self.detach()

    @data.setter
    def data(self, value: Operand) -> None:
        self.assign(value)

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
        is_state = self.requires_grad or type(self) is not Val  # the subclasses are Parameter and Buffer
        if not (is_state and self.op is LEAF):
            return result
        if self.requires_grad and modes.grad_enabled.get():
            raise RuntimeError("To change a weight in place, do it inside `with gr.no_grad():`.")
        self.assign(result)
        return self

    # Reading the numbers

    def read(self, purpose: str) -> Array:
        """The numbers, not copied. While tracing there are none, and `purpose` tells the user what asked for them."""
        tracing.require_numbers(self, purpose)
        return np.asarray(self._data)

    def on_host(self) -> Array | None:
        """The numbers, if they can be had without asking a device."""
        return self._data if isinstance(self._data, np.ndarray) else None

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

    def __bool__(self) -> bool:
        return bool(self.item("bool(), `if` or `while`"))

    def __float__(self) -> float:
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
    """A composite's body is worked out with no graph, so that the backward walk meets it as one node."""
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
    """The node for an op's result, as yet without numbers. It needs a gradient if any input does."""
    result = Val.__new__(Val)  # __init__ would want numbers
    result.op, result.inputs, result.shape, result.dtype = op, inputs, shape, dtype
    result.path = trace.path if trace else ""
    result._data = result.grad = result.body = result.backend = None
    result.trace = trace
    result.made_at, result.assigned_at = next(_clock), 0
    any_needs_grad = False
    for source in inputs:
        any_needs_grad = any_needs_grad or source.requires_grad
        result.backend = result.backend or source.backend
    result.requires_grad = any_needs_grad and dtype == FLOAT and op.differentiable and modes.grad_enabled.get()
    return result


def placeholder(op: Op, shape: Shape, dtype: DType, trace: tracing.Trace) -> Val:
    """A Val with no numbers, for an input or constant of a trace."""
    return _record(op, (), shape, dtype, trace)


def last_assigned(vals: Iterable[Val]) -> float:
    """When any of these was last given new numbers, on a clock that only counts up."""
    return max((each.assigned_at for each in vals), default=0)


def as_val(operand: Operand) -> Val:
    return operand if isinstance(operand, Val) else Val(operand)
