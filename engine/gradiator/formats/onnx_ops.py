"""Each primitive of a forward pass, in ONNX's operators."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gradiator.graph import BOOL, FLOAT, INT, Node
from gradiator.ops import convolution, elementwise, indexing, matmul, movement, pooling, reductions
from gradiator.ops.window import Window

if TYPE_CHECKING:
    from gradiator.formats.onnx_model import Builder

type Copies = Sequence[Node]  # one node, as traced at each batch size

SAME_IN_ONNX = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "negative": "Neg", "power": "Pow",
    "abs": "Abs", "exp": "Exp", "log": "Log", "sqrt": "Sqrt", "sin": "Sin", "cos": "Cos", "tanh": "Tanh",
    "maximum": "Max", "minimum": "Min", "equal": "Equal", "less": "Less", "at most": "LessOrEqual",
    "isnan": "IsNaN", "and": "And", "or": "Or", "not": "Not",
    "hash": "Add",  # only its shape matters, as the runtime draws its own noise
    "uniform noise": "RandomUniformLike",
}  # fmt: skip
REDUCTIONS = {"sum": "ReduceSum", "max": "ReduceMax", "min": "ReduceMin"}


def translate(onnx: Builder, copies: Copies, inputs: Sequence[str]) -> str:
    """Returns the name of the result."""
    node = copies[0]
    ops: list[Any] = [each.op for each in copies]
    shapes = [each.shape for each in copies]
    match op := node.op:
        case elementwise.Elementwise():
            return _elementwise(onnx, node, inputs)
        case elementwise.Cast():
            return onnx.cast(inputs[0], op.to)
        case matmul.MatMul():
            return onnx.op("MatMul", *inputs)
        case movement.Reshape():
            return onnx.op("Reshape", *inputs, onnx.sizes(shapes), allowzero=1)
        case movement.Expand():
            return onnx.op("Expand", *inputs, onnx.sizes(shapes))
        case movement.Permute():
            return onnx.op("Transpose", *inputs, perm=op.axes)
        case movement.Cat():
            return onnx.op("Concat", *inputs, axis=op.axis)
        case movement.Slice():
            starts = onnx.sizes([[part.start if part else 0 for part in each.ranges] for each in ops])
            stops = onnx.sizes([[_stop(part) for part in each.ranges] for each in ops])
            steps = onnx.constant([part.step for part in op.ranges])
            return onnx.op("Slice", *inputs, starts, stops, onnx.constant(range(node.ndim)), steps)
        case movement.Embed():
            return _embed(onnx, ops, inputs[0])
        case indexing.Arange():
            length = onnx.number([each.length for each in ops], INT)
            return onnx.op("Range", onnx.constant(0, INT), length, onnx.constant(1, INT))
        case indexing.Gather() if node.inputs[1].numel() == node.shape[op.axis]:
            return onnx.op("Gather", inputs[0], onnx.op("Reshape", inputs[1], onnx.constant([-1])), axis=op.axis)
        case indexing.Gather():
            return onnx.op("GatherElements", inputs[0], onnx.op("Expand", inputs[1], onnx.sizes(shapes)), axis=op.axis)
        case reductions.ArgMax():
            return onnx.cast(onnx.op("ArgMax", *inputs, axis=op.axes[0], keepdims=int(op.keepdim)), INT)
        case reductions.Sum() | reductions.Max():
            axes = onnx.constant(op.axes)
            return onnx.op(REDUCTIONS[op.name], *inputs, axes, keepdims=int(op.keepdim), noop_with_empty_axes=1)
        case convolution.Conv2d():
            return onnx.op("Conv", *inputs, group=op.groups, **_window(op.window))
        case pooling.MaxPool():
            return onnx.op("MaxPool", *inputs, **_window(op.window))
        case pooling.SumPool():
            mean = onnx.op("AveragePool", *inputs, count_include_pad=1, **_window(op.window))
            return onnx.op("Mul", mean, onnx.constant(math.prod(op.window.kernel), FLOAT))
    raise onnx.refusal(f"there is no translation for {op.name!r}")


def _elementwise(onnx: Builder, node: Node, inputs: Sequence[str]) -> str:
    x = inputs[0]
    match name := node.op.name:
        case "square":
            return onnx.op("Mul", x, x)
        case "log1p":
            return onnx.op("Log", onnx.op("Add", x, onnx.constant(1, FLOAT)))
        case "not equal":
            return onnx.op("Not", onnx.op("Equal", *inputs))
        case "isfinite":
            return onnx.op("Less", onnx.op("Abs", x), onnx.constant(math.inf, FLOAT))
        case "round to float16":
            return onnx.cast(onnx.cast(x, np.dtype(np.float16)), FLOAT)
        case "floor divide":  # ONNX rounds a quotient of whole numbers towards 0
            exact = [onnx.cast(each, np.dtype(np.float64)) for each in inputs]
            return onnx.cast(onnx.op("Floor", onnx.op("Div", *exact)), node.dtype)
        case "mask":
            return onnx.op("Where", *inputs, onnx.constant(0, node.dtype))
        case "where" if node.dtype == BOOL:  # ONNX Runtime has no Where for these
            return onnx.cast(onnx.op("Where", x, *(onnx.cast(each, INT) for each in inputs[1:])), BOOL)
        case "where":
            return onnx.op("Where", *inputs)
    if name not in SAME_IN_ONNX:
        raise onnx.refusal(f"there is no translation for {name!r}")
    return onnx.op(SAME_IN_ONNX[name], *([onnx.cast(x, FLOAT)] if name == "uniform noise" else inputs))


def _stop(part: range) -> int:
    """A range that runs down past 0 stops at −1, which ONNX would read as "the last element"."""
    return 0 if not part else part.stop if part.stop >= 0 else -(2**31)


def _embed(onnx: Builder, ops: Sequence[movement.Embed], x: str) -> str:
    """Padding. To spread elements out, as for a dilated filter, each gap picks a zero from behind the last one."""
    for axis, (places, size) in enumerate(zip(ops[0].ranges, ops[0].to, strict=True)):
        if places.step == 1:
            borders = [(op.ranges[axis].start, op.to[axis] - op.ranges[axis].stop) for op in ops]
            if any(map(any, borders)):
                x = onnx.op("Pad", x, onnx.sizes(borders), "", onnx.constant([axis]))
        else:
            picks = onnx.sizes([[places.index(at) if at in places else -1 for at in range(size)] for _ in ops])
            x = onnx.op("Gather", onnx.op("Pad", x, onnx.constant([0, 1]), "", onnx.constant([axis])), picks, axis=axis)
    return x


def _window(window: Window) -> dict[str, Sequence[int]]:
    return {"kernel_shape": window.kernel, "strides": window.stride, "pads": window.padding * 2}
