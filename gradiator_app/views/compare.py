"""The Compare tab: every run on the desk, with its results and the settings that set it apart."""

from dataclasses import dataclass
from typing import Any, ClassVar

import param

from gradiator import Run
from gradiator_app import theme
from gradiator_app.components import Component, script, styles
from gradiator_app.lessons import answers
from gradiator_app.runs import comparison
from gradiator_app.runs.colours import RUN_COLOURS
from gradiator_app.runs.comparison import BATCHES, TIME, VALIDATION
from gradiator_app.runs.listed import LONGEST_NAME, ListedRun, printable
from gradiator_app.runs.registry import PAUSE_AFTER_SECONDS
from gradiator_app.views.base import LiveView
from gradiator_app.views.chart import written
from gradiator_app.wording import score_title
from gradiator_app.workbench import Workbench

VALIDATED = "validated at"


class RunTable(Component):
    """Sends {do, keys, value}."""

    live = param.Dict({}, doc="The current run's results, which are apart so that a frame need not send every row.")

    _esm = script("numbers", "dialog", "sorting", "compare")
    _stylesheets: ClassVar[list[Any]] = styles("runs")


@dataclass(frozen=True)
class Listing:
    """Compare reads only records, which need no turn on the device. This has it drawn when the list changes."""

    revision: int
    validations: int

    def __call__(self, run: Run) -> None:
        return None


class CompareView(LiveView):
    title = "Compare"

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench, self.desk = workbench, workbench.desk
        self.table = RunTable(self.act, sizing_mode="stretch_both", styles=theme.SHRINK)
        self._drawn: object = None

    def __panel__(self) -> RunTable:
        return self.table

    def query(self) -> Listing:
        return Listing(self.workbench.revision, self.workbench.status.validation.rows)

    def draw(self, answer: None) -> None:
        current = self.desk.current
        self.table.live = live = _cells(current)
        shown = (self.desk.revision, current.source.edits, list(live), self.workbench.dark)
        if shown != self._drawn:
            self._drawn, self.table.content = shown, self._whole_table()

    def act(self, message: Any) -> None:
        desk, action, value = self.desk, message["do"], message.get("value")
        runs = [listed for key in message.get("keys", []) if (listed := desk.find(key))]
        if action == "show":
            desk.show(runs, bool(value))
        elif action == "keep training":
            desk.keeps_training = bool(value)
        for listed in runs:
            if action == "select":
                self.workbench.switch(listed.ready)
            elif action == "rename" and (name := printable(value, LONGEST_NAME)):
                desk.rename(listed, name)
            elif action == "colour" and value in range(len(RUN_COLOURS)):
                listed.colour = int(value)
            elif action == "details":
                self._show_details(listed)
            elif action == "delete":
                desk.delete(listed)
        desk.changed()  # also puts back an input whose change was refused

    def _whole_table(self) -> dict[str, Any]:
        runs, dark = self.desk.runs, self.workbench.dark
        settings, results = [comparison.settings(each.source) for each in runs], [_cells(each) for each in runs]
        scores = sorted(dict.fromkeys(name for each in results for name in each), key=_place)
        differing = comparison.differing(settings)
        rows = [
            {
                **{name: getattr(listed, name) for name in ("key", "name", "author", "colour", "hidden")},
                "notes": listed.notes[:300],
                "current": listed is self.desk.current,
                "results": cells,
                "settings": [own.get(name, "–") for name in differing],
            }
            for listed, own, cells in zip(runs, settings, results, strict=True)
        ]
        return {
            "revision": self.desk.revision,
            "rows": rows,
            "results": [[name, *_heading(name)] for name in scores[: comparison.MOST_COLUMNS]],
            # How many results stand before the settings.
            "leading": sum(name in (BATCHES, VALIDATED) or name.startswith(VALIDATION) for name in scores),
            "settings": [name.capitalize() for name in differing],
            "colours": [[colour.name, colour.on(dark)] for colour in RUN_COLOURS],
            "keepsTraining": self.desk.keeps_training,
            "pauseAfter": PAUSE_AFTER_SECONDS,
        }

    def _show_details(self, listed: ListedRun) -> None:
        origin = {"Author": listed.author, "File": listed.opened_as, "Notes": listed.notes}
        scores = {_heading(name)[0]: text for name, (text, _) in _cells(listed).items()}
        settings = {name.capitalize(): value for name, value in comparison.settings(listed.source).items()}
        told = {name: text for name, text in origin.items() if text} | answers.rows_of(listed.source.tags)
        self.workbench.inspect(listed.name, told | scores | settings)


def _cells(listed: ListedRun) -> dict[str, tuple[str, float]]:
    """Each result as it is written, and as it is sorted."""
    scores, validation = comparison.results(listed.source), listed.source.validation
    if validation.rows:  # which may be some batches ago
        scores[VALIDATED] = int(validation["batch"][-1])
    return {name: (_written(name, score), score) for name, score in scores.items()}


def _written(name: str, score: float) -> str:
    if name in (BATCHES, VALIDATED, TIME):
        return f"{score:,.1f} s" if name == TIME else f"{score:,}"
    return written(name.removeprefix(VALIDATION), score)


def _place(name: str) -> tuple[bool, ...]:
    return name != BATCHES, name != VALIDATED, name == TIME, not name.startswith(VALIDATION)


def _heading(name: str) -> tuple[str, str]:
    """A column's title, and its explanation."""
    if name == BATCHES:
        return "Batches", "How many batches are recorded."
    if name == VALIDATED:
        return "Validated at", "The batch that the validation scores are from."
    if name == TIME:
        return "Time", "How long the device spent training."
    if name.startswith(VALIDATION):
        return score_title(name), "At the last validation."
    return score_title(name), f"The mean of the last {comparison.LAST_BATCHES} batches."
