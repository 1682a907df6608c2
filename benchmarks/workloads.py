"""The models that steps.py times. Layers are (name, *arguments), which every library here can build."""

from __future__ import annotations

import itertools
import math
import random
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

VOCABULARY = 65


@dataclass(frozen=True)
class Workload:
    row_shape: tuple[int, ...]
    batch: int
    classes: int
    layers: tuple[tuple[Any, ...], ...] = ()
    gpt: tuple[int, int, int] | None = None  # layers, heads, width
    clip: float | None = None
    rows: int = 60_000

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        numbers = np.random.default_rng(0)
        if self.gpt:
            inputs, labels = numbers.integers(0, self.classes, (2, self.rows, *self.row_shape))
            return inputs, labels
        return numbers.random((self.rows, *self.row_shape), np.float32), numbers.integers(0, self.classes, self.rows)

    def sequential(self, nn: Any) -> Any:
        return nn.Sequential(*[getattr(nn, name)(*arguments) for name, *arguments in self.layers])

    def without_dropout(self) -> Workload:
        return replace(self, layers=tuple(("Dropout", 0.0) if each[0] == "Dropout" else each for each in self.layers))


def mlp(sizes: tuple[int, ...], batch: int, *between: tuple[Any, ...], **options: Any) -> Workload:
    """`between` follows each hidden layer. A norm there is given the layer's width."""
    layers: list[tuple[Any, ...]] = []
    for inputs, outputs in itertools.pairwise(sizes):
        layers += [
            ("Linear", inputs, outputs),
            *((each[0], outputs) if "Norm" in each[0] else each for each in between),
        ]
    return Workload(sizes[:1], batch, sizes[-1], tuple(layers[: -len(between)]), **options)


def cnn(
    image: tuple[int, int],
    widths: tuple[int, ...],
    batch: int,
    kernel: int = 3,
    *,
    strided: bool = False,
    norm: bool = False,
    dropout: float = 0.0,
    **options: Any,
) -> Workload:
    """`image` is (channels, side). Each convolution halves the side, by its stride or by a max pool."""
    (channels, side), layers = image, []
    for inputs, outputs in itertools.pairwise((channels, *widths)):
        layers += [("Conv2d", inputs, outputs, kernel, 1 + strided, kernel // 2), *[("BatchNorm2d", outputs)] * norm]
        layers += [("ReLU",), *[("MaxPool2d", 2)] * (not strided)]
        side = math.ceil(side / 2) if strided else side // 2
    layers += [("Flatten",), *[("Dropout", dropout)] * bool(dropout), ("Linear", widths[-1] * side * side, 10)]
    return Workload((channels, image[1], image[1]), batch, 10, tuple(layers), **options)


REFERENCE = {
    "tiny": mlp((2, 16, 16, 2), 32, ("Tanh",)),
    "mlp": mlp((784, 128, 10), 64, ("ReLU",)),
    "cnn": cnn((1, 28), (8, 16), 64),
    "gpt": Workload((64,), 12, VOCABULARY, gpt=(4, 4, 128), rows=4096),
    "gpt-large": Workload((256,), 64, VOCABULARY, gpt=(6, 6, 384), rows=4096),
}
# Ten times the data, and ten times the width.
SCALED = {
    "mlp-10x-data": replace(REFERENCE["mlp"], rows=600_000),
    "mlp-10x-width": mlp((784, 1280, 10), 64, ("ReLU",)),
    "cnn-10x-width": cnn((1, 28), (80, 160), 64),
}


def others(seed: int) -> dict[str, Workload]:
    """Twelve kinds of model, with sizes drawn from the seed so that no rule can be fitted to them."""
    draw = random.Random(seed)

    def odd(low: int, high: int) -> int:
        return draw.randrange(low, high) | 1

    relu, few = ("ReLU",), {"rows": 10_240}
    return {
        "odd-widths": mlp((odd(20, 60), odd(60, 140), odd(30, 70), 7), odd(20, 60), relu),
        "batch-1": mlp((odd(8, 40), odd(30, 70), 3), 1, ("Sigmoid",)),
        "batch-1024": mlp((odd(80, 200), odd(200, 300), 10), 1024, relu),
        "deep-narrow": mlp((4, *[odd(8, 20)] * 10, 3), 32, ("Tanh",)),
        "wide": mlp((784, odd(400, 600), odd(200, 300), 10), 128, relu),
        "batch-norm": mlp((odd(30, 90), odd(50, 100), odd(50, 100), 5), 96, ("BatchNorm1d",), relu),
        "dropout": mlp((odd(200, 400), odd(100, 200), odd(50, 100), 10), 50, relu, ("Dropout", 0.3)),
        "clipping": mlp((odd(10, 40), odd(40, 80), odd(40, 80), 4), 16, ("LayerNorm",), ("Tanh",), clip=0.5),
        "colour": cnn((3, 32), (odd(10, 18), odd(20, 34)), 32, **few),
        "5x5": cnn((1, 28), (odd(4, 8), odd(12, 18)), 100, 5, **few),
        "strided": cnn((3, odd(24, 34)), (odd(6, 12), odd(12, 20), odd(20, 34)), 48, strided=True, **few),
        "everything": cnn((3, 24), (odd(8, 14), odd(16, 26)), 24, norm=True, dropout=0.2, clip=1.0, **few),
    }
