"""Pass 5: chains that need nothing from each other share a dispatch, each with its own range of workgroups."""

from __future__ import annotations

import math
from collections import defaultdict

from gradiator.backends.wgpu.chains import Chain
from gradiator.backends.wgpu.spreading import DISPATCH

MOST_CHAINS = 24  # drivers take very long over huge shaders


def build_dispatches(chains: list[Chain]) -> list[list[Chain]]:
    _postpone_small_chains(chains)
    shared: defaultdict[tuple[int, bool], list[Chain]] = defaultdict(list)
    for chain in sorted(chains, key=_workgroup_time, reverse=True):
        # Tiled kernels need many registers and much workgroup memory, which would slow their neighbours.
        shared[chain.level, chain.is_tiled].append(chain)
    return [
        shared[key][start : start + MOST_CHAINS]
        for key in sorted(shared)
        for start in range(0, len(shared[key]), MOST_CHAINS)
    ]


def _workgroup_time(chain: Chain) -> float:
    """The slowest workgroups should start first, so that quick ones fill the gaps at the end."""
    product = chain.stages[0].product
    return product.fold.length * math.prod(product.tile) if product else chain.nanoseconds


def _postpone_small_chains(chains: list[Chain]) -> None:
    """Side branches, such as the weights' updates, wait as long as they can and then run all together.

    Large ones stay where they are, as waiting would keep their inputs in memory and save next to nothing.
    """
    homes = {stage: chain for chain in chains for stage in chain.stages}
    latest = dict.fromkeys(chains, chains[-1].level if chains else 0)
    for chain in reversed(chains):
        if chain.level > 0 and chain.nanoseconds < 6 * DISPATCH:
            chain.level = latest[chain]
        for needed in (homes[each] for stage in chain.stages for each in stage.needs):
            if needed is not chain:
                latest[needed] = min(latest[needed], chain.level - 1)
