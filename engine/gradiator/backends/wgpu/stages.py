"""Pass 3: fuse kept tensors into stages. One thread works out the same element of all of a stage's members.

So a matrix product, its bias and its activation are one stage, and so are a gradient and its Adam update.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from gradiator.backends.wgpu.index import Index, flatten, variables
from gradiator.backends.wgpu.loops import Fold, Source, Tensor
from gradiator.backends.wgpu.lowering import Lowered, Write, copy_of
from gradiator.backends.wgpu.products import Product
from gradiator.backends.wgpu.reads import expression_of, is_loop, reads_in
from gradiator.graph import inputs_first

MOST_MEMBERS = 48


class Access(NamedTuple):
    """The element of `reader` at (i0, i1, ...) loads the element of `tensor` at flat position `position`."""

    reader: Tensor
    tensor: Tensor
    position: Index

    @property
    def own_position(self) -> Index:
        return flatten(variables("i", self.reader.shape), self.reader.shape)

    @property
    def is_elementwise(self) -> bool:
        same_place = self.tensor.size == self.reader.size and self.position == self.own_position
        return same_place and not is_loop(self.reader)


@dataclass(eq=False)
class Stage:
    members: list[Tensor]  # all of one size; only the first can be a loop
    accesses: list[Access]
    depth: int  # the most stages that it waits for, one after another
    writes: list[Write] = field(default_factory=list)
    needs: dict[Stage, list[Access]] = field(default_factory=dict)  # an empty list: it must merely finish first

    @property
    def size(self) -> int:
        return self.members[0].size

    @property
    def fold(self) -> Fold | None:
        first = self.members[0]
        return first if isinstance(first, Fold) and is_loop(first) else None

    @functools.cached_property
    def product(self) -> Product | None:
        """The matrix product, if this stage is one that runs in tiles."""
        product = Product.of(self.fold) if self.fold else None
        return product if product and product.is_worth_tiles else None


def build_stages(lowered: Lowered, kept: set[Tensor]) -> list[Stage]:
    """The stages, each after those it needs."""
    homes: dict[Tensor, Stage] = {}
    for tensor in lowered.reads:
        if tensor in kept and not isinstance(tensor, Source):
            _place(tensor, _accesses(tensor, kept), homes)
    stages = list(dict.fromkeys(homes.values()))
    readers: defaultdict[str, list[tuple[Stage, Access]]] = defaultdict(list)
    for stage in stages:
        for access in stage.accesses:
            if isinstance(access.tensor, Source):
                readers[access.tensor.name].append((stage, access))
            elif homes[access.tensor] is not stage:
                stage.needs.setdefault(homes[access.tensor], []).append(access)
    for write in lowered.writes:
        if copying := _attach(write, homes[write.tensor], [] if write.for_host else readers[write.name], kept):
            stages.append(copying)
    return inputs_first(stages, lambda stage: stage.needs)


def _accesses(tensor: Tensor, kept: set[Tensor]) -> list[Access]:
    reads = reads_in(expression_of(tensor), lambda other: other not in kept)
    return [Access(tensor, read.tensor, flatten(read.at, read.tensor.shape)) for read in reads]


def _place(tensor: Tensor, accesses: list[Access], homes: dict[Tensor, Stage]) -> None:
    """Join the last stages that the tensor waits for, if it reads them only at its own element."""
    computed = [access for access in accesses if access.tensor in homes]
    depth = max((homes[access.tensor].depth for access in computed), default=-1)
    last = [access for access in computed if homes[access.tensor].depth == depth]
    hosts = sorted(dict.fromkeys(homes[access.tensor] for access in last), key=lambda stage: not stage.fold)
    fits = sum(bool(host.fold) for host in hosts) < 2 and sum(len(host.members) for host in hosts) < MOST_MEMBERS
    if not (hosts and fits and all(access.is_elementwise for access in last)):
        hosts, depth = [], depth + 1
    members = [member for host in hosts for member in host.members]
    stage = Stage([*members, tensor], [*(each for host in hosts for each in host.accesses), *accesses], depth)
    homes.update(dict.fromkeys(stage.members, stage))


def _attach(write: Write, home: Stage, readers: list[tuple[Stage, Access]], kept: set[Tensor]) -> Stage | None:
    """An array is overwritten only after its last read. Returns an extra stage if that takes a later copy."""
    others = [stage for stage, access in readers if stage is not home or not access.is_elementwise]
    copying = None
    if home in inputs_first(others, lambda stage: stage.needs):
        copy = copy_of(write.tensor)
        kept.add(copy)
        accesses = _accesses(copy, kept)
        home = copying = Stage([copy], accesses, home.depth + 1, needs={home: accesses})
        write = write._replace(tensor=copy)
    home.writes.append(write)
    for stage in others:
        home.needs[stage] = []
    return copying
