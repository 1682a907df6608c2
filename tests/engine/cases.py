"""What Gradiator and PyTorch must agree on. scripts/record_pytorch.py runs these very functions in PyTorch.

`t` stands for either library: it has F, nn, optim, cat, stack, where, maximum, minimum, tensor and apply.
After changing anything here, record again.
"""

import math
from typing import Any, NamedTuple

import numpy as np


def normal(*shape, seed=0):
    # RandomState promises the same numbers in every NumPy version.
    return np.asarray(np.random.RandomState([seed, *shape]).standard_normal(shape), np.float32)


def floats(*rows):
    return np.array(rows, np.float32)


class Case(NamedTuple):
    function: Any
    arrays: tuple
    smooth: bool  # whether finite differences apply


def case(function, *arrays, smooth=True):
    return Case(function, arrays, smooth)


def method(name, array, *args, smooth=True, **options):
    return case(lambda t, x: getattr(x, name)(*args, **options), array, smooth=smooth)


def functional(name, *arrays, smooth=True, **options):
    return case(lambda t, *inputs: getattr(t.F, name)(*inputs, **options), *arrays, smooth=smooth)


def layer(make, *arrays):
    """A layer on arrays[0]. Any others are its weight and bias."""
    return case(lambda t, x, *rest: t.apply(make(t.nn), dict(zip(("weight", "bias"), rest, strict=False)), x), *arrays)


def loss(name, *arrays, **options):
    return case(lambda t, *inputs: getattr(t.nn, name)(**options)(*inputs), *arrays)


A, B, ROW, COLUMN, CUBE = 2 * normal(3, 4), normal(3, 4, seed=1), normal(4), normal(3, 1), normal(2, 3, 4)
POSITIVE, SHARES, SOFT = abs(B) + 0.3, 1 / (1 + np.exp(A)), np.exp(B) / np.exp(B).sum(1, keepdims=True)
TIES = floats([0, 1, 1, -1], [2, 2, 2, 2], [-1, 0, -1, 0])
WHOLE, TRUTHS, LABELS = np.array([[7, -7, 0, 3], [-1, 5, 5, 2], [4, -8, 9, 1]]), B > 0, np.array([3, 0, 3])
IMAGES, FILTERS = normal(2, 2, 5, 4), normal(4, 2, 3, 2)

