"""`Draft`: the experiment as the sidebar shows it, which becomes a run only when that loses nothing or is asked for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import param

from gradiator import Experiment
from gradiator.training.layer_specs import Conv, Dense, Flatten, LayerSpec, Pool
from gradiator.training.spec import ExperimentError, Spec
from gradiator_app.forms import Field, field_of
from gradiator_app.workbench import Workbench

# Where a stack comes from when nothing of the present one can be saved.
IMAGE_PRESET, ROW_PRESET = "mnist-cnn", "spiral"


class Draft(param.Parameterized):
    changed = param.Event(doc="The sections draw themselves again on this.")

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self._applied: dict[str, Any] | None = None  # what is being started
        self._refusals: dict[tuple[Spec, str], str] = {}  # why the last value typed for a setting was not taken
        self._set_aside: list[LayerSpec] = []  # layers that another dataset could not take
        self._take_from_run()
        workbench.param.watch(self._run_replaced, "experiment")

    @property
    def differs(self) -> bool:
        """Whether there is anything to apply."""
        running = self.workbench.experiment
        started = self._applied if self.workbench.starting else running and running.to_dict()
        return running is not None and self.experiment.to_dict() != started

    @property
    def batches_at_stake(self) -> int:
        """How much training a new run would replace."""
        status = self.workbench.trainer.status
        return max(status.run.tip, int(status.state == "running"))

    def field(self, spec: Spec, name: str, key: str) -> Field:
        """A setting as an input, with the reason if the last value typed in it was refused."""
        return field_of(spec, name, key)._replace(error=self._refusals.get((spec, name), ""))

    def set(self, spec: Spec, name: str, value: object) -> None:
        """Change one setting of the experiment or of a part of it. A refused value leaves the old one."""
        before = getattr(spec, name)
        try:
            spec.change(name, value)
            try:
                self.experiment.dataset()
            except ValueError as error:
                setattr(spec, name, before)
                raise ExperimentError(str(error)) from None
        except ExperimentError as error:
            self._refusals = {(spec, name): str(error)}
            self.param.trigger("changed")
            return
        self._edited(self._fit_to_data() if name == "source" else "")

    def set_layers(self, layers: Sequence[LayerSpec]) -> None:
        self.experiment.layers, self._set_aside = list(layers), []
        self._edited()

    def apply(self) -> None:
        self._applied = self.experiment.to_dict()
        self.workbench.start(self.experiment)
        self.param.trigger("changed")

    def revert(self) -> None:
        self._take_from_run()
        self.param.trigger("changed")

    def _take_from_run(self) -> None:
        running = self.workbench.experiment
        self.experiment = running.clone() if running else Experiment()
        self.notice = ""  # what was changed on the user's behalf
        self._refusals, self._set_aside = {}, []

    def _run_replaced(self, *_: object) -> None:
        running, applied, self._applied = self.workbench.experiment, self._applied, None
        if running is None or running.to_dict() != applied:  # it was started elsewhere, such as from a preset
            self._take_from_run()
        self.param.trigger("changed")

    def _edited(self, notice: str = "") -> None:
        self._refusals, self.notice = {}, notice
        if self.differs and not self.batches_at_stake and not self.experiment.problem():
            self.apply()
        else:
            self.param.trigger("changed")

    def _fit_to_data(self) -> str:
        """Change as little as lets the experiment start on its new data. Returns what was changed, in words."""
        experiment, own = self.experiment, self.experiment.layers
        data = experiment.dataset()
        experiment.param.update(title=data.name, description="")
        for layers in _stacks_to_try(self._set_aside, own, is_image=len(data.input_shape) == 3):
            for loss in (experiment.loss, "auto"):
                trial = experiment.clone()
                trial.param.update(layers=layers, loss=loss)
                if not trial.problem():
                    changes = ["layers"] * (layers is not own) + ["loss"] * (loss != experiment.loss)
                    self._set_aside = [] if layers is self._set_aside else self._set_aside or own * (layers is not own)
                    experiment.param.update(layers=layers, loss=loss)
                    return f"Changed the {' and '.join(changes)} to fit {data.name}." if changes else ""
        return ""


def _stacks_to_try(set_aside: list[LayerSpec], own: list[LayerSpec], is_image: bool) -> Iterator[list[LayerSpec]]:
    if set_aside:
        yield set_aside
    yield own
    ended = [*own[:-1], Dense(units=None, activation="none")]
    yield ended
    flat = [layer for layer in ended if not isinstance(layer, Conv | Pool | Flatten)]
    if sum(isinstance(layer, Dense) for layer in flat) > 1:  # with no hidden layer left it could learn little
        yield [Flatten(), *flat] if is_image else flat
    yield Experiment.load(IMAGE_PRESET if is_image else ROW_PRESET).layers
