"""`Workbench`: the state of one browser tab. Views read it and watch it, and know nothing of each other."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple

import param

from gradiator import Experiment, Run, Trainer
from gradiator.training.files.autosave import Recent
from gradiator.training.spec import ExperimentError
from gradiator.training.trainer import Status
from gradiator_app.runs.colours import RUN_COLOURS
from gradiator_app.runs.desk import Desk
from gradiator_app.runs.listed import ListedRun, Overlay, is_quick, trainer_for
from gradiator_app.runs.looks import Answered, Query, look
from gradiator_app.runs.registry import registry
from gradiator_app.sharing.limits import Full
from gradiator_app.sharing.people import Person

__all__ = ["Inspection", "Workbench", "number", "trainer_for"]

log = logging.getLogger(__name__)


PREREQUISITE_SECONDS = 8  # the least that a base or a teacher trains for, so that it can be watched
NOTICEABLE_SECONDS = 0.1


class Inspection(NamedTuple):
    title: str
    rows: tuple[tuple[str, str], ...]
    note: str


class Workbench(param.Parameterized):
    """There is always a run: a new one replaces the old only once it is ready."""

    trainer: param.Parameter[Trainer] = param.Parameter(doc="Takes the commands for the current run.")
    status: param.Parameter[Status] = param.Parameter(doc="The trainer's latest status, set at most once a frame.")
    position: param.Parameter[Status] = param.Parameter(doc="The same or newer, for what is quick to draw.")
    experiment: param.Parameter[Experiment | None] = param.Parameter(
        doc="What the current run was made from. Clone it to edit it."
    )
    overlays: param.Parameter[tuple[Overlay, ...]] = param.Parameter((), doc="The other runs that are not hidden.")
    colour = param.String(doc="The current run's colour, in the present theme.")
    revision = param.Integer(-1, doc="Changes with the list of runs, which is `desk.runs`.")
    starting = param.Boolean(doc="Whether a new run is being prepared.")
    preparing = param.String(doc="The title of the experiment that is starting, if that may take a while.")
    compiling = param.Boolean(doc="Whether the run is waiting for a step or a view to be compiled.")
    speed = param.Number(None, allow_None=True, doc="Batches a second, or None for no limit.")
    dark = param.Boolean(doc="Whether the page has its dark theme.")
    filled: param.Parameter[object] = param.Parameter(doc="The view that fills the window, if any.")
    problem = param.String(doc="A failure that the page shows until it is dismissed.")
    note = param.String(doc="News that is no failure, also shown until it is dismissed.")
    offer: param.Parameter[Recent | None] = param.Parameter(doc="An autosaved run that the page offers to continue.")
    inspection: param.Parameter[Inspection | None] = param.Parameter(
        doc="What the inspector shows, or None while it is closed."
    )
    leaving_for = param.String(doc="Set it to send the browser to another `?run=`.")

    can_command = True
    class_link = ""  # for a teacher to give out

    def __init__(self, runs: Desk | Trainer, **params: Any) -> None:
        super().__init__(**params)  # type: ignore[no-untyped-call]
        self.desk = Desk(ListedRun(runs.run, runs)) if isinstance(runs, Trainer) else runs
        self._next: Future[ListedRun] | None = None
        self._orders: list[Callable[[Trainer], object]] = []  # for the run that is starting
        self._awaited: list[tuple[Future[Any], Callable[[Any], object]]] = []
        self._next_sequel: Experiment | None = None  # what the run that is starting is the prerequisite of
        self.refresh()
        self.param.watch(self._apply_speed, "speed")
        self.param.watch(lambda _: self.param.update(**self._colours()), "dark")
        self._start_what_is_awaited()

    @property
    def person(self) -> Person:
        return self.desk.person

    @property
    def address(self) -> str:
        return self.desk.secret

    def _start_what_is_awaited(self) -> None:
        stand_in = self.desk.current
        if isinstance(stand_in.awaited, Experiment):
            self.start(stand_in.awaited)
        elif stand_in.awaited:
            self.switch(stand_in.awaited.ready)
            self.preparing = stand_in.awaited.name
            self._orders.append(lambda _: self.desk.delete(stand_in))

    def start(self, experiment: Experiment, base: Run | None = None) -> None:
        """Begin a new run from a copy of the experiment. If that fails, the page says why and the old run stays.

        If it needs a `base` and is given none, that is trained first, and the experiment becomes the `sequel`.
        """
        own, old = experiment.clone(), self.experiment
        # The speed on the slider survives an edit, unless the new experiment asks for another than the old did.
        speed = self.speed if old and old.speed == own.speed and not self.sequel else own.speed
        first = None if base else own.prerequisite()

        def prepare() -> ListedRun:
            if base:
                own.build_on(base)
            if first is None:
                return ListedRun.started(own, speed=speed)
            if problem := own.problem():
                raise ExperimentError(problem)
            return ListedRun.started(first, speed=max(first.total_batches() // PREREQUISITE_SECONDS, 1))

        self.switch(prepare)
        self._next_sequel, self.preparing = own if first else None, "" if is_quick(own) else own.title

    @property
    def sequel(self) -> Experiment | None:
        """The experiment that the current run is the base, teacher or first stage of."""
        recipe, experiment = self.desk.sequel or (None, None)
        return experiment if recipe is self.status.run.recipe else None

    def go_on(self) -> None:
        """Start and play the sequel, on the current run as it is."""
        if self.sequel and self._next is None:
            self.trainer.pause()
            self.start(self.sequel, base=self.status.run)
            base = self.desk.current
            self._orders += [Trainer.play, lambda _: self._put_away(base)]

    def _put_away(self, base: ListedRun) -> None:
        """Its curves are of another task, so they are hidden, and its sequel carries on in its colour."""
        base.colour, self.desk.current.colour = self.desk.current.colour, base.colour
        self.desk.show([base], False)

    def switch(self, prepare: Callable[[], ListedRun]) -> None:
        """Make current the run that `prepare` gets ready in the background, as in `switch(listed.ready)`."""
        desk = self.desk

        def within_limits() -> ListedRun:
            listed = prepare()
            if listed not in desk.runs:
                registry.check_room(desk.person, memory=listed.memory)
            return listed

        self._cancel_start()
        self._next, self._next_sequel = desk.starter.submit(within_limits), None
        self.param.update(starting=True, preparing="", problem="")

    def edit(self, **changes: Any) -> Future[Run]:
        """Edit the run at its tip. In its past this makes one fork, which becomes current. Failures go on the page."""
        run = self.trainer.run
        try:
            if run.batch < run.tip:
                registry.check_room(self.person)
            edited = self.trainer.edit(**changes)
        except Full as full:
            (edited := Future()).set_exception(full)
        self.when_done(edited, lambda _: None)
        return edited

    def look(self, query: Query) -> Answered:
        return look(self.trainer, query)

    def when_done[Result](self, future: Future[Result], then: Callable[[Result], object]) -> None:
        """Call `then(result)` in a later frame, or report the future's failure."""
        self._awaited.append((future, then))

    def command(self, order: Callable[[Trainer], object]) -> None:
        """Give an order to the run that is starting, if one is, so that Play just after an edit is not lost."""
        if self._next is None:
            order(self.trainer)
        else:
            self._orders.append(order)

    def reset(self) -> None:
        """Go back to batch 0 of a new run with the same seed, and the end that the experiment planned."""
        try:
            registry.check_room(self.person)
        except Full as full:
            self.report(full)
            return
        self.trainer.reset()
        self.trainer.ask(Run.record_validation)
        if self.experiment:
            self.trainer.set_end(**self.experiment.end())
        self.param.update(problem="", inspection=None)

    def report(self, message: str | Exception) -> None:
        """Show a failure on the page, as plain text."""
        if isinstance(message, Exception):
            log.debug("Reported on the page", exc_info=message)
        self.problem = str(message) or type(message).__name__

    def inspect(self, title: str, rows: Mapping[str, object] | Iterable[tuple[str, object]], note: str = "") -> None:
        """Open the inspector on named values, with a sentence below them. All of it is shown as plain text."""
        shown = tuple((name, number(v) if isinstance(v, float) else str(v)) for name, v in dict(rows).items())
        self.inspection = Inspection(title, shown, note)

    def shows(self, view: object) -> bool:
        """False while another view fills the window."""
        return self.filled is None or self.filled is view

    @property
    def stale(self) -> bool:
        """Whether `refresh` has anything to do."""
        futures = [self._next, *(future for future, _ in self._awaited)]
        moved = self._status_of(self.desk.trainer) is not self.status or self.desk.revision != self.revision
        return moved or self._is_compiling() != self.compiling or any(future and future.done() for future in futures)

    def refresh(self) -> None:
        """Catch up with the background threads, and with other tabs. The frame loop calls this."""
        if self._next is not None and self._next.done():
            started, orders, self._next, self._orders = self._next, self._orders, None, []
            self.desk.sequel = self.desk.current.awaited = None
            if isinstance(error := started.exception(), Exception):
                self.report(f"The run could not start. {error}")
            else:
                self.desk.select(started.result())
                if self._next_sequel:
                    self.desk.sequel = self.desk.trainer.run.recipe, self._next_sequel
                    self.desk.trainer.play()
                for order in orders:
                    order(self.desk.trainer)
        done = [each for each in self._awaited if each[0].done()]  # first, so that the status shows their effect
        self._follow_desk()
        if self.status.state == "finished":
            self.go_on()
        for future, then in done:
            self._awaited.remove((future, then))
            if isinstance(error := future.exception(), Exception):
                self.report(error)
            else:
                then(future.result())

    def announce(self) -> None:
        """Bring only the position up to date, as a pause must show before a whole frame could be drawn."""
        self.position = self.trainer.status

    def mark_watched(self) -> None:
        self.desk.mark_watched()

    def close(self) -> None:
        """The tab has gone. Its runs stay on the desk."""
        self._cancel_start()

    def _follow_desk(self) -> None:
        revision, trainer = self.desk.revision, self.desk.trainer
        status = self._status_of(trainer)
        news: dict[str, Any] = {} if status is self.status else {"status": status, "position": status}
        if trainer is not self.trainer:
            news |= {"trainer": trainer, "experiment": status.run.experiment, "inspection": None}
        if revision != self.revision:
            news |= {"revision": revision, **self._colours()}
        news |= self._news_of_speed("trainer" in news)
        if self.desk.notice:
            news["note"], self.desk.notice = self.desk.notice, ""
        if self._next is None and self.preparing:
            news["preparing"] = ""
        self.param.update(starting=self._next is not None, compiling=self._is_compiling(), **news)

    def _status_of(self, trainer: Trainer) -> Status:
        return trainer.status

    def _news_of_speed(self, is_new_run: bool) -> dict[str, Any]:
        trainer = self.desk.trainer
        is_set_elsewhere = trainer.speed != self.speed and trainer.wait(0)  # by another tab
        return {"speed": trainer.speed} if is_new_run or is_set_elsewhere else {}

    def _is_compiling(self) -> bool:
        since = self.desk.trainer.run.recipe.compiling_since
        return since is not None and time.perf_counter() - since > NOTICEABLE_SECONDS

    def _colours(self) -> dict[str, Any]:
        current = self.desk.current
        others = [listed for listed in self.desk.runs if listed is not current and not listed.hidden]
        overlays = tuple(listed.overlay(self.dark) for listed in others)
        return {"overlays": overlays, "colour": RUN_COLOURS[current.colour].on(self.dark)}

    def _apply_speed(self, _: object) -> None:
        if self.speed != self.trainer.speed or not self.trainer.wait(0):
            self.trainer.set_speed(self.speed)
            if self.desk.current.autosave_path:
                self.trainer.save()

    def _cancel_start(self) -> None:
        if self._next is not None:
            self._next.cancel()


def number(value: float) -> str:
    """A value as the page writes it."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"
