"""Runs ops and programs on a GPU."""

from __future__ import annotations

import threading
import weakref
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

import numpy as np
import wgpu

from gradiator.backends.base import Arrays, Call, DeviceLost, Stored
from gradiator.backends.sizes import Ledger, Usage, free_on_host, unfused_bytes
from gradiator.backends.wgpu.adapters import best_adapter
from gradiator.backends.wgpu.arenas import Place
from gradiator.backends.wgpu.compiler import Plan, make_plan
from gradiator.backends.wgpu.gpu import Gpu
from gradiator.backends.wgpu.limits import WORD
from gradiator.backends.wgpu.memory import DeviceArray, WgpuMemory
from gradiator.backends.wgpu.program import WgpuProgram
from gradiator.cache import Recent
from gradiator.graph import Array, Graph, Input, Node


class WgpuBackend:
    """`limits` lowers the adapter's own, to see how a weaker GPU would fare. No optional feature is ever used."""

    name = "wgpu"

    def __init__(self, limits: Mapping[str, int] | None = None) -> None:
        self._adapter = best_adapter()
        self.label = f"{self._adapter.name} (wgpu)"
        self._limits, self._ledger = limits, Ledger()
        # Lost devices stay listed: releasing one waits for it, and if that fails wgpu ends the process.
        self._gpus = [Gpu(self._adapter, limits, self._ledger)]
        self._reopening = threading.Lock()
        self.limits = self.gpu.limits
        self._op_plans: Recent[Hashable, Plan] = Recent(2048)
        self._plans: weakref.WeakKeyDictionary[Graph, dict[Hashable, Plan]] = weakref.WeakKeyDictionary()

    @property
    def gpu(self) -> Gpu:
        """The device, opened again if it was lost."""
        with self._reopening:
            if self._gpus[-1].is_lost:
                try:
                    self._gpus.append(Gpu(self._adapter, self._limits, self._ledger))
                except (wgpu.GPUError, RuntimeError) as error:
                    raise DeviceLost(
                        "The GPU was lost and does not answer yet. If that lasts, restart Gradiator."
                    ) from error
            return self._gpus[-1]

    @property
    def losses(self) -> int:
        return sum(gpu.is_lost for gpu in self._gpus)

    def fingerprint(self) -> dict[str, str]:
        return {
            "backend": self.name,
            "adapter": self._adapter.name,
            "driver": f"{self._adapter.api} {self._adapter.driver}, wgpu {wgpu.__version__}",
            "threads": str(self.limits.threads),
        }

    def usage(self) -> Usage:
        return self._ledger.usage()

    def room(self) -> int:
        """wgpu cannot tell a card's size, but no step can use more than it binds. Other GPUs use the host's memory."""
        bound = self.limits.bindings * self.limits.binding_words * WORD
        return bound if self._adapter.kind == "discrete GPU" else min(bound, free_on_host())

    def working_bytes(self, graph: Graph) -> int:
        if (unfused := unfused_bytes(graph)) <= self.limits.binding_words * WORD:
            return unfused
        # Only a plan shows which tensors fusion does away with. Making it raises if one is too large to bind.
        inputs = {node.op.name: node for node in graph.nodes if isinstance(node.op, Input)}
        named = {name: (0, (Place(0, 0, node.numel()),)) for name, node in {**inputs, **graph.updates}.items()}
        return sum(self._plan(graph, named).scratch_words) * WORD

    def evaluate(self, node: Node, inputs: Sequence[Stored]) -> DeviceArray:
        """One op is a program of one node, whose inputs and result each have a buffer to themselves."""
        # WebGPU forbids binding a buffer twice, so `x + x` has one input.
        slots = tuple(next(slot for slot, other in enumerate(inputs) if other is each) for each in inputs)
        arrays = [self._on_device(each) for each in inputs]
        arrays.append(result := DeviceArray(self.gpu, node.shape, node.dtype))

        def plan() -> Plan:
            sources = {
                slot: Node(Input(str(slot)), (), each.shape, each.dtype)
                for slot, each in zip(slots, node.inputs, strict=True)
            }
            only = Node(node.op, [sources[slot] for slot in slots], node.shape, node.dtype)
            named = {str(slot): (slot, array.places[array.NAME]) for slot, array in enumerate(arrays)}
            return make_plan(Graph([*sources.values(), only], {}, {str(len(inputs)): only}), named, self.limits)

        with self.gpu.lock:
            key = (node.op, slots, *[(each.shape, each.dtype) for each in node.inputs])
            self._submit([Call(WgpuProgram(self.gpu, self._op_plans.get(key, plan), arrays), 1, {})])
        return result

    def memory(self, arrays: Mapping[str, Array], joined: Sequence[str] = ()) -> WgpuMemory:
        memory = WgpuMemory(self.gpu, {name: (array.shape, array.dtype) for name, array in arrays.items()}, joined)
        memory.write(arrays)
        return memory

    def compile(self, graph: Graph, memories: Sequence[WgpuMemory]) -> WgpuProgram:
        named = {name: (number, places) for number, each in enumerate(memories) for name, places in each.places.items()}
        return WgpuProgram(self.gpu, self._plan(graph, named), memories)

    def _plan(self, graph: Graph, named: Mapping[str, tuple[int, tuple[Place, ...]]]) -> Plan:
        plans, key = self._plans.setdefault(graph, {}), tuple(named.items())
        if key not in plans:  # forks share their graphs, and so their plans
            plans[key] = make_plan(graph, named, self.limits)
        return plans[key]

    def launch(self, calls: Sequence[Call]) -> Callable[[], list[Arrays]]:
        submits = [
            ([number for number, _ in each], self._submit([call for _, call in each])) for each in _packed(calls)
        ]

        def wait() -> list[Arrays]:
            pieces: list[list[Arrays]] = [[] for _ in calls]
            for numbers, outputs in submits:
                for number, piece in zip(numbers, outputs(), strict=True):
                    pieces[number].append(piece)
            return [
                each[0]
                if len(each) == 1
                else {name: np.concatenate([piece[name] for piece in each]) for name in each[0]}
                for each in pieces
            ]

        return wait

    def _submit(self, calls: Sequence[Call]) -> Callable[[], list[Arrays]]:
        gpu: Gpu = calls[0].program.gpu
        encoder = gpu.device.create_command_encoder()
        compute_pass = encoder.begin_compute_pass()
        steps: Counter[WgpuProgram] = Counter()
        rows = []
        for program, count, _ in calls:
            program.encode(compute_pass, count)
            rows.append(slice(steps[program], steps[program] + count))
            steps[program] += count
        compute_pass.end()
        with gpu.lock:
            spans = [
                each.feed(count, [call.feeds for call in calls if call.program is each])
                for each, count in steps.items()
            ]
            copies = gpu.submit(encoder, spans, in_turn=True)

        def wait() -> list[Arrays]:
            outputs = {
                each: each.outputs(count, words) for (each, count), words in zip(steps.items(), copies(), strict=True)
            }
            return [
                {name: ring[own] for name, ring in outputs[call.program].items()}
                for call, own in zip(calls, rows, strict=True)
            ]

        return wait

    def _on_device(self, stored: Stored) -> DeviceArray:
        if isinstance(stored, DeviceArray) and stored.gpu is self.gpu:
            return stored
        array = np.asarray(stored)
        uploaded = DeviceArray(self.gpu, array.shape, array.dtype)
        uploaded.write({uploaded.NAME: array})
        return uploaded


def _packed(calls: Sequence[Call]) -> Iterator[list[tuple[int, Call]]]:
    """The calls, numbered, in as few submits as their programs' rings allow. A long call is cut up."""
    submit: list[tuple[int, Call]] = []
    used: Counter[WgpuProgram] = Counter()
    for number, (program, steps, feeds) in enumerate(calls):
        done = 0
        while done < steps:
            if used[program] == program.plan.steps:
                yield submit
                submit, used = [], Counter()
            count = min(steps - done, program.plan.steps - used[program])
            submit.append(
                (number, Call(program, count, {name: rows[done : done + count] for name, rows in feeds.items()}))
            )
            used[program] += count
            done += count
    if submit:
        yield submit
