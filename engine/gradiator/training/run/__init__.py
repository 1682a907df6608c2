"""`Run`: one model learning from one dataset, with every batch of its past within reach.

It is built in four layers, each in a file and each using those before: `Record`, `Looking`, `TimeTravel`, `Stepping`.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gradiator.backends import get_backend
from gradiator.backends.base import Backend
from gradiator.data.dataset import Dataset
from gradiator.nn.module import Module
from gradiator.optim.optimizers import Optimizer
from gradiator.optim.schedules import Schedule
from gradiator.training import arguments, capacity, reports
from gradiator.training.files.errors import FileError
from gradiator.training.files.writing import save_runs
from gradiator.training.generation import Generation
from gradiator.training.objectives import Objective, Score, Supervised
from gradiator.training.player import Player
from gradiator.training.recipe import Recipe
from gradiator.training.run.record import exclusive
from gradiator.training.run.stepping import Stepping
from gradiator.training.starting import starting_state
from gradiator.training.timeline import SNAPSHOT_BUDGET, Timeline


class Run(Stepping):
    """Traces a training step once, then replays it on the device.

    The run copies the model's weights and the optimizer's options and owns them from then on: change them
    with `edit`. It writes the weights back into `model` whenever `step`, `seek` or `edit` returns.

    `schedule` maps the batch number to a factor on the learning rate. `clip` limits the gradients' global
    norm. `loss` and each of `metrics` take (outputs, labels); an `objective` takes (model, batch) and returns
    named terms. `validate_every` counts batches: None means once an epoch, and 0 never. `precision="float16"`
    rounds activations and gradients, and `loss_scale` (a number or "dynamic") keeps small gradients from vanishing.
    """

    def __init__(
        self,
        model: Module,
        data: Dataset,
        optimizer: Optimizer,
        batch_size: int = 64,
        seed: int = 0,
        shuffle: bool = True,
        device: str | Backend = "auto",
        *,
        loss: str | Score | None = None,
        metrics: Mapping[str, Score] | None = None,
        schedule: Schedule | None = None,
        clip: float | None = None,
        objective: Objective | None = None,
        precision: str = "float32",
        loss_scale: float | str | None = None,
        validate_every: int | None = None,
        snapshot_budget: int = SNAPSHOT_BUDGET,
        name: str = "Run",
    ) -> None:
        for given, kind in ((model, Module), (data, Dataset), (optimizer, Optimizer)):
            if not isinstance(given, kind):
                raise TypeError(f"Run(model, data, optimizer) needs a {kind.__name__}, not a {type(given).__name__}.")
        if loss is not None and objective is not None:
            raise ValueError("Give either loss= or objective=: an objective works out its own loss.")
        capacity.refuse(capacity.model_problem(sum(each.numel() for each in model.parameters())))
        recipe = Recipe(model, data, objective or Supervised(data, loss), metrics or {}, optimizer)
        origin = starting_state(recipe, optimizer, batch_size, seed, shuffle, schedule, clip, precision, loss_scale)
        timeline = Timeline(origin, recipe.check(origin.settings), snapshot_budget)
        every = None if validate_every is None else arguments.whole_number("validate_every", validate_every, 0)
        super().__init__(name, Player(recipe, get_backend(device), timeline, origin.position), every)
        self._check_fit(origin)

    @exclusive
    def generate(self, /, prompt: str = "", tokens: int = 200, **options: Any) -> str:
        """What a language model writes after the prompt. The options are temperature, top_k, top_p and seed."""
        generation = Generation(self, prompt, tokens, **options)
        if generation.notice:
            warnings.warn(generation.notice, stacklevel=3)
        return generation.advance(math.inf).text

    def save(self, path: str | Path, *, author: str = "", notes: str = "") -> None:
        """Write the run, its past and its data to one `.gradiator` file, all or nothing."""
        save_runs(path, [self], author=author, notes=notes)

    @staticmethod
    def load(path: str | Path, device: str | Backend = "auto", **own_code: Any) -> Run:
        """Open a saved run. Pass again what you wrote yourself, such as model=; see `SavedRun.resume`."""
        from gradiator.training.files.reading import open_runs  # it builds Runs, so it imports this module

        runs = open_runs(path).runs
        if len(runs) > 1:
            raise FileError(f"{path} holds {len(runs)} runs. Choose one with gr.open_runs(path).runs[0].resume().")
        return runs[0].resume(device, **own_code)

    def summary(self) -> dict[str, float]:
        """The run so far: its length, its mean terms over the last epoch, and its validation scores now."""
        return reports.summary(self)

    def describe(self) -> dict[str, str]:
        """The run's settings in words, with each edited one as "first → last"."""
        return reports.described(self)

    def __repr__(self) -> str:
        return f"Run({self.name!r}, batch {self.batch} of {self.tip}, {self.loss_name} loss, on {self.backend.label})"
