"""Pass 4: join stages into chains, where a workgroup takes one row through stage after stage.

A sample's forward pass, loss and backward pass only ever read that sample's own values, so they need a
barrier between stages but no new dispatch.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from dataclasses import dataclass, field

from gradiator.backends.wgpu.limits import Limits
from gradiator.backends.wgpu.spreading import DISPATCH, MOST_TRIPS, Spread, Spreader
from gradiator.backends.wgpu.stages import Access, Stage

MOST_STAGES = 32  # the time that a driver takes over a kernel grows faster than its length


@dataclass(eq=False)
class Chain:
    stages: list[Stage]
    level: int  # chains of one level need nothing from each other
    independent_rows: int = 0  # the most rows its stages can be cut into; 0 for a lone stage, which is free
    rows: int | None = None  # the number of workgroups, for more than one stage
    threads: int = 256
    nanoseconds: float = 0.0
    spreaders: dict[Stage, Spreader] = field(default_factory=dict)

    @property
    def is_tiled(self) -> bool:
        return self.stages[0].product is not None


def build_chains(stages: list[Stage], limits: Limits) -> list[Chain]:
    """A stage joins the last chains that it needs, unless a dispatch of its own would be quicker."""
    homes: dict[Stage, Chain] = {}
    for stage in _longest_path_first(stages):
        level = max((homes[needed].level for needed in stage.needs), default=-1)
        chain = _alone(stage, level + 1)
        hosts = list(dict.fromkeys(homes[needed] for needed in stage.needs if homes[needed].level == level))
        joined = _joined(hosts, chain, limits) if hosts else None
        if joined and joined.nanoseconds <= max(host.nanoseconds for host in hosts) + DISPATCH + chain.nanoseconds:
            chain = joined
        homes.update(dict.fromkeys(chain.stages, chain))
    return sorted(dict.fromkeys(homes.values()), key=lambda chain: chain.level)


def _longest_path_first(stages: list[Stage]) -> list[Stage]:
    """So that a side branch, such as the mean loss, does not shape a chain before the main path has."""
    height = dict.fromkeys(stages, 0)
    for stage in reversed(stages):
        for needed in stage.needs:
            height[needed] = max(height[needed], height[stage] + 1)
    return sorted(stages, key=lambda stage: -height[stage])


def _alone(stage: Stage, level: int) -> Chain:
    spreader = Spreader(stage)
    threads = 64 if stage.size <= 64 and not stage.fold else 256
    time = spreader.best(None, threads).nanoseconds
    return Chain([stage], level, threads=threads, nanoseconds=time, spreaders={stage: spreader})


def _joined(hosts: list[Chain], last: Chain, limits: Limits) -> Chain | None:
    """The fastest chain of all these stages, if they can form one."""
    chains = [*hosts, last]
    stages = [stage for chain in chains for stage in chain.stages]
    links = [accesses for needed, accesses in last.stages[0].needs.items() if needed in stages]
    if any(chain.is_tiled for chain in chains) or not all(links) or len(stages) > MOST_STAGES:
        return None
    independent = math.gcd(
        *(chain.independent_rows for chain in hosts), *(_independent_rows(each) for link in links for each in link)
    )
    spreaders = functools.reduce(operator.or_, (chain.spreaders for chain in chains))
    options = []
    for rows in dict.fromkeys(_largest_divisor(independent, most) for most in (128, 1024, independent)):
        for threads in dict.fromkeys((64, 256, limits.threads)):
            spreads = [spreaders[stage].best(rows, threads) for stage in stages]
            trips = sum(_trips(stage, each, rows, threads) for stage, each in zip(stages, spreads, strict=True))
            if trips < 2 * MOST_TRIPS:
                time = sum(spread.nanoseconds for spread in spreads)
                options.append(Chain(stages, hosts[0].level, independent, rows, threads, time, spreaders))
    return min(options, key=lambda chain: chain.nanoseconds, default=None)


def _trips(stage: Stage, spread: Spread, rows: int, threads: int) -> int:
    """At most how many loop trips a stage costs each thread of a chain."""
    rounds = math.ceil(stage.size * spread.lanes / rows / threads)
    return rounds * (spread.trips + 2)


def _independent_rows(access: Access) -> int:
    """The most equal rows that both tensors can be cut into, such that each row reads only its own."""
    reader, tensor = access.reader, access.tensor
    leading: set[int] = {
        *itertools.accumulate(reader.shape, operator.mul),
        *itertools.accumulate(tensor.shape, operator.mul),
    }
    for rows in sorted(leading, reverse=True):
        divides = reader.size % rows == tensor.size % rows == 0
        if divides and access.position // (tensor.size // rows) == access.own_position // (reader.size // rows):
            return rows
    return 1


def _largest_divisor(number: int, most: int) -> int:
    return next(divisor for divisor in range(min(number, most), 0, -1) if number % divisor == 0)
