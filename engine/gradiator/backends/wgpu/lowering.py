"""Pass 1: ask each op for its loops, and split the folds that are too long for one workgroup."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from gradiator.backends.wgpu.index import Indices, unflatten
from gradiator.backends.wgpu.loops import Expression, Fold, Map, Read, Source, Tensor, choose, literal, within
from gradiator.backends.wgpu.products import BUSY_WORKGROUPS, PASSES_WORTH_A_SPLIT, Product
from gradiator.backends.wgpu.reads import expression_of, reads_in
from gradiator.graph import Constant, Graph, Input, Node, inputs_first

LONGEST_FOLD = 16_384


class Write(NamedTuple):
    """A result that leaves the program: for the host after each step, or over a named array."""

    name: str
    tensor: Tensor
    for_host: bool


@dataclass
class Lowered:
    reads: dict[Tensor, list[Read]]  # every tensor, after those it reads
    writes: list[Write]


class Partials(Fold):
    """The result of a split, which is not split again."""


def lower(graph: Graph) -> Lowered:
    tensors: dict[Node, Tensor] = {}
    for node in graph.nodes:
        tensors[node] = _tensor(node, [tensors[source] for source in node.inputs])
    results = [(name, node, True) for name, node in graph.outputs.items()]
    results += [(name, node, False) for name, node in graph.updates.items()]
    copies = {node: copy_of(tensors[node]) for _, node, _ in results}
    writes = [Write(name, copies[node], for_host) for name, node, for_host in results if node.numel()]
    reads: dict[Tensor, list[Read]] = {}

    def inputs_of(tensor: Tensor) -> list[Tensor]:
        if isinstance(tensor, Fold) and not isinstance(tensor, Partials):
            _split_if_long(tensor)
        reads[tensor] = reads_in(expression_of(tensor))
        return [read.tensor for read in reads[tensor]]

    ordered = inputs_first([write.tensor for write in writes], inputs_of)
    return Lowered({tensor: reads[tensor] for tensor in ordered}, writes)


def copy_of(tensor: Tensor) -> Map:
    return Map(tensor.shape, tensor.dtype, lambda at: tensor[at])


def _tensor(node: Node, inputs: list[Tensor]) -> Tensor:
    op = node.op
    if node.numel() == 0:
        return Map(node.shape, node.dtype, lambda at: literal(0, node.dtype))
    if isinstance(op, Input):
        return Source(node.shape, node.dtype, op.name, op.fed)
    if isinstance(op, Constant):
        first = op.value.flat[0]
        if op.value.size == 1 or (op.value == first).all():
            return Map(node.shape, node.dtype, lambda at: literal(first, node.dtype))
        return Source(node.shape, node.dtype, op.name, table=op.value)
    tensor: Tensor = op.wgsl(node, *inputs)
    return tensor


def _split_if_long(fold: Fold) -> None:
    """Turn the fold into a short one over partial results, which many workgroups work out side by side."""
    wanted, needed = _parts_for_speed(fold), math.ceil(fold.length / (4 * LONGEST_FOLD))
    if needed <= 1 and wanted < 4:
        return
    wanted, (outer, *inner) = max(wanted, needed), fold.over
    whole, term = fold.over, fold.term
    # Parts that divide the outer axis evenly need no test for running past the end.
    even = [parts for parts in range(max(wanted // 2, needed), 2 * wanted) if outer % parts == 0]
    parts = min(even, key=lambda count: abs(count - wanted), default=wanted)
    share = (outer // parts, *inner) if even else (math.ceil(fold.length / parts),)

    def partial_term(at: Indices, k: Indices) -> Expression:
        position = at[0] * share[0] + k[0]
        if even:
            return term(at[1:], (position, *k[1:]))
        position, inside = within(position, math.prod(whole))
        return choose(inside, term(at[1:], unflatten(position, whole)), fold.combine.start)

    partials = Partials((parts, *fold.shape), fold.dtype, share, partial_term, fold.combine)
    fold.over, fold.term = (parts,), lambda at, k: partials[(*k, *at)]


def _parts_for_speed(fold: Fold) -> int:
    """As many as fill the GPU, so long as each keeps enough terms to be worth a workgroup."""
    product = Product.of(fold)
    if product and product.is_worth_tiles:
        is_long = fold.length > PASSES_WORTH_A_SPLIT * product.depth
        return min(BUSY_WORKGROUPS // product.workgroups, fold.length // 256) if is_long else 1
    if product:  # its threads take blocks of elements, so it needs many more elements than workgroups
        return min(64 * BUSY_WORKGROUPS // fold.size, fold.length // 512) if fold.length > LONGEST_FOLD // 4 else 1
    return min(BUSY_WORKGROUPS // max(fold.size, 1), fold.length // 1024) if fold.length > LONGEST_FOLD else 1
