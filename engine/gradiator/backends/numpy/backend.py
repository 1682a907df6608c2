"""Runs ops and programs on the CPU."""

from __future__ import annotations

import platform
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import threadpoolctl

from gradiator.backends.base import Arrays, Call, Stored
from gradiator.backends.numpy.buffers import aligned_copy
from gradiator.backends.numpy.program import NumpyProgram
from gradiator.graph import Array, Graph, Node


class NumpyMemory:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = {name: aligned_copy(array) for name, array in arrays.items()}

    def write(self, arrays: Mapping[str, Array]) -> None:
        for name, array in arrays.items():
            self.arrays[name][...] = array

    def read(self, names: Iterable[str]) -> Callable[[], Arrays]:
        copies = {name: self.arrays[name].copy() for name in names}
        return lambda: copies


class NumpyBackend:
    name = "numpy"
    label = "CPU (NumPy)"

    def fingerprint(self) -> dict[str, str]:
        # NumPy's own BLAS is the first one loaded.
        blas: dict[str, object] = next(
            (pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"), {}
        )
        return {
            "backend": self.name,
            "adapter": f"{platform.machine()} {blas.get('architecture', '')}".strip(),
            "driver": f"NumPy {np.__version__}",
            "threads": str(blas.get("num_threads", "")),
        }

    @np.errstate(all="ignore")  # infinities and NaNs are results like any other, as on a GPU
    def evaluate(self, node: Node, inputs: Sequence[Stored]) -> Array:
        return np.asarray(node.op.numpy(*map(np.asarray, inputs)), node.dtype)

    def memory(self, arrays: Mapping[str, Array]) -> NumpyMemory:
        return NumpyMemory(arrays)

    @np.errstate(all="ignore")
    def compile(self, graph: Graph, memories: Sequence[NumpyMemory]) -> NumpyProgram:
        return NumpyProgram(graph, {name: array for each in memories for name, array in each.arrays.items()})

    @np.errstate(all="ignore")
    def launch(self, calls: Sequence[Call]) -> Callable[[], list[Arrays]]:
        outputs = [call.program.run(call.steps, call.feeds) for call in calls]
        return lambda: outputs
