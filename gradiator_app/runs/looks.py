"""Putting a view's query to a run."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from gradiator import Run, Trainer
from gradiator.training.onlooker import Onlooker

Query = Callable[[Run], Any]


class Moment(NamedTuple):
    run: Run
    batch: int
    edits: int

    @classmethod
    def of(cls, run: Run) -> Moment:
        return cls(run, run.batch, len(run.edits))


Answered = Future[tuple[Moment, Any]]


def look(trainer: Trainer | Onlooker, query: Query) -> Answered:
    """The answer, with the moment that it tells of, since a playing run moves on before it is asked."""
    return trainer.ask(lambda run: (Moment.of(run), query(run)))
