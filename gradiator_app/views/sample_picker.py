"""Choosing the sample that a view shows: a pinned one, or the first of each coming batch."""

import functools
import random
from dataclasses import dataclass

import numpy as np
import panel as pn

from gradiator import Run
from gradiator.data.dataset import Split
from gradiator.graph import INT, Array
from gradiator_app.forms import Field, Form
from gradiator_app.widgets import Button, Menu
from gradiator_app.workbench import Workbench

SPLITS: dict[Split, str] = {"train": "Training set", "validation": "Validation set"}


@dataclass(frozen=True)
class Sample:
    split: Split = "train"
    row: int | None = 0  # None follows the batch

    def within(self, run: Run) -> tuple[Split, int]:
        """A pin outlives its run, so it may point past the end of the data."""
        if self.row is None:
            return "train", int(run.next_rows()[0])
        split = self.split if run.data.size(self.split) else "train"
        return split, self.row % run.data.size(split)


def in_turns(classes: Array) -> Array:
    """All the rows, with the classes evenly mixed, since data often comes sorted by class."""
    _, which, counts = np.unique(classes, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(which, kind="stable")) - (np.cumsum(counts) - counts)[which]
    return np.argsort(ranks / counts[which], kind="stable")


class SamplePicker(pn.viewable.Viewer):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.workbench, self.sample = workbench, Sample()
        self._split: Split = "train"
        self._row = 0
        self.splits = Menu(
            self._pick_split,
            label="Sample from",
            look="quiet",
            hint="The network learns from the training set, and never from the validation set.",
        )
        self.number = Form(self._type_row, look="inline", align="center")
        self.follow = Button(
            self._toggle_following,
            label="Follow the batch",
            look="quiet",
            pressed=False,
            hint="Show the first sample of each coming batch, in place of one pinned sample.",
        )
        self.previous, self.next, self.random = (
            Button(action, label=label, hint=label, icon=icon, look="quiet bare")
            for action, label, icon in (
                (functools.partial(self._move, -1), "Previous sample", "chevron_left"),
                (functools.partial(self._move, 1), "Next sample", "chevron_right"),
                (self._jump, "Random sample", "shuffle"),
            )
        )
        self.layout = pn.Row(
            self.splits, self.number, self.previous, self.next, self.random, self.follow, styles={"gap": "4px"}
        )

    def __panel__(self) -> pn.Row:
        return self.layout

    def draw(self, split: Split, row: int) -> None:
        """Say which sample is drawn."""
        if self.sample.row is None:
            self._split, self._row = split, row
        else:  # the pin may have moved on since that one was asked for
            self._split, self._row = self.sample.within(self.workbench.status.run)
        data, last = self.workbench.status.run.data, self._size() - 1
        self.splits.param.update(options=[each for each in SPLITS.items() if data.size(each[0])], value=self._split)
        hint = f"The sample's number, from 0 to {last:,}."
        self.number.draw([Field("row", "Sample", hint, str(self._row), low=0, high=last, step=1)])
        self.follow.pressed = self.sample.row is None

    def _size(self) -> int:
        return self.workbench.status.run.data.size(self._split)

    def _pin(self, split: Split, row: int) -> None:
        self.sample = Sample(split, row)
        self.draw(split, row)

    def _pick_split(self, split: str) -> None:
        self._pin("validation" if split == "validation" else "train", 0)

    def _move(self, by: int) -> None:
        order = in_turns(self._classes())
        self._pin(self._split, int(order[(np.argmax(order == self._row) + by) % len(order)]))

    def _jump(self) -> None:
        classes = self._classes()
        if others := np.flatnonzero(classes != classes[self._row % len(classes)]).tolist():
            self._pin(self._split, random.choice(others))
        else:
            self._move(random.randrange(1, max(self._size(), 2)))

    def _classes(self) -> Array:
        """Each row's class. Data without classes counts as one."""
        labels = self.workbench.status.run.data.columns(self._split).get("labels")
        return (
            labels if labels is not None and labels.ndim == 1 and labels.dtype == INT else np.zeros(self._size(), INT)
        )

    def _type_row(self, _: str, typed: object) -> None:
        row = min(max(int(typed), 0), self._size() - 1) if isinstance(typed, int | float) else self._row
        self._pin(self._split, row)

    def _toggle_following(self) -> None:
        self.sample = Sample(self._split, self._row) if self.sample.row is None else Sample(row=None)
        self.draw(self._split, self._row)
