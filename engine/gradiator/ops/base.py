"""The two kinds of op: primitives, which backends run, and composites, which are made of primitives."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gradiator import val
from gradiator.graph import Op, Shape, ShapeError

if TYPE_CHECKING:
    from gradiator.val import Val


class Primitive(Op):
    """Computed by the backends themselves, from `numpy` or `wgsl`."""

    def __call__(self, *inputs: Val) -> Val:
        return val.apply(self, inputs)


class Composite(Op):
    """Computed by `body` in simpler ops, yet one node with its own gradient, which is shorter or more exact."""

    body: Callable[..., Val]

    def __call__(self, *inputs: Val) -> Val:
        return val.apply_composite(self, inputs)


class ElementwiseComposite(Composite):
    """One whose result at each place depends only on its inputs at that place, such as ReLU but not softmax."""


@functools.lru_cache(maxsize=1024)
def broadcast(name: str, *shapes: Shape) -> Shape:
    """NumPy's rule: line the shapes up at the right, then stretch axes of length 1."""
    distinct = {shape for shape in shapes if shape}
    if len(distinct) < 2:
        return distinct.pop() if distinct else ()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise ShapeError(
            f"{name} cannot combine shapes {listed}: counted from the right, sizes must be equal or 1."
        ) from None


def axis_of(x: Val, dim: int, extra: int = 0) -> int:
    """`dim` counted from the front. `extra` allows for an axis that is about to be added."""
    count = max(x.ndim + extra, 1)
    if not -count <= dim < count:
        raise ShapeError(f"Shape {x.shape} has no dimension {dim}.")
    return int(dim) % count


def axes_of(x: Val, dim: int | Sequence[int] | None) -> tuple[int, ...]:
    if dim is None or x.ndim == 0:
        return tuple(range(x.ndim))
    return tuple(sorted({axis_of(x, each) for each in (dim if isinstance(dim, Sequence) else [dim])}))
