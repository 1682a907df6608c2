"""A small run with everything that makes repeating one hard: dropout, BatchNorm, Adam and a schedule."""

import numpy as np

import gradiator as gr
from gradiator import nn, optim


def small_data(rows=50):
    numbers = np.random.RandomState(0)
    inputs = numbers.standard_normal((rows, 4))
    return gr.Dataset(inputs, (inputs[:, 0] > 0) + (inputs[:, 1] > 0).astype(int), class_names="abc", name="Signs")


def small_run(device="numpy", model=None, **options):
    gr.manual_seed(0)
    model = model or nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6), nn.ReLU(), nn.Dropout(0.2), nn.Linear(6, 3))
    options = {"batch_size": 12, "schedule": optim.Cosine(200, warmup=3), **options}
    return gr.Run(model, small_data(), optim.Adam(model.parameters(), 0.02), device=device, **options)


def bits(run):
    """The whole state, and the history up to it."""
    state = run.snapshot()
    history = {name: run.history[name][: run.batch].tobytes() for name in ("loss", "accuracy", "lr")}
    return state.position, {name: array.tobytes() for name, array in state.arrays.items()}, history
