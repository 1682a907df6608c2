"""Sweeps: in threads where only the results matter, and in real processes and on a real cluster where those do."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import distributed
import numpy as np
import pytest

import gradiator as gr
from gradiator import nn, optim
from gradiator.training.sweeps.grid import parse_values


@pytest.fixture
def sweep(tmp_path):
    with ThreadPoolExecutor(2) as threads:
        yield lambda *args, **more: gr.sweep(*args, **{"steps": 20, "executor": threads, "folder": tmp_path, **more})


def maker(shift=0.0, activation=nn.ReLU, before=lambda lr, seed: None):
    """A local function, which reaches a worker by value, as one in a notebook does."""

    def make_run(lr, seed):
        before(lr, seed)
        inputs = np.random.default_rng(0).normal(size=(40, 3))
        model = nn.Sequential(nn.Linear(3, 4), activation(), nn.Linear(4, 1))
        data, optimizer = gr.Dataset(inputs, inputs.sum(1) + shift), optim.SGD(model.parameters(), lr)
        return gr.Run(model, data, optimizer, 8, seed, device="numpy", loss=lambda y, t: ((y[:, 0] - t) ** 2).mean())

    return make_run


def outcomes(found):
    return [member.outcome for member in found.members]


def test_members_with_one_seed_share_weights_and_batches_and_open_as_runs(sweep):
    done = []
    found = sweep(maker(), {"lr": [0.0, 0.05]}, seeds=2, progress=lambda results: done.append(results.done))
    still, moving, other, _ = (found.open(member, "numpy") for member in found.members)
    assert done == [1, 2, 3, 4] and moving.batch == 20
    for run in (still, moving, other):
        run.seek(0)
    np.testing.assert_equal(still.model.state_dict(), moving.model.state_dict())
    assert still.next_rows().tolist() == moving.next_rows().tolist() != other.next_rows().tolist()
    assert not np.array_equal(still.model[0].weight.numpy(), other.model[0].weight.numpy())

    losses = np.array([member.history["loss"] for member in found.members[1::2]], float)
    curve = found.curves()["lr 0.05"]
    np.testing.assert_allclose([curve.mean, curve.spread], [losses.mean(0), losses.std(0, ddof=1)])
    assert found.curves("validation loss")["lr 0.05"].mean[-1] == pytest.approx(
        found.table()[0].mean["validation loss"]
    )
    assert [row.label for row in found.table()] == ["lr 0.05", "lr 0"]
    assert [row.label for row in found.table("lr")] == ["lr 0", "lr 0.05"]


def test_divergence_is_a_result_that_is_shown_and_kept(sweep):
    sweep(maker(activation=nn.Identity), {"lr": [1e4, 0.01]}, seeds=2)
    found = sweep(maker(activation=nn.Identity), {"lr": [1e4, 0.01]}, seeds=2)
    assert [row.outcome for row in found.table()] == ["finished 2 of 2", "diverged 2 of 2"]
    assert "diverged 2 of 2" in repr(found) and all(member.reused for member in found.members)
    assert 0 < found.open(found.members[0]).batch < 20 and found.curves()["lr 10000"].count[0] == 2


def test_only_the_very_same_run_counts_as_finished(sweep):
    first = sweep(maker(), {"lr": [0.1]}, seeds=1).members[0]
    assert [each.reused for each in sweep(maker(), {"lr": [0.1, 0.2]}, seeds=2).members] == [True, False, False, False]
    for make_run, steps in ((maker(shift=1e-3), 20), (maker(activation=nn.Tanh), 20), (maker(), 21)):
        assert not sweep(make_run, {"lr": [0.1]}, seeds=1, steps=steps).members[0].reused
    first.path.write_bytes(b"damaged")
    again = sweep(maker(), {"lr": [0.1]}, seeds=1).members[0]
    assert not again.reused and again.history["loss"].tolist() == first.history["loss"].tolist()


def test_a_member_of_an_experiment_is_the_run_that_it_would_start(sweep):
    experiment = gr.Experiment.load("penguins")
    found = sweep(experiment, {"lr": [0.02], "layers.1.units": [3, 5], "clip": ["off"]}, seeds=[7], device="numpy")
    experiment.optimizer.lr, experiment.layers[0].units, experiment.seed, experiment.batches = 0.02, 5, 7, 20
    run = experiment.start("numpy")
    run.step(20)
    opened = found.open(found.members[1], "numpy")
    np.testing.assert_equal(opened.model.state_dict(), run.model.state_dict())
    assert opened.experiment.to_dict() == experiment.to_dict()


@pytest.mark.parametrize(
    ("grid", "words"),
    [
        ({"batchsize": [1]}, "Did you mean 'batch_size'"),
        ({"units": [1]}, "could be any of: layers.1.units"),
        ({"lr": [0.1, -1]}, "Learning rate must be a number"),
        ({"lr": 0.1}, "needs a list"),
        ({"lr": [1, 1.0]}, "twice"),
        ({"gamma": [0, 0.5]}, "no effect"),
        ({"seed": [1]}, "seeds"),
        ({"batch_size": range(1, 10**12)}, "500"),
        ({"batch_size": range(1, 21), "lr": range(10)}, "600 runs, and the limit is 500"),
    ],
)
def test_a_bad_grid_is_refused_before_any_training(sweep, grid, words):
    with pytest.raises(gr.ExperimentError, match=words):
        sweep(gr.Experiment.load("penguins"), grid)


def test_typed_values():
    assert parse_values("1e-3, .5,8, true,leaky relu") == [0.001, 0.5, 8, True, "leaky relu"]


def test_a_failed_member_a_dead_process_and_cancelling_cost_no_result(sweep):
    troubles = {0.2: lambda: 1 / 0, 0.3: lambda: os._exit(1), 0.5: lambda: time.sleep(600)}
    grid, make_run = {"lr": [0.1, 0.2, 0.3, 0.4, 0.5]}, maker(before=lambda lr, _: troubles.get(lr, int)())
    found = sweep(make_run, grid, seeds=1, executor=None, workers=1, wait=False)
    while found.results.done < 4 and found.is_running:
        found.wait(0.05)
    assert outcomes(found) == ["finished", "failed", "failed", "finished", "waiting"]
    found.cancel()
    assert found.wait(60) and outcomes(found)[-1] == "cancelled"
    assert "ZeroDivisionError" in found.members[1].message and "ended suddenly" in found.members[2].message
    assert [member.reused for member in sweep(maker(), grid, seeds=1).members] == [True, False, False, True, False]


def test_a_cluster_finishes_the_sweep_though_a_worker_is_killed(sweep, tmp_path):
    def die_once(lr, seed):
        if (lr, seed) == (0.2, 1) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), 9)

    grid, loopback = (
        {"lr": [0.1, 0.2]},
        {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}},
    )
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        found = sweep(maker(before=die_once), grid, seeds=3, executor=None, scheduler=cluster.scheduler_address)
    assert (tmp_path / "killed").exists() and outcomes(found) == ["finished"] * 6
    assert all(member.reused for member in sweep(maker(), grid, seeds=3).members)
