"""`Draft`: what the sidebar shows, and the changes in it that have not reached a run yet.

Changes that a run can take and go on become one edit. Any other change makes a new run.
"""

import contextlib
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import param

from gradiator import Experiment, Run
from gradiator.training.batches import batches_in
from gradiator.training.fitting import fit_layers
from gradiator.training.layer_specs import LayerSpec
from gradiator.training.spec import ExperimentError, Spec
from gradiator.training.text_spec import TextSpec
from gradiator_app import tuning
from gradiator_app.forms import Field, field_of
from gradiator_app.interventions import Interventions
from gradiator_app.pictures.flow_words import layer_titles
from gradiator_app.tuning import DEFAULTS, DROPOUT, ENDS, OWN, PLAIN
from gradiator_app.usual_lengths import length_for
from gradiator_app.workbench import Workbench


class Draft(param.Parameterized):
    changed = param.Event(doc="The sections draw themselves again on this.")

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench = workbench
        self._applied: dict[str, Any] | None = None  # what is being started
        self._sent: tuple[Future[Run], dict[str, Any], Interventions] | None = None  # the last edit, and its parts
        self._tuned: dict[str, Any] = {}  # training settings, by path
        self._refusals: dict[object, str] = {}  # why the last value typed for a setting was not taken
        self._set_aside: list[LayerSpec] = []  # layers that another dataset could not take
        self._seen = self._situation()
        self._take_from_run()
        workbench.param.watch(self._follow_run, ["status", "experiment"])
        workbench.param.watch(self._take_back_refused_edit, "problem")

    # What there is to apply

    @property
    def needs_new_run(self) -> bool:
        running = self.workbench.experiment
        return running is not None and self.experiment.to_dict() != running.to_dict()

    @property
    def has_begun(self) -> bool:
        """Whether the run holds anything that a new one would not."""
        status = self.workbench.trainer.status
        return bool(status.history.rows or status.run.edits or status.state == "running")

    @property
    def is_edit(self) -> bool:
        """Whether the changes go into this run, as opposed to a new one."""
        by_hand = self.interventions.changes(self.workbench.status.run.settings)
        return self.workbench.experiment is None or (not self.needs_new_run and (self.has_begun or bool(by_hand)))

    @property
    def differs(self) -> bool:
        if self.workbench.starting:
            return self._applied is not None and self.planned().to_dict() != self._applied
        running = self.workbench.experiment
        if running is None or self.is_edit:
            return bool(self.changes())
        return self.needs_new_run or self.planned().to_dict() != running.to_dict()

    def changes(self) -> list[str]:
        """What an edit would do, in words."""
        present, wanted, words = self._present(), self.values(), []
        for path, value in self._tuned.items():
            if (old := {**DEFAULTS, **present}[path]) != value and tuning.has_effect(path, present, wanted):
                [field] = self.tunables([path])
                words.append(f"{field.label}: {_written(old, field)} → {_written(value, field)}")
        return words + [text for text, _, _ in self.interventions.changes(self.workbench.status.run.settings)]

    def edit(self) -> dict[str, Any]:
        """The same as keywords of `Run.edit`. Moving the end is no part of it."""
        by_hand = self.interventions.as_edit(self.workbench.status.run.settings)
        return tuning.as_edit(self._present(), self.values(), self.horizon()) | by_hand

    def planned(self) -> Experiment:
        """What a new run would start from: the draft, with the edits that the run has had up to this batch."""
        run, planned = self.workbench.status.run, self.experiment.clone()
        first = tuning.read(run, run.timeline.origin.settings)
        edited = {path: value for path, value in tuning.read(run, run.settings).items() if value != first.get(path)}
        for path, value in (edited | self._tuned).items():
            if not path.startswith(DROPOUT) and value != OWN:
                spec, name = tuning.find(planned, path)
                with contextlib.suppress(ExperimentError):  # an edit made in Python may be beyond a form's bounds
                    spec.change(name, value)
        return planned

    def values(self) -> dict[str, Any]:
        """Each training setting, as the sidebar shows it."""
        if self.is_edit:
            return {**DEFAULTS, **self._present(), **self._tuned}
        planned = self.planned()
        return {path: getattr(*tuning.find(planned, path)) for path in (*DEFAULTS, *ENDS, *PLAIN)}

    def end(self) -> int | None:
        """The batch at which training would end."""
        status, values = self.workbench.status, self.values()
        if not self.is_edit:
            return self.planned().total_batches()
        if values["batches"] or not values["epochs"]:
            return int(values["batches"] or 0) or None
        if values["epochs"] <= status.epoch:
            return status.batch
        later = (values["epochs"] - status.epoch - 1) * batches_in(len(status.run.data), values["batch_size"])
        return int(status.run.batch + status.run.batches_until_epoch(status.run.epoch + 1) + later)

    def horizon(self) -> int:
        """Where a schedule with no length of its own ends, even in a run without end."""
        return self.end() or max(2 * self.workbench.status.history.rows, 1000)

    # Inputs

    def field(self, spec: Spec, name: str, key: str) -> Field:
        """A setting as an input, with the reason if the last value typed in it was refused."""
        return field_of(spec, name, key)._replace(error=self._refusals.get((spec, name), ""))

    def tunables(self, paths: Sequence[str]) -> list[Field]:
        """The inputs for training settings, less those that have no effect now."""
        present, values, fields = self._present(), self.values(), []
        for path in paths:
            if path in values and tuning.has_effect(path, present, values):
                field = field_of(*tuning.declaration(path), path, values)._replace(error=self._refusals.get(path, ""))
                if present.get(path) == OWN and self.is_edit:
                    field = field._replace(options=[(OWN, OWN), *field.options])
                if path in ENDS:
                    field = field._replace(empty="not set")
                if path.startswith(DROPOUT):
                    titles = layer_titles(self.workbench.status.run)
                    field = field._replace(label=titles[path.removeprefix(DROPOUT)])
                fields.append(field)
        return fields

    # Changing it

    def set(self, spec: Spec, name: str, value: object) -> None:
        """Change one setting of the experiment or of a part of it. A refused value leaves the old one."""
        if not isinstance(spec, TextSpec) and name != "base":
            return self._set_now(spec, name, value)
        # Downloading and tokenising are slow, so a copy does them in the background, and the result is cached.
        owner, trial = self.experiment, self.experiment.clone()

        def read() -> ValueError | None:
            try:
                (trial.task if name == "base" else trial.data).change(name, value)
                trial.dataset()
                trial.base_data()
            except ValueError as error:
                return error
            return None

        def take(error: ValueError | None) -> None:
            if self.experiment is owner:
                self.notice = ""
                return self._refuse((spec, name), error) if error else self._set_now(spec, name, value)
            return None

        self.workbench.when_done(self.workbench.desk.starter.submit(read), take)
        self.notice = "Reading the text…"
        return self.param.trigger("changed")

    def _set_now(self, spec: Spec, name: str, value: object) -> None:
        before = getattr(spec, name)
        try:
            spec.change(name, value)
            self.experiment.dataset()
        except ValueError as error:
            setattr(spec, name, before)
            return self._refuse((spec, name), error)
        return self.edited(self._fit_to_data() if name == "source" else "")

    def tune(self, path: str, value: object) -> None:
        """Change a setting that a run can take while it goes on."""
        present = self._present()
        if self.is_edit and value == present.get(path, ...):
            self._tuned.pop(path, None)
            return self.edited()
        spec, name = tuning.declaration(path)
        try:
            spec.change(name, value)
        except ExperimentError as error:
            return self._refuse(path, error)
        self._tuned[path] = getattr(spec, name)
        if path == "epochs" and self.values()["batches"]:
            self._tuned["batches"] = None  # it would overrule the epochs
        return self.edited()

    def set_layers(self, layers: Sequence[LayerSpec]) -> None:
        self.experiment.layers, self._set_aside = list(layers), []
        self.edited()

    def edited(self, notice: str = "") -> None:
        """A run that has not begun has nothing to lose, and is replaced at once."""
        if self.experiment.weights_problem():
            self.experiment.weights, notice = {}, f"{notice} The fixed weights no longer fit, and are dropped.".strip()
        self._refusals, self.notice = {}, notice
        if not (self.has_begun or self.is_edit) and self.differs and not self.planned().problem():
            self.apply()
        else:
            self.param.trigger("changed")

    def apply(self) -> None:
        if self.is_edit:
            self._apply_edit()
        else:
            planned = self.planned()
            self._applied = planned.to_dict()
            self.workbench.start(planned)
        self.param.trigger("changed")

    def revert(self) -> None:
        self._take_from_run()
        self.param.trigger("changed")

    def _apply_edit(self) -> None:
        values, edit, moves_end = self.values(), self.edit(), any(path in self._tuned for path in ENDS)
        if edit:
            self._sent = self.workbench.edit(**edit), self._tuned, self.interventions
        if moves_end:
            end = "batches" if values["batches"] else "epochs"
            self.workbench.trainer.set_end(**{end: values[end]})
        self._take_from_run()

    def _take_back_refused_edit(self, _: object) -> None:
        if self._sent and self._sent[0].done() and self._sent[0].exception():
            (_, self._tuned, self.interventions), self._sent = self._sent, None
            self.param.trigger("changed")

    # Following the run

    def _present(self) -> dict[str, Any]:
        run = self.workbench.status.run
        return tuning.read(run, run.settings) | self.workbench.trainer.ends

    def _situation(self) -> tuple[Any, ...]:
        run = self.workbench.status.run
        return run.recipe, run, run.settings, type(run.settings.optimizer), self.workbench.trainer.ends, self.has_begun

    def _follow_run(self, *_: object) -> None:
        before, self._seen = self._seen, self._situation()
        if before[0] is not self._seen[0]:  # neither a fork nor a reset
            running, applied, self._applied = self.workbench.experiment, self._applied, None
            if running is None or running.to_dict() != applied:  # it was started elsewhere, such as from a preset
                self._take_from_run()
            else:
                self.interventions = Interventions()
                self._drop_what_was_applied(running)
        if before != self._seen:
            self.param.trigger("changed")

    def _drop_what_was_applied(self, running: Experiment) -> None:
        """Whatever was typed while the run started is still to be applied."""
        for path in (*DEFAULTS, *ENDS, *PLAIN):
            setattr(*tuning.find(self.experiment, path), getattr(*tuning.find(running, path)))
        tuned = ((path, value) for path, value in self._tuned.items() if not path.startswith(DROPOUT))
        self._tuned = {path: value for path, value in tuned if value != getattr(*tuning.find(running, path))}

    def _take_from_run(self) -> None:
        running = self.workbench.experiment
        self.experiment = running.clone() if running else Experiment()
        self.interventions = Interventions()
        self.notice = ""  # what was changed on the user's behalf
        self._tuned, self._refusals, self._set_aside = {}, {}, []

    def _refuse(self, setting: object, error: Exception) -> None:
        self._refusals = {setting: str(error)}
        self.param.trigger("changed")

    def _fit_to_data(self) -> str:
        """Returns what was changed, in words."""
        name, values = self.experiment.dataset().name, self.values()
        self.experiment.param.update(title=name, description="")
        changes, self._set_aside = fit_layers(self.experiment, self._set_aside)
        usual = length_for(self.experiment.data.source)
        self._tuned |= usual
        changes += [
            each.replace("_", " ") for each in ("batch_size", "epochs") if usual and usual[each] != values[each]
        ]
        listed = " and ".join(filter(None, [", ".join(changes[:-1]), *changes[-1:]]))
        return f"Changed the {listed} to fit {name}." if changes else ""


def _written(value: object, field: Field) -> str:
    if value is None:
        return field.empty or "none"
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}" if isinstance(value, float) else str(value)
