"""The contract of a compiled program, on both backends."""

import numpy as np
import pytest

from gradiator import DeviceError, tracing
from gradiator.backends import get_backend
from gradiator.backends.base import Call
from gradiator.backends.wgpu import adapters
from gradiator.backends.wgpu.arenas import Allocator
from gradiator.graph import FLOAT, INT


def program_for(function, arrays, device):
    """`function(trace, **inputs)` returns (outputs, updates)."""
    backend = get_backend(device)
    with tracing.Trace() as trace:
        inputs = {name: trace.input(name, array.shape, array.dtype) for name, array in arrays.items()}
        graph = trace.graph(*function(trace, **inputs))
    memory = backend.memory(arrays)
    return backend, backend.compile(graph, [memory]), memory


def test_every_read_sees_the_values_from_before_the_step(device):
    def tangle(a, b, c, d):
        return {"a": b, "b": a, "c": c.T + c[::-1], "d": d @ d / 9 + d.sum() / 50}

    start = {name: np.random.RandomState(n).rand(9, 9).astype(FLOAT) for n, name in enumerate("abcd")}
    backend, program, memory = program_for(lambda _, **x: ({"old a": x["a"]}, tangle(**x)), start, device)
    [outputs] = backend.launch([Call(program, 3, {})])()
    expected = start
    for step in range(3):
        np.testing.assert_array_equal(outputs["old a"][step], expected["a"])
        expected = tangle(**expected)
    for name, array in memory.read("abcd")().items():
        np.testing.assert_allclose(array, expected[name], rtol=1e-5)


def test_each_step_has_its_own_feed_and_outputs_however_many_there_are(device):
    def running_total(trace, total):
        new = total + trace.input("x", (2,), INT, fed=True)
        return {"total": new, "odd": new % 2 == 1}, {"total": new}

    backend, program, _ = program_for(running_total, {"total": np.zeros(2, INT)}, device)
    fed = np.arange(2 * 1300).reshape(-1, 2)
    first, second = backend.launch([Call(program, 200, {"x": fed[:200]}), Call(program, 1100, {"x": fed[200:]})])()
    np.testing.assert_array_equal(np.concatenate([first["total"], second["total"]]), fed.cumsum(0))
    np.testing.assert_array_equal(second["odd"], fed.cumsum(0)[200:] % 2 == 1)


def test_a_read_sees_the_launches_before_it_and_none_after(device):
    backend, program, memory = program_for(lambda _, n: ({}, {"n": n + 1}), {"n": np.zeros(3, FLOAT)}, device)
    reads = []
    for _ in range(20):
        backend.launch([Call(program, 2, {})])
        reads.append(memory.read(["n"]))
    assert [read()["n"][0] for read in reversed(reads)] == list(range(40, 0, -2))


def test_freed_memory_is_merged_and_used_again():
    allocator = Allocator(100, alignment=1)
    first, second, _ = (allocator.take(30) for _ in range(3))
    allocator.give_back(second)
    allocator.give_back(first)
    assert allocator.take(55)[:2] == (0, 0)
    assert allocator.take(20)[:2] == (1, 0)
    assert allocator.sizes == [90, 20]


def test_a_missing_adapter_says_how_to_get_one(monkeypatch):
    monkeypatch.setattr(adapters, "list_adapters", tuple)
    with pytest.raises(DeviceError, match="mesa-vulkan-drivers"):
        adapters.best_adapter()
    with pytest.raises(DeviceError, match="auto, wgpu, numpy"):
        get_backend("cuda")


def test_small_updates_of_one_form_share_their_numpy_calls():
    def decay(trace, rate, a, b, odd_one, large):
        return {}, {
            "a": (a * rate).tanh(),
            "b": (b * rate).tanh(),
            "odd_one": odd_one * rate,
            "large": (large * rate).tanh(),
        }

    shapes = {"rate": (), "a": (3, 2), "b": (5,), "odd_one": (5,), "large": (3000,)}
    start = {name: np.asarray(np.random.RandomState(0).rand(*shape), FLOAT) for name, shape in shapes.items()}
    backend, program, memory = program_for(decay, start, "numpy")
    assert program.describe().count("tanh") == 2 and "tanh (11,)" in program.describe()
    backend.launch([Call(program, 1, {})])
    for name, array in memory.read(["a", "b", "large"])().items():
        np.testing.assert_allclose(array, np.tanh(start[name] * start["rate"]), rtol=1e-6)
