"""Runs ops and programs on the CPU."""

from __future__ import annotations

import contextlib
import contextvars
import itertools
import math
import platform
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import threadpoolctl

from gradiator.backends.base import JOINED, Arrays, Call, Stored
from gradiator.backends.numpy.buffers import ALIGNMENT, aligned_copy
from gradiator.backends.numpy.bundling import bundled
from gradiator.backends.numpy.program import NumpyProgram
from gradiator.backends.sizes import Ledger, Usage, free_on_host, unfused_bytes
from gradiator.graph import FLOAT, Array, Graph, Node

WORTH_THREADS = 10**9  # multiplications in a step

# Infinities and NaNs are results like any other, as on a GPU. Entering np.errstate costs more than a small op does.
_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")


class NumpyMemory:
    def __init__(self, arrays: Mapping[str, Array], joined: Sequence[str]) -> None:
        line = ALIGNMENT // FLOAT.itemsize
        sizes = [math.ceil(arrays[name].size / line) * line for name in joined]
        *starts, self.joined_size = itertools.accumulate(sizes, initial=0)
        self.arrays = {name: aligned_copy(array) for name, array in arrays.items() if name not in joined}
        whole = self.arrays[JOINED] = aligned_copy(np.zeros(self.joined_size, FLOAT))
        for name, start in zip(joined, starts, strict=True):
            self.arrays[name] = whole[start : start + arrays[name].size].reshape(arrays[name].shape)
            self.arrays[name][...] = arrays[name]
        self.nbytes = sum(array.nbytes for array in arrays.values())

    def write(self, arrays: Mapping[str, Array]) -> None:
        for name, array in arrays.items():
            self.arrays[name][...] = array

    def read(self, names: Iterable[str]) -> Callable[[], Arrays]:
        copies = {name: self.arrays[name].copy() for name in names}
        return lambda: copies


class NumpyBackend:
    name = "numpy"
    label = "CPU (NumPy)"
    losses = 0

    def __init__(self) -> None:
        self._ledger = Ledger()
        self._blas = threadpoolctl.ThreadpoolController().select(user_api="blas")
        self._lock = threading.RLock()  # the number of BLAS threads is the whole process's, and it changes the bits

    def fingerprint(self) -> dict[str, str]:
        with self._lock:
            blas: dict[str, object] = next(iter(self._blas.info()), {})  # NumPy's own is the first one loaded
        return {
            "backend": self.name,
            "adapter": f"{platform.machine()} {blas.get('architecture', '')}".strip(),
            "driver": f"NumPy {np.__version__}",
            "threads": str(blas.get("num_threads", "")),
        }

    def usage(self) -> Usage:
        return self._ledger.usage()

    def room(self) -> int:
        return free_on_host()

    def working_bytes(self, graph: Graph) -> int:
        return unfused_bytes(graph)

    def evaluate(self, node: Node, inputs: Sequence[Stored]) -> Array:
        return np.asarray(_QUIET.copy().run(node.op.numpy, *map(np.asarray, inputs)), node.dtype)

    def memory(self, arrays: Mapping[str, Array], joined: Sequence[str] = ()) -> NumpyMemory:
        memory = NumpyMemory(arrays, joined)
        self._ledger.add(memory, memory.nbytes)
        return memory

    @np.errstate(all="ignore")
    def compile(self, graph: Graph, memories: Sequence[NumpyMemory]) -> NumpyProgram:
        arrays = {name: array for each in memories for name, array in each.arrays.items()}
        with self._threads_for(graph):
            program = NumpyProgram(bundled(graph), arrays)
        self._ledger.add(program, program.nbytes)
        return program

    @np.errstate(all="ignore")
    def launch(self, calls: Sequence[Call]) -> Callable[[], list[Arrays]]:
        outputs: list[Arrays] = []
        for _, alike in itertools.groupby(calls, lambda call: _is_large(call.program.graph)):
            group = list(alike)
            with self._threads_for(group[0].program.graph):
                outputs += [call.program.run(call.steps, call.feeds) for call in group]
        return lambda: outputs

    @contextlib.contextmanager
    def _threads_for(self, graph: Graph) -> Iterator[None]:
        """BLAS threads spin while they wait for each other. Beside a busy browser, that slows a small step 20-fold."""
        with self._lock, self._blas.limit(limits=None if _is_large(graph) else 1):
            yield


def _is_large(graph: Graph) -> bool:
    return graph.multiplications >= WORTH_THREADS
