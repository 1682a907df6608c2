"""`Run`: one model learning from one dataset, with every batch of its past within reach."""

from __future__ import annotations

import copy
import functools
import math
import threading
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, TypeVar

import numpy as np

from gradiator.backends import get_backend
from gradiator.backends.base import Arrays, Backend
from gradiator.data.dataset import Dataset, Split
from gradiator.graph import INT, Array, Shape
from gradiator.nn.module import Module
from gradiator.optim.optimizers import Optimizer
from gradiator.optim.schedules import Schedule
from gradiator.tracing import TraceError
from gradiator.training import capacity, edits, reports
from gradiator.training.batches import batches_in
from gradiator.training.breakpoints import Breakpoint
from gradiator.training.explain.explanation import Explanation
from gradiator.training.files.archive import FileError
from gradiator.training.files.writing import save_runs
from gradiator.training.generation import Generation
from gradiator.training.history import History
from gradiator.training.machine import ROWS_AT_ONCE, Extras
from gradiator.training.objectives import Objective, Score, Supervised
from gradiator.training.player import Player
from gradiator.training.profile import Profile, measure
from gradiator.training.recipe import Given, Recipe, Rows
from gradiator.training.starting import starting_state
from gradiator.training.state import Position, Settings, State
from gradiator.training.step import View
from gradiator.training.step import predict as predict_view
from gradiator.training.step import train as train_view
from gradiator.training.timeline import SNAPSHOT_BUDGET, Edit, Timeline
from gradiator.val import last_assigned
from gradiator.version import __version__

if TYPE_CHECKING:
    from gradiator.training.experiment import Experiment

Event = Literal["batch", "epoch", "end"]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _exclusive(
    method: Callable[Concatenate[Run, Arguments], Result],
) -> Callable[Concatenate[Run, Arguments], Result]:
    """A run can be used from any thread, one at a time."""

    @functools.wraps(method)
    def locked(run: Run, /, *args: Arguments.args, **options: Arguments.kwargs) -> Result:
        with run.lock:
            return method(run, *args, **options)

    return locked


