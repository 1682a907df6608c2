"""The records that everything else is made of: an Op, a Node that applies one, and a Graph of nodes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Shape = tuple[int, ...]
type Array = NDArray[Any]
type DType = np.dtype[Any]

FLOAT: DType = np.dtype(np.float32)
INT: DType = np.dtype(np.int32)
BOOL: DType = np.dtype(np.bool_)
BYTE: DType = np.dtype(np.uint8)  # only for storing pixels; a batch is cast to FLOAT at once


class ShapeError(ValueError):
    """Shapes that do not fit together. Layers add their own name on the way out."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem
        self.layer = ""

    def __str__(self) -> str:
        return f"In {self.layer}: {self.problem}" if self.layer else self.problem


class Op:
    """Everything there is to know about one operation. The families are in `gradiator.ops`."""

    name: str
    formula: str  # as shown to students, with the result called y
    derivative: str = ""

    shape: Callable[..., Shape]  # (*input nodes) -> the result's shape, or a ShapeError
    numpy: Callable[..., Array]  # (*input arrays, out=None) -> the result, in `out` where that is convenient
    wgsl: Callable[..., Any]  # (node, *input tensors) -> how a kernel computes each element
    gradient: Callable[..., Any]  # (position of an input, upstream gradient, result, *inputs) -> its gradient

    differentiable = True
    in_place = False  # whether `numpy` may be given one of its inputs as `out`

    def dtype(self, *inputs: Any) -> DType:
        first: Node = inputs[0]
        return first.dtype

    def multiplications(self, *nodes: Any) -> int:
        """Given the result and the inputs, the size of the matrix product inside the op, if there is one."""
        return 0

    def scratch(self, *nodes: Any) -> int:
        """Given the result and the inputs, how many more numbers `numpy` holds while it works."""
        return 0


@dataclass(frozen=True)
class Input(Op):
    """A named array that a program reads from device memory, or is fed anew for each step."""

    name: str
    fed: bool = False


@dataclass(frozen=True)
class Constant(Op):
    """An array fixed when the graph was traced."""

    value: Array = field(compare=False, repr=False)
    content: tuple[str, Shape, bytes] = field(repr=False)
    name = "constant"

    @staticmethod
    def of(value: Array) -> Constant:
        content = value.tobytes()
        frozen = np.frombuffer(content, value.dtype).reshape(value.shape)
        return Constant(frozen, (value.dtype.str, value.shape, content))


class Node:
    """An op applied to inputs. `path` names the layer that applied it, where that is known."""

    __slots__ = ("dtype", "inputs", "op", "path", "shape")

    def __init__(self, op: Op, inputs: Sequence[Node], shape: Shape, dtype: DType, path: str = "") -> None:
        self.op = op
        self.inputs = inputs
        self.shape = shape
        self.dtype = dtype
        self.path = path

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def numel(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True, eq=False)
class Graph:
    """A traced computation, ready for a backend."""

    nodes: Sequence[Node]  # every node comes after its inputs
    outputs: Mapping[str, Node]  # handed to the host after each step
    updates: Mapping[str, Node]  # written over the inputs of the same name, once all of them have been read

    @functools.cached_property
    def multiplications(self) -> int:
        return sum(node.op.multiplications(node, *node.inputs) for node in self.nodes)


def inputs_first[Item](roots: Iterable[Item], inputs_of: Callable[[Item], Iterable[Item]]) -> list[Item]:
    """Everything the roots depend on, each after its inputs. A loop, since graphs can be very deep."""
    ordered: list[Item] = []
    seen: set[int] = set()
    stack: list[tuple[Any, Any]] = [(None, iter(roots))]
    while stack:
        item, remaining = stack[-1]
        for source in remaining:
            if id(source) not in seen:
                seen.add(id(source))
                stack.append((source, iter(inputs_of(source))))
                break
        else:
            stack.pop()
            ordered.append(item)
    return ordered[:-1]
