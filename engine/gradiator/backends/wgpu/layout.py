"""Pass 6: give every tensor that outlives its stage an address. Temporaries reuse memory by lifetime."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from gradiator.backends.wgpu.arenas import Allocator, Place
from gradiator.backends.wgpu.chains import Chain
from gradiator.backends.wgpu.limits import Limits
from gradiator.backends.wgpu.loops import Source, Tensor
from gradiator.backends.wgpu.lowering import Write
from gradiator.backends.wgpu.stages import Stage
from gradiator.graph import BYTE, Array

SCRATCH = -1  # stands for the program's own arenas where the number of a memory is expected
RING_WORDS = 2**18
MOST_STEPS = 1024
# The first two words count the steps of a submit. The first dispatch copies one to the other, and the last
# writes back one more, so no dispatch reads a word that it also writes.
COUNTERS = 2


class Address(NamedTuple):
    memory: int
    pieces: tuple[Place, ...]  # more than one if the tensor is larger than a binding
    step_stride: int = 0  # for a feed or an output, which has a place for each step of a submit
    packed: bool = False  # four bytes to a word


@dataclass
class Ring:
    """Rows that pass between host and device, one for each step of a submit."""

    columns: dict[str, slice]
    width: int
    place: Place = field(default=Place(0, 0, 0))

    @staticmethod
    def of(tensors: Mapping[str, Tensor]) -> Ring:
        columns, width = {}, 0
        for name, tensor in tensors.items():
            columns[name], width = slice(width, width + tensor.size), width + tensor.size
        return Ring(columns, width)

    def address(self, name: str, skip: int = 0) -> Address:
        start = self.place.offset + skip + self.columns[name].start
        return Address(SCRATCH, (self.place._replace(offset=start),), self.width)


class Layout:
    def __init__(
        self, dispatches: list[list[Chain]], named: Mapping[str, tuple[int, tuple[Place, ...]]], limits: Limits
    ) -> None:
        """`named` gives the memory and the places of each named array."""
        stages = [stage for chains in dispatches for chain in chains for stage in chain.stages]
        loaded = dict.fromkeys(access.tensor for stage in stages for access in stage.accesses)
        sources = [tensor for tensor in loaded if isinstance(tensor, Source)]
        writes = [write for stage in stages for write in stage.writes]
        self.fed = {source.name: source for source in sources if source.fed}
        self.feeds = Ring.of(self.fed)
        self.outputs = Ring.of({write.name: write.tensor for write in writes if write.for_host})
        self.counts_steps = bool(self.feeds.width or self.outputs.width)
        ring_words = min(RING_WORDS, limits.binding_words // 4)
        self.steps = max(min(ring_words // max(self.feeds.width, self.outputs.width, 1), MOST_STEPS), 1)
        self.scratch = Allocator(limits.binding_words)
        if self.counts_steps:
            self.feeds.place = self.scratch.take(COUNTERS + self.steps * self.feeds.width)
            self.outputs.place = self.scratch.take(self.steps * self.outputs.width)

        self.tables: list[tuple[Place, Array]] = []
        self.addresses: dict[Tensor | Write, Address] = {}
        for source in sources:
            if source.table is not None:
                self.tables.append((place := self.scratch.take(source.size), source.table))
                self.addresses[source] = Address(SCRATCH, (place,))
            elif source.fed:
                self.addresses[source] = self.feeds.address(source.name, skip=COUNTERS)
            else:
                self.addresses[source] = Address(*named[source.name], packed=source.dtype == BYTE)
        for write in writes:
            self.scratch.check(write.tensor.size)
            self.addresses[write] = self.outputs.address(write.name) if write.for_host else Address(*named[write.name])
        self.local = {chain: Local(chain, limits) for chains in dispatches for chain in chains}
        self._place_temporaries(dispatches)

    def _place_temporaries(self, dispatches: list[list[Chain]]) -> None:
        last_read: dict[Tensor, int] = {}
        for number, chains in enumerate(dispatches):
            for chain in chains:
                for stage in chain.stages:
                    for access in stage.accesses:
                        if access.tensor not in stage.members and access.tensor not in self.local[chain].offsets:
                            last_read[access.tensor] = number
        ending: defaultdict[int, list[Place]] = defaultdict(list)
        for number, chains in enumerate(dispatches):
            for tensor in (member for chain in chains for stage in chain.stages for member in stage.members):
                if tensor in last_read:
                    place = self.scratch.take(tensor.size)
                    self.addresses[tensor] = Address(SCRATCH, (place,))
                    ending[last_read[tensor]].append(place)
            for place in ending[number]:
                self.scratch.give_back(place)


class Local:
    """The order of a chain's stages, and the workgroup memory through which they pass their rows on."""

    MOST_WORDS = 2048  # workgroup memory is zeroed at every dispatch, slowly, so large rows go through a buffer

    def __init__(self, chain: Chain, limits: Limits) -> None:
        phase_of = dict.fromkeys(chain.stages, 0)
        last_read: dict[Tensor, int] = {}
        for stage in chain.stages:
            earlier = [each for each in stage.needs if each in phase_of]  # those of this chain
            phase_of[stage] = max((phase_of[each] + 1 for each in earlier), default=0)
            for access in (access for each in earlier for access in stage.needs[each]):
                last_read[access.tensor] = max(last_read.get(access.tensor, 0), phase_of[stage])
        # Stages of one phase need nothing from each other. A barrier follows each phase.
        self.phases: list[list[Stage]] = [[] for _ in range(max(phase_of.values()) + 1)]
        for stage in chain.stages:
            self.phases[phase_of[stage]].append(stage)
        self.passed_on = set(last_read)
        self.offsets: dict[Tensor, int] = {}
        allocator = Allocator(min(self.MOST_WORDS, limits.shared_words // 2), alignment=1)
        ending: defaultdict[int, list[Place]] = defaultdict(list)
        for number, phase in enumerate(self.phases):
            for tensor in (member for stage in phase for member in stage.members if member in last_read):
                if allocator.fits_in_first_arena(words := tensor.size // (chain.rows or 1)):
                    ending[last_read[tensor]].append(place := allocator.take(words))
                    self.offsets[tensor] = place.offset
            for place in ending[number]:
                allocator.give_back(place)
        self.words = sum(allocator.sizes)
