"""A plan made ready to run: its pipelines compiled, its scratch memory allocated, its buffers bound."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gradiator.backends.base import Arrays, DeviceLost
from gradiator.backends.wgpu.compiler import Plan
from gradiator.backends.wgpu.gpu import Gpu, Span, from_words, to_words
from gradiator.backends.wgpu.layout import COUNTERS, SCRATCH
from gradiator.backends.wgpu.memory import WgpuMemory
from gradiator.graph import Array


class WgpuProgram:
    def __init__(self, gpu: Gpu, plan: Plan, memories: Sequence[WgpuMemory]) -> None:
        if any(each.gpu is not gpu for each in memories):
            raise DeviceLost
        self.plan, self.gpu = plan, gpu
        self._scratch = [gpu.buffer(words) for words in plan.scratch_words]
        for place, table in plan.tables:
            gpu.write(self._scratch[place.arena], place.offset, to_words(table))
        buffers = [
            (self._scratch if each == SCRATCH else memories[each].buffers)[arena] for each, arena in plan.bindings
        ]
        self._bind_group = gpu.bind(buffers) if buffers else None
        pipelines = gpu.pipelines([shader.source for shader in plan.shaders], len(buffers))
        self._dispatches = [(pipeline, *shader.grid) for pipeline, shader in zip(pipelines, plan.shaders, strict=True)]

    @property
    def dispatches(self) -> int:
        return len(self._dispatches)

    @property
    def nbytes(self) -> int:
        return sum(buffer.size for buffer in self._scratch)

    def describe(self) -> str:
        return "\n".join(f"dispatch {n}: {shader.description}" for n, shader in enumerate(self.plan.shaders, 1))

    def encode(self, compute_pass: Any, steps: int) -> None:
        if self._dispatches:
            compute_pass.set_bind_group(0, self._bind_group)
            self.gpu.dispatch(compute_pass, self._dispatches, steps)

    def feed(self, steps: int, feeds: Sequence[Mapping[str, Array]]) -> Span:
        """Zero the step counter and upload the feeds of a submit's calls. Returns where the outputs will be."""
        ring, outputs = self.plan.feeds, self.plan.outputs
        if not ring.width and not outputs.width:
            return Span(None, 0, 0)
        words = np.zeros(COUNTERS + steps * ring.width, np.uint32)
        rows = words[COUNTERS:].reshape(steps, ring.width)
        for name, columns in ring.columns.items():
            values = np.concatenate([each[name] for each in feeds]).astype(self.plan.feed_types[name])
            rows[:, columns] = to_words(values).reshape(steps, -1)
        self.gpu.write(self._scratch[0], 0, words)
        return Span(self._scratch[outputs.place.arena], outputs.place.offset, steps * outputs.width)

    def outputs(self, steps: int, words: Array) -> Arrays:
        rows, columns = words.reshape(steps, self.plan.outputs.width), self.plan.outputs.columns
        return {
            name: from_words(rows[:, columns.get(name, slice(0))], (steps, *shape), dtype)
            for name, (shape, dtype) in self.plan.output_forms.items()
        }
