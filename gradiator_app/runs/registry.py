"""Every desk in this process, by its owner and its address. It pauses and releases those that nobody watches."""

import atexit
import gc
import logging
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from gradiator import Run, Trainer
from gradiator.training.files import autosave
from gradiator.training.files.archive import FileError
from gradiator_app.process import tidier
from gradiator_app.runs import stored
from gradiator_app.runs.desk import Desk, folder_of
from gradiator_app.runs.listed import ListedRun
from gradiator_app.sharing import limits
from gradiator_app.sharing.people import OWNER, Person

LEFT_AFTER_SECONDS = 5  # longer than a reload takes
PAUSE_AFTER_SECONDS = 60
RELEASE_AFTER_SECONDS = 15 * 60  # or at once, for all but the few that were left last
MOST_LINGERING = 4
ROUND_SECONDS = 1.0
EXIT_SECONDS = 1.5
UNWATCHED = (
    f"The run paused after {PAUSE_AFTER_SECONDS} seconds with nobody watching. "
    "To let it go on next time, tick “Keep training when I leave” under Compare."
)

log = logging.getLogger(__name__)


class Registry:
    def __init__(self) -> None:
        self._desks: dict[Path, Desk] = {}  # by their folders
        self._written: dict[Path, Mapping[str, Any] | None] = {}  # each desk's index, as it is on the disk
        self._lock = threading.RLock()

    def keep(self, desk: Desk) -> None:
        with self._lock:
            self._desks[desk.folder], desk.last_watched = desk, time.monotonic()

    def find(self, secret: str, person: Person = OWNER) -> tuple[Desk, list[str]] | None:
        """The live desk, or else the saved one, with what could not be brought back of it."""
        with self._lock:
            live = self._desks.get(folder_of(secret, person))
            found = (live, []) if live else stored.restore(secret, person, self.holders())
            if found:
                self.keep(found[0])
            return found

    def only_desk(self, person: Person, make: Callable[[], Desk]) -> tuple[Desk, list[str]]:
        """The desk of someone who has just one, which is made if they have none."""
        with self._lock:
            if folder_of(person.only_desk, person) not in self._desks:
                self.check_room(person)
            problems = []
            try:
                if found := self.find(person.only_desk, person):
                    return found
            except FileError as error:
                problems.append(f"{error} Open lists your runs.")
            self.keep(desk := make())
            return desk, problems

    def receive(self, person: Person, listed: ListedRun) -> None:
        """Make a run the current one on someone's only desk."""
        desk, _ = self.only_desk(person, lambda: Desk(listed, person=person))
        if listed is not desk.current:
            self.check_room(person, memory=listed.memory)
            desk.select(listed)
        desk.trainer.save()

    def check_room(self, person: Person, runs: int = 1, memory: int = 0) -> None:
        limits.check_runs(person, list(self._desks.values()), runs, memory)

    def desk_for(self, run: Run) -> Desk:
        """A desk whose current run is this one: the desk that lists it already, or a new one."""
        for desk in list(self._desks.values()):
            if listed := next((each for each in desk.runs if each.source is run), None):
                desk.select(listed.ready())
                desk.trainer.pause()  # which publishes what Python has done to the run since
                return desk
        # The page could not open the autosave of a run that needs its author's code.
        desk = Desk(ListedRun(run, None if run.experiment else Trainer(run)).ready())
        desk.is_from_python = True
        self.keep(desk)
        return desk

    def holders(self) -> dict[Path, Desk]:
        """The desk that writes each autosave. No second one may, or they would overwrite each other."""
        desks = list(self._desks.values())
        return {path: desk for desk in desks for listed in desk.runs if (path := listed.autosave_path)}

    def look_after(self, now: float) -> None:
        desks = list(self._desks.values())
        overgrown = limits.overgrown(desks)
        left = [desk for desk in desks if now - desk.last_watched > LEFT_AFTER_SECONDS]
        lingering = sorted(left, key=lambda desk: desk.last_watched)[-MOST_LINGERING:]
        for desk in desks:
            unwatched, is_running = now - desk.last_watched, desk.trainer.state == "running"
            self._write(desk)
            if is_running and unwatched > PAUSE_AFTER_SECONDS and not desk.keeps_training:
                desk.rest(UNWATCHED)
            elif is_running and desk in overgrown:
                desk.rest(overgrown[desk])
            elif not is_running and desk in left and not desk.is_from_python:
                if unwatched <= RELEASE_AFTER_SECONDS and (desk in lingering or desk.is_sweeping):
                    desk.trainer.ask(Run.release)
                else:
                    self._release(desk)

    def close(self) -> None:
        """Pause and save everything, and let go of it."""
        desks, deadline = list(self._desks.values()), time.monotonic() + EXIT_SECONDS
        for desk in desks:
            desk.close()
        for desk in desks:
            desk.trainer.wait(max(deadline - time.monotonic(), 0))
            self._write(desk)
        autosave.flush()
        with self._lock:
            self._desks, self._written = {}, {}

    def start(self) -> None:
        """Look after the desks from now on, and save them when the program ends."""
        threading.Thread(target=self._serve, name="gradiator-registry", daemon=True).start()
        atexit.register(self.close)
        atexit.register(gc.freeze)  # collecting every object of Panel and Bokeh would take most of the time to exit

    def _serve(self) -> None:
        while True:
            time.sleep(ROUND_SECONDS)
            try:
                tidier.tidy_if_due()
                self.look_after(time.monotonic())
            except Exception:  # the thread must live on for the other desks
                log.exception("Could not look after the unwatched runs")

    def _write(self, desk: Desk) -> None:
        with self._lock:
            index, problem = stored.index_of(desk), ""
            try:
                if index and index != self._written.get(desk.folder):
                    stored.write(desk, index)
                    self._written[desk.folder] = index
            except FileError as error:
                problem = str(error)
        if problem != desk.save_error:
            desk.save_error = problem
            desk.changed()

    def _release(self, desk: Desk) -> None:
        if desk.keeps_training and desk.is_sweeping:
            return
        last_watched = desk.last_watched
        desk.close()
        if not (desk.trainer.wait(ROUND_SECONDS) and autosave.flush(ROUND_SECONDS)):
            return
        if unsaved := desk.unsaved():  # then memory holds the only copy
            for trainer in unsaved:
                trainer.save()
            return
        with self._lock:
            if desk.last_watched == last_watched and not desk.save_error:
                self._desks.pop(desk.folder, None)
                self._written.pop(desk.folder, None)
                tidier.has_work = True


registry = Registry()
registry.start()
