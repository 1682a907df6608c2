"""Pass 2: decide which tensors are worked out once and kept. The others are computed wherever they are read."""

from __future__ import annotations

from collections import Counter

from gradiator.backends.wgpu.loops import Fold, Read, Source, Tensor
from gradiator.backends.wgpu.lowering import Lowered
from gradiator.backends.wgpu.reads import expression_of, is_loop

CHEAP = 8  # operations that are quicker to repeat than to fetch
DEEPEST = 24  # tensors inlined into one another


def choose_kept(lowered: Lowered) -> set[Tensor]:
    """Keep loops, results, and whatever would otherwise be computed more than once for an element."""
    cheap = _cheap_tensors(lowered)
    kept: set[Tensor] = {write.tensor for write in lowered.writes}
    evaluations: Counter[Tensor] = Counter()
    depth: Counter[Tensor] = Counter()
    for tensor, reads in reversed(lowered.reads.items()):
        repeated = evaluations[tensor] > tensor.size and tensor not in cheap and not _is_view(tensor, reads)
        if isinstance(tensor, Source) or is_loop(tensor) or repeated or depth[tensor] > DEEPEST:
            kept.add(tensor)
        if tensor in kept:
            terms = tensor.length if isinstance(tensor, Fold) and is_loop(tensor) else 1
            evaluations[tensor], depth[tensor] = tensor.size * terms, 0
        for read in reads:
            evaluations[read.tensor] += evaluations[tensor]
            depth[read.tensor] = max(depth[read.tensor], depth[tensor] + 1)
    return kept


def _is_view(tensor: Tensor, reads: list[Read]) -> bool:
    return len(reads) == 1 and isinstance(expression_of(tensor), Read)


def _cheap_tensors(lowered: Lowered) -> dict[Tensor, int]:
    """Those made in a few operations from indices and from settings, such as a causal mask or 1 − β."""
    changing = {write.name for write in lowered.writes if not write.for_host}
    costs: dict[Tensor, int] = {}
    for tensor, reads in lowered.reads.items():
        if isinstance(tensor, Source):
            if tensor.size <= 2 and tensor.name not in changing:
                costs[tensor] = 1
        elif not is_loop(tensor) and (cost := 1 + sum(costs.get(read.tensor, CHEAP) for read in reads)) <= CHEAP:
            costs[tensor] = cost
    return costs
