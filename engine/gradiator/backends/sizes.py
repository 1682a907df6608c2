"""How much memory a graph will take, from its shapes alone, and how much a backend holds."""

from __future__ import annotations

import weakref
from collections import Counter
from typing import NamedTuple

import psutil

from gradiator.graph import FLOAT, Graph, Input, Node


class Usage(NamedTuple):
    buffers: int
    nbytes: int


class Ledger:
    """Counts buffers for as long as they live."""

    def __init__(self) -> None:
        self._sizes: dict[weakref.ref[object], int] = {}

    def add(self, buffer: object, nbytes: int) -> None:
        self._sizes[weakref.ref(buffer, self._sizes.pop)] = nbytes

    def usage(self) -> Usage:
        sizes = list(self._sizes.values())
        return Usage(len(sizes), sum(sizes))


def free_on_host() -> int:
    return psutil.virtual_memory().available


def unfused_bytes(graph: Graph) -> int:
    """The working memory if each node gets a block, which one of the same size reuses after its last read."""
    reads = Counter(source for node in graph.nodes for source in node.inputs)
    reads.update([*graph.outputs.values(), *graph.updates.values()])
    free: Counter[int] = Counter()
    total = passing = 0
    for node in graph.nodes:
        if free[size := _size(node)]:
            free[size] -= 1
        else:
            total += size
        passing = max(passing, size + node.op.scratch(node, *node.inputs) * FLOAT.itemsize)
        for source in node.inputs:
            reads[source] -= 1
            free[_size(source)] += not reads[source]
    return total + passing + sum(map(_size, graph.outputs.values()))


def _size(node: Node) -> int:
    is_stored = isinstance(node.op, Input) and not node.op.fed
    return 0 if is_stored else node.numel() * node.dtype.itemsize


def in_words(nbytes: int) -> str:
    if nbytes < 2**20:
        return f"{nbytes / 2**10:,.0f} KiB"
    return f"{nbytes / 2**20:,.1f} MiB" if nbytes < 2**30 else f"{nbytes / 2**30:,.1f} GiB"
