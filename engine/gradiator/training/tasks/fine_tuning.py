"""Fine-tuning: start from what another run has learnt. For LoRA, see nn.LoRA."""

from __future__ import annotations

import copy
from collections.abc import Sequence

from gradiator.nn import LoRA, Module
from gradiator.training.tasks.distillation import Student


def copy_to_tune(model: Module, freeze: Sequence[str] = ()) -> Module:
    """A plain copy of a trained model, in which all but the named layers or parameters go on learning."""
    model = model.student if isinstance(model, Student) else model
    tuned = (model.merged() if isinstance(model, LoRA) else copy.deepcopy(model)).train().requires_grad_(True)
    parameters = dict(tuned.named_parameters())
    for group in [freeze] if isinstance(freeze, str) else freeze:
        members = [each for name, each in parameters.items() if f"{name}.".startswith(f"{group}.")]
        if not members:
            layers = dict.fromkeys(name.rpartition(".")[0] or name for name in parameters)
            raise ValueError(f"No layer or parameter called {group!r} has weights. These do: {', '.join(layers)}.")
        for parameter in members:
            parameter.requires_grad = False
    return tuned
