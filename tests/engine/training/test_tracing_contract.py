"""A Run either computes what the Python would have, or refuses it and says what to do instead."""

import copy
import itertools
import math
import random

import numpy as np
import pytest

import gradiator as gr
from gradiator import Val, nn, optim
from gradiator.nn import functional as F
from tests.engine.support import assert_close
from tests.engine.training.runs import DATA, assert_same_bits, make_run


class Model(nn.Module):
    """A linear layer, followed by `then(self, its output)`."""

    def __init__(self, then, **attributes):
        self.layer, self.then = nn.Linear(4, 3), then
        vars(self).update(copy.deepcopy(attributes))

    def forward(self, x):
        return self.then(self, self.layer(x))


def branching(self, y):
    if y.mean() > 0:
        return y
    return -y


def test_a_refusal_names_the_line_and_the_way_out():
    with pytest.raises(gr.TraceError) as caught:
        make_run(Model(branching))
    for words in (__file__, f"line {branching.__code__.co_firstlineno + 1}", "if y.mean() > 0:", "gr.where"):
        assert words in str(caught.value)


NEEDING_NUMBERS = {
    "item": lambda self, y: y * y.sum().item(),
    "numpy": lambda self, y: y + Val(y.numpy()),
    "tolist": lambda self, y: y + y.tolist(),
    "math": lambda self, y: y * math.exp(y.mean()),
    "asarray": lambda self, y: y - np.asarray(y).mean(),
    "python max": lambda self, y: y * max(y[0, 0], y[0, 1]),
    "format": lambda self, y: print(f"{y.mean():.2f}"),
    "mask": lambda self, y: y - y[y > 0].mean(),
    "slice bound": lambda self, y: y + y[: y.argmax()].sum(),
    "one-hot width": lambda self, y: F.one_hot(y.argmax(1)) * y,
    "list of Vals": lambda self, y: y * Val([y.detach().mean()]),
    "a weight": lambda self, y: y / self.layer.weight.numpy().max(),
    "a weight's data": lambda self, y: y / float(self.layer.weight.data.max()),
    "a copy of a weight": lambda self, y: y + copy.deepcopy(self.layer.bias),
    "batch number": lambda self, y: y if gr.batch_number() < 5 else -y,
}


@pytest.mark.parametrize("name", NEEDING_NUMBERS)
def test_reading_numbers_is_refused(name):
    with pytest.raises(gr.TraceError, match=rf'(?s)contract.py, line \d+:\s+"{name}".*gr.where.*gr.batch_number'):
        make_run(Model(NEEDING_NUMBERS[name]))


def counting(self, y):
    self.calls += 1
    return y if self.calls < 100 else -y


def counting_in_a_dict(self, y):
    self.counts["calls"] += 1
    return y if self.counts["calls"] < 100 else -y


def remembering(self, y):
    self.average = 0.9 * self.average + 0.1 * y.detach().mean()
    return y - self.average


def clipping_weights(self, y):
    self.layer.bias.data = self.layer.bias.clamp(-1, 1)
    return y + self.layer.bias


TICKS, OUTSIDE = itertools.count(), nn.Buffer(0.0)


@pytest.mark.parametrize(
    ("then", "attributes", "words"),
    [
        (counting, {"calls": 0}, "Model.calls .*gr.batch_number"),
        (counting, {"calls": np.int64(0)}, "Model.calls"),
        (counting_in_a_dict, {"counts": {"calls": 0}}, "Model.counts.calls"),
        (lambda self, y: y * next(TICKS), {}, "a constant changed"),
        (lambda self, y: y + np.random.default_rng().normal(size=3), {}, "gr.randn"),
        (lambda self, y: y if random.random() > 1e-9 else -y, {}, "`random`.*gr.rand"),
        (lambda self, y: y if np.random.rand() > 1e-9 else -y, {}, "`np.random`.*gr.rand"),
        (lambda self, y: y if self.dice.random() > 1e-9 else -y, {"dice": np.random.default_rng(0)}, "Model.dice"),
        (lambda self, y: nn.Linear(3, 3)(y), {}, "a constant changed"),
        (remembering, {"average": Val(0.0)}, "self.average = .*nn.Buffer"),
        (remembering, {"average": 0.0}, "self.average = .*nn.Buffer"),
        (lambda self, y: OUTSIDE.assign(y.mean()) or y, {}, "not part of the model.*nn.Buffer"),
        (clipping_weights, {}, "being trained.*bias.data =.*Only the optimizer"),
        (lambda self, y: y.sum().backward(), {}, "backward.*Return the loss"),
    ],
)
def test_python_that_would_not_replay_is_refused(then, attributes, words):
    with pytest.raises(gr.TraceError, match=f"(?s){words}"):
        make_run(Model(then, **attributes))


def test_a_weight_worked_out_beforehand_is_refused():
    model = Model(lambda self, y: y + self.doubled)
    model.doubled = 2 * model.layer.bias
    with pytest.raises(gr.TraceError, match="inside forward"):
        make_run(model)


def test_an_objective_that_counts_its_calls_is_refused():
    class WarmingUp:
        calls = 0

        def __call__(self, model, batch):
            self.calls += 1
            return {"loss": model(batch["inputs"]).mean() * (self.calls > 100)}

    with pytest.raises(gr.TraceError, match=r"WarmingUp\.calls"):
        make_run(objective=WarmingUp())


