"""`ListedRun`: one run in a person's list, whether it can train or is so far only what a file recorded."""

import contextlib
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gradiator import Experiment, Run, Trainer
from gradiator.training.files.reading import Mark, SavedRun, open_runs
from gradiator.training.history import History
from gradiator.training.text_spec import TextSpec
from gradiator.training.timeline import Edit
from gradiator_app.runs.colours import RUN_COLOURS

PLAN = "plan"  # the tag that holds a run's end and speed
LONGEST_NAME, LONGEST_NOTES = 100, 5000


@dataclass(frozen=True, eq=False)
class Overlay:
    """Another run, as the curves draw it."""

    name: str
    colour: str
    history: History
    validation: History
    edits: Sequence[Edit | Mark]


@dataclass(eq=False)
class ListedRun:
    source: Run | SavedRun
    trainer: Trainer | None = None  # from when it is first selected
    file: Path | None = None  # where it was read from
    place: int = 0  # among that file's runs
    saves_to_file: bool = False  # True for an autosave, which goes on in the same file
    colour: int = 0
    hidden: bool = False
    author: str = ""
    notes: str = ""
    opened_as: str = ""  # the name of the uploaded file
    unpacked: int = 0  # its share of the bytes that the file holds in memory
    awaited: Experiment | ListedRun | None = None  # what this run stands in for, until a tab has started that
    key: str = field(default_factory=lambda: secrets.token_hex(6))  # what the browser calls it

    @classmethod
    def started(cls, experiment: Experiment, **options: Any) -> ListedRun:
        trainer = trainer_for(experiment, **options)
        return cls(trainer.run, trainer)

    @classmethod
    def opening(cls, experiment: Experiment) -> ListedRun:
        """For a page that is loading, which must not wait for a download, a tokenizer or a base."""
        return cls.started(experiment) if is_quick(experiment) else cls.standing_in_for(experiment)

    @classmethod
    def standing_in_for(cls, awaited: Experiment | ListedRun) -> ListedRun:
        listed = cls.started(Experiment.load())
        listed.awaited = awaited
        return listed

    @classmethod
    def autosaved(cls, path: Path, saves_to_file: bool) -> ListedRun:
        return cls(open_runs(path).runs[0], file=path, saves_to_file=saves_to_file).ready()

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def data_name(self) -> str:
        return str(self.source.describe().get("data")).rpartition(", ")[0]  # less the number of rows

    @property
    def is_untouched(self) -> bool:
        return self.file is None and not self.source.tip and not self.source.edits

    @property
    def autosave_path(self) -> Path | None:
        if isinstance(self.source, Run):
            return self.source.autosave_path
        return self.file if self.saves_to_file else None

    @property
    def memory(self) -> int:
        return self.source.memory if isinstance(self.source, Run) else self.unpacked

    def overlay(self, dark: bool) -> Overlay:
        run, name = self.source, f"{self.author}: {self.name}" if self.author else self.name
        return Overlay(name, RUN_COLOURS[self.colour].on(dark), run.history, run.validation, run.edits)

    def resumed(self) -> Run:
        """The run itself. This is slow the first time, and raises FileError if it needs its author's own code."""
        if isinstance(self.source, SavedRun):
            run = self.source.resume()
            if run.experiment and self.source.is_text:
                run.experiment.dataset()  # which is cached, so that the sidebar need not tokenise it
            run.autosave_path = self.autosave_path
            self.source = run
        return self.source

    def ready(self) -> ListedRun:
        """Give it a Trainer, with the end and speed that it last had."""
        if self.trainer is None:
            self.trainer = _trainer_as_planned(self.resumed())
        return self


def is_quick(experiment: Experiment) -> bool:
    """Whether it starts with no text to read and no other run to train."""
    return not isinstance(experiment.data, TextSpec) and experiment.prerequisite() is None


def trainer_for(experiment: Experiment, **options: Any) -> Trainer:
    run = experiment.start()
    run.record_validation()  # so that the curves begin with the untrained network's scores
    return experiment.trainer(run, autosave=True, **options)


def note_plan(run: Run, trainer: Trainer) -> None:
    run.tags = {**run.tags, PLAN: {**trainer.ends, "speed": trainer.speed}}


def printable(text: object, longest: int) -> str:
    """Someone's words, on one line and of a length that fits a table."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text)[:longest]).strip()


def _trainer_as_planned(run: Run) -> Trainer:
    with contextlib.suppress(LookupError, TypeError, ValueError):  # anyone may have written the tags
        plan = run.tags[PLAN]
        return Trainer(run, epochs=plan["epochs"], batches=plan["batches"], speed=plan["speed"], autosave=True)
    return run.experiment.trainer(run, autosave=True) if run.experiment else Trainer(run, autosave=True)
