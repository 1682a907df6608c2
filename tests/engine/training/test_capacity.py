"""What is too large is refused from its shapes, and what a run took is given back."""

import contextlib
import gc
import tracemalloc
import weakref

import numpy as np
import pytest

import gradiator as gr
from gradiator import nn
from gradiator.backends import get_backend
from gradiator.training import capacity
from gradiator.training.capacity import Allowance
from gradiator.training.sweeps.executors import local
from tests.engine.cases import normal
from tests.engine.training.runs import bits_so_far, make_run, small_run

MIB = 2**20
ROWS = gr.Dataset(normal(1128, 4), np.arange(1128) % 3, validation=128 / 1128)


@pytest.fixture(autouse=True)
def no_allowance_afterwards():
    yield
    capacity.allow(None)


@contextlib.contextmanager
def refused(words, most_bytes=2 * MIB):
    tracemalloc.start()
    try:
        with pytest.raises((gr.TooLarge, gr.ExperimentError), match=words):
            yield
        assert tracemalloc.get_traced_memory()[1] < most_bytes
    finally:
        tracemalloc.stop()


class Wide(nn.Linear):
    """Few weights, but `width`² numbers for each sample."""

    def __init__(self, width):
        super().__init__(4, width)

    def forward(self, x):
        hidden = super().forward(x)
        return ((hidden[:, :, None] * hidden[:, None]).tanh() @ self.weight)[:, :, :3].mean(1)


@pytest.mark.parametrize(
    ("preset", "change"),
    [
        ("mnist-mlp", lambda each: each.layers[1].param.update(units=4096)),
        ("char-gpt", lambda each: each.task.param.update(width=512)),
        ("autoencoder", lambda each: each.task.param.update(hidden=1024)),
    ],
)
def test_an_experiment_is_refused_before_its_weights_are_drawn(preset, change):
    capacity.allow(Allowance(weights=500_000))
    experiment = gr.Experiment.load(preset)
    assert experiment.problem() == ""
    change(experiment)
    with refused(r"at least [\d,]+ parameters, and this server's limit is 500,000.*your own computer"):
        experiment.start("numpy")


def test_an_experiments_batch_is_refused_too():
    capacity.allow(Allowance(memory=64 * MIB))
    experiment = gr.Experiment.load("mnist-cnn")
    experiment.batch_size = 4000
    assert "for one batch), and this server's limit is 64.0 MiB" in experiment.problem()


def test_a_step_larger_than_the_device_is_refused(device):
    before = get_backend(device).usage()
    with pytest.raises(gr.DeviceError, match=r"[\d,.]+ [MG]iB.*smaller batch"):
        make_run(lambda: Wide(100_000), ROWS, device, batch_size=1000)
    assert get_backend(device).usage().nbytes <= before.nbytes


def test_a_refused_edit_leaves_the_run_as_it_was():
    capacity.allow(Allowance(memory=20 * MIB))
    run, twin = (make_run(lambda: Wide(64), ROWS) for _ in range(2))
    run.step(2)
    with refused(r"MiB for a batch of 1,000.*server's limit is 20.0 MiB.*smaller batch"):
        run.edit(batch_size=1000)
    run.step(2), twin.step(4)
    assert not run.edits and bits_so_far(run) == bits_so_far(twin)


def test_validation_and_views_are_no_way_round():
    capacity.allow(Allowance(memory=8 * MIB))
    with refused("for a validation batch of 128.*turn validation off"):
        make_run(lambda: Wide(128), ROWS, batch_size=2)
    run = make_run(lambda: Wide(128), ROWS, batch_size=2, validate_every=0)
    run.step(2)
    for look in (run.evaluate, lambda: run.predict(normal(128, 4))):
        with refused("This view needs"):
            look()
    explanation = run.explain()
    assert explanation.why("bias", 0).measured != 0
    capacity.allow(Allowance(memory=MIB // 4))
    with refused("Nudging a weight needs"):
        explanation.why("bias", 0)


def test_old_views_give_way_to_new_ones():
    capacity.allow(Allowance(memory=8 * MIB))
    run = make_run(lambda: Wide(64), ROWS, validate_every=0)
    for rows in range(60, 80):
        run.predict(normal(rows, 4))
        assert MIB < run.memory < 8 * MIB


def test_a_file_meets_the_allowance_of_whoever_opens_it(tmp_path):
    run = make_run(lambda: nn.Sequential(nn.Linear(4, 2000), nn.Tanh(), nn.Linear(2000, 3)), ROWS, validate_every=0)
    run.step(1)
    run.edit(batch_size=1000).save(path := tmp_path / "wide.gradiator")
    for allowance, words in [(Allowance(weights=10_000), "16,003 param"), (Allowance(memory=8 * MIB), "of 1,000")]:
        capacity.allow(allowance)
        with pytest.raises((gr.TooLarge, gr.FileError), match=words):
            gr.Run.load(path, "numpy")
    capacity.allow(Allowance(snapshots=MIB))
    assert gr.Run.load(path, "numpy").timeline.budget == small_run().timeline.budget == MIB


def test_sweep_workers_get_the_allowance():
    capacity.allow(Allowance(1, 2, 3))
    with local(1) as processes:
        assert processes.submit(capacity.allowed).result() == Allowance(1, 2, 3)


def test_the_estimate_covers_what_numpy_takes():
    experiment = gr.Experiment.load("mnist-cnn")
    run = experiment.start("numpy")
    tracemalloc.start()
    run.step(2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    capacity.allow(Allowance(memory=peak))
    with pytest.raises(gr.TooLarge):
        experiment.start("numpy")
    capacity.allow(Allowance(memory=3 * peak))
    experiment.start("numpy")


def test_memory_counts_the_past_and_the_device(device):
    run = small_run(device)
    idle = run.memory
    run.step(20)
    state, busy = run.snapshot(), run.memory
    run.release()
    assert state.nbytes < idle < run.memory < busy


def test_a_dropped_run_gives_everything_back(device):
    gc.collect()
    backend = get_backend(device)
    before = backend.usage()
    trainer = gr.Trainer(small_run(device), autosave=True)
    trainer.step(5)
    trainer.ask(lambda run: run.explain().grad_norm).result()
    assert trainer.wait(60) and backend.usage().buffers > before.buffers
    gr.training.files.autosave.flush()
    data = weakref.ref(trainer.run.data)
    del trainer
    gr.Trainer(make_run(device=device)).ask(lambda run: None).result()  # the thread is done with the first by now
    gc.collect()
    assert backend.usage() == before and data() is None
