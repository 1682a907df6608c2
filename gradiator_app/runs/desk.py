"""`Desk`: one person's runs, and which of them is current. Any number of tabs may show it, or none."""

import functools
import itertools
import secrets
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gradiator import Experiment, Run, Trainer
from gradiator.training.files import autosave
from gradiator.training.recipe import Recipe
from gradiator_app.background import Background
from gradiator_app.runs.colours import RUN_COLOURS
from gradiator_app.runs.listed import ListedRun, note_plan
from gradiator_app.runs.sweeping import DeskSweep
from gradiator_app.sharing.people import OWNER, Person, hashed
from gradiator_app.sharing.relay import Relay

if TYPE_CHECKING:
    from gradiator_app.sharing.focus import Focus

JOBS = ("start", "read", "data")


def folder_of(secret: str, person: Person) -> Path:
    return person.folder / "desks" / hashed(secret)


class Desk:
    """Only the current run trains. The event loop and the device's thread both change the list."""

    def __init__(self, first: ListedRun, secret: str = "", person: Person = OWNER) -> None:
        self.person = person
        self.secret = secret or person.only_desk or secrets.token_urlsafe(16)  # the `?run=` of its address
        self.folder = folder_of(self.secret, person)
        # One starts and resumes runs, one reads and checks files, and one may spend minutes on a download.
        self.starter, self.reader, self.preparer = (Background(name, person.is_guest) for name in JOBS)
        self.runs: tuple[ListedRun, ...] = (first,)
        self.current = first
        self.revision = 0  # counts the changes, so that a tab can tell when to draw
        self.sequel: tuple[Recipe, Experiment] | None = None  # what starts once a run of that recipe has finished
        self.progress: dict[str, Any] = {}  # through lessons, as JSON; see `Classroom`
        self.sweep: DeskSweep | None = None  # the latest
        self.keeps_training = False  # while nobody watches
        self.is_from_python = False  # then it is never freed, as no file could bring its code back
        self.last_watched = time.monotonic()
        self.notice = ""  # for the next tab that looks
        self.focus: Focus | None = None  # what the teacher is showing
        self.relay = Relay()  # for the class
        self.save_error = ""  # why the list itself could not be saved
        self._lock = threading.RLock()
        self._follow(first)

    @property
    def trainer(self) -> Trainer:
        with self._lock:
            assert self.current.trainer
            return self.current.trainer

    @property
    def memory(self) -> int:
        """The bytes that its runs and their data hold."""
        sources = [listed.source for listed in self.runs]
        datasets = {id(each.data): each.data for each in sources if isinstance(each, Run)}
        return sum(listed.memory for listed in self.runs) + sum(data.nbytes for data in datasets.values())

    @property
    def is_sweeping(self) -> bool:
        return self.sweep is not None and self.sweep.is_running

    def mark_watched(self) -> None:
        self.last_watched = time.monotonic()

    def find(self, key: object) -> ListedRun | None:
        return next((listed for listed in self.runs if listed.key == key), None)

    def unsaved(self) -> list[Trainer]:
        """The trainers whose last autosave failed."""
        return [each.trainer for each in self.runs if each.trainer and each.trainer.status.save_error]

    def changed(self) -> None:
        with self._lock:
            self.revision += 1

    def add(self, listed: ListedRun) -> None:
        """List a run, in the colour that is least used. Tabs draw it after the next `changed`."""
        with self._lock:
            used = [each.colour for each in self.runs]
            listed.colour = min(range(len(RUN_COLOURS)), key=used.count)
            self.runs += (listed,)

    def select(self, listed: ListedRun) -> None:
        """Make a run current. It must be `ready`. One that is new to the list takes the place of an untouched one."""
        with self._lock:
            if listed is not self.current:
                self._set_aside(self.trainer)
                self._make_current(listed)

    def rename(self, listed: ListedRun, name: str) -> None:
        listed.source.name = name
        if listed.trainer and listed.autosave_path:
            listed.trainer.save()
        self.changed()

    def show(self, runs: Iterable[ListedRun], shown: bool) -> None:
        for listed in runs:
            listed.hidden = not shown
        self.changed()

    def delete(self, listed: ListedRun) -> None:
        """Also from the disk. The current run gives way to another, or else to a fresh start."""
        with self._lock:
            if listed is self.current:
                other = next((each for each in reversed(self.runs) if each is not listed and each.trainer), None)
                if other is None:
                    self.trainer.reset()
                    self.trainer.ask(Run.record_validation)
                    self.trainer.ask(lambda _: self.delete(listed))
                    return
                self.select(other)
            self.runs = tuple(each for each in self.runs if each is not listed)
            self.changed()
        if listed.trainer:
            listed.trainer.ask(lambda _: self._erase(listed))  # after any save that is still to come
        else:
            self._erase(listed)

    def rest(self, notice: str = "") -> None:
        """Pause, which saves, and give the device's memory back."""
        self.notice = notice or self.notice
        self._set_aside(self.trainer)

    def close(self) -> None:
        """End everything that is under way."""
        self.rest()
        if self.sweep:
            self.sweep.cancel()

    def _erase(self, listed: ListedRun) -> None:
        if path := listed.autosave_path:
            autosave.forget(path)
        if listed.file and listed.file.parent == self.folder and all(each.file != listed.file for each in self.runs):
            listed.file.unlink(missing_ok=True)

    def _set_aside(self, trainer: Trainer) -> None:
        def settle(run: Run) -> None:
            if trainer.state == "running" or trainer.status.seeking:  # a pause would autosave a run only looked at
                trainer.pause()
                trainer.ask(settle)
            else:
                run.release()
                self.changed()

        trainer.ask(settle)

    def _make_current(self, listed: ListedRun) -> None:
        if listed not in self.runs:
            if self.current.is_untouched:
                self.runs = tuple(each for each in self.runs if each is not self.current)
            if listed.file is None:
                listed.source.name = self._unused(listed.name)
            self.add(listed)
        if (data := listed.data_name) != self.current.data_name:  # curves on other data would only squash the axes
            self.show([each for each in self.runs if each.data_name != data], False)
        self.current, listed.hidden = listed, False
        self._follow(listed)
        self.changed()

    def _unused(self, name: str) -> str:
        names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
        return next(each for each in names if all(each != listed.name for listed in self.runs))

    def _follow(self, listed: ListedRun) -> None:
        trainer = listed.trainer
        assert trainer
        trainer.goes_first, trainer.saves_within = self.person.role == "teacher", self.person.folder
        trainer.on_replace = functools.partial(self._replaced, listed, trainer)
        trainer.on_save = lambda: note_plan(trainer.run, trainer)

    def _replaced(self, old: ListedRun, trainer: Trainer) -> None:
        """The Trainer went on with a fork or a fresh start. The run it left stays listed, with a Trainer of its own."""
        left, run = old.resumed(), trainer.run
        note_plan(left, trainer)
        left.release()
        if run.experiment and not run.tip and not run.edits:
            run.name = run.experiment.title  # a fork's name tells of edits that a fresh start lacks
        with self._lock:
            new, old.trainer = ListedRun(run, trainer), None
            old.ready()
            if old is self.current:
                self._make_current(new)
            else:
                self.add(new)
                self.changed()
