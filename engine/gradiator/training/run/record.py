"""Where a run is, and what it has recorded."""

from __future__ import annotations

import functools
import math
import threading
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Literal

from gradiator.backends.base import Backend
from gradiator.graph import Shape
from gradiator.training.batches import batches_in
from gradiator.training.breakpoints import Breakpoint
from gradiator.training.history import History
from gradiator.training.player import Player
from gradiator.training.state import Settings
from gradiator.training.timeline import Edit, Timeline
from gradiator.val import last_assigned
from gradiator.version import __version__

if TYPE_CHECKING:
    from gradiator.training.experiment import Experiment
    from gradiator.training.run import Run

Event = Literal["batch", "epoch", "end"]

USUAL_EPOCHS = 10  # for a sweep or an export of a run that has no end of its own


def exclusive[AnyRun: "Record", **Arguments, Result](
    method: Callable[Concatenate[AnyRun, Arguments], Result],
) -> Callable[Concatenate[AnyRun, Arguments], Result]:
    """A run can be used from any thread, one at a time."""

    @functools.wraps(method)
    def locked(run: AnyRun, /, *args: Arguments.args, **options: Arguments.kwargs) -> Result:
        with run.lock:
            return method(run, *args, **options)

    return locked


class Record:
    """Its properties are safe to read while another thread trains."""

    def __init__(self, name: str, player: Player, validate_every: int | None) -> None:
        self.name, self.validate_every, self._player = name, validate_every, player
        self.recipe, self.model, self.data = player.recipe, player.recipe.model, player.recipe.data
        self.experiment: Experiment | None = None  # set if an Experiment started this run
        self.tags: dict[str, Any] = {}  # anything that JSON can hold, saved with the run
        self.autosave_path: Path | None = None  # where a Trainer keeps saving it
        self.original: Run | None = None  # see `replays_exactly`
        self.breakpoints: list[Breakpoint] = []
        self.stop_reason: str | None = None
        self.lock = threading.RLock()
        self._callbacks: list[tuple[Event, Callable[[Any], object]]] = []
        self._model_written_at = last_assigned(self.recipe.weights.values())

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

    @property
    def _validates(self) -> bool:
        return self.data.size("validation") > 0 and self.validate_every != 0

    def batches_until_epoch(self, epoch: int) -> int:
        """How many more batches it takes, at the present batch size, to have done that many epochs."""
        position, size = self._player.position, self.settings.batch_size
        if epoch <= position.epoch:
            return 0
        whole_epochs = (epoch - position.epoch - 1) * batches_in(len(self.data), size)
        return batches_in(len(self.data) - position.row, size) + whole_epochs

    @exclusive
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

    @exclusive
    def release(self) -> None:
        """Give back the device memory. The run takes it again when it next needs it."""
        self._player.release()
