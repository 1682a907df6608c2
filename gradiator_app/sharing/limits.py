"""How much of a shared server its guests may use, each and together."""

from collections.abc import Collection, Sequence

import psutil

from gradiator.backends.sizes import in_words
from gradiator.training.capacity import Allowance
from gradiator_app.runs.desk import Desk
from gradiator_app.sharing.access import Refusal
from gradiator_app.sharing.people import Person

MIB = 2**20
EACH_RUN = Allowance(weights=5_000_000, memory=512 * MIB, snapshots=32 * MIB)
RUNS_EACH, RUNS_IN_ALL = 100, 2000
MEMORY_EACH, MEMORY_IN_ALL = 1024 * MIB, psutil.virtual_memory().total // 2
TABS_EACH, TABS_IN_ALL = 6, 150

MAKE_ROOM = "Save the runs that you want to keep, then delete some under Compare."
SERVER_IS_FULL = "Try again when others have finished, or install Gradiator on your own computer."


class Full(Refusal, ValueError):
    title, status = "There is no room just now", 503


def check_tabs(person: Person, open_tabs: Sequence[Person]) -> None:
    if person.is_guest and open_tabs.count(person) >= TABS_EACH:
        raise Full(f"You have {TABS_EACH} tabs of this dashboard open, which is the limit. Close one, then reload.")
    if person.is_guest and len(open_tabs) >= TABS_IN_ALL:
        raise Full(f"This server has {TABS_IN_ALL} tabs open, which is its limit. {SERVER_IS_FULL}")


def check_runs(person: Person, desks: Collection[Desk], runs: int = 1, memory: int = 0) -> None:
    """Refuse a guest that many more runs, which hold that many bytes, unless they fit."""
    if not person.is_guest:
        return
    own = [desk for desk in desks if desk.person == person]
    if sum(len(desk.runs) for desk in own) + runs > RUNS_EACH:
        raise Full(f"This server keeps {RUNS_EACH} runs for each person. {MAKE_ROOM}")
    if sum(desk.memory for desk in own) + memory > MEMORY_EACH:
        raise Full(f"This server gives each person's runs {in_words(MEMORY_EACH)} of memory. {MAKE_ROOM}")
    if sum(len(desk.runs) for desk in desks) + runs > RUNS_IN_ALL:
        raise Full(f"This server holds {RUNS_IN_ALL:,} runs in all, and is full. {SERVER_IS_FULL}")
    if sum(desk.memory for desk in desks) + memory > MEMORY_IN_ALL:
        raise Full(f"This server gives all runs together {in_words(MEMORY_IN_ALL)}, and is full. {SERVER_IS_FULL}")


def overgrown(desks: Collection[Desk]) -> dict[Desk, str]:
    """The guests' desks that must pause, and why. Runs grow as they train, and a full server pauses the largest."""
    if not any(desk.person.is_guest for desk in desks):
        return {}
    held = {desk: desk.memory for desk in desks}
    most = min(MEMORY_EACH, MEMORY_IN_ALL // len(desks)) if sum(held.values()) > MEMORY_IN_ALL else MEMORY_EACH
    reason = f"The run paused, since your runs hold more than your {in_words(most)} of this server. {MAKE_ROOM}"
    return {desk: reason for desk, memory in held.items() if desk.person.is_guest and memory > most}
