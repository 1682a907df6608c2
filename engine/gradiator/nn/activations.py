"""Activations as layers. Their formulas and gradients are in `gradiator.ops`."""

from __future__ import annotations

from gradiator.nn.module import Module
from gradiator.val import Val


class Activation(Module):
    """Views show the values before one of these as Z, and after it as A."""


class ReLU(Activation):
    def forward(self, x: Val) -> Val:
        return x.relu()


class Sigmoid(Activation):
    def forward(self, x: Val) -> Val:
        return x.sigmoid()


class Tanh(Activation):
    def forward(self, x: Val) -> Val:
        return x.tanh()


class SiLU(Activation):
    def forward(self, x: Val) -> Val:
        return x.silu()


class Softplus(Activation):
    def forward(self, x: Val) -> Val:
        return x.softplus()


class LeakyReLU(Activation):
    def __init__(self, negative_slope: float = 0.01) -> None:
        self.negative_slope = negative_slope

    def forward(self, x: Val) -> Val:
        return x.leaky_relu(self.negative_slope)


class GELU(Activation):
    def __init__(self, approximate: str = "none") -> None:
        self.approximate = approximate

    def forward(self, x: Val) -> Val:
        return x.gelu(self.approximate)


class Softmax(Activation):
    def __init__(self, dim: int = -1) -> None:
        self.dim = dim

    def forward(self, x: Val) -> Val:
        return x.softmax(self.dim)


class LogSoftmax(Activation):
    def __init__(self, dim: int = -1) -> None:
        self.dim = dim

    def forward(self, x: Val) -> Val:
        return x.log_softmax(self.dim)
