"""Whatever the scheduler decides, the numbers are NumPy's. Each choice is forced here on small shapes."""

import random

import numpy as np
import pytest

import gradiator as gr
from gradiator import nn, optim
from gradiator.backends.wgpu import chains, layout, lowering, products, render, spreading
from gradiator.backends.wgpu.backend import WgpuBackend
from gradiator.backends.wgpu.limits import WEBGPU_DEFAULTS
from gradiator.nn import functional as F
from tests.engine.support import assert_close, compiled, traced, upstream_for

pytestmark = pytest.mark.wgpu


@pytest.fixture(scope="module")
def laptop():
    return WgpuBackend(WEBGPU_DEFAULTS)


def normal(*shapes):
    return [np.random.RandomState(len(shape)).standard_normal(shape) for shape in shapes]


def agrees_with_numpy(function, arrays, backend):
    """Returns the program's description."""
    graph, memory = traced(function, arrays)
    upstream = upstream_for(graph.outputs["value"].shape)
    expected, actual = (compiled(function, arrays, device, upstream) for device in ("numpy", backend))
    assert_close(actual.value, expected.value)
    for place, grad in expected.grads.items():
        assert_close(actual.grads[place], grad, what=f"gradient {place}")
    return backend.compile(graph, [backend.memory(memory)]).describe()


def small_network(x, filters, weight):
    hidden = F.max_pool2d(F.conv2d(x, filters, padding=1).relu(), 2).flatten(1)
    return F.layer_norm(F.linear(hidden, weight).tanh(), [12]).log_softmax(-1)


SMALL_NETWORK = normal((6, 2, 8, 6), (4, 2, 3, 3), (12, 48))
PRODUCTS = {
    "matmul": (lambda a, b: (a @ b).relu(), normal((70, 37), (37, 131))),
    "linear": (F.linear, normal((33, 50), (65, 50), (65,))),
    "batched": (lambda a, b: a @ b.mT, normal((2, 3, 20, 17), (3, 18, 17))),
    "convolution": (lambda x, w: F.conv2d(x, w, padding=1, groups=2), normal((3, 8, 7, 6), (10, 4, 3, 3))),
}


@pytest.mark.parametrize(("name", "side"), [*((name, 32) for name in PRODUCTS), ("matmul", 64), ("convolution", 64)])
def test_tiled_products(name, side, laptop, monkeypatch):
    monkeypatch.setattr(products.Product, "is_worth_tiles", True)
    monkeypatch.setattr(products.Product, "tile", (side, side))
    assert f"tiles of ({side}, {side})" in agrees_with_numpy(*PRODUCTS[name], laptop)


@pytest.mark.parametrize("tile", [(128, 128), (64, 128)])
def test_large_tiles_fit_the_default_limits(tile, laptop, monkeypatch):
    monkeypatch.setattr(products.Product, "is_worth_tiles", True)
    monkeypatch.setattr(products.Product, "tile", tile)
    a, b = normal((150, 21), (21, 135))
    assert_close(compiled(lambda a, b: a @ b, [a, b], laptop).value, a @ b)


def test_a_long_product_is_split_between_workgroups(laptop):
    description = agrees_with_numpy(lambda a, b: a @ b, normal((64, 16384), (16384, 64)), laptop)
    assert "(64, 64, 64) folded over (256,) in tiles" in description


@pytest.mark.parametrize("length", [6000, 6007])
def test_long_folds_are_split_evenly_or_not(length, laptop, monkeypatch):
    monkeypatch.setattr(lowering, "LONGEST_FOLD", 100)
    description = agrees_with_numpy(lambda x: x.sum(1) + x.amax(1) + x.argmax(1), normal((3, length)), laptop)
    assert f"over ({length},)" not in description


@pytest.mark.parametrize("seed", range(4))
def test_any_way_of_sharing_work_among_threads(seed, laptop, monkeypatch):
    chooser = random.Random(seed)
    monkeypatch.setattr(spreading.Spreader, "best", lambda self, *where: chooser.choice(list(self._options(*where))))
    monkeypatch.setattr(spreading, "LOADS_IN_FLIGHT", 6)  # short unrolls, which compile quickly
    agrees_with_numpy(small_network, SMALL_NETWORK, laptop)


@pytest.mark.parametrize(("dispatch", "local_words"), [(1e9, 2048), (1e9, 0), (-1e9, 2048)])
def test_chaining_everything_or_nothing(dispatch, local_words, laptop, monkeypatch):
    monkeypatch.setattr(chains, "DISPATCH", dispatch)
    monkeypatch.setattr(layout.Local, "MOST_WORDS", local_words)
    dispatches = agrees_with_numpy(small_network, SMALL_NETWORK, laptop).count("dispatch")
    assert dispatches == 2 if dispatch > 0 else dispatches > 5


def test_workgroups_spill_into_a_second_dimension(laptop, monkeypatch):
    monkeypatch.setattr(render, "MOST_WORKGROUPS", 7)
    agrees_with_numpy(lambda x, y: (x + 1) * y.sum(), normal((5000,), (3,)), laptop)


def classifier():
    gr.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(1, 4, 3, stride=2, bias=False), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Dropout(0.2),
        nn.Linear(36, 3),
    )  # fmt: skip


def trained(device, rows=50):
    numbers = np.random.RandomState(0)
    data = gr.Dataset(numbers.randint(0, 256, (rows, 1, 7, 7), np.uint8), numbers.randint(0, 3, rows), validation=0)
    model = classifier()
    run = gr.Run(model, data, optim.AdamW(model.parameters(), 0.01), batch_size=10, clip=1.0, device=device)
    run.step(12)
    return run


def test_training_under_default_limits_with_no_optional_feature(laptop):
    assert not laptop.gpu.device.features - {"core-features-and-limits"}
    assert laptop.gpu.device.limits["max-compute-workgroup-storage-size"] == 16384
    run, reference = trained(laptop), trained("numpy")
    assert_close(run.history["loss"], reference.history["loss"])
    for name, weight in reference.model.state_dict().items():
        assert_close(run.model.state_dict()[name], weight, 1e-4, name)


def test_a_dataset_may_span_several_bindings():
    cramped = WgpuBackend({**WEBGPU_DEFAULTS, "max-storage-buffer-binding-size": 2**16})
    assert_close(trained(cramped, 3000).history["loss"], trained("numpy", 3000).history["loss"])
    with pytest.raises(gr.DeviceError, match="binds only 8"):
        trained(cramped, 8500)  # the bytes would fit, but each buffer holds data or scratch, never both
    with pytest.raises(gr.TooLarge, match="room for 512 KiB"):
        trained(cramped, 12000)
    with pytest.raises(gr.DeviceError, match="larger than"):
        gr.Val(np.ones(20000), device=cramped) + 1


def test_a_small_mlp_trains_in_two_dispatches(laptop):
    model = nn.Sequential(nn.Linear(3, 12), nn.Tanh(), nn.Linear(12, 20), nn.ReLU(), nn.Linear(20, 4))
    data = gr.Dataset(*normal((96, 3)), np.arange(96) % 4, validation=0)
    run = gr.Run(model, data, optim.Adam(model.parameters()), batch_size=48, device=laptop)
    assert run.describe_program().count("dispatch") == 2
