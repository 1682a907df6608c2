"""Running Python once with shapes but no numbers, to record a graph that can be replayed many times.

A replay never runs the Python again, so anything that would let it depend on the numbers is refused.
"""

from __future__ import annotations

import contextlib
import copy
import os
import traceback
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gradiator import val
from gradiator.graph import INT, Array, Constant, DType, Graph, Input, Node, Op, Shape, inputs_first

if TYPE_CHECKING:
    from gradiator.val import Val

_active: ContextVar[Trace | None] = ContextVar("trace", default=None)
current = _active.get


class TraceError(RuntimeError):
    """Code that would not mean the same when replayed."""


class Trace:
    """Use as `with Trace() as trace:`. The model's own Vals are only looked up here, never changed."""

    def __init__(self) -> None:
        self.path = ""  # the layer now running
        self.layer_names: dict[int, str] = {}  # by id of the module
        self.on_layer: Callable[[str, Val], Val] = lambda name, output: output
        self.on_capture: Callable[[str, Val], None] = lambda name, value: None
        self.settings: dict[tuple[int, str], Val] = {}  # editable numbers, by id of the module and attribute
        self.training: dict[int, bool] = {}  # each layer's mode, by id of the module
        self.contents: dict[Val, Array] = {}  # the distinct values that a column of the batch can hold
        self.updates: dict[str, Val] = {}
        self._stand_ins: dict[Val, Val] = {}
        self._state_names: dict[Val, str] = {}
        self._noise_sites = 0

    def __enter__(self) -> Trace:
        self._token = _active.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        _active.reset(self._token)

    def input(self, name: str, shape: Shape, dtype: DType, fed: bool = False) -> Val:
        return val.placeholder(Input(name, fed), shape, dtype, self)

    def bind(self, name: str, original: Val, requires_grad: bool = False) -> Val:
        """Let the named input stand for a parameter or buffer from here on."""
        stand_in = self.input(name, original.shape, original.dtype)
        stand_in.requires_grad = requires_grad
        self._stand_ins[original], self._state_names[original] = stand_in, name
        return stand_in

    def stand_in(self, source: Val) -> Val:
        """The node for a Val in this trace. One from outside that is not state becomes a constant."""
        if source.trace is self:
            return source
        if source not in self._stand_ins:
            if source.trace is not None:
                raise refusal("A Val kept from an earlier step was used", _KEEPING_STATE)
            if source.inputs:
                raise refusal("A Val computed from weights beforehand was used", "Compute it inside forward().")
            constant = Constant.of(source.read("Tracing"))
            self._stand_ins[source] = val.placeholder(constant, source.shape, source.dtype, self)
        return self._stand_ins[source]

    def assign(self, target: Val, value: Val) -> None:
        if target not in self._state_names:
            raise refusal("A Val that is not part of the model was changed", _KEEPING_STATE)
        if self._stand_ins[target].requires_grad:
            raise refusal(
                "A weight that is being trained was changed",
                "Only the optimizer may do that. Work out the version you need, as in w = self.weight.clamp(-1, 1).",
            )
        self._stand_ins[target] = self.updates[self._state_names[target]] = value.detach()

    def next_noise(self) -> tuple[Val, int]:
        """The step's key, and a number that tells this use of noise from the others in the step."""
        self._noise_sites += 1
        return self.input("noise key", (), INT, fed=True), self._noise_sites

    def graph(self, outputs: Mapping[str, Val], updates: Mapping[str, Val]) -> Graph:
        """What those Vals need, in primitives, with equal nodes merged and constant scalars worked out."""
        outputs = {name: self.stand_in(each) for name, each in outputs.items()}
        nodes: dict[Val, Node] = {}
        known: dict[Hashable, Node] = {}  # by op and inputs
        for each in inputs_first([*outputs.values(), *updates.values()], _needs):
            if each.body is not None:  # a composite gives way to its primitives
                nodes[each] = nodes[each.body]
                continue
            op, inputs = _folded(each, tuple(nodes[source] for source in each.inputs))
            nodes[each] = known.setdefault((op, inputs), Node(op, inputs, each.shape, each.dtype, each.path))
        results, written = ({name: nodes[each] for name, each in part.items()} for part in (outputs, updates))
        ordered = inputs_first([*results.values(), *written.values()], lambda node: node.inputs)
        return Graph(ordered, results, written)


