"""What Val does apart from arithmetic: types, the graph, and the errors that it gives."""

import copy
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gradiator as gr
from gradiator import Val, nn
from gradiator.nn import functional as F


def test_numbers_come_in_three_types():
    assert [Val(each).dtype for each in (1.5, np.arange(2), True, np.uint8(3))] == ["f4", "i4", "bool", "i4"]
    assert Val([1, 2], requires_grad=True).dtype == "f4"
    whole = Val([3])
    assert [each.dtype for each in (whole * 2, whole**2, whole**2.0, whole / 1, whole * 0.5)] == ["i4"] * 2 + ["f4"] * 3


def test_a_val_shares_no_memory_with_the_caller(device):
    array = np.zeros(2, np.float32)
    x = Val(array, device=device)
    array += 1
    x.numpy()[0] = np.asarray(x)[1] = 5
    assert x.tolist() == [0, 0]


def test_an_array_on_the_left_keeps_the_graph():
    x = Val([1.0, 2.0], requires_grad=True)
    (np.eye(2) @ (np.array([3, 4]) * x) - np.float32(1)).sum().backward()
    assert x.grad.tolist() == [3, 4]


def test_inner_nodes_show_their_gradients(device):
    inner = Val([1.0, 2.0], requires_grad=True, device=device) * 2
    (inner * inner).backward([1.0, 10.0])
    assert (inner.grad.tolist(), inner.grad.device) == ([4, 80], device)


def test_gradients_cross_between_devices(device):
    x = Val([1.0, 2.0], requires_grad=True, device="numpy")
    y = (x.to(device) * x).sum()
    y.backward()
    assert (y.device, x.grad.tolist()) == (device, [2, 4])


def test_weights_change_in_place_as_in_pytorch_and_micrograd(device):
    layer = nn.Linear(1, 1, init="zeros").to(device)
    layer(Val([[2.0]])).sum().backward()
    for parameter in layer.parameters():
        parameter.data -= 0.5 * parameter.grad
        with gr.no_grad():
            parameter -= parameter.grad
    assert (layer.weight.item(), layer.bias.item()) == (-3, -1.5)
    with pytest.raises(RuntimeError, match="no_grad"):
        layer.weight += 1


def test_a_weight_changed_before_backward_is_noticed():
    x = Val(2.0, requires_grad=True)
    y = x * x
    x.assign(3.0)
    with pytest.raises(RuntimeError, match="changed before backward"):
        y.backward()


def test_no_grad_holds_only_in_its_own_thread():
    x = Val(1.0, requires_grad=True)
    with gr.no_grad(), ThreadPoolExecutor(1) as pool:
        assert not (x * 2).requires_grad
        assert pool.submit(lambda: x * 2).result().requires_grad
    assert (x * 2).requires_grad


def test_a_deep_copy_is_independent():
    original = nn.Parameter([1.0])
    twin = copy.deepcopy(original)
    twin.assign([2.0])
    assert (type(twin), twin.requires_grad, original.item()) == (nn.Parameter, True, 1)


def test_noise_has_the_right_spread_and_is_the_same_on_every_device(device):
    def draw(device):
        gr.manual_seed(3)
        return gr.rand(20_000, device=device).numpy(), gr.randn(100, 200, device=device).numpy()

    (uniform, normal), (same_uniform, same_normal) = draw(device), draw("numpy")
    np.testing.assert_array_equal(uniform, same_uniform)
    np.testing.assert_allclose(normal, same_normal, atol=5e-3)  # GPUs promise little for cos and log
    assert 0 <= uniform.min() < uniform.max() < 1
    np.testing.assert_allclose(np.histogram(uniform, 4)[0], 5_000, rtol=0.05)
    np.testing.assert_allclose([normal.mean(), normal.std(), (normal[1:] * normal[:-1]).mean()], [0, 1, 0], atol=0.03)


X, WEIGHT = gr.ones(2, 3), gr.ones(2, 3, requires_grad=True)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: X + gr.ones(4), "add (2, 3) (4,)"),
        (lambda: X @ gr.ones(4, 5), "matmul (2, 3) (4, 5)"),
        (lambda: gr.ones(2, 1, 1) @ gr.ones(3, 1, 1), "matmul (2, 1, 1) (3, 1, 1)"),
        (lambda: X.reshape(4, -1), "reshape (2, 3) (4, -1)"),
        (lambda: X.expand(4, 3), "expand (2, 3) (4, 3)"),
        (lambda: X.expand(3), "expand (2, 3) (3,)"),
        (lambda: X.permute(0, 0), "permute (2, 3) (0, 0)"),
        (lambda: X.sum(2), "(2, 3) dimension 2"),
        (lambda: X.narrow(1, 2, 2), "narrow (2, 3)"),
        (lambda: X.split([1, 1], 1), "split (2, 3) [1, 1]"),
        (lambda: X.split(0), "split (2, 3)"),
        (lambda: X.gather(1, [0, 1]), "gather (2,) (2, 3)"),
        (lambda: X[np.ones(3, bool)], "mask (3,) (2, 3)"),
        (lambda: X[:0].amax(0), "max (0, 3)"),
        (lambda: gr.cat([X, X.T]), "cat (2, 3) (3, 2)"),
        (lambda: gr.stack([X, X.T]), "stack (2, 3) (3, 2)"),
        (lambda: F.conv2d(gr.ones(1, 2, 5, 5), gr.ones(4, 3, 3, 3)), "conv2d (4, 3, 3, 3) (1, 2, 5, 5)"),
        (lambda: F.max_pool2d(gr.ones(1, 1, 2, 2), 3), "max pool (3, 3) (1, 1, 2, 2)"),
        (lambda: F.mse_loss(gr.ones(4, 1), gr.ones(4)), "mse_loss (4, 1) (4,)"),
        (lambda: F.cross_entropy(X, [0, 1, 2]), "cross_entropy (2, 3) (3,)"),
        (lambda: F.cross_entropy(X, [0, 3]), "label 3 (2, 3)"),
        (lambda: (WEIGHT * 2).backward(), "backward (2, 3)"),
        (lambda: (WEIGHT * 2).backward(X.T), "backward (2, 3) (3, 2)"),
    ],
)
def test_a_shape_error_names_the_op_and_the_shapes(mistake, words):
    with pytest.raises(gr.ShapeError) as caught:
        mistake()
    for word in re.findall(r"[(\[].*?[)\]]|\w+", words):
        assert word in str(caught.value)


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda: X[2], IndexError, "out of range"),
        (lambda: X[:, [0, -4]], IndexError, "-4 is out of range"),
        (lambda: X[0, 0, 0], IndexError, "Too many"),
        (lambda: X[[0.5]], IndexError, "whole numbers"),
        (lambda: F.one_hot([3], 3), IndexError, "out of range"),
        (lambda: X.__setitem__(0, 1), TypeError, "gr.where"),
        (lambda: Val([6]) & 3, TypeError, "true-or-false"),
        (lambda: ~Val([6]), TypeError, "true-or-false"),
        (lambda: Val(["a"]), TypeError, "numbers or booleans"),
        (lambda: Val([WEIGHT, WEIGHT]), TypeError, "gr.stack"),
        (lambda: Val([2**40]), OverflowError, "32 bits"),
        (lambda: bool(X), ValueError, "single number"),
        (lambda: X.sum().backward(), RuntimeError, "requires_grad"),
        (lambda: Val(1, device="cuda"), gr.DeviceError, "auto, wgpu, numpy"),
    ],
)
def test_other_mistakes_are_explained(mistake, kind, words):
    with pytest.raises(kind, match=words):
        mistake()
