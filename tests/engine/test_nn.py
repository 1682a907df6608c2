"""Modules, initialisation and dropout. The layers' numbers are checked in test_against_pytorch.py."""

import math

import numpy as np
import pytest

import gradiator as gr
from gradiator import Val, nn
from gradiator.nn import functional as F
from tests.engine.support import WAYS


class Tied(nn.Module):
    def __init__(self):
        self.blocks = [nn.Sequential(nn.Linear(2, 2, bias=False))]
        self.heads = {"again": self.blocks[0][0], "wide": nn.Linear(5, 1)}
        self.scale = Val(1.0, requires_grad=True)
        self.register_buffer("seen", 0)

    def forward(self, x):
        return self.heads["wide"](self.blocks[0](x))


def test_weights_are_found_in_lists_and_dicts_and_shared_ones_train_once():
    model, own = Tied(), ["scale", "blocks.0.0.weight", "heads.wide.weight", "heads.wide.bias"]
    assert [name for name, _ in model.named_parameters()] == own
    assert model.state_dict().keys() == {*own, "seen", "heads.again.weight"}


def test_loading_weights_is_all_or_nothing():
    model, other = nn.Linear(2, 3), nn.Linear(2, 3).state_dict()
    before = model.state_dict()
    with pytest.raises(gr.ShapeError, match=r"bias has shape \(3,\).*\(4,\)"):
        model.load_state_dict({**other, "bias": np.zeros(4)})
    with pytest.raises(ValueError, match=r"Missing: \['bias'\]. Unexpected: \['b'\]"):
        model.load_state_dict({"weight": other["weight"], "b": other["bias"]})
    np.testing.assert_equal(model.state_dict(), before)
    model.load_state_dict(other)
    np.testing.assert_equal(model.state_dict(), other)


def test_a_shape_error_names_the_layer_by_its_full_path():
    with pytest.raises(gr.ShapeError, match=r"layer 1.heads.wide, Linear\(5, 1\).*\(1, 5\).*\(7, 2\)"):
        nn.Sequential(nn.ReLU(), Tied())(np.zeros((7, 2)))


@pytest.mark.parametrize(
    ("scheme", "variance"),
    [
        ("default", 1 / (3 * 90)),
        ("he", 2 / 90),
        ("xavier", 2 / (90 + 360)),
        ("small", 4e-4),
        ("large", 1),
        ("zeros", 0),
    ],
)
def test_initialisations_have_their_spread_and_follow_the_seed(scheme, variance):
    def weights():
        gr.manual_seed(0)
        return nn.Conv2d(10, 40, 3, init=scheme).weight.numpy()

    assert weights().std() == pytest.approx(math.sqrt(variance), rel=0.05)
    np.testing.assert_array_equal(weights(), weights())


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("p", [0, 0.25, 1])
def test_dropout_zeroes_a_share_and_scales_the_rest(way, p, device):
    gr.manual_seed(0)
    value, grads = way(nn.Dropout(p), [np.ones(10_000)], device, np.full(10_000, 2.0))
    assert (value == 0).mean() == pytest.approx(p, abs=0.02)
    np.testing.assert_allclose(value[value != 0] * (1 - p), 1, rtol=1e-6)
    np.testing.assert_array_equal(grads[0], 2 * value)


def test_eval_mode_reaches_every_layer_and_leaves_the_statistics_alone():
    model = nn.Sequential(nn.Sequential(nn.Dropout(0.9), nn.BatchNorm1d(2, eps=0))).eval()
    before = model.state_dict()
    assert model(np.array([[3.0, 4.0]])).tolist() == [[3, 4]]
    np.testing.assert_equal(model.state_dict(), before)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: nn.Linear(0, 3), "at least one input"),
        (lambda: nn.Linear(2, 3, init="kaiming"), "default, he, xavier"),
        (lambda: nn.Conv2d(3, 4, 3, groups=2), "2 groups"),
        (lambda: nn.Conv2d(1, 1, 0), "kernel_size"),
        (lambda: nn.Dropout(1.5), "between 0 and 1"),
        (lambda: nn.Sequential(nn.ReLU), r"nn.ReLU\(\)"),
        (lambda: nn.BatchNorm1d(3)(gr.ones(1, 3)), "two or more"),
        (lambda: nn.BatchNorm2d(3)(gr.ones(4, 3)), r"\(batch, 3, height, width\)"),
        (lambda: nn.LayerNorm(4)(gr.ones(4, 3)), r"\(4,\).*\(4, 3\)"),
        (lambda: nn.MaxPool2d(2, padding=2)(gr.ones(1, 1, 4, 4)), "half its size"),
        (lambda: F.l1_loss(gr.ones(1), gr.ones(1), reduction="avg"), '"mean", "sum" or "none"'),
    ],
)
def test_mistakes_are_explained(mistake, words):
    with pytest.raises((ValueError, TypeError), match=words):
        mistake()
