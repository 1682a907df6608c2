"""How a stage's work is shared among threads, chosen by a rough model of a large GPU.

The model looks at shapes only, never at a clock, so the order of every sum is the same from run to run.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gradiator.backends.wgpu.index import Index
from gradiator.backends.wgpu.loops import Fold
from gradiator.backends.wgpu.reads import names_in
from gradiator.backends.wgpu.stages import Stage
from gradiator.graph import Shape

CORES = 128
THREADS_A_CORE = 2048
WARP = 32  # threads that move in step, and also the words in a cache line

# In nanoseconds, fitted to timings of about 900 spreads on an H200.
DISPATCH = 4000  # on the device, and for the host to encode it
LATENCY = 190  # from asking for memory to having it
BARRIER = 30
LANE = 6  # to add one lane's total to the rest
# What one warp takes of its core's time:
START = 3.0
LOAD = 0.8
LINE = 0.25  # for each cache line that a load touches
OPERATION = 0.13
DIVISION = 1.2  # to split a term's number into one more index
SHARING = 1.5  # to put a total in workgroup memory

LOADS_IN_FLIGHT = 32
MOST_TRIPS = 16_000  # llvmpipe silently ends a thread's loops after 65,535 trips in all
MOST_PARTIALS = 2048  # words of workgroup memory for adding up lanes
MOST_TAPS = 25  # terms of a fold's inner axes that are written out, and not looped over
MOST_WRITTEN_OUT = 200  # those terms, for all the elements of a block
BLOCK_SIDES = (2, 3, 4, 5, 8)


@dataclass(frozen=True)
class Spread:
    block: Shape  # a thread works out this many elements along each axis, sharing their loads
    cut: int  # the fold's axes from this one on are written out, and those before are looped over
    lanes: int = 1  # threads that share one block's terms
    lanes_adjacent: bool = False  # whether neighbouring threads take neighbouring terms, or neighbouring elements
    unroll: int = 1  # terms in one trip of the loop, for each lane
    trips: int = 1
    nanoseconds: float = 0.0


class Load(NamedTuple):
    """One of the loads in a fold's term."""

    axes: frozenset[int]  # the result's axes that it depends on
    element_stride: int
    term_stride: int


def _cuts(fold: Fold | None) -> list[int]:
    """How many of a fold's axes to loop over. Short inner ones, such as a filter's taps, may be written out."""
    over = fold.over if fold else ()
    return [cut for cut in range(min(len(over), 1), len(over) + 1) if math.prod(over[cut:]) <= MOST_TAPS]


def stride(position: Index, prefix: str, shape: Shape) -> int:
    """Roughly how far a load moves when the last variable of that name, with a choice, goes up by one."""
    name = next((f"{prefix}{axis}" for axis in reversed(range(len(shape))) if shape[axis] > 1), "")
    steps = [abs(factor) for term, factor in position.factors.items() if name in names_in(Index(0, {term: 1}))]
    return min(steps, default=0)


