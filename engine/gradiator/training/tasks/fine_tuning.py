"""Fine-tuning: start from what another run has learnt. For LoRA, see nn.LoRA."""

from __future__ import annotations

import copy
from collections.abc import Sequence

from gradiator.nn import LoRA, Module
from gradiator.training.selecting import selected
from gradiator.training.tasks.distillation import Student


def copy_to_tune(model: Module, freeze: Sequence[str] = ()) -> Module:
    """A plain copy of a trained model, in which all but the named layers or parameters go on learning."""
    model = model.student if isinstance(model, Student) else model
    tuned = (model.merged() if isinstance(model, LoRA) else copy.deepcopy(model)).train().requires_grad_(True)
    parameters = dict(tuned.named_parameters())
    for name in selected(parameters, [freeze] if isinstance(freeze, str) else [*map(str, freeze)]):
        parameters[name].requires_grad = False
    return tuned
