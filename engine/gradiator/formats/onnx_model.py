"""A run's model as ONNX, translated from its traced graph, so that any model works.

A trace has fixed shapes. Tracing at several batch sizes shows which of its numbers grow with the batch, and how.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from gradiator.formats.onnx_ops import Copies, translate
from gradiator.graph import BYTE, FLOAT, INT, Array, Constant, DType, Graph, Input, Node
from gradiator.training.files.errors import FileError
from gradiator.training.recipe import Given
from gradiator.training.run import Run
from gradiator.training.state import MODEL
from gradiator.training.step import predict
from gradiator.version import __version__

OPSET, IR_VERSION = 18, 8
# Two sizes give a line and the third checks it. As primes, they are unlikely to equal another size in the model.
BATCHES = (1009, 1013, 1031)
INPUTS, OUTPUTS, BATCH = "inputs", "outputs", "batch"
LONG: DType = np.dtype(np.int64)


class Builder:
    """Collects ONNX nodes. A value is known by its name."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.layer = ""  # the one being translated
        self._sizes: dict[tuple[tuple[int, ...], ...], str] = {}
        self._batch = ""

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"{self.layer}/{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def constant(self, value: Any, dtype: DType = LONG, name: str = "") -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), name or f"/{len(self.constants)}"))
        return str(self.constants[-1].name)

    def cast(self, value: str, dtype: DType) -> str:
        return self.op("Cast", value, to=helper.np_dtype_to_tensor_dtype(dtype))

    def sizes(self, traced: Sequence[Sequence[int]]) -> str:
        """A list of whole numbers for any batch, given what it was at each of BATCHES."""
        key = tuple(map(tuple, traced))
        if key not in self._sizes:
            found = np.array(key, LONG)
            slope = (found[1] - found[0]) // (BATCHES[1] - BATCHES[0])
            start = found[0] - slope * BATCHES[0]
            if (np.outer(BATCHES, slope) + start != found).any():
                raise self.refusal("a size in it does not grow in step with the batch")
            self._sizes[key] = self.constant(start)
            if slope.any():
                self._batch = self._batch or self.op("Shape", INPUTS, end=1)
                self._sizes[key] = self.op("Add", self.op("Mul", self._batch, self.constant(slope)), self._sizes[key])
        return self._sizes[key]

    def number(self, traced: Sequence[int], dtype: DType) -> str:
        return self.cast(self.op("Squeeze", self.sizes([[each] for each in traced])), dtype)

    def refusal(self, cause: str) -> FileError:
        return FileError(f"{f'Layer {self.layer}' if self.layer else 'The model'} cannot be written as ONNX: {cause}.")


def to_onnx(run: Run) -> bytes:
    state, stored = run.snapshot(), run.data.train["inputs"]
    dtype = FLOAT if stored.dtype == BYTE else stored.dtype
    graphs = [
        run.recipe.graph(predict, state.settings, Given((("inputs", (size, *stored.shape[1:]), dtype),)), False)
        for size in BATCHES
    ]
    fixed = {**state.arrays, **state.settings.inputs, "batch number": run.batch, "noise key": 0}
    builder, names = Builder(), dict[Node, str]()
    for copies in _side_by_side(graphs, builder):
        node = copies[0]
        builder.layer = node.path
        if isinstance(node.op, Input):
            names[node] = _input(builder, node, fixed)
        elif isinstance(node.op, Constant):
            names[node] = _constant(builder, copies)
        else:
            names[node] = translate(builder, copies, [names[source] for source in node.inputs])
    results = [graph.outputs["outputs"] for graph in graphs]
    builder.nodes.append(helper.make_node("Identity", [names[results[0]]], [OUTPUTS]))
    shape = [
        sizes[0] if len(set(sizes)) == 1 else BATCH if sizes == BATCHES else None
        for sizes in zip(*(result.shape for result in results), strict=True)
    ]
    ends = [(INPUTS, LONG if dtype == INT else dtype, [BATCH, *stored.shape[1:]]), (OUTPUTS, results[0].dtype, shape)]
    return _model(builder, ends).SerializeToString()  # type: ignore[no-any-return]


def _side_by_side(graphs: Sequence[Graph], builder: Builder) -> list[Copies]:
    outlines = []
    for graph in graphs:
        places = {node: place for place, node in enumerate(graph.nodes)}
        outlines.append([(node.op.name, node.ndim, *map(places.get, node.inputs)) for node in graph.nodes])
    if any(outline != outlines[0] for outline in outlines):
        raise builder.refusal("its steps depend on the batch size, as with a Python loop over the rows")
    return list(zip(*(graph.nodes for graph in graphs), strict=True))


def _input(builder: Builder, node: Node, fixed: Mapping[str, Any]) -> str:
    if node.op.name == "given/inputs":
        return builder.cast(INPUTS, INT) if node.dtype == INT else INPUTS
    name = node.op.name.removeprefix(MODEL)
    return builder.constant(fixed[node.op.name], node.dtype, node.op.name if name in (INPUTS, OUTPUTS) else name)


def _constant(builder: Builder, copies: Copies) -> str:
    """Some depend on the batch: the count in a mean, the zeros that a recurrence starts from, the rows' numbers."""
    values: list[Array] = [node.op.value for node in copies if isinstance(node.op, Constant)]
    first, dtype, shapes = values[0], copies[0].dtype, [node.shape for node in copies]
    if all(node.op == copies[0].op for node in copies):
        return builder.constant(first, dtype)
    if first.size == 1 and not any(each.item() % 1 for each in values):
        flat = builder.number([int(each.item()) for each in values], dtype)
    elif all(np.array_equal(each.ravel(), np.arange(each.size)) for each in values):
        count = builder.number([each.size for each in values], LONG)
        flat = builder.cast(builder.op("Range", builder.constant(0), count, builder.constant(1)), dtype)
    else:
        row = first[tuple(slice(None if len(set(sizes)) == 1 else 1) for sizes in zip(*shapes, strict=True))]
        if not all((each == row).all() for each in values):
            raise builder.refusal("it works a constant out from the batch size in Python. Do that with Vals")
        return builder.op("Expand", builder.constant(row, dtype), builder.sizes(shapes))
    return builder.op("Reshape", flat, builder.sizes(shapes))


def _model(builder: Builder, ends: Sequence[tuple[str, DType, Any]]) -> ModelProto:
    inputs, outputs = (
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
        for name, dtype, shape in ends
    )
    return helper.make_model(
        helper.make_graph(builder.nodes, "model", [inputs], [outputs], builder.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="Gradiator",
        producer_version=__version__,
    )
