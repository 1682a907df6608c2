"""The Sweep tab: train the current experiment with several values of a setting or two, and several seeds."""

from dataclasses import dataclass
from typing import Any, ClassVar

import panel as pn
import param

from gradiator import Run
from gradiator.formats.tables import sweep_csv
from gradiator.training.spec import ExperimentError
from gradiator.training.sweeps.grid import written as written_setting
from gradiator.training.sweeps.results import VALIDATION, Results, Row
from gradiator_app import series, theme
from gradiator_app.components import Component, script, styles
from gradiator_app.pictures.sweep_curves import Line, SweepCurves, thinned
from gradiator_app.runs import sweeping
from gradiator_app.runs.colours import RUN_COLOURS
from gradiator_app.runs.comparison import TIME
from gradiator_app.runs.listed import ListedRun
from gradiator_app.runs.models import download
from gradiator_app.views.base import LiveView
from gradiator_app.views.chart import written
from gradiator_app.widgets import Menu, Text
from gradiator_app.wording import score_title
from gradiator_app.workbench import Workbench

USUAL_BATCHES = 300
ADVICE = (
    "Which value is best, and is the difference more than luck? A sweep trains the current experiment once for each "
    "value and seed, and shows the mean over the seeds with its spread."
)
NO_EXPERIMENT = "This run was built in Python, so sweep it there, with gr.sweep. Or choose an experiment from the menu."


class SweepForm(Component):
    progress = param.Dict({})

    _esm = script("numbers", "sweep_form")
    _stylesheets: ClassVar[list[Any]] = styles("runs", "sweep")


class SweepTable(Component):
    _esm = script("saving", "sorting", "sweep_table")
    _stylesheets: ClassVar[list[Any]] = styles("runs", "sweep")


@dataclass(frozen=True)
class Findings:
    results: Results
    term: str
    rows: list[Row]  # as sorted
    lines: dict[Row, Line]


@dataclass(frozen=True)
class Question:
    """It reads nothing from the run, but working the curves out here keeps that off the event loop."""

    results: Results | None
    is_running: bool
    term: str
    sort_by: str | None
    descending: bool | None
    dark: bool

    def __call__(self, run: Run) -> Findings | None:
        if (results := self.results) is None:
            return None
        terms = _terms(results)
        term = self.term if self.term in terms else terms[0]
        is_known = self.sort_by in (*results.settings, *results.scores)
        rows = results.table(self.sort_by, self.descending) if is_known else results.table()
        # Beyond the colours that can be told apart, the top of the table is drawn.
        drawn = [row for row in results.rows if row in rows[: len(RUN_COLOURS)]]
        lines = {
            row: Line(row.label, colour.on(self.dark), thinned(row.curve(term)), "diverged" in row.outcome)
            for row, colour in zip(drawn, RUN_COLOURS, strict=False)
        }
        return Findings(results, term, rows, lines)


