"""Losses and accuracies. Each compares a model's outputs with the right answers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, ClassVar

from gradiator.graph import FLOAT, ShapeError
from gradiator.nn.module import Module
from gradiator.ops.base import axis_of
from gradiator.ops.elementwise import mask, where
from gradiator.ops.indexing import possible_values
from gradiator.ops.losses import BinaryCrossEntropy, NegativeLogLikelihood
from gradiator.val import Operand, Val, as_val

IGNORED = -100  # a label that counts for nothing, such as padding


def mse_loss(input: Val, target: Operand, *, reduction: str = "mean") -> Val:
    """(prediction − target)²"""
    return _reduced((input - _alike("mse_loss", input, target)).square(), reduction)


def l1_loss(input: Val, target: Operand, *, reduction: str = "mean") -> Val:
    """|prediction − target|"""
    return _reduced((input - _alike("l1_loss", input, target)).abs(), reduction)


def binary_cross_entropy(input: Val, target: Operand, *, reduction: str = "mean") -> Val:
    """−t ln p − (1 − t) ln(1 − p), for probabilities p."""
    return _reduced(BinaryCrossEntropy()(input, _alike("binary_cross_entropy", input, target)), reduction)


def binary_cross_entropy_with_logits(input: Val, target: Operand, *, reduction: str = "mean") -> Val:
    """The same for p = σ(x). It simplifies to softplus(x) − t x, which stays exact for a confident model."""
    target = _alike("binary_cross_entropy_with_logits", input, target)
    return _reduced(input.softplus() - target * input, reduction)


def nll_loss(input: Val, target: Operand, *, ignore_index: int = IGNORED, reduction: str = "mean") -> Val:
    """−(the log-probability of the right class), for input [batch, classes, ...] and labels [batch, ...]."""
    return _class_loss("nll_loss", input, as_val(target), ignore_index, reduction, 0.0)


def cross_entropy(
    input: Val,
    target: Operand,
    *,
    ignore_index: int = IGNORED,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Val:
    """−Σ t ln softmax(x), for logits [batch, classes, ...] and either labels or probabilities t.

    Smoothing moves that share of each label's probability evenly onto all the classes.
    """
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing must be between 0 and 1, not {label_smoothing}.")
    log_probabilities = input.log_softmax(_class_axis(input))
    return _class_loss("cross_entropy", log_probabilities, as_val(target), ignore_index, reduction, label_smoothing)


def accuracy(input: Val, target: Operand, *, ignore_index: int = IGNORED) -> Val:
    """The share of samples whose largest output is the right class. Shapes are as for cross_entropy."""
    axis, labels = _class_axis(input), as_val(target)
    if labels.shape == input.shape:
        labels = labels.argmax(axis)
    all_are_counted = _are_all_counted("accuracy", input, labels, ignore_index)
    right = (input.argmax(axis) == labels).float()
    return right.mean() if all_are_counted else right.sum() / (labels != ignore_index).float().sum()


def binary_accuracy(input: Val, target: Operand, *, threshold: float = 0.5) -> Val:
    """The share of outputs on the right side of the threshold: 0.5 for probabilities, 0 for logits."""
    return ((input > threshold) == (_alike("binary_accuracy", input, target) > 0.5)).mean()


def _class_axis(scores: Val) -> int:
    return axis_of(scores, 1 if scores.ndim > 1 else 0)


def _class_loss(name: str, log_p: Val, target: Val, ignored: int, reduction: str, smoothing: float) -> Val:
    axis = _class_axis(log_p)

    def smoothed(losses: Val) -> Val:
        return (1 - smoothing) * losses - smoothing * log_p.mean(axis) if smoothing else losses

    if target.dtype == FLOAT and target.shape == log_p.shape:
        return _reduced(smoothed(-(log_p * target).sum(axis)), reduction)
    all_are_counted = _are_all_counted(name, log_p, target, ignored)
    losses = smoothed(NegativeLogLikelihood(axis)(log_p, target.detach() if target.requires_grad else target))
    if all_are_counted:
        return _reduced(losses, reduction)
    counted = target != ignored
    is_a_class = (target >= 0) & (target < log_p.shape[axis])
    losses = mask(counted, where(is_a_class, losses, math.nan))  # a kernel cannot raise, but NaN will be noticed
    return losses.sum() / counted.float().sum() if reduction == "mean" else _reduced(losses, reduction)


def _are_all_counted(name: str, scores: Val, labels: Val, ignored: int) -> bool:
    """Check the labels as far as they are known here. True if all are surely classes and none is ignored."""
    axis = _class_axis(scores)
    expected, classes = scores.shape[:axis] + scores.shape[axis + 1 :], scores.shape[axis]
    if labels.shape != expected:
        raise ShapeError(
            f"{name} got outputs of shape {scores.shape}, which need labels of shape {expected}, not {labels.shape}."
        )
    known = possible_values(labels)
    if known is None:
        return False
    wrong = known[(known != ignored) & ((known < 0) | (known >= classes) | (known % 1 != 0))]
    if wrong.size:
        raise ShapeError(
            f"{name} got the label {wrong.max()}, but outputs of shape {scores.shape} "
            f"have only the classes 0 to {classes - 1}."
        )
    return ignored not in known


def _alike(name: str, input: Val, target: Operand) -> Val:
    """Broadcasting [n, 1] against [n] would compare every sample with every other, so it is refused."""
    target = as_val(target).float()
    if target.shape not in (input.shape, ()):
        raise ShapeError(f"{name} got outputs of shape {input.shape} but targets of shape {target.shape}.")
    return target


def _reduced(losses: Val, reduction: str) -> Val:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f'reduction must be "mean", "sum" or "none", not {reduction!r}.')
    if reduction == "none":
        return losses
    return losses.sum() if reduction == "sum" else losses.mean()


class Loss(Module):
    """One of the functions above, with its keyword options filled in."""

    function: ClassVar[Callable[..., Val]]

    def __init__(self, **options: Any) -> None:
        self.options = options

    def forward(self, input: Val, target: Operand) -> Val:
        return type(self).function(input, target, **self.options)


class MSELoss(Loss):
    function = mse_loss


class L1Loss(Loss):
    function = l1_loss


class BCELoss(Loss):
    function = binary_cross_entropy


class BCEWithLogitsLoss(Loss):
    function = binary_cross_entropy_with_logits


class NLLLoss(Loss):
    function = nll_loss


class CrossEntropyLoss(Loss):
    function = cross_entropy
