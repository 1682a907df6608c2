"""Ops that treat every element alone. Inputs broadcast; the backward walk sums gradients back to shape."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gradiator import val
from gradiator.backends.wgpu.loops import WGSL_TYPES, Map, Tensor, code
from gradiator.graph import BOOL, FLOAT, INT, Array, DType, Node, Op, Shape
from gradiator.ops.base import ElementwiseComposite, Primitive, broadcast
from gradiator.ops.operands import promoted

if TYPE_CHECKING:
    from gradiator.val import Operand, Val


@dataclass(frozen=True, eq=False, kw_only=True)
class Elementwise(Primitive):
    """One row of the table below: a function of single numbers, written for NumPy and WGSL, and its derivatives."""

    name: str
    formula: str
    derivative: str = ""
    numpy: Callable[..., Array]
    code: str  # WGSL, with {0}, {1}, ... for the inputs
    int_code: str = ""  # where whole numbers need other WGSL
    gradients: tuple[Callable[..., Val] | None, ...] = ()  # for each input: (grad, y, *inputs) -> Val
    takes: DType = FLOAT  # inputs are cast to their common type, and at least to this one
    gives: DType | None = None  # the result's type, if it is not that of the inputs
    conditions: int = 0  # how many leading inputs are true-or-false, whatever the others are
    in_place: bool = True

    def __call__(self, *operands: Operand) -> Val:
        if not self.conditions:
            return val.apply(self, promoted(operands, self.takes))
        conditions = [val.as_val(operand).to(BOOL) for operand in operands[: self.conditions]]
        return val.apply(self, (*conditions, *promoted(operands[self.conditions :], self.takes)))

    def shape(self, *inputs: Node) -> Shape:
        first, last = inputs[0].shape, inputs[-1].shape
        if len(inputs) < 3 and (first == last or not first or not last):
            return first or last  # equal shapes, or a scalar: nearly always so, and quick to tell
        return broadcast(self.name, *[source.shape for source in inputs])

    def dtype(self, *inputs: Node) -> DType:
        return self.gives or inputs[-1].dtype

    def wgsl(self, y: Node, *inputs: Tensor) -> Tensor:
        template = self.int_code if self.int_code and inputs[-1].dtype != FLOAT else self.code
        return Map(y.shape, y.dtype, lambda at: code(template, *[source[at] for source in inputs]))

    def gradient(self, position: int, grad: Val, y: Val, *inputs: Val) -> Val:
        rule = self.gradients[position]
        assert rule is not None  # only conditions lack one, and they never ask for a gradient
        return rule(grad, y, *inputs)


def is_elementwise(op: Op | None) -> bool:
    return isinstance(op, Elementwise | ElementwiseComposite)


# Arithmetic

add = Elementwise(
    name="add",
    formula="a + b",
    derivative="∂y/∂a = 1,  ∂y/∂b = 1",
    numpy=np.add,
    code="{0} + {1}",
    gradients=(lambda grad, y, a, b: grad, lambda grad, y, a, b: grad),
    takes=INT,
)
subtract = Elementwise(
    name="subtract",
    formula="a − b",
    derivative="∂y/∂a = 1,  ∂y/∂b = −1",
    numpy=np.subtract,
    code="{0} - {1}",
    gradients=(lambda grad, y, a, b: grad, lambda grad, y, a, b: -grad),
    takes=INT,
)
multiply = Elementwise(
    name="multiply",
    formula="a × b",
    derivative="∂y/∂a = b,  ∂y/∂b = a",
    numpy=np.multiply,
    code="{0} * {1}",
    gradients=(lambda grad, y, a, b: grad * b, lambda grad, y, a, b: grad * a),
    takes=INT,
)
divide = Elementwise(
    name="divide",
    formula="a / b",
    derivative="∂y/∂a = 1 / b,  ∂y/∂b = −a / b²",
    numpy=np.divide,
    code="quotient({0}, {1})",
    gradients=(lambda grad, y, a, b: grad / b, lambda grad, y, a, b: -grad * y / b),
)
negative = Elementwise(
    name="negative",
    formula="−x",
    derivative="−1",
    numpy=np.negative,
    code="-{0}",
    gradients=(lambda grad, y, x: -grad,),
    takes=INT,
)
floor_divide = Elementwise(
    name="floor divide",
    formula="⌊a / b⌋",
    derivative="0",
    numpy=np.floor_divide,
    code="floor({0} / {1})",
    int_code="floor_divide({0}, {1})",
    gradients=(lambda grad, y, a, b: grad * 0, lambda grad, y, a, b: grad * 0),
    takes=INT,
)
square = Elementwise(
    name="square",
    formula="x²",
    derivative="2x",
    numpy=np.square,
    code="{0} * {0}",
    gradients=(lambda grad, y, x: 2 * grad * x,),
    takes=INT,
)
power = Elementwise(
    name="power",
    formula="aᵇ",
    derivative="∂y/∂a = b aᵇ⁻¹,  ∂y/∂b = y ln a",
    numpy=np.power,
    code="power({0}, {1})",
    gradients=(
        # a⁰ is flat even at a = 0, and 0ᵇ is flat in b: both would otherwise give 0 × ∞.
        lambda grad, y, a, b: grad * mask(b != 0, b * a ** (b - 1)),
        lambda grad, y, a, b: grad * mask((a != 0) | (b < 0), y * a.log()),
    ),
)
absolute = Elementwise(
    name="abs",
    formula="|x|",
    derivative="the sign of x",
    numpy=np.abs,
    code="abs({0})",
    gradients=(lambda grad, y, x: mask(x > 0, grad) - mask(x < 0, grad),),
    takes=INT,
)

# Functions

exp = Elementwise(
    name="exp",
    formula="eˣ",
    derivative="y",
    numpy=np.exp,
    code="exponential({0})",
    gradients=(lambda grad, y, x: grad * y,),
)
log = Elementwise(
    name="log",
    formula="ln x",
    derivative="1 / x",
    numpy=np.log,
    code="logarithm({0})",
    gradients=(lambda grad, y, x: grad / x,),
)
log1p = Elementwise(
    name="log1p",
    formula="ln(1 + x)",
    derivative="1 / (1 + x)",
    numpy=np.log1p,
    code="log_one_plus({0})",
    gradients=(lambda grad, y, x: grad / (1 + x),),
)
sqrt = Elementwise(
    name="sqrt",
    formula="√x",
    derivative="1 / (2y)",
    numpy=np.sqrt,
    code="sqrt({0})",
    gradients=(lambda grad, y, x: grad / (2 * y),),
)
sin = Elementwise(
    name="sin",
    formula="sin x",
    derivative="cos x",
    numpy=np.sin,
    code="sin(one_turn({0}))",
    gradients=(lambda grad, y, x: grad * x.cos(),),
)
cos = Elementwise(
    name="cos",
    formula="cos x",
    derivative="−sin x",
    numpy=np.cos,
    code="cos(one_turn({0}))",
    gradients=(lambda grad, y, x: -grad * x.sin(),),
)
tanh = Elementwise(
    name="tanh",
    formula="tanh x",
    derivative="1 − y²",
    numpy=np.tanh,
    code="hyperbolic_tangent({0})",
    gradients=(lambda grad, y, x: grad * (1 - y * y),),
)

round_to_half: Elementwise = Elementwise(
    name="round to float16",
    formula="the nearest float16: 0 below 3e-8, infinite above 65,519",
    derivative="1, and the gradient is rounded too",
    numpy=lambda x, out=None: x.astype(np.float16).astype(x.dtype),
    code="round_to_half({0})",
    gradients=(lambda grad, y, x: round_to_half(grad),),
    in_place=False,
)

# Choosing. Where two inputs tie, each gets half the gradient, as in PyTorch.

maximum = Elementwise(
    name="maximum",
    formula="max(a, b)",
    derivative="1 for the larger input, 0 for the other",
    numpy=np.maximum,
    code="max_or_nan({0}, {1})",
    int_code="max({0}, {1})",
    gradients=(
        lambda grad, y, a, b: mask(~(a < b), where(a == b, grad / 2, grad)),
        lambda grad, y, a, b: mask(~(b < a), where(a == b, grad / 2, grad)),
    ),
    takes=INT,
)
minimum = Elementwise(
    name="minimum",
    formula="min(a, b)",
    derivative="1 for the smaller input, 0 for the other",
    numpy=np.minimum,
    code="min_or_nan({0}, {1})",
    int_code="min({0}, {1})",
    gradients=(
        lambda grad, y, a, b: mask(~(a > b), where(a == b, grad / 2, grad)),
        lambda grad, y, a, b: mask(~(b > a), where(a == b, grad / 2, grad)),
    ),
    takes=INT,
)
where: Elementwise = Elementwise(
    name="where",
    formula="a where the condition holds, else b",
    derivative="1 for the chosen input, 0 for the other",
    numpy=lambda condition, a, b, out=None: np.asarray(np.where(condition, a, b)),
    code="select({2}, {1}, {0})",
    gradients=(
        None,
        lambda grad, y, condition, a, b: mask(condition, grad),
        lambda grad, y, condition, a, b: mask(~condition, grad),
    ),
    takes=BOOL,
    conditions=1,
    in_place=False,
)


def _keep_bits(keep: Array, x: Array, out: Array | None = None) -> Array:
    # Multiplying the bits is several times faster than np.where, and unlike 0.0 × ∞ gives no NaN.
    bits = np.dtype(f"i{x.itemsize}")
    kept = np.multiply(x.view(bits), keep, out=None if out is None else out.view(bits))
    return np.asarray(kept).view(x.dtype) if out is None else out


mask: Elementwise = Elementwise(
    name="mask",
    formula="x where the condition holds, else 0",
    derivative="1 where the condition holds, else 0",
    numpy=_keep_bits,
    code="select(0.0, {1}, {0})",
    gradients=(None, lambda grad, y, keep, x: mask(keep, grad)),
    conditions=1,
)

# Comparing. The results are true or false, so no gradient flows through them.


def _comparison(name: str, formula: str, numpy: Any, code: str, int_code: str = "", takes: DType = INT) -> Elementwise:
    return Elementwise(name=name, formula=formula, numpy=numpy, code=code, int_code=int_code, takes=takes, gives=BOOL)


# Shader compilers assume that x == x, so NaN is told by its bits.
equal = _comparison("equal", "a = b", np.equal, "({0} == {1}) & !is_nan({0})", "{0} == {1}")
not_equal = _comparison("not equal", "a ≠ b", np.not_equal, "!({0} == {1}) | is_nan({0})", "{0} != {1}")
less = _comparison("less", "a < b", np.less, "{0} < {1}")
less_equal = _comparison("at most", "a ≤ b", np.less_equal, "({0} <= {1}) & !is_nan({0})", "{0} <= {1}")
isnan = _comparison("isnan", "x is not a number", np.isnan, "is_nan({0})", takes=FLOAT)
isfinite = _comparison("isfinite", "x is finite", np.isfinite, "is_finite({0})", takes=FLOAT)

both = Elementwise(name="and", formula="a and b", numpy=np.logical_and, code="{0} & {1}", conditions=2)
either = Elementwise(name="or", formula="a or b", numpy=np.logical_or, code="{0} | {1}", conditions=2)
opposite = Elementwise(name="not", formula="not x", numpy=np.logical_not, code="!{0}", conditions=1)


@dataclass(frozen=True)
class Cast(Primitive):
    to: DType
    name = "cast"
    formula = "x, as another type of number"

    def shape(self, x: Node) -> Shape:
        return x.shape

    def dtype(self, x: Node) -> DType:
        return self.to

    def numpy(self, x: Array, out: Array | None = None) -> Array:
        if out is None:
            return x.astype(self.to)
        out[...] = x
        return out

    def wgsl(self, y: Node, x: Tensor) -> Tensor:
        float_to_bool = (x.dtype, self.to) == (FLOAT, BOOL)
        template = "bool({0}) | is_nan({0})" if float_to_bool else f"{WGSL_TYPES[self.to]}({{0}})"
        return Map(y.shape, y.dtype, lambda at: code(template, x[at]))
