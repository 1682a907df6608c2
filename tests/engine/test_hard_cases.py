"""Kinds of fault that autodiff engines and GPU kernels are known for."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gradiator as gr
from gradiator import Val
from gradiator.nn import functional as F
from tests.engine.cases import floats, normal
from tests.engine.support import WAYS, assert_close

NAN, INF = math.nan, math.inf


@pytest.fixture(params=WAYS, ids=lambda way: way.__name__)
def compute(request, device):
    return lambda function, *arrays, upstream=None: request.param(function, arrays, device, upstream)


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected)


EXTREMES = floats(-1e4, -1000, -90, -45, 45, 90, 1000, 1e4)


@pytest.mark.parametrize(
    ("function", "low", "high", "slope"),
    [(Val.tanh, -1, 1, 0), (Val.sigmoid, 0, 1, 0), (Val.erf, -1, 1, 0)]
    + [(ramp, 0, EXTREMES, 1) for ramp in (Val.softplus, Val.silu, Val.gelu, lambda x: x.gelu("tanh"))],
)
def test_activations_saturate_without_nan(compute, function, low, high, slope):
    value, grads = compute(function, EXTREMES, upstream=np.ones(8))
    np.testing.assert_allclose(value, np.where(EXTREMES > 0, high, low), rtol=1e-6, atol=1e-12)
    np.testing.assert_allclose(grads[0], np.where(EXTREMES > 0, slope, 0), rtol=1e-6, atol=1e-12)


def test_functions_stay_accurate_for_small_and_large_arguments(compute):
    x = np.float32([1e-8, 1e-4, 1e-2, *np.linspace(0.1, 6, 60), 30])
    exact = [[function(each) for each in x.tolist()] for function in (math.erf, math.tanh, math.log1p, math.exp)]
    value = compute(lambda x: gr.stack([x.erf(), x.tanh(), x.log1p(), x.exp()]), x).value
    np.testing.assert_allclose(value, exact, rtol=1e-5)
    angles = floats(-300, -20, 7, 100)
    assert_close(compute(lambda x: gr.stack([x.sin(), x.cos()]), angles).value, [np.sin(angles), np.cos(angles)], 1e-4)


def test_softmax_of_huge_and_masked_logits(compute):
    logits = floats([1000, 0, -INF], [-1000, -1000, -INF])
    assert_close(compute(lambda x: x.softmax(1), logits).value, floats([1, 0, 0], [0.5, 0.5, 0]))
    value, grads = compute(lambda x: F.cross_entropy(x, [1, 0], reduction="none"), logits, upstream=[1, 1])
    np.testing.assert_allclose(value, [1000, math.log(2)], rtol=1e-5)
    assert_close(grads[0], floats([1, -1, 0], [-0.5, 0.5, 0]))


def test_powers_of_negative_numbers_and_of_zero(compute):
    for exponent, value, slope in [(2, [4, 0], [-4, 0]), (3, [-8, 0], [12, 0]), (0, [1, 1], [0, 0])]:
        result = compute(lambda x, exponent=exponent: x**exponent, floats(-2, 0), upstream=[1, 1])
        assert_close([result.value, result.grads[0]], floats(value, slope), 1e-6)
    assert_close(compute(lambda a, b: a**b, floats(-2, -2, 0, 0), floats(2, 0.5, 0, -1)).value, floats(4, NAN, 1, INF))


def test_nan_is_never_hidden(compute):
    def everything(x):
        pooled = F.max_pool2d(x.reshape(1, 1, 1, 3), (1, 3)).reshape(())
        each = [x.relu(), x.leaky_relu(), x.tanh(), x.sigmoid(), x.exp(), x.clamp(0, 1), x.maximum(0), x.minimum(0)]
        return gr.stack([x.max(), x.min(), x.max(0).values, pooled, *[result[1] for result in each]])

    x = floats(1, NAN, 2)
    same(compute(everything, x).value, [NAN] * 12)
    tests = compute(lambda x: gr.stack([x.isnan(), x != x, ~(x == x), ~(x >= 0), ~(x < 5), ~x.isfinite()]), x)
    same(tests.value, [[False, True, False]] * 6)


def test_undefined_results_are_nan_or_infinite(compute):
    value = compute(lambda x: gr.stack([x.log(), x.sqrt(), 1 / x, x / x]), floats(-1, 0)).value
    same(value, [[NAN, -INF], [NAN, 0], [-1, INF], [1, NAN]])


def test_long_sums_are_exact(compute):
    assert compute(Val.sum, np.ones(1_000_000)).value == 1_000_000
    same(compute(lambda a, b: a @ b, np.ones((2, 100_000)), np.ones((100_000, 2))).value, np.full((2, 2), 100_000))


def test_long_searches_reach_the_end(compute):
    assert compute(Val.argmax, np.arange(100_000.0)).value == 99_999
    picks = np.arange(100_000) % 2
    same(compute(lambda x, picks: x[picks], floats(1, 2), picks, upstream=np.ones(100_000)).grads[0], [50_000] * 2)


def test_every_one_of_twenty_million_elements_is_written(compute):
    assert (compute(lambda x: x + 1, np.zeros(20_000_000, np.float32)).value == 1).all()


def test_a_tensor_larger_than_one_binding_is_right_or_refused(compute):
    side = 5_800  # its square, in float32, is just over the 128 MiB that WebGPU promises
    try:
        value = compute(lambda a, b: a + b, np.ones((side, 1)), np.ones(side)).value
    except gr.DeviceError as error:
        assert "MiB" in str(error) or "MB" in str(error)
    else:
        assert (value == 2).all()


def test_five_thousand_chained_additions(compute):
    def chain(x):
        for _ in range(5_000):
            x = x + 1
        return x

    assert compute(chain, 0.0, upstream=1.0) == (5_000, {0: 1})


def test_gradients_add_where_paths_meet(compute):
    assert compute(lambda a: (b := a + a) + b, 1.0, upstream=1.0).grads[0] == 4


def test_backward_twice_adds_the_gradient_once_more(device):
    x = Val(1.0, requires_grad=True, device=device)
    y = 3 * (2 * x)
    y.backward()
    y.backward()
    assert x.grad.item() == 12


def test_a_loss_passes_on_its_upstream_gradient(compute):
    logits, labels = normal(3, 4), np.array([3, 0, 3])
    expected = (np.exp(logits) / np.exp(logits).sum(1, keepdims=True) - np.eye(4)[labels]) / 3
    assert_close(compute(lambda x, y: 3 * F.cross_entropy(x, y), logits, labels, upstream=1.0).grads[0], 3 * expected)
    assert_close(compute(lambda p: F.binary_cross_entropy(p, [[1.0]]), [[0.25]], upstream=1.0).grads[0], [[-4.0]])


def test_both_sides_of_a_broadcast_are_summed(compute):
    grads = compute(lambda a, b: (a + b).sum(), np.ones((2, 1)), np.ones((1, 3)), upstream=1.0).grads
    same(grads[0], [[3], [3]])
    same(grads[1], [[2, 2, 2]])


def test_accuracy_goes_by_argmax_when_every_logit_is_negative(compute):
    logits, labels = floats([-3, -1, -2], [-5, -6, -4], [-1, -2, -3], [-9, -8, -7]), np.array([1, 2, 1, 2])
    assert compute(F.accuracy, logits, labels).value == 0.75
    assert compute(F.accuracy, logits, np.eye(3)[labels]).value == 0.75
    assert compute(F.accuracy, logits, [1, -100, 1, -100]).value == 0.5
    assert compute(F.binary_accuracy, floats(0.1, 0.6, 0.4, 0.9), [0, 1, 1, 1]).value == 0.75


def test_two_threads_read_from_one_device(compute):
    def read_many(number):
        return [compute(lambda x: (x * 2).sum(), np.full(50, float(number + i))).value for i in range(20)]

    with ThreadPoolExecutor(2) as pool:
        same(list(pool.map(read_many, [0, 1000])), 100 * (np.arange(20) + np.array([[0], [1000]])))
