"""The sidebar's Breakpoints section: conditions in plain words, at which the run pauses by itself."""

from typing import Any, NamedTuple

import param

from gradiator import Run, nn
from gradiator.training.breakpoints import VALIDATION
from gradiator_app import marks, series
from gradiator_app.components import script
from gradiator_app.draft import Draft
from gradiator_app.forms import Editor, Field, Form, whole_number
from gradiator_app.pictures.flow_words import layer_titles
from gradiator_app.views.section import WIDE, Section
from gradiator_app.widgets import Button


class Kind(NamedTuple):
    words: str
    number: str  # the label of its number
    hint: str


KINDS = {
    "batch": Kind("at a batch", "Batch", "The run pauses when this many batches are done."),
    "epoch": Kind("at an epoch", "Epoch", "The run pauses when this many epochs are done."),
    "below": Kind("on a low metric", "Below", "The run pauses on the first value that is lower."),
    "above": Kind("on a high metric", "Above", "The run pauses on the first value that is higher."),
    "rises": Kind("on rising val. loss", "Times running", "A run of rises is the usual sign of overfitting."),
    "grad_norm": Kind("on a large gradient", "Norm above", "The length of all the gradients together, unclipped."),
    "dead": Kind("when ReLUs die", "Dead, over (%)", "A unit is dead if it gives 0 for every sample of a batch."),
}


class Removable(Editor):
    """A list with a button on each item, which sends the item's key."""

    label = param.String()
    items = param.List(doc="Each has a key and a text.")

    _esm = script("fields", "removable")


class BreakpointSection(Section):
    title = "Breakpoints"

    def __init__(self, draft: Draft) -> None:
        self.workbench = draft.workbench
        self.list, self.form = Removable(self.remove, label="Breakpoints", **WIDE), Form(self.edit, **WIDE)
        self.add = Button(self._add, label="Add breakpoint", icon="add", look="quiet accent", align="end")
        self._typed: dict[str, Any] = {}
        self._refusal = ""
        super().__init__(draft, self.form, self.add, self.list)
        self.workbench.param.watch(self._list, "status")

    def draw(self) -> None:
        self.form.draw(list(self._fields().values()))
        self._list()

    def edit(self, path: str, value: object) -> None:
        self._typed[path], self._refusal = value, ""
        if path != "number":
            self._typed.pop("number", None)
        self.draw()

    def remove(self, key: str, _: object) -> None:
        run = self.workbench.status.run
        run.breakpoints = [each for each in run.breakpoints if str(id(each)) != key]
        self._changed()

    def _add(self) -> None:
        run, self._refusal = self.workbench.status.run, ""
        try:
            watch, condition = self._condition(run)
            new = run.break_when(watch, **condition)
            run.breakpoints = [each for each in run.breakpoints if each is new or str(each) != str(new)]
        except ValueError as error:
            self._refusal = str(error)
        self._changed()

    def _changed(self) -> None:
        self.draw()
        self.workbench.trainer.save()
        self.workbench.param.trigger("status")  # the timeline shows breakpoints too

    def _list(self, *_: object) -> None:
        run = self.workbench.status.run
        self.list.items = [{"key": str(id(each)), "text": marks.in_words(each, run)} for each in run.breakpoints]

    def _fields(self) -> dict[str, Field]:
        run = self.workbench.status.run
        metrics, titles = _metrics(run), layer_titles(run)
        relus = {name: titles[name] for name in run.layer_shapes if isinstance(run.recipe.layers.get(name), nn.ReLU)}
        possible = {"rises": f"{VALIDATION}loss" in metrics, "dead": bool(relus)}
        kinds = {name: kind.words for name, kind in KINDS.items() if possible.get(name, True)}
        fields = {"kind": self._menu("kind", "Stop", "When the run should pause by itself.", kinds)}
        kind = str(fields["kind"].value)
        label = KINDS[kind].number
        if kind in ("below", "above"):
            fields["metric"] = self._menu("metric", "Metric", "A training metric is that of a single batch.", metrics)
            label += " (%)" * _is_percent(str(fields["metric"].value))
        if kind == "dead":
            fields["layer"] = self._menu("layer", "In layer", "The layers that end in a ReLU.", relus)
        typed = self._typed.get("number")
        shown = str(typed) if isinstance(typed, int | float) else ""
        return fields | {"number": Field("number", label, KINDS[kind].hint, shown, error=self._refusal)}

    def _menu(self, key: str, label: str, hint: str, options: dict[str, str]) -> Field:
        chosen = self._typed[key] if self._typed.get(key) in options else next(iter(options))
        return Field(key, label, hint, chosen, list(options.items()))

    def _condition(self, run: Run) -> tuple[str, dict[str, Any]]:
        fields, number = self._fields(), self._typed.get("number")
        kind = str(fields["kind"].value)
        if not isinstance(number, int | float):
            raise ValueError("Type a number here first.")
        if kind in ("batch", "epoch"):
            return kind, {"at": whole_number(fields["number"]._replace(low=getattr(run, kind) + 1), number)}
        if kind == "rises":
            return f"{VALIDATION}loss", {"rises": whole_number(fields["number"]._replace(low=1), number)}
        if kind == "grad_norm":
            return kind, {"above": number}
        is_percent = kind == "dead" or _is_percent(str(fields["metric"].value))
        if is_percent and not 0 <= number <= 100:
            raise ValueError("A percentage is between 0 and 100.")
        if kind == "dead":
            return kind, {"layer": fields["layer"].value, "above": number / 100}
        return str(fields["metric"].value), {kind: number / 100 if is_percent else number}


def _metrics(run: Run) -> dict[str, str]:
    terms = [name for name in run.validation if name != "batch"]
    validated = terms if run.data.size("validation") and run.validate_every != 0 else []
    return {name: f"training {name}" for name in terms} | {VALIDATION + name: VALIDATION + name for name in validated}


def _is_percent(metric: str) -> bool:
    return series.meaning(metric.removeprefix(VALIDATION)).unit == "%"
