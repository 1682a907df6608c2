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
        now, moment = time.perf_counter(), Moment.of(onlooker.run)
        is_playing = onlooker.state == "running"
        same = [each for each in self._asked if each.query == query and each.run is moment.run]  # newest first
        newest = same[0] if same else None
        is_fresh = newest and is_playing and now < newest.time + FRESH_SECONDS
        if not (newest and (is_fresh or not newest.answer.done() or _tells_of(newest.answer, moment))):
            self._asked.appendleft(newest := Asked(query, moment.run, now, look(onlooker, query)))
        ready = (each for each in same if is_playing and each.answer.done() and now < each.time + STALE_SECONDS)
        return next(ready, newest).answer


def _tells_of(answer: Answered, moment: Moment) -> bool:
    return answer.exception() is None and answer.result()[0] == moment
