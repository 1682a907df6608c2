"""A run at full speed stops exactly where a patient watcher would have stopped it."""

import numpy as np
import pytest

import gradiator as gr
from gradiator import nn
from gradiator.training.measures import DeadShare, grad_norm
from tests.engine.training.runs import bits_so_far, small_run


def stopped(run, watch, **condition):
    run.break_when(watch, **condition)
    run.step(400)
    assert run.tip == run.batch
    return run


def test_a_metric_crossing_a_value(device):
    free = small_run(device)
    free.step(100)
    first = int(np.argmax(free.history["loss"] < 0.45)) + 1
    run = stopped(small_run(device), "loss", below=0.45)
    assert run.batch == first > 10
    assert f"batch {first}" in run.stop_reason and "loss is below 0.45" in run.stop_reason
    free.seek(first)
    assert bits_so_far(run) == bits_so_far(free)


def test_it_stops_once_and_again_after_a_rewind():
    run = stopped(small_run(), "loss", below=0.45)
    first = run.batch
    run.step(20)
    assert (run.batch, run.stop_reason) == (first + 20, None)
    run.seek(2)
    run.step(400)
    assert (run.batch, run.tip) == (first, first + 20)


def test_at_a_batch_or_an_epoch():
    assert stopped(small_run(), "batch", at=137).batch == 137
    run = stopped(small_run(), "epoch", at=9)
    assert (run.batch, run.epoch, run.stop_reason) == (36, 9, "Stopped at epoch 9.")


@pytest.mark.parametrize("rises", [1, 3])
def test_validation_loss_rising_several_times_running(rises):
    free = small_run(validate_every=3)
    free.step(400)
    rose = np.diff(free.validation["loss"]) > 0
    place = next(end for end in range(rises, len(rose)) if rose[end - rises : end].all())
    run = stopped(small_run(validate_every=3), "validation loss", rises=rises)
    assert run.batch == run.validation["batch"][-1] == free.validation["batch"][place]


def dying():
    gr.manual_seed(1)
    return small_run(model=nn.Sequential(nn.Linear(4, 30), nn.ReLU(), nn.Linear(30, 3))).edit(lr=0.6)


@pytest.mark.parametrize(
    ("view", "watch", "extra"), [(grad_norm, "grad_norm", {}), (DeadShare("1"), "dead", {"layer": "1"})]
)
def test_gradient_norm_and_dead_units(view, watch, extra):
    patient, seen = dying(), []
    for _ in range(60):
        seen += patient.look(view).values()
        patient.step()
    limit = float(np.max(seen)) * 0.99
    run = stopped(dying(), watch, above=limit, **extra)
    assert run.batch == np.argmax(np.array(seen) > limit) + 1 > 1
    patient.seek(run.batch)
    assert bits_so_far(run) == bits_so_far(patient)


def test_a_trainer_pauses_and_says_why():
    run = small_run()
    run.break_when("validation accuracy", above=0.6)
    trainer = gr.Trainer(run)
    trainer.play()
    assert trainer.wait(30) and trainer.state == "paused"
    assert "validation accuracy is above 0.6" in trainer.status.message


@pytest.mark.parametrize(
    ("watch", "condition", "cause"),
    [
        ("los", {"below": 1}, "It can stop on: batch"),
        ("loss", {}, "exactly one of: above, below"),
        ("loss", {"rises": 2}, "exactly one of"),
        ("epoch", {"at": 0}, "from 1 up"),
        ("dead", {"above": 0.5}, "layer="),
        ("dead", {"above": 50, "layer": "2"}, "between 0 and 1"),
    ],
)
def test_a_bad_breakpoint_names_its_cause(watch, condition, cause):
    with pytest.raises(ValueError, match=cause):
        small_run().break_when(watch, **condition)
