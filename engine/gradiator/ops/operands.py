"""Turning what callers pass (numbers, lists, arrays, sizes) into what ops take."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gradiator import val
from gradiator.graph import BOOL, FLOAT, INT, Array, DType, Shape

if TYPE_CHECKING:
    from gradiator.val import Operand, Val


_SCALAR_TYPES: dict[type, DType] = {bool: BOOL, int: INT}


def as_array(data: Any, dtype: DType | None = None) -> Array:
    """A copy of `data` in one of the engine's three types."""
    if isinstance(data, list | tuple) and any(isinstance(item, val.Val) and item.requires_grad for item in data):
        raise TypeError("A list of Vals would lose its gradients. Join them with gr.stack or gr.cat.")
    array = np.asarray(data)
    dtype = dtype or engine_type(array.dtype)
    is_narrowed = dtype == INT and array.dtype != INT
    if is_narrowed and array.size and not -(2**31) <= array.min() <= array.max() < 2**31:
        raise OverflowError("Whole numbers in a Val must fit in 32 bits. Convert them to floats first.")
    return array.astype(dtype, order="C")


def engine_type(dtype: DType) -> DType:
    try:
        return {"f": FLOAT, "i": INT, "u": INT, "b": BOOL}[dtype.kind]
    except KeyError:
        raise TypeError(f"A Val holds numbers or booleans, not {dtype.name}.") from None


def promoted(operands: Sequence[Operand], lowest: DType) -> list[Val]:
    """The operands as Vals of one type: the widest among them, and at least `lowest`."""
    floats = []  # nearly always, the operands are float Vals and plain numbers
    has_float = lowest is FLOAT
    for each in operands:
        if isinstance(each, val.Val) and each.dtype is FLOAT:
            floats.append(each)
            has_float = True
        elif type(each) in (float, int):
            floats.append(_constant(each, math.copysign(1, each)))  # type: ignore[arg-type]
    if has_float and len(floats) == len(operands):
        return floats
    return _widened(operands, lowest)


def _widened(operands: Sequence[Operand], dtype: DType) -> list[Val]:
    """The general case. Booleans widen to whole numbers, and those to floats."""
    vals = [each if isinstance(each, val.Val | int | float) else val.Val(each) for each in operands]
    for each in vals:
        own = each.dtype if isinstance(each, val.Val) else _SCALAR_TYPES.get(type(each), FLOAT)
        if dtype != FLOAT and own != BOOL:
            dtype = FLOAT if own == FLOAT else INT
    return [
        (each if each.dtype == dtype else each.to(dtype)) if isinstance(each, val.Val) else val.Val(dtype.type(each))
        for each in vals
    ]


@functools.lru_cache(maxsize=256)
def _constant(number: float, sign: float) -> Val:
    """The sign tells 0.0 from -0.0, which are equal as keys."""
    return val.Val(np.float32(number))


def truths(*operands: Operand) -> list[Val]:
    """On whole numbers NumPy and PyTorch would work bit by bit, so anything but booleans is refused."""
    vals = promoted(operands, BOOL)
    if vals[0].dtype != BOOL:
        raise TypeError("&, |, ^ and ~ need true-or-false Vals, such as (x > 0) & (x < 1). Mind the brackets.")
    return vals


def as_shape(arguments: Sequence[int | Sequence[int]]) -> Shape:
    """Both `f(2, 3)` and `f((2, 3))`."""
    sizes: Sequence[Any] = arguments[0] if arguments and isinstance(arguments[0], Sequence) else arguments
    return tuple(map(operator.index, sizes))


def also_numpy_names[**Arguments, Result](method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Accept `axis` and `keepdims` for `dim` and `keepdim`, as PyTorch does."""
    names = {"axis": "dim", "keepdims": "keepdim"}

    @functools.wraps(method)
    def renamed(*args: Any, **options: Any) -> Result:
        return method(*args, **{names.get(name, name): value for name, value in options.items()})

    return renamed
