"""Each shipped lesson's real stages, played without a page. Every figure that its text quotes is checked here."""

import math
from collections import namedtuple

import numpy as np
import pytest
from pytest import approx

from gradiator.training.views.health import GRADIENT, IDLE, RATIO, health_of
from gradiator_app.lessons.lesson import Lesson
from gradiator_app.lessons.playing import play, rehearse

Seen = namedtuple("Seen", "run loss accuracy")


@pytest.fixture(params=[0, 1, 2])
def stages(request):
    """Yields each stage's run and its scores: on validation, if there is any."""

    def stages(name):
        lesson = rehearse(Lesson.load(name))
        lesson.experiment["seed"] = request.param
        for run in play(lesson, "numpy"):
            scores = run.evaluate("validation" if run.data.size("validation") else "train")
            yield Seen(run, scores["loss"], scores.get("accuracy"))

    return stages


def figures(run, name):
    return [layer.figures[name] for layer in health_of(run).layers]


def gradients(run):
    return {name: update.gradient.ravel().tolist() for name, update in run.explain().updates.items()}


def sums_gradient(run, layer):
    """∂L/∂z of a layer's units, which for one sample is the gradient of their biases."""
    return gradients(run)[f"{layer}.bias"]


def test_backpropagation(stages):
    seen = stages("backpropagation")
    neuron = next(seen)
    assert neuron.loss == 0.25 and gradients(neuron.run) == {"0.weight": [-2, -1], "0.bias": [-1]}
    assert next(seen).run.explain().why("0.weight", (0, 0)).measured == approx(-2)
    assert next(seen).run.explain().loss_along_update([0, 1, 4]) == approx([0.25, 0.04, 0.49], abs=1e-6)
    sigmoid = next(seen).run
    assert sigmoid.predict([[2, 1]]).item() == 0.5 and gradients(sigmoid)["0.weight"][0] == -0.5
    chain = next(seen).run
    assert (sums_gradient(chain, 2), sums_gradient(chain, 0)) == ([-0.25], [-0.125])
    assert gradients(chain)["0.weight"][0] == -0.25 and chain.explain().node("1: sigmoid").grad.item() == -0.5
    paths = next(seen).run
    assert sums_gradient(paths, 2) == [-0.125, 0.0625] and paths.explain().node("1: sigmoid").grad.item() == -0.1875
    whole = next(seen)
    assert whole.run.parameter_counts == (9, 0) and gradients(whole.run)["0.weight"][::2] == [-0.25, 0.125]
    assert whole.loss == 0.25 and next(seen).loss < 0.01
    shares = next(seen).run.explain().why("0.weight", (0, 0)).shares
    assert len(shares) == 4 and shares.min() < 0 < shares.max()
    *_, learnt = seen
    assert (learnt.run.batch, learnt.accuracy) == (600, 1) and learnt.loss < 0.02


def test_xor(stages):
    neuron, linear, bent, _ = stages("xor")
    assert [each.run.parameter_counts[0] for each in (neuron, linear, bent)] == [3, 17, 17]
    assert [neuron.loss, linear.loss] == approx([math.log(2)] * 2, abs=3e-4)
    assert np.abs(neuron.run.predict(neuron.run.data.train["inputs"])).max() < 0.02  # a logit of 0 is 50%
    assert bent.accuracy == 1 and bent.loss < 0.05


def test_learning_rate(stages):
    seen = stages("learning-rate")
    assert next(seen).loss > 0.4
    now, near, landed = next(seen).run.explain().loss_along_update([0, 0.01, 1])
    assert near < now and landed > 2 * now
    high = next(seen).run
    assert high.batch < 10 and high.history["loss"][-1] > 1000
    assert next(seen).loss < 0.12


def test_zero_initialisation(stages):
    seen = stages("zero-init")
    zero = next(seen)
    assert [name for name, array in zero.run.model.state_dict().items() if array.any()] == ["2.bias"]
    assert zero.accuracy == 0.5
    _, equal, random = seen
    hidden = equal.run.model.state_dict()["0.weight"]
    assert np.allclose(hidden, hidden[0]) and not np.allclose(hidden, 0.5) and equal.accuracy < 0.75
    assert random.accuracy > 0.95


def test_vanishing_gradients(stages):
    seen = stages("vanishing-gradients")
    norms = figures(next(seen).run, GRADIENT)
    assert norms == sorted(norms) and norms[-1] > 10_000 * norms[0]
    sigmoid, relu, normed = seen
    assert sigmoid.accuracy == 0.5 and figures(sigmoid.run, RATIO)[0] < 1e-5
    norms = figures(relu.run, GRADIENT)
    assert max(norms) < 100 * min(norms) and relu.accuracy > 0.95
    assert normed.accuracy > 0.8


def test_dead_relus(stages):
    killed, late, early, _ = stages("dead-relus")
    assert "dead units" in killed.run.stop_reason and figures(killed.run, IDLE)[1] == 1
    assert late.run.edits[0].batch == killed.run.batch and late.run.batch == 400
    assert late.accuracy == 0.5 and figures(late.run, GRADIENT)[:2] == [0, 0]
    assert early.accuracy > 0.95 and max(figures(early.run, IDLE)[:2]) < 0.5


def test_overfitting(stages):
    seen = stages("overfitting")
    turning = next(seen)
    assert (len(turning.run.data), turning.run.parameter_counts[0]) == (60, 1218)
    assert "risen 3 times" in turning.run.stop_reason
    plain, decayed, dropped, more, _ = seen
    assert plain.run.evaluate("train")["accuracy"] == 1 and plain.loss > 2 > plain.run.validation["loss"][0]
    assert turning.loss < plain.loss / 4
    assert decayed.loss < 0.4 and decayed.run.evaluate("train")["loss"] > plain.run.evaluate("train")["loss"]
    assert dropped.run.validation["loss"].min() * 1.2 < dropped.loss < plain.loss / 2
    assert len(more.run.data) == 1600 and more.loss < min(0.35, more.run.evaluate("train")["loss"] + 0.05)


def test_optimizers(stages):
    seen = stages("optimizers")
    plain, momentum = next(seen), next(seen)
    assert plain.accuracy < 0.85 and momentum.accuracy > 0.95
    first = next(seen).run.explain().updates["0.weight"]
    assert np.abs(first.after - first.before) == approx(0.03, abs=1e-4)
    adam, tuned = seen
    at_200 = [each.run.history["loss"][180:200].mean() for each in (adam, momentum, plain)]
    assert at_200 == sorted(at_200) and adam.accuracy > 0.95 and tuned.accuracy > 0.9
