"""A Run's batches, records and callbacks, and what it does when training goes wrong."""

import itertools
import sys

import numpy as np
import pytest

import gradiator as gr
from gradiator import nn, optim
from gradiator.nn import functional as F
from gradiator.training import measures
from tests.engine.cases import normal
from tests.engine.support import assert_close
from tests.engine.training.runs import DATA, INPUTS, LABELS, assert_same_bits, make_run, noisy_model


def noisy_run(device="numpy", **options):
    return make_run(noisy_model, device=device, schedule=optim.Cosine(90, 0.1, warmup=5), clip=1.0, **options)


def test_the_same_bits_however_the_run_is_stepped_or_looked_at(device):
    at_once, singly, watched = (noisy_run(device) for _ in range(3))
    at_once.step(100)
    for _ in range(100):
        singly.step(1)
    watched.on("epoch", lambda run: run.evaluate())
    for count in (1, 0, 7, 2, 33, 57):
        watched.predict(INPUTS[:6])
        watched.look(measures.grad_norm)
        watched.model(INPUTS)
        gr.rand(3)
        watched.release() if count == 2 else watched.step(0)
        watched.step(count)
    assert_same_bits(at_once, singly)
    assert_same_bits(at_once, watched)
    assert at_once.history["loss"][-9:].mean() < 0.7 * at_once.history["loss"][:9].mean()


@pytest.mark.wgpu
def test_both_backends_see_the_same_batches_and_dropout():
    runs = [noisy_run(device) for device in ("numpy", "wgpu")]
    for run in runs:
        run.step(12)
    assert_close(*[run.history["loss"] for run in runs], 1e-4)


def test_the_seed_decides_the_order_and_the_noise():
    def losses(model, **options):
        run = make_run(model, **options)
        run.step(3)
        return run.history["loss"].tolist()

    assert losses(None, seed=1) != losses(None, seed=2)
    assert losses(None, seed=1, shuffle=False) == losses(None, seed=2, shuffle=False)
    assert losses(noisy_model, seed=1, shuffle=False) != losses(noisy_model, seed=2, shuffle=False)


@pytest.mark.parametrize(
    ("rows", "sizes"), [(8, [4, 4]), (10, [4, 4, 2]), (9, [4, 5]), (5, [5]), (3, [3]), (1, [1])], ids=str
)
def test_each_epoch_trains_on_every_row_once(rows, sizes, device):
    def objective(model, batch):
        x = batch["inputs"]
        return {"loss": model(x).mean(), "size": gr.as_val(len(x)), "rows": x.sum()}

    data = gr.Dataset(2.0 ** np.arange(rows)[:, None], validation=0)  # a sum of these tells which rows were in it
    model = nn.Linear(1, 1, bias=False, init="zeros")
    run = make_run(model, data, device, optimizer=optim.SGD, lr=1, batch_size=4, objective=objective)
    run.step(3 * len(sizes))
    assert (run.epoch, run.history["size"].tolist()) == (3, 3 * sizes)
    epochs = run.history["rows"].reshape(3, -1)
    assert (epochs.sum(1) == 2**rows - 1).all()
    assert len(sizes) == 1 or epochs[0].tolist() != epochs[1].tolist()
    assert model.weight.item() == pytest.approx(-(epochs / sizes).sum())  # each batch averaged over its true size


def test_accuracy_is_scored_before_the_update(device):
    # A row's own weights are zero until its one batch, and after that batch they would be right every time.
    data = gr.Dataset(np.eye(200), np.random.RandomState(0).randint(4, size=200), validation=0)
    run = make_run(nn.Linear(200, 4, bias=False, init="zeros"), data, device, batch_size=20)
    run.step(10)
    assert run.history["accuracy"].mean() == pytest.approx(0.25, abs=0.08)
    assert run.evaluate("train")["accuracy"] == pytest.approx(1)


def test_every_batch_is_recorded():
    run = make_run(schedule=lambda batch: 1 / (batch + 1), lr=0.6)
    run.step(3)
    assert {name: len(column) for name, column in run.history.items()} == dict.fromkeys(
        ["loss", "accuracy", "lr", "seconds"], 3
    )
    assert run.history["lr"] == pytest.approx([0.6, 0.3, 0.2])
    assert (run.history["seconds"] > 0).all()


def test_the_schedule_scales_the_rate_of_every_group():
    def objective(model, batch):
        return {"loss": model.weight.sum() + model.bias.sum()}

    model = nn.Linear(4, 1, init="zeros")
    optimizer = optim.SGD([{"params": model.weight}, {"params": model.bias, "lr": 10}], lr=1)
    gr.Run(model, DATA, optimizer, device="numpy", objective=objective, schedule=optim.Step(1, 0.5)).step(3)
    assert (model.weight[0, 0].item(), model.bias.item()) == (-1.75, -17.5)


@pytest.mark.parametrize(("every", "batches"), [(None, [0, 3, 6, 9]), (4, [0, 4, 8]), (1, range(11)), (0, [])])
def test_validation_intervals(every, batches):
    run, other = make_run(validate_every=every), make_run(validate_every=0)
    run.step(10)
    assert run.validation["batch"].tolist() == list(batches)
    for batch, loss in zip(batches, run.validation["loss"], strict=True):
        other.step(batch - other.batch)
        assert loss == pytest.approx(other.evaluate()["loss"])


