"""A graph worked out on the host in float64, where a tiny nudge is not lost to rounding."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from gradiator.backends.sizes import free_on_host
from gradiator.graph import FLOAT, Array, Constant, Graph, Input, Node
from gradiator.training import capacity


@np.errstate(all="ignore")
def interpret(graph: Graph, inputs: Mapping[str, Array]) -> dict[str, Array]:
    numbers = sum(node.numel() for node in graph.nodes if not isinstance(node.op, Input))
    numbers += max(node.op.scratch(node, *node.inputs) for node in graph.nodes)
    needs = {"every value of the batch in float64": numbers * np.dtype(float).itemsize}
    capacity.refuse(capacity.memory_problem("Nudging a weight", needs, free_on_host(), "Use a smaller batch."))
    values: dict[Node, Array] = {}
    for node in graph.nodes:
        if isinstance(node.op, Input):
            values[node] = np.asarray(inputs[node.op.name])  # not widened yet: it may be a whole dataset
            continue
        sources = [np.asarray(values[source]) for source in node.inputs]
        if node.op.name != "gather":
            sources = [each.astype(float, copy=False) if each.dtype.kind == "f" else each for each in sources]
        value = node.op.value if isinstance(node.op, Constant) else node.op.numpy(*sources)
        values[node] = np.asarray(value, float if node.dtype == FLOAT else node.dtype)
    return {name: values[node] for name, node in graph.outputs.items()}