OPS = {
    "add": case(lambda t, a, b: a + b, A, ROW),
    "subtract": case(lambda t, a, b: a - b, COLUMN, ROW),
    "multiply": case(lambda t, a, b: a * b, A, B),
    "divide": case(lambda t, a, b: a / b, A, POSITIVE),
    "numbers on the left": case(lambda t, x: (1 - x) * (2 / x) + 2**x, POSITIVE),
    "negative": case(lambda t, x: -x, A),
    "floor divide": case(lambda t, a, b: a.detach() // b.detach(), A, POSITIVE),
    "modulo": case(lambda t, a: a % 0.7, A),
    "square": case(lambda t, x: x**2, A),
    "cube": case(lambda t, x: x**3, A),
    "power": case(lambda t, a, b: a**b, POSITIVE, B),
    "power at zero": case(lambda t, a, b: a**b, floats(0, 0, 0), floats(0, 1, 2), smooth=False),
    **{name: method(name, A) for name in ("abs", "exp", "sin", "cos", "erf", "tanh", "sigmoid", "relu")},
    **{name: method(name, POSITIVE) for name in ("log", "log1p", "sqrt", "rsqrt")},
    **{name: functional(name, A) for name in ("gelu", "silu", "softplus")},
    "gelu by tanh": functional("gelu", A, approximate="tanh"),
    "leaky relu": functional("leaky_relu", A, negative_slope=0.2),
    "kinks": case(lambda t, x: x.relu() + x.abs() + t.F.leaky_relu(x), TIES, smooth=False),
    "comparisons": case(lambda t, a: t.stack([a < 1, a <= 1, a > 0, a >= 0, a == 1, a != 2]), TIES, smooth=False),
    "logic": case(lambda t, a, b: t.stack([a & b, a | b, ~a, a ^ b]), TRUTHS, A > 0),
    "isnan, isfinite": case(
        lambda t, x: t.stack([x.isnan(), x.isfinite()]), floats(1, math.nan, -math.inf), smooth=False
    ),
    "where": case(lambda t, keep, a, b: t.where(keep, a, b), TRUTHS, A, ROW),
    "masked fill": case(lambda t, x, hide: x.masked_fill(hide, -2.0), A, TRUTHS),
    "maximum": case(lambda t, a, b: t.maximum(a, b), A, B),
    "minimum": case(lambda t, a, b: t.minimum(a, b), A, B),
    "maximum, minimum in ties": case(
        lambda t, a, b: t.maximum(a, b) - 3 * t.minimum(a, b), TIES, TIES[::-1] * 1, smooth=False
    ),
    "clamp": method("clamp", A, -1, 0.5),
    "clamp at its limits": method("clamp", TIES, 0, 1, smooth=False),
    "clamp by Vals": case(lambda t, x, low, high: x.clamp(low, high), A, B, POSITIVE),
    "detach": case(lambda t, x: x * x.detach(), A, smooth=False),
    # Whole numbers and booleans
    "int arithmetic": case(
        lambda t, n: t.stack([n * 3 - 1, n // 2, n % 3, n // -3, 9 // (n + 9), 9 % (n + 9), abs(n), n.clamp(0, 4)]),
        WHOLE,
    ),
    "int promotion": case(lambda t, n, keep, x: n / 2 + keep * x + n * 0.5, WHOLE, TRUTHS, A),
    "int reductions": case(lambda t, n, keep: t.stack([n.sum(1), n.amax(1), n.argmin(1), keep.sum(1)]), WHOLE, TRUTHS),
    "casts": case(lambda t, x: x.long().float() + x.long().bool(), A),
    # Along dimensions
    "sum": method("sum", A),
    "sum of two axes": method("sum", CUBE, (0, -1), keepdim=True),
    "mean": method("mean", A, 1),
    "var": method("var", A, 1),
    "std, uncorrected": method("std", A, 0, correction=0, keepdim=True),
    "max": method("max", A),
    "min": method("min", A),
    "max of all in a tie": method("max", TIES, smooth=False),
    "amin in ties": method("amin", TIES, 1, smooth=False),
    "max along in ties": case(lambda t, x: x.max(1).values, TIES, smooth=False),
    "min along": case(lambda t, x: x.min(0, keepdim=True)[0], A),
    "argmax in ties": method("argmax", TIES, 1, smooth=False),
    "argmax of all": method("argmax", A),
    "any, all": case(lambda t, keep: t.stack([keep.any(0), keep.all(0)]), TRUTHS),
    "softmax": method("softmax", A, -1),
    "softmax down": method("softmax", A, 0),
    "log-softmax": method("log_softmax", A, 1),
    # Rearranging
    "reshape": case(lambda t, x: x.reshape(4, -1).unsqueeze(1).flatten(1).squeeze(), CUBE),
    "permute": method("permute", CUBE, 2, 0, 1),
    "transpose": case(lambda t, x: x.transpose(0, -1).reshape(-1), CUBE),
    "expand": method("expand", COLUMN, 2, -1, 4),
    "slice": case(lambda t, x: x[1, None, ..., 1::2], CUBE),
    "narrow from the end": method("narrow", A, 1, -2, 2),
    "index by arrays": case(lambda t, x, rows: x[:, rows - 1, rows], CUBE, LABELS),
    "cat": case(lambda t, a, b: t.cat([a, b, a, b, b, a], -1), A, COLUMN),
    "stack": case(lambda t, a, b: t.stack([a, b], 1), A, B),
    "split": case(lambda t, x: x.split(3, 1)[0] * x.split([1, 3], 1)[0], A),
    "gather": case(lambda t, x, index: x.gather(1, index), A, np.array([[0, 0, 3], [2, 1, 2]])),
    "one-hot": functional("one_hot", LABELS, num_classes=5),
    # Products and windows
    **{
        f"matmul {left} {right}": case(lambda t, a, b: a @ b, normal(*left), normal(*right, seed=1))
        for left, right in [
            ((4,), (4,)),
            ((3, 4), (4,)),
            ((3,), (2, 3, 4)),
            ((3, 4), (4, 2)),
            ((2, 3, 4), (4, 2)),
            ((2, 1, 3, 4), (3, 4, 2)),
        ]
    },
    "matmul by a permuted batch": case(lambda t, a, b: a @ b.permute(1, 2, 0), A, normal(5, 2, 4)),
    "conv2d": functional("conv2d", IMAGES, FILTERS, ROW),
    "conv2d, strided and padded": functional("conv2d", IMAGES, FILTERS, stride=(2, 3), padding=(1, 2)),
    "conv2d in groups": functional("conv2d", IMAGES, normal(4, 1, 3, 3), groups=2, padding="same"),
    "conv2d, dilated": functional("conv2d", IMAGES, FILTERS, dilation=2),
    "max pool, overlapping": functional("max_pool2d", IMAGES, kernel_size=3, stride=2, padding=1),
    "max pool in ties": functional("max_pool2d", TIES[None, None], kernel_size=2, stride=1, smooth=False),
    "average pool, overlapping": functional("avg_pool2d", IMAGES, kernel_size=(3, 2), stride=(2, 1), padding=1),
    # Layers
    "Linear": layer(lambda nn: nn.Linear(4, 3), CUBE, B, normal(3)),
    "Conv2d": layer(lambda nn: nn.Conv2d(2, 4, (3, 2), (2, 3), (1, 2), bias=False), IMAGES, FILTERS),
    "MaxPool2d": layer(lambda nn: nn.MaxPool2d(2), IMAGES),
    "AvgPool2d": layer(lambda nn: nn.AvgPool2d(2), IMAGES),
    "Upsample": layer(lambda nn: nn.Upsample(scale_factor=(2, 3)), IMAGES),
    "Sequential": layer(lambda nn: nn.Sequential(nn.Flatten(), nn.Identity(), nn.Dropout().eval()), CUBE),
    "BatchNorm1d": layer(lambda nn: nn.BatchNorm1d(4), A, ROW, normal(4, seed=1)),
    "BatchNorm1d on sequences": layer(lambda nn: nn.BatchNorm1d(3, eps=0.1, affine=False), CUBE),
    "BatchNorm2d": layer(lambda nn: nn.BatchNorm2d(2), IMAGES, normal(2), normal(2, seed=1)),
    "RMSNorm": layer(lambda nn: nn.RMSNorm(4), CUBE, ROW),
    "Embedding": layer(lambda nn: nn.Embedding(4, 3), LABELS, normal(4, 3)),
    "LayerNorm": layer(lambda nn: nn.LayerNorm((3, 4)), CUBE, A, B),
    **{
        name: layer(lambda nn, name=name: getattr(nn, name)(), A)
        for name in ("ReLU", "LeakyReLU", "Sigmoid", "Tanh", "GELU", "SiLU", "Softplus")
    },
    "Softmax": layer(lambda nn: nn.Softmax(0), A),
    "LogSoftmax": layer(lambda nn: nn.LogSoftmax(1), A),
    # Losses
    "MSELoss": loss("MSELoss", A, B),
    "L1Loss": loss("L1Loss", A, B, reduction="sum"),
    "BCELoss": loss("BCELoss", SHARES, SOFT, reduction="none"),
    "BCE of certainties": case(
        lambda t, p: t.F.binary_cross_entropy(p, t.tensor(floats(0, 1, 1, 0))), floats(0, 1, 0, 1), smooth=False
    ),
    "BCEWithLogitsLoss": loss("BCEWithLogitsLoss", 30 * A, SHARES),
    "NLLLoss": loss("NLLLoss", A, LABELS),
    "CrossEntropyLoss": loss("CrossEntropyLoss", A, LABELS),
    "cross-entropy, smoothed and ignoring": functional("cross_entropy", A, np.array([1, -100, 2]), label_smoothing=0.2),
    "cross-entropy of soft labels": functional("cross_entropy", A, SOFT, label_smoothing=0.1),
    "cross-entropy of sequences": functional("cross_entropy", CUBE, WHOLE[:2] % 3, reduction="none"),
}


class Training(NamedTuple):
    model: Any  # (nn) -> a model
    row_shape: tuple
    optimizer: Any  # (optim, model) -> an optimizer
    steps: int
    clip: float | None = None

    BATCH_SIZE = 8

    def data(self):
        """Three whole batches, taken in order."""
        inputs = normal(3 * self.BATCH_SIZE, *self.row_shape)
        return inputs, inputs.reshape(len(inputs), -1)[:, :3].argmax(1)

    def start(self, t):
        model = self.model(t.nn)
        weights = {name: 0.3 * normal(*each.shape, seed=len(name)) for name, each in model.named_parameters()}
        model.load_state_dict({name: t.tensor(array) for name, array in weights.items()}, strict=False)
        return model, self.optimizer(t.optim, model)

    def by_hand(self, t, model, optimizer):
        """The usual loop. Returns each batch's loss."""
        losses = []
        batches = list(zip(*[np.split(column, 3) for column in self.data()], strict=True))
        for step in range(self.steps):
            inputs, labels = map(t.tensor, batches[step % 3])
            optimizer.zero_grad()
            batch_loss = t.F.cross_entropy(model(inputs), labels)
            batch_loss.backward()
            if self.clip:
                t.clip_grad_norm_(model.parameters(), self.clip)
            optimizer.step()
            losses.append(batch_loss.item())
        return np.array(losses)


def mlp(nn):
    return nn.Sequential(nn.Linear(5, 6), nn.ReLU(), nn.Linear(6, 3))


def cnn(nn):
    return nn.Sequential(nn.Conv2d(1, 2, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(18, 3))


def normalized(nn):
    convolution = nn.Conv2d(1, 2, 3, bias=False), nn.BatchNorm2d(2, momentum=0.3), nn.Tanh(), nn.Flatten()
    return nn.Sequential(*convolution, nn.Linear(8, 3), nn.BatchNorm1d(3))


def using(name, **options):
    return lambda optim, model: getattr(optim, name)(model.parameters(), **options)


def in_groups(optim, model):
    first = {"params": model[0].parameters(), "lr": 0.3, "momentum": 0.0}
    return optim.SGD([first, {"params": model[2].weight, "weight_decay": 0.1}], lr=0.05, momentum=0.8)


def sparing_vectors(optim, model):
    if optim.__name__.startswith("gradiator"):
        return optim.AdamW(model.parameters(), lr=0.05, weight_decay=0.5, decay_vectors=False)
    vectors = {"params": [model[0].bias, model[2].bias], "weight_decay": 0}
    return optim.AdamW([{"params": [model[0].weight, model[2].weight]}, vectors], lr=0.05, weight_decay=0.5)


TRAININGS = {
    "MLP": Training(mlp, (5,), using("Adam", lr=0.01), 30),
    "CNN": Training(cnn, (1, 6, 6), using("Adam", lr=0.01), 30),
    "BatchNorm": Training(normalized, (1, 4, 4), using("SGD", lr=0.1), 6),
    "clipping": Training(mlp, (5,), using("SGD", lr=0.5), 8, clip=0.75),
    **{
        name: Training(mlp, (5,), optimizer, 6)
        for name, optimizer in {
            "SGD": using("SGD"),
            "momentum": using("SGD", lr=0.1, momentum=0.9, dampening=0.3, weight_decay=0.1),
            "Nesterov": using("SGD", lr=0.1, momentum=0.9, nesterov=True),
            "RMSprop": using("RMSprop"),
            "RMSprop with options": using("RMSprop", alpha=0.9, eps=1e-2, weight_decay=0.1, momentum=0.5),
            "Adam with options": using("Adam", lr=0.05, betas=(0.0, 0.9), eps=1e-2, weight_decay=0.1),
            "AdamW": using("AdamW", lr=0.05),
            "AdamW sparing vectors": sparing_vectors,
            "parameter groups": in_groups,
        }.items()
    },
}


GPT_SIZE = {"vocab_size": 7, "context": 6, "layers": 2, "heads": 2, "width": 8}
GPTS = {
    "as nanoGPT": {"bias": False, "positions": "learned", "norm": "layer", "tied": True},
    "with every option": {"bias": True, "positions": "rotary", "norm": "rms", "tied": False},
}
GPT_TOKENS = np.array([[0, 3, 3, 6, 1], [5, 2, 0, 4, 4]])
GPT_LABELS = np.array([[3, 3, 6, 1, 2], [-100, -100, 4, 4, 0]])


def gpt_weights(model):
    named = model.named_parameters()
    return {name: ("norm" in name) + 0.3 * normal(*each.shape, seed=sum(name.encode())) for name, each in named}
