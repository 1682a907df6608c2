"""A graph in, shaders out. Nothing here touches a device."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from gradiator.backends.base import DeviceError
from gradiator.backends.wgpu.arenas import Place
from gradiator.backends.wgpu.chains import build_chains
from gradiator.backends.wgpu.dispatches import build_dispatches
from gradiator.backends.wgpu.inlining import choose_kept
from gradiator.backends.wgpu.layout import SCRATCH, Layout, Ring
from gradiator.backends.wgpu.limits import WEBGPU_DEFAULTS, WORD, Limits
from gradiator.backends.wgpu.lowering import lower
from gradiator.backends.wgpu.render import Shader, render
from gradiator.backends.wgpu.stages import build_stages
from gradiator.graph import Array, DType, Graph, Input, Shape


@dataclass(frozen=True)
class Plan:
    shaders: list[Shader]  # one step
    bindings: list[tuple[int, int]]  # (memory, arena)
    scratch_words: list[int]
    tables: list[tuple[Place, Array]]
    steps: int  # the most in one submit
    feeds: Ring
    feed_types: dict[str, DType]
    outputs: Ring
    output_forms: dict[str, tuple[Shape, DType]]


def standalone_source(graph: Graph) -> str:
    """The WGSL of a graph with each input and output in a buffer of its own, for people to read."""
    inputs = {node.op.name: node for node in graph.nodes if isinstance(node.op, Input)}
    arrays = enumerate({**inputs, **graph.outputs}.items())
    named = {name: (number, (Place(0, 0, node.numel()),)) for number, (name, node) in arrays}
    limits = replace(Limits.of(WEBGPU_DEFAULTS), binding_words=2**30)
    return "\n".join(
        shader.source for shader in make_plan(Graph(graph.nodes, {}, graph.outputs), named, limits).shaders
    )


def make_plan(graph: Graph, named: Mapping[str, tuple[int, tuple[Place, ...]]], limits: Limits) -> Plan:
    lowered = lower(graph)
    kept = choose_kept(lowered)
    dispatches = build_dispatches(build_chains(build_stages(lowered, kept), limits))
    layout = Layout(dispatches, named, limits)
    if layout.counts_steps and len(dispatches) == 1:
        dispatches.append([])  # the step counter cannot be read and advanced in one dispatch

    used = {(address.memory, piece.arena) for address in layout.addresses.values() for piece in address.pieces}
    bindings = sorted(used | {(SCRATCH, arena) for arena in range(len(layout.scratch.sizes))})
    if len(bindings) > limits.bindings:
        raise DeviceError(
            f"This step needs {len(bindings)} buffers of up to {limits.binding_words * WORD // 2**20} MiB, and this "
            f'GPU binds only {limits.bindings}. Use less data, a smaller batch or model, or device="numpy".'
        )
    numbers = {binding: number for number, binding in enumerate(bindings)}
    shaders = [
        render(chains, layout, kept, numbers, first=number == 0, last=number == len(dispatches) - 1)
        for number, chains in enumerate(dispatches)
    ]
    for shader in shaders:
        # Drivers accept a shader that asks for too much, and then never finish it.
        if shader.shared_words > limits.shared_words:
            raise DeviceError(
                f"A kernel needs {shader.shared_words * WORD} bytes of workgroup memory, which is too much."
            )
    return Plan(
        shaders=shaders,
        bindings=bindings,
        scratch_words=layout.scratch.sizes,
        tables=layout.tables,
        steps=layout.steps,
        feeds=layout.feeds,
        feed_types={name: source.dtype for name, source in layout.fed.items()},
        outputs=layout.outputs,
        output_forms={name: (node.shape, node.dtype) for name, node in graph.outputs.items()},
    )
