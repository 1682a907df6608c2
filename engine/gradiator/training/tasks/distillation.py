"""Distillation: a small student learns from a trained teacher's probabilities, which say more than a label does."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass

from gradiator.graph import ShapeError
from gradiator.nn import Module
from gradiator.nn import functional as F
from gradiator.nn.losses import IGNORED
from gradiator.training.objectives import Batch
from gradiator.val import Val

OUT_OF_THE_RUNNING = -1e9  # a score whose probability is 0


class Student(Module):
    """It answers as the student does. It carries a frozen copy of the teacher, so that a saved run is complete."""

    def __init__(self, student: Module, teacher: Module) -> None:
        self.student, self.teacher = student, copy.deepcopy(teacher).requires_grad_(False).eval()

    def forward(self, inputs: Val) -> Val:
        scores: Val = self.student(inputs)
        return scores


@dataclass(frozen=True)
class Distillation:
    """weight · T² · KL(softmax(teacher / T) ‖ softmax(student / T)) + (1 − weight) · cross-entropy"""

    temperature: float = 4.0
    weight: float = 0.9
    top_k: int | None = None  # compare only the teacher's likeliest classes

    name = "distillation"

    def __post_init__(self) -> None:
        if not (0 < self.temperature < math.inf and 0 <= self.weight <= 1 and (self.top_k is None or self.top_k > 1)):
            raise ValueError(f"{self} needs a temperature above 0, a weight from 0 to 1, and a top_k of 2 or more.")

    def __call__(self, model: Student, batch: Batch) -> dict[str, Val]:
        student, teacher = model(batch["inputs"]), model.teacher(batch["inputs"]).detach()
        if student.shape != teacher.shape:
            raise ShapeError(f"The student gives scores of shape {student.shape}, but the teacher {teacher.shape}.")
        student, teacher = (each.reshape(-1, each.shape[-1]) for each in (student, teacher))
        labels = batch["labels"].flatten()
        counted = (labels != IGNORED).float()

        log_p, log_q = (self.softened(each, teacher) for each in (teacher, student))
        divergence = (log_p.exp() * (log_p - log_q)).sum(-1)
        # Softening shrinks the gradient by T², and this makes up for it.
        soft = self.temperature**2 * (divergence * counted).sum() / counted.sum()
        hard = F.cross_entropy(student, labels)
        return {
            "loss": self.weight * soft + (1 - self.weight) * hard,
            "teacher loss": soft,
            "label loss": hard,
            "accuracy": F.accuracy(student, labels),
            "agreement": ((student.argmax(-1) == teacher.argmax(-1)) * counted).sum() / counted.sum(),
        }

    def softened(self, scores: Val, teacher: Val) -> Val:
        scores = scores / self.temperature
        if self.top_k and self.top_k < teacher.shape[-1]:
            others = teacher
            for _ in range(self.top_k - 1):
                others = others.masked_fill(others == others.amax(-1, keepdim=True), OUT_OF_THE_RUNNING)
            scores = scores.masked_fill(teacher < others.amax(-1, keepdim=True), OUT_OF_THE_RUNNING)
        return scores.log_softmax(-1)
