"""Requests to the thread of a device. A long one is a generator, which yields wherever others may have a turn."""

from __future__ import annotations

from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from gradiator.training import faults

if TYPE_CHECKING:
    from gradiator.training.run import Run


def fulfil[Result](future: Future[Result], request: Callable[[], Result]) -> None:
    """Whatever the request raises goes to the future, and never to the thread that all runs share."""
    if future.set_running_or_notify_cancel():
        try:
            result = request()
        except BaseException as error:
            faults.let_go(error)
            future.set_exception(error)
        else:
            future.set_result(result)


def in_one_go[Result](pieces: Generator[None, None, Result]) -> Result:
    try:
        while True:
            next(pieces)
    except StopIteration as end:
        result: Result = end.value
        return result


def in_turns[Result](
    ask: Callable[[Callable[[Run], Any]], Future[Any]], begin: Callable[[Run], Generator[None, None, Result]]
) -> Future[Result]:
    """Make each piece a request of its own to `Trainer.ask`, so that Pause and other runs get in between."""
    outcome: Future[Result] = Future()
    outcome.set_running_or_notify_cancel()

    def pieces(run: Run) -> Generator[None, None, None]:
        outcome.set_result((yield from begin(run)))

    def ask_for_next(work: Generator[None, None, None], run: Run) -> None:
        def one_piece(_: Run) -> None:
            with run.lock:
                next(work, None)
            if not outcome.done():
                ask_for_next(work, run)

        ask(one_piece).add_done_callback(pass_on_failure)

    def pass_on_failure(request: Future[Any]) -> None:
        if error := request.exception():
            outcome.set_exception(error)

    ask(lambda run: ask_for_next(pieces(run), run)).add_done_callback(pass_on_failure)
    return outcome
