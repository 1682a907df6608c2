"""Matrix multiplication."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gradiator.backends.wgpu.index import Indices
from gradiator.backends.wgpu.loops import Expression, Tensor, multiply, sum_over
from gradiator.graph import Node, Shape, ShapeError
from gradiator.ops.base import Primitive, broadcast
from gradiator.ops.movement import Permute

if TYPE_CHECKING:
    from gradiator.val import Val


@dataclass(frozen=True)
class MatMul(Primitive):
    """[..., rows, inner] @ [..., inner, columns], with the leading axes broadcast."""

    name = "matmul"
    formula = "yᵢⱼ = Σₖ aᵢₖ bₖⱼ"
    derivative = "∂L/∂a = ∂L/∂y · bᵀ,  ∂L/∂b = aᵀ · ∂L/∂y"

    numpy = staticmethod(np.matmul)

    def shape(self, a: Node, b: Node) -> Shape:
        try:
            return (*broadcast(self.name, a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
        except ShapeError:
            raise ShapeError(f"matmul cannot match the batches of shapes {a.shape} and {b.shape}.") from None

    def multiplications(self, y: Node, a: Node, b: Node) -> int:
        return y.numel() * a.shape[-1]

    def wgsl(self, y: Node, a: Tensor, b: Tensor) -> Tensor:
        def term(at: Indices, k: Indices) -> Expression:
            *batch, row, column = at
            return multiply(a[(*batch, row, *k)], b[(*batch, *k, column)])

        return sum_over(y.shape, a.shape[-1:], term)

    def gradient(self, position: int, grad: Val, y: Val, a: Val, b: Val) -> Val:
        if position == 0:
            return grad @ b.mT
        if isinstance(b.op, Permute):
            # The same numbers as below, but laid out like the weight that b is the transpose of.
            return (grad.mT @ a).mT
        return a.mT @ grad


def matmul(a: Val, b: Val) -> Val:
    """NumPy's `@`: a vector counts as one row on the left, or one column on the right."""
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[-2 if b.ndim > 1 else 0]:
        raise ShapeError(
            f"matmul cannot multiply shapes {a.shape} and {b.shape}: "
            "the first needs as many columns as the second has rows."
        )
    if b.ndim == 1:
        return matmul(a, b.unsqueeze(1)).squeeze(-1)
    if a.ndim == 1:
        return matmul(a.unsqueeze(0), b).squeeze(-2)
    if a.ndim > b.ndim == 2:  # one tall product is faster than a batch of small ones
        rows = a.reshape(math.prod(a.shape[:-1]), a.shape[-1])
        return MatMul()(rows, b).reshape(*a.shape[:-1], b.shape[-1])
    return MatMul()(a, b)
