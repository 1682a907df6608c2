"""Small arrays that go through the same elementwise steps are laid end to end, and go through them as one.

A NumPy call costs the same for ten elements as for a thousand, and an optimizer makes a dozen for each parameter.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from gradiator.graph import Array, Graph, Node, Op, Shape, inputs_first

SMALL = 2048  # elements; larger arrays lose more by the copy than they gain


@dataclass(frozen=True)
class Join(Op):
    name = "join"

    def numpy(self, *parts: Array, out: Array | None = None) -> Array:
        return np.concatenate(parts, axis=None, out=out)


@dataclass(frozen=True)
class Part(Op):
    start: int
    to: Shape
    name = "part"

    def numpy(self, joined: Array, out: Array | None = None) -> Array:
        return joined[self.start : self.start + math.prod(self.to)].reshape(self.to)


@dataclass
class Tail:
    """The last elementwise nodes behind some updates of one shape, which nothing else reads."""

    names: list[str]
    nodes: list[Node]  # including the arrays that they start from, but no scalars
    inner: set[Node]

    def pattern(self, graph: Graph) -> Hashable:
        places = {node: place for place, node in enumerate(self.nodes)}
        steps = [
            (node.op, *[places.get(each, each) for each in node.inputs]) if node in self.inner else node.dtype
            for node in self.nodes
        ]
        return *steps, *[places[graph.updates[name]] for name in self.names]


def bundled(graph: Graph) -> Graph:
    alike: defaultdict[Hashable, list[Tail]] = defaultdict(list)
    for tail in _tails(graph):
        alike[tail.pattern(graph)].append(tail)
    updates = dict(graph.updates)
    for tails in alike.values():
        if len(tails) > 1:
            updates |= _together(tails, graph)
    nodes = inputs_first([*graph.outputs.values(), *updates.values()], lambda node: node.inputs)
    return graph if updates == graph.updates else Graph(_in_order_of(graph, nodes), graph.outputs, updates)


def _tails(graph: Graph) -> list[Tail]:
    unread = Counter(source for node in graph.nodes for source in node.inputs)
    unread.update(graph.outputs.values())
    inner: set[Node] = set()
    for node in reversed(graph.nodes):
        is_plain = node.op.in_place and all(each.shape in (node.shape, ()) for each in node.inputs)
        if is_plain and node.shape and node.numel() <= SMALL and not unread[node]:
            inner.add(node)
            unread.subtract(node.inputs)

    tails: list[Tail] = []
    for name, root in graph.updates.items():
        if root in inner:
            own = inner.intersection(inputs_first([root], lambda node: node.inputs if node in inner else ()))
            touching = [tail for tail in tails if tail.inner & own]
            names = [*(each for tail in touching for each in tail.names), name]
            roots = [graph.updates[each] for each in names]
            nodes = inputs_first(roots, lambda node: [each for each in node.inputs if each.shape and node in inner])
            tails = [*(tail for tail in tails if tail not in touching), Tail(names, nodes, inner.intersection(nodes))]
    return tails


def _together(tails: list[Tail], graph: Graph) -> dict[str, Node]:
    first = tails[0]
    *starts, total = itertools.accumulate((tail.nodes[0].numel() for tail in tails), initial=0)
    joined: dict[Node, Node] = {}
    for place, node in enumerate(first.nodes):
        if node in first.inner:
            joined[node] = Node(node.op, [joined.get(each, each) for each in node.inputs], (total,), node.dtype)
        else:
            joined[node] = Node(Join(), [tail.nodes[place] for tail in tails], (total,), node.dtype)
    parts = {}
    for tail, start in zip(tails, starts, strict=True):
        for name, twin in zip(tail.names, first.names, strict=True):
            old = graph.updates[name]
            parts[name] = Node(Part(start, old.shape), [joined[graph.updates[twin]]], old.shape, old.dtype)
    return parts


def _in_order_of(graph: Graph, nodes: list[Node]) -> list[Node]:
    """The nodes that stay keep their order, which frees memory early. The new ones follow."""
    places = {node: place for place, node in enumerate(graph.nodes)}
    return sorted(nodes, key=lambda node: places.get(node, math.inf))
