"""Every op, layer, loss and optimizer gives what PyTorch gave."""

import functools
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import gradiator as gr
from gradiator import Val, optim, val
from gradiator.nn import functional as F
from gradiator.ops import elementwise, random
from gradiator.ops.base import Composite, Primitive
from gradiator.ops.elementwise import Elementwise
from tests.engine.cases import OPS, TRAININGS
from tests.engine.support import Result, assert_close, check, node_by_node, upstream_for

RECORDED = json.loads(Path(__file__).with_name("pytorch.json").read_text())


def recorded(name):
    return {key: np.array(numbers) for key, numbers in RECORDED[name].items()}


def apply(layer, weights, x):
    buffers = {name: buffer.detach() for name, buffer in layer.named_buffers()}
    vars(layer).update(weights, **buffers)
    return layer(x)


def library(device):
    shared = {name: getattr(gr, name) for name in ("nn", "optim", "cat", "stack", "where", "maximum", "minimum")}
    tensor = functools.partial(Val, device=device)
    return SimpleNamespace(F=F, apply=apply, tensor=tensor, clip_grad_norm_=optim.clip_grad_norm_, **shared)


@pytest.mark.parametrize("name", OPS)
def test_values_and_gradients(name, device):
    case, theirs = OPS[name], recorded(f"op {name}")
    expected = Result(theirs.pop("value"), {int(place): grad for place, grad in theirs.items()})
    check(functools.partial(case.function, library(device)), case.arrays, device, expected, smooth=case.smooth)


def descendants(kind):
    return {each for child in kind.__subclasses__() for each in (child, *descendants(child))}


def test_every_op_has_a_case(monkeypatch):
    used = set()

    def noting(original):
        def noted(op, inputs):
            used.update([op, type(op)])
            return original(op, inputs)

        return noted

    for entry in ("apply", "apply_composite"):
        monkeypatch.setattr(val, entry, noting(getattr(val, entry)))
    for name, case in OPS.items():
        upstream = upstream_for(recorded(f"op {name}")["value"].shape)
        node_by_node(functools.partial(case.function, library("numpy")), case.arrays, "numpy", upstream)

    kinds = descendants(Primitive) | descendants(Composite)
    ops = {kind for kind in kinds if hasattr(kind, "formula") and kind.__module__.startswith("gradiator.")}
    ops |= {op for module in (elementwise, random) for op in vars(module).values() if isinstance(op, Elementwise)}
    assert len(ops) > 60
    # PyTorch's noise is another (see test_nn.py), and rounding is checked on every float16 in test_precision.py.
    assert ops - used == {random.scramble, random.to_fraction, elementwise.round_to_half}


def assert_trained_alike(name, losses, predictions, model):
    theirs = recorded(f"training {name}")
    np.testing.assert_allclose(losses, theirs.pop("losses"), rtol=0, atol=1e-4)
    assert_close(predictions, theirs.pop("predictions"), 1e-4)
    assert list(model.state_dict()) == list(theirs)
    for key, array in model.state_dict().items():
        assert_close(array, theirs[key], 1e-4, key)


@pytest.mark.parametrize("name", TRAININGS)
def test_a_hand_written_loop_follows_pytorch(name, device):
    training, t = TRAININGS[name], library(device)
    model, optimizer = training.start(t)
    losses = training.by_hand(t, model.to(device), optimizer)
    assert_trained_alike(name, losses, model.eval()(t.tensor(training.data()[0][:4])).numpy(), model)


@pytest.mark.parametrize("name", TRAININGS)
def test_a_run_follows_pytorch(name, device):
    training = TRAININGS[name]
    model, optimizer = training.start(library(device))
    data = gr.Dataset(*training.data(), validation=0)
    run = gr.Run(model, data, optimizer, training.BATCH_SIZE, shuffle=False, device=device, clip=training.clip)
    run.step(training.steps)
    assert_trained_alike(name, run.history["loss"], run.predict(training.data()[0][:4]), model)
    if training.clip:
        before, after = run.history["grad_norm"], run.history["clipped_norm"]
        assert before.min() < training.clip < before.max()
        assert_close(after, np.minimum(before, training.clip))


def test_a_run_carries_on_from_a_hand_written_loop():
    training, t = TRAININGS["MLP"], library("numpy")
    model, optimizer = training.start(t)
    training._replace(steps=12).by_hand(t, model.to("numpy"), optimizer)
    run = gr.Run(model, gr.Dataset(*training.data(), validation=0), optimizer, 8, shuffle=False, device="numpy")
    run.step(18)
    assert_close(run.history["loss"], recorded("training MLP")["losses"][12:], 1e-4)
