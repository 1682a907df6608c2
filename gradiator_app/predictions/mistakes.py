"""Where the network goes wrong: the confusion matrix or the fit, beside the samples behind it."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import panel as pn

from gradiator import Run
from gradiator.data.dataset import Split
from gradiator.training.objectives import SQUARED
from gradiator.training.views.predictions import NothingToPredict, Predictions, predictions_of
from gradiator_app.predictions.fit import Fit
from gradiator_app.predictions.parts import Gallery, Matrix
from gradiator_app.predictions.samples import gallery
from gradiator_app.theme import SHRINK
from gradiator_app.views.sample_picker import SPLITS
from gradiator_app.widgets import Menu, Text
from gradiator_app.wording import class_names, moment
from gradiator_app.workbench import Workbench, number

MOST_CLASSES = 12
REST = 5  # while playing, training gets this many times as long as the last scoring took
LEAST_REST = 0.25  # seconds; samples that change places any faster cannot be read


class Scorer:
    """Remembers its last answer, and gives it again while playing until training has had its share of the time."""

    def __init__(self) -> None:
        self._answer: Predictions | str = ""  # or why there are none
        self._subject: object = None
        self._version: object = None
        self._due = 0.0

    def score(self, run: Run, split: Split, playing: bool) -> Predictions | str:
        split = split if run.data.size(split) else "train"
        started, version = time.perf_counter(), (run.batch, len(run.edits))
        if (run, split) != self._subject or (version != self._version and not (playing and started < self._due)):
            try:
                self._answer = predictions_of(run, split)
            except NothingToPredict as reason:
                self._answer = str(reason)
            self._subject, self._version, now = (run, split), version, time.perf_counter()
            self._due = now + max(REST * (now - started), LEAST_REST)
        return self._answer


@dataclass(frozen=True)
class Question:
    scorer: Scorer
    split: Split
    playing: bool  # so that a pause makes a new question, which gets the scores of that very batch

    def __call__(self, run: Run) -> Predictions | str:
        return self.scorer.score(run, self.split, self.playing)


class Mistakes:
    label, hint = "Mistakes", "Compare the network's answers with the true labels."

    def __init__(self, workbench: Workbench) -> None:
        self.workbench, self._scorer = workbench, Scorer()
        self._split: Split = "validation"
        self._scores: Predictions | str = ""
        self._data = workbench.status.run.data
        self._cell: tuple[int, int] | None = None
        self.splits = Menu(self._pick_split, label="Samples to score", look="quiet", hint="Which samples are scored.")
        self.summary = Text(look="accent")
        self.moment = Text(
            look="muted", hint="While playing, scores are refreshed at intervals, to spare the training."
        )
        self.tools: list[object] = [self.splits, self.summary, pn.HSpacer(), self.moment]
        self.matrix, self.gallery = Matrix(self._open), Gallery(self._open)
        self.reason = Text(look="wrap muted centred", sizing_mode="stretch_width", visible=False)
        self._fit_place = pn.Row(sizing_mode="stretch_both", styles=SHRINK | {"flex": "1.8 1 0"}, visible=False)
        self.layout = pn.Row(
            self._fit_place,
            self.matrix,
            self.gallery,
            self.reason,
            sizing_mode="stretch_both",
            styles=SHRINK | {"gap": "1em"},
        )
        # Now, not with the first answer: Bokeh loses children that are added to a layout while it is building it.
        if getattr(workbench.status.run.recipe.objective, "task", None) == SQUARED:
            _ = self.fit

    @cached_property
    def fit(self) -> Fit:
        fit = Fit(self.workbench)
        self._fit_place.append(fit.layout)
        return fit

    def query(self) -> Question:
        return Question(self._scorer, self._split, self.workbench.trainer.state == "running")

    def draw(self, scores: Predictions | str) -> None:
        if scores is self._scores:
            return
        data = self.workbench.status.run.data
        self._scores, self._data, self._cell = scores, data, self._cell if data is self._data else None
        is_scored = isinstance(scores, Predictions)
        self.reason.param.update(text="" if is_scored else scores, visible=not is_scored)
        self.gallery.visible = self.splits.visible = self.summary.visible = self.moment.visible = is_scored
        self.matrix.visible = isinstance(scores, Predictions) and scores.probabilities is not None
        is_fit = is_scored and not self.matrix.visible
        self._fit_place.visible = is_fit
        if isinstance(scores, Predictions):
            self.splits.param.update(
                options=[each for each in SPLITS.items() if data.size(each[0])], value=scores.split
            )
            self.moment.text, self.summary.text = moment(scores.batch), summary(scores, data.size(scores.split))
            if is_fit:
                self.fit.draw(scores, data)
            self._draw_samples(scores)

    def _draw_samples(self, scores: Predictions) -> None:
        if scores.probabilities is None:
            self._cell = None
        else:
            names, classes = class_names(self._data, scores.probabilities.shape[1]), scores.most_confused(MOST_CLASSES)
            self.matrix.content = {
                "classes": classes.tolist(),
                "names": [names[each] for each in classes],
                "counts": scores.confusion(classes).tolist(),
                "totals": (scores.true == classes[:, None]).sum(1).tolist(),
                "part": f"the {len(classes)} most confused of {len(names):,} classes" * (len(classes) < len(names)),
                "opened": self._cell,
            }
        self.gallery.content = gallery(scores, self._data, self._cell)

    def _open(self, cell: Any) -> None:
        """A second click on a cell, like anything that is no cell, goes back to the worst mistakes."""
        classes = self.matrix.content.get("classes", [])
        is_cell = isinstance(cell, list) and len(cell) == 2 and all(each in classes for each in cell)
        self._cell = (int(cell[0]), int(cell[1])) if is_cell and tuple(cell) != self._cell else None
        if isinstance(self._scores, Predictions):
            self._draw_samples(self._scores)

    def _pick_split(self, split: str) -> None:
        self._split = "train" if split == "train" else "validation"


def summary(scores: Predictions, size: int) -> str:
    count = len(scores.rows)
    samples = f"{count:,} samples" if count == size else f"{count:,} of the {size:,} samples"
    if scores.probabilities is None:
        return f"off by {number(float(scores.errors.mean()))} on average, on {samples}"
    return f"{(scores.true == scores.predicted).mean():.1%} right on {samples}"
