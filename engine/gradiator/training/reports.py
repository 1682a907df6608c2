"""A run in a few numbers and words, for summaries and for comparing runs."""

from __future__ import annotations

import dataclasses
import itertools
import math
from typing import TYPE_CHECKING

from gradiator.training.batches import batches_in
from gradiator.training.history import terms_of
from gradiator.training.state import Settings

if TYPE_CHECKING:
    from gradiator.training.run import Run

_OPTION_NAMES = {"lr": "learning rate", "decay_vectors": "decay biases"}


def summary(run: Run) -> dict[str, float]:
    last_epoch = slice(max(run.batch - batches_in(len(run.data), run.settings.batch_size), 0), run.batch)
    numbers = {
        "batches": run.batch,
        "epochs": run.epoch,
        "seconds": run.history["seconds"][: run.batch].sum(dtype=float),
    }
    if run.batch:
        numbers |= {name: float(run.history[name][last_epoch].mean(dtype=float)) for name in terms_of(run.validation)}
    for split in ("validation", "test"):
        if run.data.size(split):
            numbers |= {f"{split} {name}": score for name, score in run.evaluate(split).items()}
    return {name: number for name, number in numbers.items() if math.isfinite(number)}


def described(run: Run) -> dict[str, str]:
    layers = [layer for layer in run.recipe.layers.values() if next(layer.children(), None) is None]
    words = {
        "data": f"{run.data.name}, {len(run.data):,} rows",
        "layers": ", ".join(f"{type(layer).__name__}({layer.extra_repr()})".removesuffix("()") for layer in layers),
        "initialisation": ", ".join(dict.fromkeys(layer.init for layer in layers if hasattr(layer, "init"))),
        "loss": run.loss_name,
    }
    stages = [_settings_in_words(each) for each in (run.timeline.origin.settings, *(e.settings for e in run.edits))]
    for name in dict.fromkeys(name for stage in stages for name in stage):
        words[name] = " → ".join(value for value, _ in itertools.groupby(stage.get(name, "none") for stage in stages))
    by_hand = [f"{edit.description} at {edit.batch}" for edit in run.edits if edit.arrays or edit.forgotten]
    return {**words, "edited by hand": "; ".join(by_hand) or "no"}


def _settings_in_words(settings: Settings) -> dict[str, str]:
    words = {"optimizer": type(settings.optimizer).__name__}
    for name in settings.groups[0].options:
        values = dict.fromkeys(_number(group.options[name]) for group in settings.groups)
        words[_OPTION_NAMES.get(name, name.replace("_", " "))] = " / ".join(values)
    silenced = [
        f"{layer}[{unit}]" for layer, flags in settings.silenced.items() for unit, off in enumerate(flags) if off
    ]
    return {
        **words,
        "schedule": _schedule(settings.schedule),
        "batch size": str(settings.batch_size),
        "clipping": _number(settings.clip),
        "precision": settings.precision,
        "loss scale": _number(settings.loss_scale),
        "seed": str(settings.seed),
        **{f"layer {name}": _number(value) for name, value in settings.layer_settings.items()},
        "frozen": ", ".join(sorted(settings.frozen)) or "none",
        "silenced": ", ".join(silenced) or "none",
    }


def _schedule(schedule: object) -> str:
    if not dataclasses.is_dataclass(schedule):
        return "constant" if schedule is None else getattr(schedule, "__name__", type(schedule).__name__)
    fields = ", ".join(f"{name} {_number(value)}" for name, value in vars(schedule).items() if value)
    return f"{type(schedule).__name__.lower()} ({fields})".removesuffix(" ()")


def _number(value: object) -> str:
    if isinstance(value, tuple | list):
        return ", ".join(map(_number, value))
    if value is None or isinstance(value, bool):
        return {None: "none", True: "yes", False: "no"}[value]
    return f"{value:g}" if isinstance(value, float) else str(value)
