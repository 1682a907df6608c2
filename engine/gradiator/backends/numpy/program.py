"""A graph as a flat list of NumPy calls on preallocated arrays.

Compiling is a rehearsal: each op runs once, which shows whether it returns a view (free from then on)
and which memory layout it prefers.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from gradiator.backends.base import Arrays
from gradiator.backends.numpy.buffers import Pool, aligned_copy, laid_out_like
from gradiator.graph import Array, Constant, Graph, Input, Node


@dataclass(eq=False)
class Block:
    """Memory from the pool, shared by a result and its views."""

    memory: Array
    reads_left: int


class NumpyProgram:
    def __init__(self, graph: Graph, memory: Mapping[str, Array]) -> None:
        self.graph = graph
        self._calls: list[Callable[[], object]] = []
        self._lines: list[str] = []
        self._feeds: Arrays = {}
        self._arrays: dict[Node, Array] = {}
        self._blocks: dict[Node, Block] = {}
        self._constants: set[Node] = set()
        self._pool = Pool()
        self._reads = Counter(source for node in graph.nodes for source in node.inputs)
        self._reads.update([*graph.outputs.values(), *graph.updates.values()])

        for node in graph.nodes:
            self._arrays[node] = self._place(node, memory)
        self._outputs = {name: self._detached(node) for name, node in graph.outputs.items()}
        updates = {name: self._detached(node) for name, node in graph.updates.items()}
        for name, array in updates.items():
            self._record(f"store {name}", partial(memory[name].__setitem__, ..., array))

    @property
    def dispatches(self) -> int:
        return len(self._calls)

    @property
    def nbytes(self) -> int:
        return self._pool.nbytes

    def run(self, steps: int, feeds: Mapping[str, Array]) -> Arrays:
        results = {name: np.empty((steps, *array.shape), array.dtype) for name, array in self._outputs.items()}
        fed = [(array, feeds[name]) for name, array in self._feeds.items()]
        logged = [(results[name], array) for name, array in self._outputs.items()]
        for step in range(steps):
            for array, rows in fed:
                array[...] = rows[step]
            for call in self._calls:
                call()
            for rows, array in logged:
                rows[step] = array
        return results

    def describe(self) -> str:
        return "\n".join(self._lines)

    def _place(self, node: Node, memory: Mapping[str, Array]) -> Array:
        """The array that will hold `node`, having recorded the call that fills it."""
        op = node.op
        if isinstance(op, Input):
            if op.fed:
                return self._feeds.setdefault(op.name, aligned_copy(np.zeros(node.shape, node.dtype)))
            return memory[op.name]
        inputs = [self._arrays[source] for source in node.inputs]
        example = op.value if isinstance(op, Constant) else np.asarray(op.numpy(*inputs), node.dtype)
        if self._constants.issuperset(node.inputs):
            self._constants.add(node)
            return aligned_copy(example)

        if np.may_share_memory(example, inputs[0]):
            if block := self._blocks.get(node.inputs[0]):
                self._blocks[node] = block
                block.reads_left += self._reads[node]
            self._finish_reading(node)
            return example

        block = self._block_to_overwrite(node, example) or Block(self._pool.take(example.nbytes), 0)
        block.reads_left += self._reads[node]
        self._blocks[node] = block
        out = laid_out_like(example, block.memory)
        compute = partial(op.numpy, *inputs, out=out)
        if compute() is not out:
            compute = partial(_compute_and_copy, out, partial(op.numpy, *inputs))
        out[...] = example
        self._record(f"{op.name} {node.shape}", compute)
        self._finish_reading(node)
        return out

    def _block_to_overwrite(self, node: Node, example: Array) -> Block | None:
        """The block of an input that nothing will read again, if the result can take its place."""
        if node.op.in_place:
            for source in node.inputs:
                block, array = self._blocks.get(source), self._arrays[source]
                last_read = block is not None and block.reads_left == 1
                if block and last_read and block.memory.nbytes == example.nbytes > 0:
                    layout = laid_out_like(example, block.memory)
                    if array.__array_interface__ == layout.__array_interface__:
                        return block
        return None

    def _finish_reading(self, node: Node) -> None:
        for source in node.inputs:
            if block := self._blocks.get(source):
                block.reads_left -= 1
                if block.reads_left == 0:
                    self._pool.give_back(block.memory)

    def _detached(self, node: Node) -> Array:
        """The node's array, copied if it is a view of memory that the step is about to overwrite."""
        array = self._arrays[node]
        if node in self._blocks or node in self._constants:
            return array
        copy = aligned_copy(array)
        self._record(f"copy {node.shape}", partial(copy.__setitem__, ..., array))
        return copy

    def _record(self, line: str, call: Callable[[], object]) -> None:
        self._lines.append(line)
        self._calls.append(call)


def _compute_and_copy(out: Array, compute: Callable[[], Array]) -> Array:
    out[...] = compute()
    return out