class Spreader:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._fold = stage, stage.fold
        self._shape = stage.members[0].shape
        self._over = self._fold.over if self._fold else ()
        self._positions = [access.position for access in stage.accesses if access.reader is self._fold]
        outside_the_loop = len(stage.accesses) - len(self._positions) + 1  # loads, and one store
        self._epilogue = (LOAD + LINE) * outside_the_loop + DIVISION * len(stage.members)
        self._known: dict[tuple[int | None, int], Spread] = {}

    def best(self, rows: int | None, threads: int) -> Spread:
        """With `rows`, each of that many workgroups takes an equal run of the elements."""
        if (rows, threads) not in self._known:
            self._known[rows, threads] = min(self._options(rows, threads), key=lambda each: each.nanoseconds)
        return self._known[rows, threads]

    def _load(self, position: Index, looped: Shape) -> Load:
        names = names_in(position)
        axes = frozenset(axis for axis in range(len(self._shape)) if f"i{axis}" in names)
        return Load(axes, stride(position, "i", self._shape), stride(position, "k", looped))

    def _options(self, rows: int | None, threads: int) -> Iterator[Spread]:
        for cut in _cuts(self._fold):
            loads = [self._load(position, self._over[:cut]) for position in self._positions]
            for block in self._blocks(loads, rows or 1, math.prod(self._over[cut:])):
                yield self._timed(Spread(block, cut), loads, rows, threads)
                for lanes, adjacent in itertools.product([2**power for power in range(1, 11)], (True, False)):
                    fits = lanes <= threads and threads * math.prod(block) <= MOST_PARTIALS
                    if fits and lanes < 2 * math.prod(self._over[:cut]):
                        yield self._timed(Spread(block, cut, lanes, adjacent), loads, rows, threads)

    def _blocks(self, loads: list[Load], rows: int, taps: int) -> list[Shape]:
        """An axis is worth blocking if some load does not depend on it. A block must not straddle two rows."""
        choices: list[list[tuple[int, int]]] = []
        for load in loads[:2] if len(loads) > 1 else []:
            free = [axis for axis in range(len(self._shape)) if axis not in load.axes]
            whole = [axis for axis in free if math.prod(self._shape[:axis]) % rows == 0]
            sides = [(axis, by) for axis in whole[-2:] for by in BLOCK_SIDES if self._shape[axis] % by == 0]
            choices.append([(0, 1), *sides])  # (axis, side), where a side of 1 is no blocking
        blocks = []
        for chosen in itertools.product(*choices):
            sizes = {axis: by for axis, by in chosen if by > 1}
            blocks.append(tuple(sizes.get(axis, 1) for axis in range(len(self._shape))))
        return [block for block in dict.fromkeys(blocks) if math.prod(block) * taps <= MOST_WRITTEN_OUT]

    def _timed(self, spread: Spread, each_term: list[Load], rows: int | None, threads: int) -> Spread:
        """The spread with its loop unrolled, and the time it takes: waiting for memory, plus keeping cores busy."""
        block, lanes, adjacent = spread.block, spread.lanes, spread.lanes_adjacent
        looped, taps = math.prod(self._over[: spread.cut]), math.prod(self._over[spread.cut :])
        elements = math.prod(block)
        workers = self._stage.size // elements * lanes
        groups = rows or math.ceil(workers / threads)
        rounds = math.ceil(workers / groups / threads)
        waves = math.ceil(groups * threads / (CORES * THREADS_A_CORE))
        terms = math.ceil(looped / lanes) if self._fold else 0

        # What one term loads. A loop is unrolled until enough loads are in flight to hide their latency.
        along_terms = min(lanes, WARP) if adjacent else max(WARP * lanes // threads, 1)
        loads = lines = 0
        for load in each_term:
            copies = math.prod(block[axis] for axis in load.axes) * taps
            loads += copies
            lines += copies * _lines(along_terms, load.term_stride) * _lines(WARP // along_terms, load.element_stride)
        most = max(min(LOADS_IN_FLIGHT // max(loads, 1), 16, terms), 1)
        unroll = next((count for count in range(most, most // 2, -1) if terms % count == 0), most)
        trips = math.ceil(terms / unroll)

        adding_up = (2 * BARRIER + LANE * elements * min(lanes, 16 + lanes // 16)) * (lanes > 1)
        waiting = rounds * waves * ((trips + 1) * LATENCY + adding_up)
        divisions = (sum(size > 1 for size in self._over[: spread.cut]) - 1) * (len(each_term) > 1)
        a_term = loads * LOAD + lines * LINE + elements * taps * OPERATION + max(divisions, 0) * DIVISION
        each_warp = START + trips * unroll * a_term + elements * (self._epilogue + SHARING * (lanes > 1))
        warps = groups * math.ceil(workers / groups / WARP)
        busy = warps * each_warp / min(groups, CORES)
        too_long = 1e12 * (trips * rounds > MOST_TRIPS)
        return Spread(block, spread.cut, lanes, adjacent, unroll, trips, waiting + busy + too_long)


def _lines(threads: int, stride: int) -> int:
    """Cache lines touched by that many threads, reading `stride` words apart."""
    return min(threads, math.ceil(threads * stride / WARP)) if stride else 1
