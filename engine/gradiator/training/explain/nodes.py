"""What an explanation is made of."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from gradiator import tracing
from gradiator.graph import Array, Graph, Op, Shape
from gradiator.modes import no_grad
from gradiator.ops.convolution import Conv2d
from gradiator.ops.elementwise import is_elementwise
from gradiator.ops.matmul import MatMul
from gradiator.training.explain.interpreter import interpret
from gradiator.training.explain.outline import Entry
from gradiator.val import Val

_MOST_ASKED = 9  # elements whose slope is asked of the op's own gradient rule, one at a time
NUDGE = 1e-6


class ExplainedNode:
    """One value in the step. `kind` is "batch", "parameter", "buffer", "constant" or "op"."""

    def __init__(self, entry: Entry, inputs: list[ExplainedNode], fetch: Callable[[str], Array]) -> None:
        self.name, self.kind, self.layer, self.inputs = entry.name, entry.kind, entry.layer, inputs
        self.shape: Shape = entry.traced.shape
        self.op: Op | None = entry.traced.op if entry.kind == "op" else None
        self.formula = self.op.formula if self.op else ""
        self.derivative = self.op.derivative if self.op else ""
        self.has_grad = entry.grad is not None
        self.passes_back_to = tuple(entry.passed_back)  # the positions of the inputs that get gradient
        self._entry, self._fetch = entry, fetch

    @property
    def value(self) -> Array:
        return self._fetch(self._entry.value)

    @property
    def grad(self) -> Array | None:
        """∂loss/∂value, summed over all paths. None where no gradient flows."""
        return None if self._entry.grad is None else self._fetch(self._entry.grad)

    @property
    def passed_back(self) -> dict[int, Array]:
        """What this node adds to the gradient of each input, by the input's position."""
        return {position: self._fetch(key) for position, key in self._entry.passed_back.items()}

    @property
    def is_elementwise(self) -> bool:
        """Whether each element depends only on the inputs' elements at the same place."""
        return is_elementwise(self.op)

    def local_derivative(self, position: int) -> Array | None:
        """For an elementwise op, ∂value/∂input at each element: what `grad` is multiplied by on the way back."""
        if not self.is_elementwise or position not in self._entry.passed_back:
            return None
        return np.broadcast_to(self.pull_back(position, np.ones(self.shape, np.float32)), self.shape)

    def pull_back(self, position: int, upstream: Array) -> Array:
        """The op's own gradient rule for any upstream gradient. A one-hot gives a row of its Jacobian."""
        assert self.op is not None
        vals = [Val(each, device="numpy") for each in (upstream, self.value, *(source.value for source in self.inputs))]
        with no_grad():
            share: Val = self.op.gradient(position, *vals)
        return share.numpy()

    def slopes(self, position: int, cell: tuple[int, ...]) -> tuple[Array, Array]:
        """Which elements of the value one element of an input reaches, and ∂value/∂(that element) at each."""
        source = self.inputs[position].value
        picked = np.zeros(source.shape)
        picked[cell] = 1
        if (local := self.local_derivative(position)) is not None:
            reached = np.broadcast_to(picked > 0, self.shape)
            return reached, np.where(reached, local, 0)
        if isinstance(self.op, MatMul | Conv2d):  # linear in each input
            other = np.ones(self.inputs[1 - position].shape)
            return self.recomputed({position: picked, 1 - position: other}) != 0, self.recomputed({position: picked})
        up, down = (self.recomputed({position: source + nudge * picked}) for nudge in (NUDGE, -NUDGE))
        slopes = np.array(np.nan_to_num((up - down) / (2 * NUDGE)))
        reached = np.asarray(slopes != 0)
        if reached.sum() <= _MOST_ASKED:  # a nudge splits a tie, as in max pooling, where the op picks one winner
            for place in map(tuple, np.argwhere(reached)):
                upstream = np.zeros(self.shape, np.float32)
                upstream[place] = 1
                slopes[place] = np.broadcast_to(self.pull_back(position, upstream), source.shape)[cell]
        return reached, slopes

    def recomputed(self, changed: Mapping[int, Array]) -> Array:
        """The op's result in float64, with some of its inputs replaced."""
        inputs = {f"input {position}": changed.get(position, each.value) for position, each in enumerate(self.inputs)}
        return interpret(self._alone, inputs)["result"]

    @functools.cached_property
    def wgsl(self) -> str:
        """The shader for this op alone. A Run fuses it with its neighbours."""
        from gradiator.backends.wgpu.compiler import standalone_source  # its templates are slow to load

        return standalone_source(self._alone) if self.op else ""

    @functools.cached_property
    def _alone(self) -> Graph:
        assert callable(self.op)
        with tracing.Trace() as trace:
            sources = enumerate(self._entry.traced.inputs)
            inputs = [trace.input(f"input {position}", each.shape, each.dtype) for position, each in sources]
            return trace.graph({"result": self.op(*inputs)}, {})

    def __repr__(self) -> str:
        return f"<{self.name} {self.shape}{f' = {self.formula}' if self.formula else ''}>"


@dataclass(frozen=True, eq=False)
class Update:
    """What the optimizer is about to do to one parameter."""

    name: str
    before: Array
    gradient: Array  # after clipping
    after: Array
    slots_before: Mapping[str, Array]
    slots_after: Mapping[str, Array]
    options: Mapping[str, object] = dataclasses.field(repr=False)  # with the schedule applied to "lr"
