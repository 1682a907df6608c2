"""What `+`, `@`, `<`, `[...]` and the other operators do to a `Val`. Each only picks its op."""

# `self` is always a Val, which mypy doubts in a base class.
# mypy: disable-error-code="misc"

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

from gradiator import val
from gradiator.graph import INT
from gradiator.ops import elementwise, matmul, subscripts
from gradiator.ops.operands import promoted, truths

if TYPE_CHECKING:
    from gradiator.val import Operand, Val


class ValOperators:
    __slots__ = ()

    def __add__(self: Val, other: Operand) -> Val:
        return elementwise.add(self, other)

    def __radd__(self: Val, other: Operand) -> Val:
        return elementwise.add(other, self)

    def __sub__(self: Val, other: Operand) -> Val:
        return elementwise.subtract(self, other)

    def __rsub__(self: Val, other: Operand) -> Val:
        return elementwise.subtract(other, self)

    def __mul__(self: Val, other: Operand) -> Val:
        return elementwise.multiply(self, other)

    def __rmul__(self: Val, other: Operand) -> Val:
        return elementwise.multiply(other, self)

    def __truediv__(self: Val, other: Operand) -> Val:
        return elementwise.divide(self, other)

    def __rtruediv__(self: Val, other: Operand) -> Val:
        return elementwise.divide(other, self)

    def __floordiv__(self: Val, other: Operand) -> Val:
        return elementwise.floor_divide(self, other)

    def __rfloordiv__(self: Val, other: Operand) -> Val:
        return elementwise.floor_divide(other, self)

    def __mod__(self: Val, other: Operand) -> Val:
        return self - self // other * other

    def __rmod__(self: Val, other: Operand) -> Val:
        return val.as_val(other) % self

    def __pow__(self: Val, exponent: Operand) -> Val:
        if isinstance(exponent, int | float) and exponent == 2:
            return promoted([self, exponent], INT)[0].square()  # far quicker than the general power
        return elementwise.power(self, exponent)

    def __rpow__(self: Val, other: Operand) -> Val:
        return elementwise.power(other, self)

    def __neg__(self: Val) -> Val:
        return elementwise.negative(self)

    def __matmul__(self: Val, other: Operand) -> Val:
        return matmul.matmul(self.float(), val.as_val(other).float())

    def __rmatmul__(self: Val, other: Operand) -> Val:
        return val.as_val(other) @ self

    # Comparing gives a Val of booleans

    def __lt__(self: Val, other: Operand) -> Val:
        return elementwise.less(self, other)

    def __le__(self: Val, other: Operand) -> Val:
        return elementwise.less_equal(self, other)

    def __gt__(self: Val, other: Operand) -> Val:
        return elementwise.less(other, self)

    def __ge__(self: Val, other: Operand) -> Val:
        return elementwise.less_equal(other, self)

    def __eq__(self: Val, other: Operand) -> Val:  # type: ignore[override]
        return NotImplemented if other is None else elementwise.equal(self, other)

    def __ne__(self: Val, other: Operand) -> Val:  # type: ignore[override]
        return NotImplemented if other is None else elementwise.not_equal(self, other)

    def __and__(self: Val, other: Operand) -> Val:
        return elementwise.both(*truths(self, other))

    def __or__(self: Val, other: Operand) -> Val:
        return elementwise.either(*truths(self, other))

    def __xor__(self: Val, other: Operand) -> Val:
        return elementwise.not_equal(*truths(self, other))

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self: Val) -> Val:
        return elementwise.opposite(*truths(self))

    # Indexing

    def __getitem__(self: Val, key: Any) -> Val:
        return subscripts.getitem(self, key)

    def __setitem__(self: Val, key: Any, value: Operand) -> NoReturn:
        raise TypeError("Part of a Val cannot be changed. Build a new one with gr.where, gr.cat or masked_fill.")
