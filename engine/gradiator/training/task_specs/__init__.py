"""What an Experiment is to learn. Each kind of task declares its settings, and builds its model and objective."""

from __future__ import annotations

from gradiator.training.task_specs.base import Base, SupervisedSpec, TaskSpec
from gradiator.training.task_specs.language import LanguageSpec
from gradiator.training.task_specs.latents import AutoencoderSpec, NoisyLatentsSpec, TripletSpec
from gradiator.training.task_specs.transfer import DistillationSpec, FineTuneSpec

__all__ = [
    "TASK_KINDS", "AutoencoderSpec", "Base", "DistillationSpec", "FineTuneSpec", "LanguageSpec", "NoisyLatentsSpec",
    "SupervisedSpec", "TaskSpec", "TripletSpec",
]  # fmt: skip

TASK_KINDS: dict[str, type[TaskSpec]] = {
    task.kind: task
    for task in (
        SupervisedSpec, LanguageSpec, FineTuneSpec, DistillationSpec, TripletSpec, AutoencoderSpec, NoisyLatentsSpec,
    )
}  # fmt: skip
