"""Small runs for the tests to share. Using the same shapes everywhere saves compiling shaders."""

import numpy as np

import gradiator as gr
from gradiator import nn, optim
from tests.engine.cases import normal

INPUTS = normal(28, 4)
LABELS = INPUTS[:, :3].argmax(1)
DATA = gr.Dataset(INPUTS[:22], LABELS[:22], validation=(INPUTS[22:], LABELS[22:]))  # batches of 8, 8 and 6


def make_run(model=None, data=DATA, device="numpy", *, lr=0.05, optimizer=optim.Adam, batch_size=8, **options):
    gr.manual_seed(0)
    model = nn.Linear(4, 3) if model is None else model() if not isinstance(model, nn.Module) else model
    return gr.Run(model, data, optimizer(model.parameters(), lr=lr), batch_size, device=device, **options)


def noisy_model():
    """It has every kind of state: weights, running statistics and noise."""
    return nn.Sequential(nn.Linear(4, 6, bias=False), nn.BatchNorm1d(6), nn.Tanh(), nn.Dropout(0.3), nn.Linear(6, 3))


def bits(run):
    """Everything that a run has worked out, apart from how long it took."""
    history = {name: column for name, column in run.history.items() if name != "seconds"}
    return history, dict(run.validation), dict(run.snapshot().arrays), run.model.state_dict(), run.batch, run.epoch


def assert_same_bits(first, second):
    np.testing.assert_equal(bits(first), bits(second))


def small_data():
    """40 training rows, which take a while to learn."""
    inputs = np.random.RandomState(0).standard_normal((50, 4))
    return gr.Dataset(inputs, (inputs[:, 0] > 0) + (inputs[:, 1] > 0).astype(int), class_names="abc", name="Signs")


def small_run(device="numpy", model=None, **options):
    """With everything that makes repeating a run hard: dropout, BatchNorm, Adam and a schedule."""

    def layers():
        return nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6), nn.ReLU(), nn.Dropout(0.2), nn.Linear(6, 3))

    options = {"batch_size": 12, "schedule": optim.Cosine(200, warmup=3), **options}
    return make_run(model or layers, small_data(), device, lr=0.02, **options)


def bits_so_far(run):
    """The state and the history up to it, whatever future is recorded."""
    state = run.snapshot()
    history = {name: run.history[name][: run.batch].tobytes() for name in ("loss", "accuracy", "lr")}
    return state.position, {name: array.tobytes() for name, array in state.arrays.items()}, history
