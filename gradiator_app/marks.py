"""The places on a run's timeline where something happened, or will: its edits and its breakpoints."""

import itertools
import re
from typing import NamedTuple

from gradiator import Run
from gradiator.training.breakpoints import Breakpoint
from gradiator_app.pictures.flow_words import layer_titles

# As in "of layer 2", "froze 0, 3" and "3.weight[0, 1]".
LAYER_NAMES = re.compile(r"(?:(?<=layer )|(?<=froze )|(?<=initialised ))\d+(?:, \d+\b(?!\.\w))*|\b\d+\.(?=weight|bias)")


class Mark(NamedTuple):
    batch: int
    kind: str  # "edit" or "breakpoint"
    text: str


def edit_marks(run: Run) -> list[Mark]:
    """Edits made at the same batch share a mark, as one would hide the other."""
    return [
        Mark(batch, "edit", f"Edit at batch {batch:,}: {retitled('; '.join(e.description for e in edits), run)}")
        for batch, edits in itertools.groupby(run.edits, lambda edit: edit.batch)
    ]


def breakpoint_marks(run: Run) -> list[Mark]:
    places = [(_place(each, run), each) for each in run.breakpoints]
    return [Mark(batch, "breakpoint", in_words(each, run)) for batch, each in places if batch is not None]


def in_words(breakpoint: Breakpoint, run: Run) -> str:
    was_met = breakpoint.met_at is not None and breakpoint.watch != "batch"
    return retitled(f"Stop {breakpoint}", run) + (f" (met at batch {breakpoint.met_at:,})" if was_met else "")


def retitled(text: str, run: Run) -> str:
    """The engine names a stack's layers from 0, with activations among them. This gives them their cards' titles."""

    def replace(found: re.Match[str]) -> str:
        titles, names = layer_titles(run), found[0].removesuffix(".").split(", ")
        return ", ".join(titles.get(name, name) for name in names) + " " * found[0].endswith(".")

    return LAYER_NAMES.sub(replace, text)


def _place(breakpoint: Breakpoint, run: Run) -> int | None:
    if breakpoint.met_at is not None or breakpoint.at is None:
        return breakpoint.met_at
    if breakpoint.watch == "batch":
        return breakpoint.at
    return run.batch + ahead if (ahead := run.batches_until_epoch(breakpoint.at)) else None
