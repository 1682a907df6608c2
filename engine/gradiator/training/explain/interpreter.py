"""A graph worked out on the host in float64, where a tiny nudge is not lost to rounding."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from gradiator.graph import FLOAT, Array, Constant, Graph, Input, Node


@np.errstate(all="ignore")
def interpret(graph: Graph, inputs: Mapping[str, Array]) -> dict[str, Array]:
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