class SweepView(LiveView):
    title = "Sweep"

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench, self.desk = workbench, workbench.desk
        self.term = ""
        self.sort_by: str | None = None
        self.descending: bool | None = None
        self._drawn: object = None
        self._offered: object = ()  # the experiment whose settings are in the form
        self.form = SweepForm(self.act, sizing_mode="stretch_width")
        self.table = SweepTable(self.act, sizing_mode="stretch_both", styles=theme.SHRINK | {"flex": "3 1 0"})
        self.curves = SweepCurves(workbench)
        self._menu = Menu(lambda term: setattr(self, "term", term), label="Score", look="quiet heading")
        key = Text(text="mean ± deviation", look="muted small", hint="Over the seeds that reached each batch.")
        chart = pn.Column(
            pn.Row(self._menu, key, styles={"gap": "8px"}),
            pn.pane.Bokeh(self.curves.plot, sizing_mode="stretch_both", margin=0),
            sizing_mode="stretch_both",
            styles=theme.SHRINK | {"flex": "2 1 0"},
        )
        self._advice = Text(text=ADVICE, look="wrap muted", margin=16, sizing_mode="stretch_width")
        self._findings = pn.Row(chart, self.table, sizing_mode="stretch_both", styles=theme.SHRINK, visible=False)
        self.layout = pn.Column(
            self.form, self._advice, self._findings, sizing_mode="stretch_both", styles=theme.SHRINK
        )

    def __panel__(self) -> pn.Column:
        return self.layout

    def query(self) -> Question:
        own = self.desk.sweep
        results = own.sweep.results if own and own.sweep else None
        return Question(results, self._is_running, self.term, self.sort_by, self.descending, self.workbench.dark)

    def draw(self, answer: Findings | None) -> None:
        experiment, own = self.workbench.experiment, self.desk.sweep
        if experiment is not self._offered:
            self._offered, self._advice.text = experiment, ADVICE if experiment else NO_EXPERIMENT
            self.form.content = {
                "settings": [each._asdict() for each in sweeping.settings(experiment)] if experiment else [],
                "batches": min(self.workbench.status.end or USUAL_BATCHES, USUAL_BATCHES),
                "last": own and own.form,
            }
        counts = {"done": answer.results.done, "total": len(answer.results.members)} if answer else {}
        self.form.progress = {"running": self._is_running, **counts}
        self._advice.visible, self._findings.visible = answer is None, answer is not None
        if answer and own and (drawn := (answer.results, answer.term, answer.rows, self.workbench.dark)) != self._drawn:
            self._drawn = drawn
            self._menu.param.update(options=[[each, score_title(each)] for each in _terms(answer.results)])
            self._menu.value = answer.term
            self.curves.draw(list(answer.lines.values()), answer.term.removeprefix(VALIDATION))
            self.table.content = _table(answer, own)
        self.table.content = self.table.content | {"order": [self.sort_by, self.descending]}

    def act(self, message: Any) -> None:
        action, own = message["do"], self.desk.sweep
        if action == "start":
            self._start(message["form"])
        elif action == "sort":
            self.sort_by, self.descending = str(message["by"]), bool(message["descending"])
        elif action == "cancel" and own:
            own.cancel()
        elif own and (sweep := own.sweep):
            if action == "open" and message["member"] in range(len(sweep.members)):
                member = sweep.members[int(message["member"])]
                self.workbench.switch(lambda: ListedRun(sweep.open(member)).ready())
            elif action == "download":
                self.table.hand_over(download(f"{own.title} sweep", ".csv", sweep_csv(sweep.results)))

    @property
    def _is_running(self) -> bool:
        return self.desk.sweep is not None and self.desk.sweep.is_running

    def _start(self, form: Any) -> None:
        workbench, before = self.workbench, self.desk.sweep
        if workbench.experiment is None or self._is_running:
            return
        try:
            new = sweeping.DeskSweep(workbench.experiment, form, workbench.status.run.backend.name)
        except ExperimentError as error:
            workbench.report(error)
            return
        self.desk.sweep, workbench.problem = new, ""
        self.desk.changed()
        # A refused sweep must not cost the results on show.
        new.started.add_done_callback(lambda _: None if new.sweep else setattr(self.desk, "sweep", before))
        workbench.when_done(new.started, lambda _: None)


def _terms(results: Results) -> list[str]:
    """What has a curve, with validation first."""
    validated = [name for member in results.members for name in member.validation if name != "batch"]
    names = list(dict.fromkeys(validated or [name for member in results.members for name in member.history]))
    return [VALIDATION + name for name in names if validated] + (names or ["loss"])


def _table(findings: Findings, own: sweeping.DeskSweep) -> dict[str, Any]:
    results = findings.results
    scores = sorted((name for name in results.scores if name != TIME), key=lambda name: not name.startswith(VALIDATION))
    places = {member: place for place, member in enumerate(results.members)}
    return {
        "title": own.title,
        "settings": [[path, own.labels.get(path, path)] for path in results.settings],
        "scores": [[name, score_title(name)] for name in scores],
        "rows": [
            {
                "colour": findings.lines[row].colour if row in findings.lines else "",
                "settings": [written_setting(value) for value in row.settings.values()],
                "outcome": row.outcome,
                "scores": [_score(row, name) for name in scores],
                "members": [
                    {"place": places[each]}
                    | {name: getattr(each, name) for name in ("seed", "label", "outcome", "message")}
                    for each in row.members
                ],
            }
            for row in findings.rows
        ],
    }


def _score(row: Row, name: str) -> list[str]:
    """The mean and its spread."""
    term = name.removeprefix(VALIDATION)
    spread = f" ± {row.spread[name] * series.meaning(term).factor:.2g}" if name in row.spread else ""
    return [written(term, row.mean[name]), spread] if name in row.scores else ["–", ""]
