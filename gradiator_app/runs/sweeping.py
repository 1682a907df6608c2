"""A desk's sweep: what the form asks for, and the sweep that it started."""

from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple

import param

from gradiator import Experiment, sweep
from gradiator.data.plain import shown
from gradiator.training.spec import ExperimentError
from gradiator.training.sweeps.grid import parse_values, settings_of, written
from gradiator.training.sweeps.sweep import Sweep
from gradiator_app.background import Background

LENGTHS = ("epochs", "batches", "validate_every")  # the form has its own field for the length
LONGEST_VALUES = 2000


class Setting(NamedTuple):
    path: str
    label: str
    hint: str
    suggestion: str  # values to begin with


def settings(experiment: Experiment) -> list[Setting]:
    """Numbers and choices only. Free text could be a path, which a browser must never get to name."""
    found = []
    for path, (owner, name) in settings_of(experiment).items():
        declared, value = type(owner).param[name], getattr(owner, name)
        hint = declared.doc or ""
        if name not in owner.applicable() or path in LENGTHS:
            continue
        if isinstance(declared, param.Selector):
            choices = [written(each) for each in declared.objects]
            place = max(choices.index(written(value)) - 1, 0)
            hint, values = f"{hint} Choose from: {', '.join(choices)}.", choices[place : place + 3]
        elif isinstance(declared, param.Boolean):
            values = ["false", "true"]
        elif isinstance(declared, param.Number):
            values = _around(value, declared, is_rate=name == "lr")
        else:
            continue
        layer = f"Layer {path.split('.')[1]}: " if path.startswith("layers.") else ""
        found.append(Setting(path, layer + (declared.label or name), hint, ", ".join(map(written, values))))
    return found


def _around(value: float | None, declared: param.Number[Any], is_rate: bool) -> list[Any]:
    if value is None:
        return []
    low, high = declared.bounds or (None, None)
    factor = 10 if is_rate else 2
    near = [value // factor if isinstance(declared, param.Integer) else value / factor, value, value * factor]
    return [each for each in dict.fromkeys(near) if (low is None or each >= low) and (high is None or each <= high)]


class DeskSweep:
    """It starts in the background, since checking every combination may have to load data."""

    def __init__(self, experiment: Experiment, form: Mapping[str, Any], device: str) -> None:
        self.title, self.form = experiment.title, form
        self.labels = {each.path: each.label for each in settings(experiment)}
        own, grid = experiment.clone(), self._grid()
        seeds, steps = _count("Seeds", form["seeds"]), _count("Batches", form["batches"])
        self.started: Future[Sweep] = Background("sweep").submit(
            lambda: sweep(own, grid, seeds, steps=steps, device=device, wait=False)
        )

    @property
    def sweep(self) -> Sweep | None:
        return self.started.result() if self.started.done() and not self.started.exception() else None

    @property
    def is_running(self) -> bool:
        return not self.started.done() or (self.sweep is not None and self.sweep.is_running)

    def cancel(self) -> None:
        self.started.add_done_callback(lambda _: self.sweep.cancel() if self.sweep else None)

    def _grid(self) -> dict[str, list[Any]]:
        grid = {}
        for path, text in self.form["settings"]:
            if path not in self.labels:
                raise ExperimentError(f"{shown(path)} is not a setting that the page can sweep.")
            if path in grid:
                raise ExperimentError(f"{self.labels[path]} is chosen twice. Choose another second setting, or none.")
            if not text.strip() or len(text) > LONGEST_VALUES:
                raise ExperimentError(f"Give {self.labels[path]} a few values, with commas between them.")
            grid[path] = parse_values(text)
        return grid


def _count(name: str, typed: object) -> int:
    if not isinstance(typed, int) or typed < 1:
        raise ExperimentError(f"{name} must be a whole number from 1 up.")
    return typed
