"""`Workbench`: the state of one browser tab. Views read it and watch it, and know nothing of each other."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import param

from gradiator import Experiment, Run, Trainer
from gradiator.training.trainer import Status

log = logging.getLogger(__name__)

# Starting a run loads data and traces the model, which is too slow for the server's event loop.
_starter = ThreadPoolExecutor(max_workers=1, thread_name_prefix="gradiator-start")


class Inspection(NamedTuple):
    title: str
    rows: tuple[tuple[str, str], ...]
    note: str


class Workbench(param.Parameterized):
    """There is always a run: a new one replaces the old only once it is ready."""

    trainer: param.Parameter[Trainer] = param.Parameter(doc="Takes the commands for the current run.")
    status: param.Parameter[Status] = param.Parameter(doc="The trainer's latest status, set at most once a frame.")
    experiment: param.Parameter[Experiment | None] = param.Parameter(
        doc="What the current run was made from. Clone it to edit it."
    )
    starting = param.Boolean(doc="Whether a new run is being prepared.")
    speed = param.Number(None, allow_None=True, doc="Batches a second, or None for no limit.")
    dark = param.Boolean(doc="Whether the page has its dark theme.")
    filled: param.Parameter[object] = param.Parameter(doc="The view that fills the window, if any.")
    problem = param.String(doc="A failure that the page shows until it is dismissed.")
    inspection: param.Parameter[Inspection | None] = param.Parameter(
        doc="What the inspector shows, or None while it is closed."
    )

    def __init__(self, trainer: Trainer, **params: Any) -> None:
        status = trainer.status
        super().__init__(  # type: ignore[no-untyped-call]
            trainer=trainer, status=status, experiment=status.run.experiment, speed=trainer.speed, **params
        )
        self._next: Future[Trainer] | None = None
        self._orders: list[Callable[[Trainer], object]] = []  # for the run that is starting
        self.param.watch(lambda _: self.trainer.set_speed(self.speed), "speed")

    def start(self, experiment: Experiment) -> None:
        """Begin a new run from a copy of the experiment. If that fails, the page says why and the old run stays."""
        self._cancel_start()
        self._next = _starter.submit(trainer_for, experiment.clone())
        self.param.update(starting=True, problem="")

    def command(self, order: Callable[[Trainer], object]) -> None:
        """Give an order to the run that is starting, if one is, so that Play just after an edit is not lost."""
        if self._next is None:
            order(self.trainer)
        else:
            self._orders.append(order)

    def reset(self) -> None:
        """Go back to batch 0 of a new run with the same seed, and the end that the experiment planned."""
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
        return self.trainer.status is not self.status or (self._next is not None and self._next.done())

    def refresh(self) -> None:
        """Catch up with the background threads. The frame loop calls this."""
        if self._next is not None and self._next.done():
            started, orders, self._next, self._orders = self._next, self._orders, None, []
            self.starting = False
            if isinstance(error := started.exception(), Exception):
                self.report(f"The run could not start. {error}")
            else:
                self._switch_to(started.result())
                for order in orders:
                    order(self.trainer)
        if (status := self.trainer.status) is not self.status:
            self.status = status

    def close(self) -> None:
        """Stop training and give the device's memory back."""
        self._cancel_start()
        _retire(self.trainer)

    def _switch_to(self, trainer: Trainer) -> None:
        _retire(self.trainer)
        old, new = self.experiment, trainer.run.experiment
        # The speed on the slider survives an edit, unless the new experiment asks for another than the old did.
        speed = self.speed if old and new and old.speed == new.speed else trainer.speed
        trainer.set_speed(speed)
        self.param.update(trainer=trainer, status=trainer.status, experiment=new, speed=speed, inspection=None)

    def _cancel_start(self) -> None:
        if self._next is not None:
            self._next.cancel()


def trainer_for(experiment: Experiment) -> Trainer:
    run = experiment.start()
    run.record_validation()  # so that the curves begin with the untrained network's scores
    return experiment.trainer(run)


def number(value: float) -> str:
    """A value as the page writes it."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"


def _retire(trainer: Trainer) -> None:
    trainer.pause()
    trainer.ask(Run.release)
