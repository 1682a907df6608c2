"""Runs side by side, in words: what each one scored, and the settings in which they differ."""

import itertools
from collections.abc import Sequence

import numpy as np

from gradiator import Run
from gradiator.training.files.reading import SavedRun
from gradiator_app.runs.listed import printable

LAST_BATCHES = 50  # training scores are means over these
MOST_COLUMNS, LONGEST_SETTING = 60, 400  # a file may claim any number of settings, of any length
TIME, BATCHES, VALIDATION = "seconds", "batches", "validation "


def results(run: Run | SavedRun) -> dict[str, float]:
    """The scores at the last recorded batch, from the record alone."""
    history, validation = run.history, run.validation
    terms = [name for name in validation if name != "batch"][: MOST_COLUMNS // 2]
    scores: dict[str, float] = {BATCHES: history.rows}
    if validation.rows:
        scores |= {VALIDATION + name: float(validation[name][-1]) for name in terms}
    if history.rows:
        scores |= {name: float(history[name][-LAST_BATCHES:].mean(dtype=float)) for name in terms}
        scores[TIME] = float(history[TIME].sum(dtype=float))
    return {name: score for name, score in scores.items() if np.isfinite(score)}


def settings(run: Run | SavedRun) -> dict[str, str]:
    edits = "; ".join(f"{edit.description} at {edit.batch}" for edit in run.edits)
    described = dict(itertools.islice(run.describe().items(), MOST_COLUMNS))
    described.pop("edited by hand", None)  # these are among the edits
    return {
        printable(name, 40): printable(value, LONGEST_SETTING)
        for name, value in (described | {"edits": edits or "none"}).items()
    }


def differing(all_settings: Sequence[dict[str, str]]) -> list[str]:
    """The names of the settings that are not the same in every run."""
    names = dict.fromkeys(name for each in all_settings for name in each)
    differ = [name for name in names if len({each.get(name) for each in all_settings}) > 1]
    return sorted(differ, key=lambda name: name == "edits")[:MOST_COLUMNS]