_KEEPING_STATE = "To carry numbers from step to step, keep them in an nn.Buffer and call its .assign()."


def _needs(node: Val) -> list[Val]:
    return list(node.inputs) if node.body is None else [node.body]


def _folded(node: Val, inputs: tuple[Node, ...]) -> tuple[Op, tuple[Node, ...]]:
    """The node's op and inputs or, for a single number made from constants alone, that constant."""
    values = [source.op.value for source in inputs if isinstance(source.op, Constant)]
    if not inputs or len(values) < len(inputs) or node.numel() > 1:
        return node.op, inputs
    with np.errstate(all="ignore"):
        return Constant.of(np.asarray(node.op.numpy(*values), node.dtype)), ()


def first_difference(first: Graph, second: Graph) -> str | None:
    """Where two traces of the same code part ways, in words."""
    places = {node: place for graph in (first, second) for place, node in enumerate(graph.nodes)}
    for a, b in zip(first.nodes, second.nodes, strict=False):
        if a.op != b.op or a.shape != b.shape or [*map(places.get, a.inputs)] != [*map(places.get, b.inputs)]:
            what = "a constant changed" if isinstance(a.op, Constant) else f"{a.op.name} became {b.op.name}"
            return f"{what} in layer {a.path}" if a.path else what
    ends = [
        {name: places[node] for name, node in (*graph.outputs.items(), *graph.updates.items())}
        for graph in (first, second)
    ]
    return None if ends[0] == ends[1] else "the results changed"


@contextlib.contextmanager
def _layer(trace: Trace, path: str) -> Iterator[None]:
    outer, trace.path = trace.path, path
    try:
        yield
    finally:
        trace.path = outer


def inside(path: str) -> contextlib.AbstractContextManager[None]:
    """Nodes traced in this block belong to the named layer."""
    trace = current()
    return _layer(trace, path) if trace else contextlib.nullcontext()


def batch_number() -> Val:
    """How many batches the Run has done, as a Val. It is 0 outside a Run."""
    trace = current()
    return trace.input("batch number", (), INT, fed=True) if trace else val.Val(0)


def capture(name: str, value: Val) -> Val:
    """Have the views show a value of a forward pass or an objective under this name. Returns the value itself."""
    if trace := current():
        if not (isinstance(name, str) and isinstance(value, val.Val)):
            raise refusal("capture was not given a name and a Val", 'Call it as gr.capture("gate", gate).')
        trace.on_capture(name, trace.stand_in(value))
    return value


def is_state(source: Val) -> bool:
    """Whether this is a parameter or buffer of the step being traced, whose present numbers will not last."""
    trace = current()
    return trace is not None and source in trace._state_names


def require_numbers(source: Val, purpose: str) -> None:
    if is_state(source) or (current() and source.trace is not None):
        raise refusal(
            f"{purpose} needs the numbers in a Val",
            "The step is recorded once, before there are numbers, and then replayed. To choose between "
            "values use gr.where(condition, a, b); for the step count use gr.batch_number(); to watch a "
            "number, return it from the objective or pass it in metrics=.",
        )
    if source.trace is not None:
        raise TraceError(f"{purpose} needs numbers, but this Val comes from a Run's trace, which has none.")


def refusal(problem: str, way_out: str) -> TraceError:
    """An error that names the innermost line of the user's own code."""
    libraries = (f"{Path(__file__).parent}{os.sep}", f"{Path(np.__file__).parent}{os.sep}", copy.__file__)
    frames = [frame for frame in traceback.extract_stack() if not frame.filename.startswith(libraries)]
    place = f", at {frames[-1].filename}, line {frames[-1].lineno}:\n    {frames[-1].line}" if frames else "."
    return TraceError(f"{problem} while Run was tracing a step{place}\n{way_out}")
