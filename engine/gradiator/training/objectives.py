"""What a run minimises. An objective is `objective(model, batch) -> {"loss": ..., other terms}`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

import numpy as np

from gradiator.data.dataset import Dataset
from gradiator.graph import FLOAT, Op, Shape, ShapeError
from gradiator.nn import functional as F
from gradiator.nn.module import Module
from gradiator.ops.activations import LogSoftmax, Sigmoid, Softmax
from gradiator.ops.movement import Reshape
from gradiator.val import Val

type Batch = dict[str, Val]
type Objective = Callable[[Module, Batch], Mapping[str, Val]]
type Score = Callable[[Val, Val], Val]  # (outputs, labels) -> a scalar

CROSS_ENTROPY, BINARY, SQUARED, ABSOLUTE = LOSSES = ("cross-entropy", "binary cross-entropy", "mse", "l1")


class Supervised:
    """The default objective: compare the model's outputs with the labels.

    `loss` is a name from LOSSES, a function of (outputs, labels), or None to choose from the labels.
    """

    def __init__(self, data: Dataset, loss: str | Score | None = None) -> None:
        if "labels" not in data.train:
            raise ValueError("This dataset has no labels, so the run needs an objective= of its own.")
        if isinstance(loss, str) and loss not in LOSSES:
            raise ValueError(f"There is no loss called {loss!r}. Choose one of: {', '.join(LOSSES)}.")
        self.loss = loss
        self.task = ""  # the loss that the labels call for, known once the model has been traced
        self._data = data

    @property
    def name(self) -> str:
        loss = self.loss or self.task
        return loss if isinstance(loss, str) else getattr(loss, "__name__", type(loss).__name__)

    def __call__(self, model: Module, batch: Batch) -> dict[str, Val]:
        outputs, labels = model(batch["inputs"]), batch["labels"]
        if not isinstance(outputs, Val):
            raise TypeError(f"The model returned {type(outputs).__name__}, not a Val. Pass an objective=.")
        self.task = self.task or self.task_for(outputs.shape)
        loss = self.loss or self.task
        terms = {"loss": _BY_NAME[loss](outputs, labels) if isinstance(loss, str) else loss(outputs, labels)}
        if self.task == CROSS_ENTROPY:
            terms["accuracy"] = F.accuracy(*_one_row_each(outputs, labels))
        elif self.task == BINARY:
            # With a loss of the user's own choice, an unsquashed output may be a probability already.
            is_logit = _before(outputs, Sigmoid) is None and _takes_logits(loss)
            terms["accuracy"] = F.binary_accuracy(
                outputs, _shaped_like(labels, outputs), threshold=0 if is_logit else 0.5
            )
        return terms

    def probabilities(self, outputs: Val) -> Val | None:
        """Class probabilities along the last axis, or None for regression."""
        if self.task == CROSS_ENTROPY:
            return logits(outputs).softmax(-1)
        if self.task == BINARY:
            is_logit = _before(outputs, Sigmoid) is None and _takes_logits(self.loss or self.task)
            yes = (outputs.sigmoid() if is_logit else outputs.clamp(0, 1)).reshape(-1, 1)
            return yes * Val([-1.0, 1.0]) + Val([1.0, 0.0])
        return None

    def task_for(self, outputs: Shape) -> str:
        labels, values = self._data.train["labels"], self._data.contents["labels"]
        per_label = math.prod(outputs[1:]) / labels[0].size
        zeros_and_ones = set(values[:3].tolist()) <= {0, 1}
        fits_classes = len(outputs) > 1 and outputs[-1] == per_label > 1
        if fits_classes and not (values % 1).any():
            return CROSS_ENTROPY
        if per_label == 1 and labels[0].size == 1 and zeros_and_ones:
            return BINARY
        sums_to_one = per_label == 1 and labels.ndim > 1 and np.allclose(labels.sum(-1), 1, atol=1e-3)
        if sums_to_one and (zeros_and_ones or self.loss == CROSS_ENTROPY):
            return CROSS_ENTROPY
        if self.loss is None and labels.dtype != FLOAT and labels[0].size == per_label == 1:
            raise ShapeError(
                f"The labels are class numbers up to {values.max()}, but the model's outputs have shape "
                f"{outputs}. Give its last layer {values.max() + 1} outputs or, to predict a quantity, "
                'pass loss="mse".'
            )
        return SQUARED


def _before(outputs: Val, *squashes: type[Op]) -> Val | None:
    """If the model ends in one of these ops, its input, so that nothing is squashed twice."""
    last = outputs
    while isinstance(last.op, Reshape):
        last = last.inputs[0]
    if not isinstance(last.op, squashes) or getattr(last.op, "axis", last.ndim - 1) != last.ndim - 1:
        return None
    return last.inputs[0].reshape(outputs.shape)


def logits(outputs: Val) -> Val:
    inner = _before(outputs, Softmax, LogSoftmax, Sigmoid)
    return outputs if inner is None else inner


def _takes_logits(loss: str | Score) -> bool:
    function = getattr(type(loss), "function", loss)
    return function not in (SQUARED, ABSOLUTE, F.mse_loss, F.l1_loss, F.binary_cross_entropy)


def _shaped_like(labels: Val, outputs: Val) -> Val:
    if labels.squeeze().shape != outputs.squeeze().shape:
        raise ShapeError(
            f"The model's outputs have shape {outputs.shape}, but the labels have shape {labels.shape}. "
            "The last layer needs one output for each class, or for each number to predict."
        )
    return labels.float().reshape(outputs.shape)


def _one_row_each(scores: Val, labels: Val) -> tuple[Val, Val]:
    """Scores as [samples, classes], with every position of a sequence counted as a sample."""
    rows = scores.reshape(-1, scores.shape[-1])
    if labels.numel() == len(rows):
        return rows, labels.long().flatten()
    return rows, _shaped_like(labels, scores).reshape(rows.shape)


def _binary_cross_entropy(outputs: Val, labels: Val) -> Val:
    inner = _before(outputs, Sigmoid)
    return F.binary_cross_entropy_with_logits(outputs if inner is None else inner, _shaped_like(labels, outputs))


def _targets(outputs: Val, labels: Val) -> Val:
    """A distance to a class label is measured to its one-hot row."""
    if labels.dtype != FLOAT and labels.shape == outputs.shape[:-1] and outputs.shape[-1] > 1:
        return F.one_hot(labels, outputs.shape[-1]).float()
    return _shaped_like(labels, outputs)


_BY_NAME: dict[str, Score] = {
    CROSS_ENTROPY: lambda outputs, labels: F.cross_entropy(*_one_row_each(logits(outputs), labels)),
    BINARY: _binary_cross_entropy,
    SQUARED: lambda outputs, labels: F.mse_loss(outputs, _targets(outputs, labels)),
    ABSOLUTE: lambda outputs, labels: F.l1_loss(outputs, _targets(outputs, labels)),
}