def test_evaluate_and_predict_cover_every_row_in_eval_mode():
    inputs, labels = normal(301, 4), np.arange(301) % 3
    run = make_run(noisy_model, gr.Dataset(INPUTS, LABELS, validation=(inputs, labels)))
    run.step(5)
    outputs = run.model.eval()(inputs)
    assert_close(run.predict(inputs), outputs.numpy())
    expected = {"loss": F.cross_entropy(outputs, labels).item(), "accuracy": F.accuracy(outputs, labels).item()}
    assert run.evaluate() == pytest.approx(expected, rel=1e-5)


def test_callbacks_come_in_order_and_see_the_present_model():
    run, seen = make_run(), []
    for event in ("end", "epoch", "batch"):
        run.on(event, lambda run, event=event: seen.append(f"{event} {run.batch}"))
    run.on("batch", lambda run: np.testing.assert_equal(run.model.state_dict(), run.snapshot().weights))
    run.step(4)
    assert seen == ["batch 1", "batch 2", "batch 3", "epoch 3", "batch 4", "end 4"]


def failing_at(batch, fault):
    def objective(model, columns):
        outputs = model(columns["inputs"])
        healthy = (gr.batch_number() != batch).float()
        return {"loss": F.cross_entropy(outputs, columns["labels"]) + fault(outputs.mean(), healthy)}

    return objective


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda x, healthy: healthy.log(), "the loss"),
        (lambda x, healthy: (x - x.detach() + healthy).sqrt(), "a gradient"),
    ],
)
def test_divergence_leaves_the_run_at_the_last_good_batch(fault, words, device):
    options = {"objective": failing_at(37, fault), "validate_every": 0, "batch_size": 11, "device": device}
    run, careful = make_run(**options), make_run(**options)
    careful.step(37)
    for _ in range(2):
        with pytest.raises(gr.Diverged, match=rf"batch 38, {words}.* batch 37.*lower learning rate"):
            run.step(100)
        assert_same_bits(run, careful)


@pytest.mark.parametrize("clip", [None, 1e30])
def test_a_rate_that_is_too_high_leaves_nothing_infinite_behind(clip):
    def model():
        return nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 3))

    run = make_run(model, optimizer=optim.SGD, lr=3, loss="mse", clip=clip, validate_every=1)
    with pytest.raises(gr.Diverged):
        run.step(500)
    assert 0 < run.batch == run.tip
    for array in (*run.history.values(), *run.validation.values(), *run.model.state_dict().values()):
        assert np.isfinite(array).all()


def interrupted(action, line):
    """Call `action`, and press Ctrl-C just before the engine's nth line. False if it has fewer lines."""
    lines = itertools.count()

    def on_line(frame, event, _):
        if event == "line" and next(lines) == line:
            raise KeyboardInterrupt
        return on_line

    def on_call(frame, *_):
        in_engine = frame.f_globals["__name__"].startswith(("gradiator.training", "gradiator.backends.numpy"))
        return on_line if in_engine else None

    before = sys.gettrace()
    sys.settrace(on_call)
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


def test_ctrl_c_at_any_moment_loses_nothing():
    whole = noisy_run()
    whole.step(9)
    start = noisy_run()
    start.step(3)
    for line in itertools.count(0, 149):
        run = start.fork()
        run.step(2)
        run.evaluate()  # compiling is not what is being interrupted here
        if not interrupted(lambda run=run: run.step(2), line):
            break
        run.step(9 - run.batch)
        assert_same_bits(run, whole)
    assert line > 500


def test_a_shape_mismatch_is_reported_before_training_with_both_shapes_and_the_layer():
    with pytest.raises(gr.ShapeError, match=r"layer 2, Linear\(5, 3\).*\(3, 5\).*\(8, 6\)"):
        make_run(nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(5, 3)))


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: make_run(batch_size=0), "batch_size"),
        (lambda: make_run(clip=0), "clip"),
        (lambda: make_run(schedule="cosine"), "optim.Cosine"),
        (lambda: make_run(schedule=lambda batch: 1 - batch).step(5), "-1.0 for batch 2"),
        (lambda: make_run(data=(INPUTS, LABELS)), "needs a Dataset"),
        (lambda: gr.Run(nn.Linear(4, 3), DATA, optim.SGD(nn.Linear(4, 3).parameters())), "none of this model's"),
        (lambda: make_run().step(-1), "whole number"),
        (lambda: make_run().on("step", print), '"batch", "epoch" and "end"'),
        (lambda: make_run().predict(INPUTS[0]), r"\(n, 4\), not \(4,\)"),
        (lambda: make_run(data=gr.Dataset(INPUTS, LABELS, 0)).evaluate(), "no validation rows"),
    ],
)
def test_mistakes_are_explained(mistake, words):
    with pytest.raises((ValueError, TypeError), match=words):
        mistake()
