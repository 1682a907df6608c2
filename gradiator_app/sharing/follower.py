"""`Follower`: the state of a tab that follows the teacher. It holds nothing that could change the teacher's runs."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, cast

from gradiator import Run, Trainer
from gradiator.training.onlooker import Onlooker
from gradiator.training.trainer import Status
from gradiator_app.background import Background
from gradiator_app.runs.desk import Desk
from gradiator_app.runs.listed import ListedRun, note_plan
from gradiator_app.runs.looks import Answered, Query
from gradiator_app.runs.registry import registry
from gradiator_app.sharing.focus import Focus
from gradiator_app.sharing.people import CLASS, OWN_DESK, Person
from gradiator_app.workbench import Workbench

READ_ONLY = "This is the teacher's run. To change it, take your own copy."


class Window:
    """What a class sees of the teacher's desk: the current run, and the other curves that the teacher trained."""

    sequel, notice, save_error = None, "", ""

    def __init__(self, desk: Desk) -> None:
        self._desk, self.relay = desk, desk.relay
        self._onlooker: tuple[Trainer, Onlooker] | None = None

    @property
    def trainer(self) -> Onlooker:
        if self._onlooker is None or self._onlooker[0] is not self._desk.trainer:
            self._onlooker = (trainer := self._desk.trainer), Onlooker(trainer)
        return self._onlooker[1]

    @property
    def current(self) -> ListedRun:
        return self._desk.current

    @property
    def runs(self) -> list[ListedRun]:
        """An opened file may be another student's hand-in."""
        return [each for each in self._desk.runs if each is self.current or not (each.hidden or each.opened_as)]

    @property
    def revision(self) -> int:
        return self._desk.revision

    @property
    def focus(self) -> Focus | None:
        return self._desk.focus

    def unsaved(self) -> list[Trainer]:
        return []

    def mark_watched(self) -> None:
        self._desk.mark_watched()

    def copy(self) -> Future[Run]:
        """A fork at the current batch, with the teacher's end and speed, but no answers to a lesson."""
        trainer = self._desk.trainer

        def fork(run: Run) -> Run:
            copy = run.fork()
            copy.tags = {}
            note_plan(copy, trainer)
            return copy

        return self.trainer.ask(fork)


class Follower(Workbench):
    can_command = False

    def __init__(self, teachers_desk: Desk, student: Person) -> None:
        self.window, self._student, self._is_copying = Window(teachers_desk), student, False
        super().__init__(cast(Desk, self.window))  # views read both alike, and any command that reaches it fails

    @property
    def person(self) -> Person:
        return self._student

    @property
    def address(self) -> str:
        return CLASS

    def take_copy(self) -> None:
        """Put the run on the student's own desk, and go there."""
        if self._is_copying:
            return
        self._is_copying, copying = True, self.window.copy()

        def keep() -> None:
            try:
                registry.receive(self.person, ListedRun(copying.result()).ready())
            except Exception:
                self._is_copying = False
                raise

        self.when_done(Background("copy", True).submit(keep), lambda _: self.param.update(leaving_for=OWN_DESK))

    def look(self, query: Query) -> Answered:
        return self.window.relay.look(self.window.trainer, query)

    def command(self, order: Callable[[Trainer], object]) -> None:
        self.note = READ_ONLY

    def switch(self, prepare: Callable[[], ListedRun]) -> None:
        self.note = READ_ONLY

    def _start_what_is_awaited(self) -> None:
        """The teacher's own tab does."""

    def _status_of(self, trainer: Trainer) -> Status:
        return self.window.relay.steadied(trainer.status)

    def _news_of_speed(self, is_new_run: bool) -> dict[str, Any]:
        return {}
