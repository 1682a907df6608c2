"""Activations and other functions built from the primitives, each with a gradient worked out by hand."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gradiator.ops.base import Composite, ElementwiseComposite
from gradiator.ops.elementwise import mask, maximum, minimum

if TYPE_CHECKING:
    from gradiator.val import Val


@dataclass(frozen=True)
class Relu(ElementwiseComposite):
    name = "relu"
    formula = "max(x, 0)"
    derivative = "1 where x > 0, else 0"

    def body(self, x: Val) -> Val:
        return maximum(x, 0)

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return mask(y > 0, grad)


@dataclass(frozen=True)
class LeakyRelu(ElementwiseComposite):
    slope: float
    name = "leaky relu"
    formula = "x where x > 0, else slope × x"
    derivative = "1 where x > 0, else the slope"

    def body(self, x: Val) -> Val:
        return maximum(x, 0) + self.slope * minimum(x, 0)

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return mask(x > 0, grad) + mask(x <= 0, self.slope * grad)


@dataclass(frozen=True)
class Sigmoid(ElementwiseComposite):
    name = "sigmoid"
    formula = "1 / (1 + e⁻ˣ)"
    derivative = "y (1 − y)"

    def body(self, x: Val) -> Val:
        return 1 / (1 + (-x).exp())

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return grad * y * (1 - y)  # the chain rule through `body` would meet ∞ / ∞ below x = −88


@dataclass(frozen=True)
class Silu(ElementwiseComposite):
    name = "silu"
    formula = "x σ(x)"
    derivative = "σ(x) + y (1 − σ(x))"

    def body(self, x: Val) -> Val:
        return x * x.sigmoid()

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        gate = x.sigmoid()
        return grad * (gate + y * (1 - gate))


@dataclass(frozen=True)
class Softplus(ElementwiseComposite):
    name = "softplus"
    formula = "ln(1 + eˣ)"
    derivative = "σ(x)"

    def body(self, x: Val) -> Val:
        return maximum(x, 0) + (-x.abs()).exp().log1p()  # the same number, with no large exponent

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return grad * x.sigmoid()


@dataclass(frozen=True)
class Erf(ElementwiseComposite):
    name = "erf"
    formula = "(2/√π) ∫₀ˣ exp(−t²) dt"
    derivative = "(2/√π) exp(−x²)"

    # Neither NumPy nor WGSL has erf. tanh(x P(x²)) with this fitted P is within a relative 1e-7 of it.
    POLYNOMIAL = (1.41898791e-7, -5.66911121e-6, 8.76403318e-5, -6.19790655e-4, -1.91825872e-4, 0.102769054)

    def body(self, x: Val) -> Val:
        squared = x * x
        total = self.POLYNOMIAL[0] * squared
        for coefficient in self.POLYNOMIAL[1:]:
            total = (total + coefficient) * squared
        return (x * (total + 1.12837927)).tanh()

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return grad * (2 / math.sqrt(math.pi)) * (-x * x).exp()


@dataclass(frozen=True)
class Gelu(ElementwiseComposite):
    name = "gelu"
    formula = "x Φ(x), where Φ is the normal distribution function"
    derivative = "Φ(x) + x φ(x)"

    def share(self, x: Val) -> Val:
        """Φ(x): how much of x is let through."""
        return 0.5 + 0.5 * (x * math.sqrt(0.5)).erf()

    def body(self, x: Val) -> Val:
        return x * self.share(x)

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        density = (-0.5 * (x * x)).exp() * (1 / math.sqrt(2 * math.pi))
        return grad * (self.share(x) + x * density)


@dataclass(frozen=True)
class TanhGelu(ElementwiseComposite):
    name = "gelu"
    formula = "x s, where s = (1 + tanh u) / 2 and u = √(2/π) (x + 0.044715 x³)"
    derivative = "s + 2 y (1 − s) ∂u/∂x"

    LINEAR = math.sqrt(2 / math.pi)
    CUBIC = 0.044715 * LINEAR

    def share(self, x: Val) -> Val:
        return 0.5 + 0.5 * (x * (self.LINEAR + self.CUBIC * (x * x))).tanh()

    def body(self, x: Val) -> Val:
        return x * self.share(x)

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        share = self.share(x)
        return grad * (share + y * (1 - share) * (2 * self.LINEAR + 6 * self.CUBIC * (x * x)))


@dataclass(frozen=True)
class Rsqrt(ElementwiseComposite):
    name = "rsqrt"
    formula = "1 / √x"
    derivative = "−y³ / 2"

    def body(self, x: Val) -> Val:
        return 1 / x.sqrt()

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return grad * -0.5 * y * y * y


@dataclass(frozen=True)
class Clamp(ElementwiseComposite):
    name = "clamp"
    formula = "min(max(x, low), high)"
    derivative = "1 where low ≤ x ≤ high, else 0"

    def body(self, x: Val, low: Val, high: Val) -> Val:
        return minimum(maximum(x, low), high)

    def gradient(self, position: int, grad: Val, y: Val, x: Val, low: Val, high: Val) -> Val:
        if position == 0:
            return mask((x >= low) & (x <= high), grad)
        if position == 1:
            return mask((x < low) & (low < high), grad)
        return mask((x > high) | (high < low), grad)


@dataclass(frozen=True)
class Detach(ElementwiseComposite):
    name = "detach"
    formula = "x"
    derivative = "no gradient passes"
    differentiable = False

    def body(self, x: Val) -> Val:
        return x


@dataclass(frozen=True)
class Softmax(Composite):
    axis: int
    name = "softmax"
    formula = "exp(xᵢ) / Σⱼ exp(xⱼ)"
    derivative = "∂yᵢ/∂xⱼ = yᵢ (δᵢⱼ − yⱼ)"

    def body(self, x: Val) -> Val:
        scores = (x - x.amax(self.axis, keepdim=True)).exp()  # shifting changes nothing but avoids overflow
        return scores / scores.sum(self.axis, keepdim=True)

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return y * (grad - (grad * y).sum(self.axis, keepdim=True))


@dataclass(frozen=True)
class LogSoftmax(Composite):
    axis: int
    name = "log-softmax"
    formula = "xᵢ − ln Σⱼ exp(xⱼ)"
    derivative = "∂yᵢ/∂xⱼ = δᵢⱼ − softmax(x)ⱼ"

    def body(self, x: Val) -> Val:
        shifted = x - x.amax(self.axis, keepdim=True)
        return shifted - shifted.exp().sum(self.axis, keepdim=True).log()

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        return grad - y.exp() * grad.sum(self.axis, keepdim=True)


@dataclass(frozen=True)
class Standardize(Composite):
    """The heart of LayerNorm and BatchNorm, which differ only in the axes."""

    axes: tuple[int, ...]
    eps: float
    name = "standardize"
    formula = "(x − mean) / √(variance + ε)"
    derivative = "∂yᵢ/∂xⱼ = (δᵢⱼ − (1 + yᵢ yⱼ) / n) / √(variance + ε)"

    def scale(self, x: Val) -> Val:
        return (x.var(self.axes, correction=0, keepdim=True) + self.eps).rsqrt()

    def body(self, x: Val) -> Val:
        return (x - x.mean(self.axes, keepdim=True)) * self.scale(x)

    def gradient(self, _: int, grad: Val, y: Val, x: Val) -> Val:
        along_y = (grad * y).mean(self.axes, keepdim=True)
        return (grad - grad.mean(self.axes, keepdim=True) - y * along_y) * self.scale(x)