class Run:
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

        self.name, self.model, self.data, self.recipe = name, model, data, recipe
        self.validate_every = (
            None if validate_every is None else edits.whole_number("validate_every", validate_every, 0)
        )
        self.experiment: Experiment | None = None  # set if an Experiment started this run
        self.tags: dict[str, Any] = {}  # anything that JSON can hold, saved with the run
        self.autosave_path: Path | None = None  # where a Trainer keeps saving it
        self.original: Run | None = None  # see `replays_exactly`
        self.breakpoints: list[Breakpoint] = []
        self.stop_reason: str | None = None
        self.lock = threading.RLock()
        self._callbacks: list[tuple[Event, Callable[[Run], object]]] = []
        self._model_written_at = last_assigned(recipe.weights.values())
        self._player = Player(recipe, get_backend(device), timeline, origin.position)
        self._check_fit(origin)

    # Where the run is. These are safe to read while another thread trains.

    @property
    def batch(self) -> int:
        """How many batches are done."""
        return self._player.position.batch

    @property
    def epoch(self) -> int:
        """How many epochs are done."""
        return self._player.position.epoch

    @property
    def timeline(self) -> Timeline:
        return self._player.timeline

    @property
    def tip(self) -> int:
        """The last recorded batch. It is ahead of `batch` after a rewind."""
        return self.timeline.tip

    @property
    def history(self) -> History:
        """For each recorded batch: its terms, scored before its update, and "lr" and "seconds"."""
        return self.timeline.history

    @property
    def validation(self) -> History:
        """For each validation: the number of batches done, as "batch", and the terms."""
        return self.timeline.validation

    @property
    def edits(self) -> tuple[Edit, ...]:
        return self.timeline.edits

    @property
    def settings(self) -> Settings:
        return self.timeline.settings_at(self.batch)

    @property
    def backend(self) -> Backend:
        return self._player.backend

    @property
    def fingerprint(self) -> dict[str, str]:
        """Runs with equal fingerprints give equal bits."""
        return {**self.backend.fingerprint(), "version": __version__}

    @property
    def replays_exactly(self) -> bool:
        """False in a past that was recorded under another fingerprint.

        Training on from there makes this run a fork, and `original` then holds the whole recorded run.
        """
        return self.batch >= self.timeline.exact_from

    @property
    def loss_name(self) -> str:
        objective = self.recipe.objective
        return str(getattr(objective, "name", getattr(objective, "__name__", type(objective).__name__)))

    @property
    def layer_shapes(self) -> Mapping[str, Shape]:
        """The shape of each layer's output for a batch, in the order they run."""
        return self.recipe.layer_shapes

    @property
    def parameter_counts(self) -> tuple[int, int]:
        """How many numbers are being trained, and how many are frozen."""
        trainable, weights = self.settings.trainable, self.recipe.weights
        frozen = [name for name, _ in self.recipe.model.named_parameters() if name not in trainable]
        return sum(weights[name].numel() for name in trainable), sum(weights[name].numel() for name in frozen)

    @property
    def memory(self) -> int:
        """The bytes that it holds now, on the host and on the device, apart from its data."""
        model = sum(each.numel() * each.dtype.itemsize for each in self.recipe.weights.values())
        return model + self.timeline.nbytes + self._player.nbytes

    def batches_until_epoch(self, epoch: int) -> int:
        """How many more batches it takes, at the present batch size, to have done that many epochs."""
        position, size = self._player.position, self.settings.batch_size
        if epoch <= position.epoch:
            return 0
        whole_epochs = (epoch - position.epoch - 1) * batches_in(len(self.data), size)
        return batches_in(len(self.data) - position.row, size) + whole_epochs

    # Training

    @_exclusive
    def step(self, batches: int = 1) -> None:
        """Train. Returns early at a breakpoint, and raises `Diverged` at the last good batch."""
        try:
            self.advance(edits.whole_number("The number of batches", batches, 0), math.inf)
        finally:
            self.update_model()
        self.notify("end")

    @_exclusive
    def advance(self, batches: int, seconds: float) -> None:
        """Train until the batches are done or about that much time has passed, leaving `model` as it is."""
        until, deadline, self.stop_reason = self.batch + batches, time.perf_counter() + seconds, None
        if batches and not self.replays_exactly:
            self.original = self._relative(self.timeline, self._player.position, self._copy_of_model())
            self._player, self.autosave_path = self.fork()._player, None
        validate_every = self.validate_every if self.data.size("validation") else 0
        while self.batch < until and not self.stop_reason:
            self.recipe.require_unchanged(self.settings)
            events, epoch = {event for event, _ in self._callbacks}, self.epoch
            most = 1 if "batch" in events else self.batches_until_epoch(epoch + 1) if "epoch" in events else batches
            end = int(min(until, self.batch + most, self.timeline.next_edit(self.batch)))
            live = [each for each in self.breakpoints if each.is_live(self.batch)]
            probes = list(dict.fromkeys(each.probe for each in live if each.probe))
            extras = Extras(validate_every, probes, weights=seconds == math.inf)
            self.stop_reason = self._player.play(end, deadline, extras, live)
            self.notify("batch")
            if self.epoch > epoch:
                self.notify("epoch")
            if time.perf_counter() > deadline:
                break

    def on(self, event: Event, callback: Callable[[Run], object]) -> None:
        """Call `callback(run)` after each "batch" or "epoch", or at the "end" of `step` or of a Trainer's run."""
        if event not in ("batch", "epoch", "end"):
            raise ValueError(f'The events are "batch", "epoch" and "end", not {event!r}.')
        self._callbacks = [*self._callbacks, (event, callback)]

    def notify(self, event: Event) -> None:
        for wanted, callback in self._callbacks:
            if wanted == event:
                self.update_model()
                optimizer = self.settings.optimizer
                options = [*map(optimizer.options_of, optimizer.param_groups)]
                callback(self)
                if event != "end" and options != [*map(optimizer.options_of, optimizer.param_groups)]:
                    raise TraceError("A Run keeps its own copy of the optimizer's options. Use run.edit(lr=...).")

    def break_when(self, watch: str, **condition: Any) -> Breakpoint:
        """Stop where a condition first holds; see `Breakpoint`. Remove it from `breakpoints` to be rid of it."""
        new = Breakpoint(watch.replace("validation_", "validation ").replace("val_", "validation "), **condition)
        validates = self.data.size("validation") > 0 and self.validate_every != 0
        new.check([name for name in self.validation if name != "batch"], self.layer_shapes, validates)
        self.breakpoints = [*self.breakpoints, new]
        return new

    @_exclusive
    def update_model(self) -> None:
        weights = list(self.model.parameters())
        if last_assigned(weights) > self._model_written_at:
            advice = "To give the run new ones, use run.edit(weights=...)."
            warnings.warn(
                f"The model's weights were changed outside this run, and are put back. {advice}", stacklevel=1
            )
        self._model_written_at = math.inf  # so that an interrupted write is not taken for someone else's
        self.recipe.write(self._player.weights(), self.settings, self.model)
        self._model_written_at = last_assigned(weights)

    # Looking. None of this changes the run.

    @_exclusive
    def snapshot(self) -> State:
        """The whole state at this batch."""
        return self._player.state()

    @_exclusive
    def evaluate(self, split: Split = "validation") -> dict[str, float]:
        """The mean of each term over a whole split, in evaluation mode."""
        if not self.data.size(split):
            raise ValueError(f'This dataset has no {split} rows. Use evaluate("train"), or give it {split}=0.2.')
        return self._player.machine().evaluate(split)

    @_exclusive
    def record_validation(self) -> None:
        """Bring the validation curve up to this batch, which may lie between two regular validations."""
        if self.data.size("validation") and self.validate_every != 0:
            self.timeline.record_validation(self.batch, self.evaluate())

    @_exclusive
    def predict(self, inputs: Any) -> Array:
        """The model's raw outputs for new rows, in evaluation mode. `data.decode` says what they mean."""
        rows, size = self.data.prepare(self.data.encode(inputs)), max(self.settings.batch_size, ROWS_AT_ONCE)
        parts = [self.look(predict_view, given={"inputs": rows[at : at + size]}) for at in range(0, len(rows), size)]
        return np.concatenate([part["outputs"] for part in parts])

    @_exclusive
    def generate(self, /, prompt: str = "", tokens: int = 200, **options: Any) -> str:
        """What a language model writes after the prompt. The options are temperature, top_k, top_p and seed."""
        generation = Generation(self, prompt, tokens, **options)
        if generation.notice:
            warnings.warn(generation.notice, stacklevel=3)
        return generation.advance(math.inf).text

    @_exclusive
    def next_rows(self) -> Array:
        """The training rows that the next batch will use."""
        return self._player.machine().next_rows()

    @_exclusive
    def look(
        self,
        view: View,
        rows: Sequence[int] | Array | None = None,
        split: Split = "train",
        *,
        given: Mapping[str, Array] | None = None,
        training: bool | None = None,
    ) -> Arrays:
        """Work out `view(step)` on the present weights. It is compiled once, so pass the same view each time.

        By default the step is the coming batch, in training mode. With `rows` of a split, or arrays `given`
        as the batch, it is in evaluation mode.
        """
        machine = self._player.machine()
        training = rows is None and given is None if training is None else training
        if given is not None:
            forms = tuple((key, array.shape, array.dtype) for key, array in given.items())
            return machine.look(view, Given(forms), {f"given/{key}": each for key, each in given.items()}, training)
        chosen = machine.next_rows() if rows is None else np.asarray(rows, INT)
        if chosen.ndim != 1 or not chosen.size or not 0 <= chosen.min() <= chosen.max() < self.data.size(split):
            raise IndexError(f"The {split} rows are numbered from 0 to {self.data.size(split) - 1}, unlike {rows}.")
        return machine.look(view, Rows(split, len(chosen)), {"rows": chosen}, training)

    @_exclusive
    def explain(self) -> Explanation:
        """The next batch as a list of nodes, with every value and gradient. It commits nothing."""
        feeds = self._player.machine().next_feeds()
        rows = feeds["rows"]

        def look(state: State, view: View) -> Arrays:
            with self.lock:
                return self._player.spare(state).look(view, Rows("train", len(rows)), {"rows": rows}, True)

        return Explanation(self.recipe, self.snapshot(), feeds, look)

    @_exclusive
    def describe_program(self) -> str:
        """What the device runs for one training step."""
        return self._player.machine().next_program(train_view).describe()

    # Time travel

    @_exclusive
    def seek(self, batch: int) -> None:
        """Go to any recorded batch. The batches after it stay recorded, and training on replays them."""
        self.seek_for(batch, math.inf)
        self.update_model()

    @_exclusive
    def seek_for(self, batch: int, seconds: float) -> int:
        """Work on a seek for about that long. Returns the batches left to replay; the run moves once none are."""
        if edits.whole_number("The batch", batch, 0) > self.tip:
            raise ValueError(f"This run has batches 0 to {self.tip}, so it cannot go to batch {batch}.")
        if self.batch == self.tip:
            self.timeline.pinned = {self.timeline.exact_from, self.snapshot().batch}  # so that a file can hold it
        reached = self.timeline.nearest(batch).position
        if reached.batch < batch:
            reached = self._player.approach(batch, time.perf_counter() + seconds).position
        if reached.batch == batch:
            self._player.position, self.stop_reason = reached, None
        return batch - reached.batch

    @_exclusive
    def edit(self, /, **changes: Any) -> Run:
        """Change settings or weights from this batch on. Returns this run at its tip, and a fork in its past."""
        if self.batch < self.tip:
            return self.fork(**changes)
        if changes:
            state = self.snapshot()
            edit = edits.make_edit(self.recipe, state, self.layer_shapes, len(self.edits), changes)
            self._check_fit(edit.applied_to(state))
            self.timeline.add_edit(edit, state)
            self._player.reload()
        self.update_model()
        return self

    @_exclusive
    def fork(self, /, **changes: Any) -> Run:
        """An independent run with the same past, which sees the same batches from here on."""
        self.timeline.keep(self.snapshot())
        fork = self._relative(self.timeline.branch(self.batch), self._player.position, self._copy_of_model())
        fork.edit(**changes)
        fork.name = f"{self.name}: {fork.edits[-1].description}" if changes else f"{self.name}, copy"
        return fork

    def last_snapshot(self) -> Run:
        """A copy of the run up to its latest snapshot, without waiting for a thread that is busy with it."""
        position = self.timeline.nearest(self.batch).position
        return self._relative(self.timeline.branch(position.batch), position, self._copy_of_model())

    @_exclusive
    def restart(self) -> Run:
        """A new run from batch 0, with the same seed and no edits. It takes over `model` and the callbacks."""
        terms = [name for name in self.validation if name != "batch"]
        new = self._relative(Timeline(self.timeline.origin, terms, self.timeline.budget), Position(), self.model)
        new._callbacks = self._callbacks
        self.model = self._copy_of_model()
        self.update_model()
        new.update_model()
        return new

    @_exclusive
    def release(self) -> None:
        """Give back the device memory. The run takes it again when it next needs it."""
        self._player.release()

    def _check_fit(self, state: State) -> None:
        self.recipe.check(state.settings)
        validates = self.data.size("validation") > 0 and self.validate_every != 0
        self._player.programs.check(state, validates, self._player.nbytes)

    def _copy_of_model(self) -> Module:
        with self.recipe.lock:
            return copy.deepcopy(self.model)

    def _relative(self, timeline: Timeline, position: Position, model: Module) -> Run:
        run = copy.copy(self)
        run.model, run.lock, run.stop_reason, run._callbacks = model, threading.RLock(), None, []
        run.tags, run.autosave_path, run.original = copy.deepcopy(self.tags), None, None
        run.breakpoints = [each.for_fork(position.batch) for each in self.breakpoints]
        run._player = Player(self.recipe, self.backend, timeline, position)
        return run

    # Files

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

    def take_up(self, timeline: Timeline, batch: int) -> None:
        """Adopt a past that was read from a file."""
        self._player = Player(self.recipe, self.backend, timeline, timeline.origin.position)
        self._check_fit(timeline.nearest(batch))
        self.seek(batch)

    # Reports

    @_exclusive
    def profile(self, seconds: float = 0.3) -> Profile:
        """Where a step's time and memory go, measured on a copy of the state for about that long."""
        return measure(self._player.spare(self.snapshot()), seconds)

    def summary(self) -> dict[str, float]:
        """The run so far: its length, its mean terms over the last epoch, and its validation scores now."""
        return reports.summary(self)

    def describe(self) -> dict[str, str]:
        """The run's settings in words, with each edited one as "first → last"."""
        return reports.described(self)

    def __repr__(self) -> str:
        return f"Run({self.name!r}, batch {self.batch} of {self.tip}, {self.loss_name} loss, on {self.backend.label})"
