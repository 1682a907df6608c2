"""The WGSL that loads and stores an element. Memory is plain 32-bit words, whatever their type."""

from __future__ import annotations

from collections.abc import Mapping

from gradiator.backends.wgpu.chains import Chain
from gradiator.backends.wgpu.index import Index, Indices, flatten, unflatten, variable
from gradiator.backends.wgpu.layout import Address, Layout
from gradiator.backends.wgpu.loops import Fold, Map, Tensor
from gradiator.backends.wgpu.scope import Scope
from gradiator.backends.wgpu.stages import Stage
from gradiator.graph import BOOL, BYTE, FLOAT, INT

FROM_WORD = {FLOAT: "bitcast<f32>({})", INT: "bitcast<i32>({})", BOOL: "{} != 0u", BYTE: "{}"}
TO_WORD = {FLOAT: "bitcast<u32>({})", INT: "bitcast<u32>({})", BOOL: "u32({})", BYTE: "{}"}


class ChainAccess:
    def __init__(
        self, chain: Chain, layout: Layout, kept: set[Tensor], bindings: Mapping[tuple[int, int], int]
    ) -> None:
        self._layout, self._kept, self._bindings = layout, kept, bindings
        self._rows, self._local = chain.rows or 1, layout.local[chain].offsets

    def is_kept(self, tensor: Tensor) -> bool:
        return tensor in self._kept

    def load(self, tensor: Tensor, position: Index, scope: Scope) -> str:
        if tensor in self._local:
            return FROM_WORD[tensor.dtype].format(self._local_word(tensor, position, scope))
        address = self._layout.addresses[tensor]
        if address.packed:
            return f"byte_of({self._word(address, position // 4, scope)}, {scope.value(position % 4)})"
        return FROM_WORD[tensor.dtype].format(self._word(address, position, scope))

    def finish(self, stage: Stage, elements: Mapping[Indices, str], scope: Scope) -> list[str]:
        """The lines that work out a stage's members and store them, given its fold's totals if it has one."""
        stores, addresses = [], self._layout.addresses
        for at, total in elements.items():
            position = flatten(at, stage.members[0].shape)
            values: dict[Tensor, str] = {stage.fold: total} if stage.fold else {}
            scope.begin_element(values)
            for member in stage.members[len(values) :]:
                assert isinstance(member, Map | Fold)
                values[member] = scope.value(member.element(unflatten(position, member.shape)))
            targets = [(each, self._local_word(each, position, scope)) for each in values if each in self._local]
            addressed = [(each, addresses[each]) for each in values if each in addresses]
            addressed += [(write.tensor, addresses[write]) for write in stage.writes]
            targets += [(tensor, self._word(address, position, scope)) for tensor, address in addressed]
            stores += [f"{word} = {TO_WORD[tensor.dtype].format(values[tensor])};" for tensor, word in targets]
        return [*scope.lines, *stores]  # stores last: an update reads the very word that it overwrites

    def _local_word(self, tensor: Tensor, position: Index, scope: Scope) -> str:
        return f"row[{scope.value(position % (tensor.size // self._rows) + self._local[tensor])}]"

    def _word(self, address: Address, position: Index, scope: Scope) -> str:
        """The word at a position. A tensor in several pieces is read from each, and the right one selected."""
        position += variable("step", self._layout.steps) * address.step_stride
        word, start = "", 0
        for piece in address.pieces:
            arena = self._bindings[address.memory, piece.arena]
            here = f"arena{arena}[{scope.value(position + (piece.offset - start))}]"
            word = f"select({word}, {here}, {scope.value(position)} >= {start}u)" if word else here
            start += piece.words
        return word
