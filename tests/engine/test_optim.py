"""Schedules, clipping and checks. The optimizers' numbers are checked in test_against_pytorch.py."""

import math

import pytest

from gradiator import Val, nn, optim


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        (optim.Constant(), [1, 1]),
        (optim.Constant(warmup=4), [0.25, 0.5, 0.75, 1, 1]),
        (optim.Step(2, 0.5), [1, 1, 0.5, 0.5, 0.25]),
        (optim.Step(3, warmup=2), [0.5, 1, 1, 0.1]),
        (optim.Linear(6, 0.2, warmup=2), [0.5, 1, 1, 0.8, 0.6, 0.4, 0.2, 0.2]),
        (optim.Cosine(5, 0.2, warmup=2), [0.5, 1, 1, 0.8, 0.4, 0.2, 0.2]),
        (optim.Cosine(2, warmup=2), [0.5, 1, 0]),
    ],
)
def test_schedules(schedule, factors):
    assert [schedule(batch) for batch in range(len(factors))] == pytest.approx(factors)


@pytest.mark.parametrize(("limit", "factor"), [(1, 0.2), (5, 1), (9, 1)])
def test_clipping_scales_all_gradients_together(limit, factor):
    a, b, unused = (Val([0.0], requires_grad=True) for _ in range(3))
    (3 * a + 4 * b).backward()
    assert optim.clip_grad_norm_([a, b, unused], limit).item() == 5
    assert [a.grad.item(), b.grad.item()] == pytest.approx([3 * factor, 4 * factor])


def test_clipping_takes_a_single_parameter():
    weight = Val([0.0, 0.0], requires_grad=True)
    weight.backward([3.0, 4.0])
    optim.clip_grad_norm_(weight, 1)
    assert weight.grad.tolist() == pytest.approx([0.6, 0.8])


def test_a_step_reads_the_present_options_and_skips_weights_without_a_gradient():
    used, unused = Val(1.0, requires_grad=True), Val(1.0, requires_grad=True)
    optimizer = optim.SGD([used, unused], lr=1, weight_decay=1)
    optimizer.param_groups[0]["lr"] = 0.25
    used.backward()
    optimizer.step()
    assert (used.item(), unused.item()) == (0.5, 1)


WEIGHT = nn.Parameter([1.0])


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: optim.SGD([]), r"model.parameters\(\)"),
        (lambda: optim.SGD([WEIGHT * 2]), "created directly"),
        (lambda: optim.SGD([{"params": WEIGHT}, {"params": [WEIGHT]}]), "more than once"),
        (lambda: optim.SGD([WEIGHT], lr=-1), "lr must be"),
        (lambda: optim.SGD([WEIGHT], lr=math.nan), "lr must be"),
        (lambda: optim.SGD([WEIGHT], lr="0.1"), "lr must be"),
        (lambda: optim.SGD([WEIGHT], nesterov=True), "momentum above 0"),
        (lambda: optim.Adam([{"params": [WEIGHT], "betas": (0.9, 1)}]), "below 1"),
        (lambda: optim.Cosine(0), "steps must be 1 or more"),
        (lambda: optim.Constant(warmup=-1), "warmup"),
    ],
)
def test_mistakes_are_explained(mistake, words):
    with pytest.raises((ValueError, TypeError), match=words):
        mistake()
