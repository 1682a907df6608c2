"""Making an experiment suit a newly chosen dataset."""

from __future__ import annotations

from gradiator import Experiment
from gradiator.data.builtin import GENERATED
from gradiator.training.fitting import ROW_PRESET, fit_layers

__all__ = ["fit_layers", "pace_for"]

# The preset whose batch size and length suit each dataset.
PACE_PRESETS = {"mnist": "mnist-cnn", "fashion-mnist": "fashion-cnn", "penguins": "penguins"}
PACE_PRESETS |= dict.fromkeys(GENERATED, ROW_PRESET)


def pace_for(source: str) -> dict[str, int | None]:
    if source not in PACE_PRESETS:
        return {}
    preset = Experiment.load(PACE_PRESETS[source])
    return {name: getattr(preset, name) for name in ("batch_size", "epochs", "batches")}
