"""The losses that are one node, with a gradient worked out by hand. The others, in `nn.losses`, are plain Val code."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gradiator.ops.base import Composite, ElementwiseComposite
from gradiator.ops.elementwise import mask, maximum, where
from gradiator.ops.indexing import Arange

if TYPE_CHECKING:
    from gradiator.val import Val


@dataclass(frozen=True)
class NegativeLogLikelihood(Composite):
    axis: int
    name = "negative log-likelihood"
    formula = "−(the log-probability of the right class)"
    derivative = "−1 for the right class, else 0"

    def is_right(self, log_p: Val, labels: Val) -> Val:
        classes = Arange(log_p.shape[self.axis])().reshape(-1, *[1] * (log_p.ndim - self.axis - 1))
        return labels.unsqueeze(self.axis) == classes

    def body(self, log_p: Val, labels: Val) -> Val:
        return -mask(self.is_right(log_p, labels), log_p).sum(self.axis)

    def gradient(self, _: int, grad: Val, y: Val, log_p: Val, labels: Val) -> Val:
        return mask(self.is_right(log_p, labels), -grad.unsqueeze(self.axis))


@dataclass(frozen=True)
class BinaryCrossEntropy(ElementwiseComposite):
    name = "binary cross-entropy"
    formula = "−t ln p − (1 − t) ln(1 − p)"
    derivative = "∂y/∂p = (p − t) / (p (1 − p))"

    # Both limits are PyTorch's. They keep a confident mistake finite.
    LOWEST_LOG = -100.0
    SMALLEST_SPREAD = 1e-12

    def logs(self, p: Val) -> tuple[Val, Val]:
        return maximum(p.log(), self.LOWEST_LOG), maximum((-p).log1p(), self.LOWEST_LOG)

    def body(self, p: Val, target: Val) -> Val:
        log_yes, log_no = self.logs(p)
        return where((p < 0) | (p > 1), math.nan, -target * log_yes - (1 - target) * log_no)

    def gradient(self, position: int, grad: Val, y: Val, p: Val, target: Val) -> Val:
        if position == 0:
            return grad * (p - target) / maximum(p * (1 - p), self.SMALLEST_SPREAD)
        log_yes, log_no = self.logs(p)
        return grad * (log_no - log_yes)
