"""What the network answers for many samples, beside what is true."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gradiator.data.dataset import Split
from gradiator.graph import Array
from gradiator.training.batches import ROWS_AT_ONCE
from gradiator.training.objectives import Supervised
from gradiator.training.run import Run
from gradiator.training.step import Step
from gradiator.training.views.flow import reader_of_outputs
from gradiator.val import Val

MOST_ROWS = 2000  # training waits while they are scored


class NothingToPredict(ValueError):
    """The run has no single label for each sample that its outputs could be compared with."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """`true` and `predicted` hold a class for each row or, without `probabilities`, a row of quantities."""

    batch: int  # the weights are those after this many updates
    split: Split
    rows: Array
    true: Array
    predicted: Array
    probabilities: Array | None

    @cached_property
    def errors(self) -> Array:
        """How wrong each answer is: minus the log of the true class's probability, or the mean distance."""
        if self.probabilities is None:
            return np.asarray(np.abs(self.predicted - self.true).mean(1))
        with np.errstate(divide="ignore"):
            return np.asarray(-np.log(self.probabilities[np.arange(len(self.rows)), self.true]))

    def worst(self, cell: tuple[int, int] | None = None) -> Array:
        """Places in `rows`, the worst first: of the mistakes, or of the samples in one (true, predicted) cell."""
        order = np.argsort(-self.errors, kind="stable")
        if self.probabilities is None:
            return order
        true, predicted = self.true[order], self.predicted[order]
        is_wanted = true != predicted if cell is None else (true == cell[0]) & (predicted == cell[1])
        return np.asarray(order[is_wanted])

    def most_confused(self, most: int) -> Array:
        """All the classes if there are no more than `most`, and otherwise those that take part in most mistakes."""
        assert self.probabilities is not None
        wrong = self.true != self.predicted
        mistakes = np.bincount(np.r_[self.true[wrong], self.predicted[wrong]], minlength=self.probabilities.shape[1])
        return np.sort(np.argsort(-mistakes, kind="stable")[:most])

    def confusion(self, classes: Array) -> Array:
        """[i, j] counts the samples of `classes[i]` that the network takes for `classes[j]`."""
        return np.asarray((self.true == classes[:, None]).astype(int) @ (self.predicted[:, None] == classes))


def predictions_of(run: Run, split: Split = "validation", most: int = MOST_ROWS) -> Predictions:
    """Score a split in evaluation mode or, if it has over `most` rows, an evenly spaced part of it."""
    columns, size = run.data.columns(split), run.data.size(split)
    if "labels" not in columns:
        raise NothingToPredict("This data has no labels, so there is no true answer to compare a prediction with.")
    if not size:
        raise NothingToPredict("This data has no validation samples.")
    rows = np.linspace(0, size - 1, min(size, most)).round().astype(int)
    # A full last part, with some rows twice, saves compiling a second program.
    parts = np.resize(rows, (math.ceil(len(rows) / ROWS_AT_ONCE), min(len(rows), ROWS_AT_ONCE)))
    seen = [run.look(answers, part, split) for part in parts]
    [name] = seen[0]
    values = np.concatenate([each[name] for each in seen])[: len(rows)]
    labels = columns["labels"][rows].reshape(len(rows), -1)
    if name == "quantities":
        return Predictions(run.batch, split, rows, labels, values, None)
    true = labels[:, 0].astype(int) if labels.shape[1] == 1 else labels.argmax(1)
    return Predictions(run.batch, split, rows, true, values.argmax(1), values)


def answers(step: Step) -> dict[str, Val]:
    """The view behind `predictions_of`."""
    if not isinstance(step.recipe.objective, Supervised):
        _ = step.terms  # only the objective knows how to call the model
    if (reader := reader_of_outputs(step)) is None:
        raise NothingToPredict("This run's objective does not predict the labels, so it makes no mistakes to count.")
    count, probabilities = len(step.batch["inputs"]), reader.probabilities(step.outputs)
    if probabilities is None:
        if step.outputs.numel() != step.batch["labels"].numel():
            raise NothingToPredict("The model's outputs are neither class scores nor one number for each label.")
        return {"quantities": step.outputs.reshape(count, -1)}
    if probabilities.numel() != count * probabilities.shape[-1]:
        raise NothingToPredict("This model predicts a label for every token or position, not one for each sample.")
    return {"probabilities": probabilities.reshape(count, -1)}
