"""Runs a function of Vals node by node, compiled, and in float64, and checks that all three agree."""

from typing import NamedTuple

import numpy as np

from gradiator import Val, autodiff, tracing
from gradiator.backends import get_backend
from gradiator.backends.base import Call
from gradiator.graph import FLOAT, Constant, Input
from gradiator.ops.operands import as_array


class Result(NamedTuple):
    value: np.ndarray
    grads: dict  # by the position of each float input


def node_by_node(function, arrays, device, upstream=None):
    """`function(*Vals)` and, given an upstream gradient, the gradients of its float inputs."""
    inputs = [Val(array, requires_grad=array.dtype == FLOAT, device=device) for array in map(as_array, arrays)]
    output = function(*inputs)
    if upstream is None:
        return Result(output.numpy(), {})
    if output.requires_grad:
        output.backward(Val(upstream, device=device))
    grads = {place: each.grad.numpy() for place, each in enumerate(inputs) if each.grad is not None}
    return Result(output.numpy(), _with_zeros(grads, arrays))


def compiled(function, arrays, device, upstream=None):
    """The same as one traced program. It runs twice, since a program must not spoil its own inputs."""
    graph, memory = traced(function, arrays, upstream)
    backend = get_backend(device)
    program = backend.compile(graph, [backend.memory(memory)])
    [outputs] = backend.launch([Call(program, 2, {"noise key": np.zeros(2, np.int32)})])()
    for rows in outputs.values():
        np.testing.assert_array_equal(rows[0], rows[1])
    grads = {int(name): rows[1] for name, rows in outputs.items() if name != "value"}
    return Result(outputs["value"][1], {} if upstream is None else _with_zeros(grads, arrays))


WAYS = (node_by_node, compiled)


def traced(function, arrays, upstream=None):
    """A graph with the outputs "value" and each gradient's position, and the memory that it reads."""
    memory = {f"input {place}": as_array(array) for place, array in enumerate(arrays)}
    with tracing.Trace() as trace:
        inputs = [trace.input(name, array.shape, array.dtype) for name, array in memory.items()]
        for each in inputs:
            each.requires_grad = each.dtype == FLOAT
        outputs = {"value": function(*inputs)}
        if upstream is not None and outputs["value"].requires_grad:
            memory["upstream"] = as_array(upstream, FLOAT)
            seed = trace.input("upstream", memory["upstream"].shape, FLOAT)
            grads = {stop.node: stop.grad for stop in autodiff.walk(outputs["value"], seed)}
            outputs |= {str(place): grads[each] for place, each in enumerate(inputs) if each in grads}
        return trace.graph(outputs, {}), memory


def in_float64(graph, memory):
    values = {}
    for node in graph.nodes:
        if isinstance(node.op, Input | Constant):
            value = memory[node.op.name] if isinstance(node.op, Input) else node.op.value
        else:
            with np.errstate(all="ignore"):
                value = node.op.numpy(*[values[source] for source in node.inputs])
        values[node] = np.asarray(value, np.float64 if node.dtype == FLOAT else node.dtype)
    return values[graph.outputs["value"]]


def finite_differences(function, arrays, upstream, nudge=1e-6):
    """The value in float64, and gradients measured by nudging each input element. No gradient rule is used."""
    graph, memory = traced(function, arrays)
    memory = {name: array.astype(np.float64) if array.dtype == FLOAT else array for name, array in memory.items()}
    grads = {}
    for place, array in enumerate(memory.values()):
        if array.dtype == np.float64:
            grads[place] = np.zeros(array.shape)
            for at in np.ndindex(array.shape):
                middle, sides = array[at], []
                for step in (nudge, -nudge):
                    array[at] = middle + step
                    sides.append(in_float64(graph, memory).astype(float))
                array[at] = middle
                grads[place][at] = ((sides[0] - sides[1]) * upstream).sum() / (2 * nudge)
    return Result(in_float64(graph, memory), grads)


def upstream_for(shape):
    """Random, because under a plain sum the gradient of softmax is zero."""
    return np.asarray(np.random.RandomState(1).standard_normal(shape), np.float32)


def assert_close(actual, expected, tolerance=2e-5, what=""):
    """Equal shapes and kinds of number. The tolerance is relative to the largest expected element, or to 1."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype.kind) == (expected.shape, expected.dtype.kind), what
    if actual.dtype.kind == "f":
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, err_msg=what)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=what)


def check(function, arrays, device, expected=None, *, smooth=True, tolerance=2e-5):
    """Both ways of running `function` give the values and gradients that finite differences give.

    `expected` is a second opinion: a value, or a Result for `upstream_for` its shape. At ties and kinks, where
    differences mean nothing, pass `smooth=False`.
    """
    upstream = upstream_for(traced(function, arrays)[0].outputs["value"].shape)
    oracles = {"finite differences": finite_differences(function, arrays, upstream)} if smooth else {}
    if expected is not None:
        oracles["the expected result"] = expected if isinstance(expected, Result) else Result(expected, {})
    assert oracles
    for way in WAYS:
        result = way(function, arrays, device, upstream)
        for name, oracle in oracles.items():
            assert_close(result.value, oracle.value, tolerance, f"{way.__name__} against {name}: value")
            for place, grad in oracle.grads.items():
                assert_close(result.grads[place], grad, tolerance, f"{way.__name__} against {name}: gradient {place}")


def _with_zeros(grads, arrays):
    floats = {place: array for place, array in enumerate(map(as_array, arrays)) if array.dtype == FLOAT}
    return {place: grads.get(place, np.zeros_like(array)) for place, array in floats.items()}