def test_changing_a_traced_attribute_is_refused_but_a_harmless_one_is_not():
    model = Model(lambda self, y: y / self.temperature, temperature=1.0, note=0)
    run = make_run(model)
    model.note = 1
    model.eval()
    run.on("epoch", lambda run: setattr(model, "temperature", 2.0))
    with pytest.raises(gr.TraceError, match=r"Model\.temperature .*run\.edit"):
        run.step(5)
    assert run.batch == 3
    model.temperature = 1.0
    run.step(2)
    assert run.batch == 5


def test_changing_the_optimizer_in_a_callback_is_refused():
    model = nn.Linear(4, 3)
    optimizer = optim.SGD(model.parameters(), lr=0.1)
    run = gr.Run(model, DATA, optimizer, device="numpy")
    run.on("epoch", lambda run: optimizer.param_groups[0].update(lr=0.01))
    with pytest.raises(gr.TraceError, match=r"run\.edit\(lr="):
        run.step(2)


def test_weights_loaded_behind_the_back_of_a_run_are_not_dropped_in_silence(recwarn):
    run, untouched, ones = make_run(), make_run(), {"weight": np.ones((3, 4)), "bias": np.ones(3)}
    run.model.load_state_dict(ones)
    with pytest.warns(UserWarning, match=r"run\.edit\(weights="):
        run.step(2)
    untouched.step(2)
    assert_same_bits(run, untouched)
    run.edit(weights=ones).fork().restart().step()
    assert not recwarn


def test_tracing_leaves_the_model_as_it_was():
    def keeping(self, y):
        self.last = y
        return y

    model = Model(keeping)
    make_run(model).step(3)
    assert not hasattr(model, "last")
    assert model.layer.weight.grad is None
    assert model(np.zeros((1, 4))).tolist() == [model.layer.bias.tolist()]


def averaging(self, y):
    before = self.average.detach()
    self.average.assign(0.5 * before + 0.5 * y.mean(0))
    return y - before + 2 * self.average


def swapping(self, y):
    first, second = self.first.detach(), self.second.detach()
    self.first.assign(second)
    self.second.assign(first)
    return y * first


def cycling_labels(self, y):
    self.labels.assign(gr.where(self.labels == 0, -100, self.labels.clamp(0)))
    return y * F.cross_entropy(y[:2], self.labels)


def in_both_modes(self, y):
    steady = self.norm.eval()(y)
    return steady + self.norm.train()(y)


TEACHER = nn.Sequential(nn.Dropout(0.5), nn.BatchNorm1d(3)).eval()
FAITHFUL = {
    "a buffer read before and after it changes": (averaging, {"average": nn.Buffer(np.zeros(3))}),
    "buffers that swap": (swapping, {"first": nn.Buffer([1.0, 2, 3]), "second": nn.Buffer([3.0, 1, 2])}),
    "labels in a buffer": (cycling_labels, {"labels": nn.Buffer([0, 1])}),
    "a layer used twice": (lambda self, y: self.norm(self.norm(y).tanh()), {"norm": nn.BatchNorm1d(3)}),
    "a frozen BatchNorm": (lambda self, y: self.norm(y), {"norm": nn.BatchNorm1d(3).eval()}),
    "a mode set in forward": (in_both_modes, {"norm": nn.BatchNorm1d(3)}),
    "a teacher in eval mode": (lambda self, y: y + TEACHER(y), {}),
    "frozen and unused layers": (
        lambda self, y: self.frozen(y),
        {"frozen": nn.Linear(3, 3).requires_grad_(False), "unused": nn.Linear(1, 1)},
    ),
    "no_grad": (lambda self, y: y * gr.no_grad()(Val.sigmoid)(y), {}),
    "the size of the batch": (lambda self, y: y * len(y) if len(y) < 8 else y, {}),
    "a constant mask": (lambda self, y: y[:, np.array([True, False, True])].sum(1, keepdim=True) * y, {}),
}


@pytest.mark.parametrize("name", FAITHFUL)
def test_a_run_does_what_the_same_python_does_by_hand(name):
    then, attributes = FAITHFUL[name]
    run = make_run(Model(then, **attributes), optimizer=optim.SGD, shuffle=False)
    twin, losses = copy.deepcopy(run.model).to("numpy"), []
    optimizer = optim.SGD(twin.parameters(), lr=0.05)
    for start in (0, 8, 16) * 2:
        inputs, labels = (column[start : start + 8] for column in DATA.train.values())
        optimizer.zero_grad()
        loss = F.cross_entropy(twin(Val(inputs, device="numpy")), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    run.step(6)
    assert_close(run.history["loss"], losses)
    for key, array in twin.state_dict().items():
        assert_close(run.model.state_dict()[key], array, what=key)


def test_a_whole_model_left_in_eval_mode_still_trains():
    run = make_run(nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1d(3)).eval())
    run.step(2)
    assert run.model[1].num_batches_tracked.item() == 2
    assert not run.model.training


def test_the_batch_number_and_noise_are_new_for_each_batch(device):
    metrics = {"number": lambda *_: gr.batch_number(), "a": lambda *_: gr.rand(), "b": lambda *_: gr.rand()}
    run = make_run(device=device, metrics=metrics, validate_every=0, batch_size=11)
    run.step(6)
    assert run.history["number"].tolist() == [0, 1, 2, 3, 4, 5]
    assert len({*run.history["a"], *run.history["b"]}) == 12
