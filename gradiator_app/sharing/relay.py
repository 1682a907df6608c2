"""`Relay`: what a class shares, since thirty tabs ask the same of one run."""

import time
from collections import deque
from typing import NamedTuple

from gradiator import Run
from gradiator.training.onlooker import Onlooker
from gradiator.training.trainer import Status
from gradiator_app.runs.looks import Answered, Moment, Query, look

FRESH_SECONDS = 0.2  # while the run plays, news this old is as good as any
STALE_SECONDS = 0.6  # and older than this, it is worth waiting for the next
MOST_KEPT = 8


class Asked(NamedTuple):
    query: Query
    run: Run
    time: float
    answer: Answered


class Relay:
    def __init__(self) -> None:
        self._asked: deque[Asked] = deque(maxlen=MOST_KEPT)
        self._status: Status | None = None
        self._status_time = 0.0

    def steadied(self, status: Status) -> Status:
        """The same status for a while, so that its curves are worked out once."""
        now, last = time.perf_counter(), self._status
        plays_on = last and last.run is status.run and last.state == status.state == "running"
        if not (last and plays_on and now < self._status_time + FRESH_SECONDS):
            self._status, self._status_time = (last := status), now
        return last

    def look(self, onlooker: Onlooker, query: Query) -> Answered:
        """While the run plays, the newest answer that is ready, so that no tab needs a second turn to wait for one."""
        now, run, is_playing = time.perf_counter(), onlooker.run, onlooker.state == "running"
        same = [each for each in self._asked if each.query == query and each.run is run]  # newest first
        is_fresh = same and is_playing and now < same[0].time + FRESH_SECONDS
        if not (is_fresh or (same and _may_tell_of(same[0].answer, Moment.of(run)))):
            same.insert(0, Asked(query, run, now, look(onlooker, query)))
            self._asked.appendleft(same[0])
        ready = [each for each in same if is_playing and each.answer.done() and now < each.time + STALE_SECONDS]
        return (ready or same)[0].answer


def _may_tell_of(answer: Answered, moment: Moment) -> bool:
    """One that is still to come may."""
    return not answer.done() or (answer.exception() is None and answer.result()[0] == moment)
