"""Gradiator: an autodiff engine, and training runs that can be paused, rewound and looked into."""

from gradiator.val import Val, as_val  # isort: skip  (first, as the ops and Val refer to each other)

from gradiator import nn, optim
from gradiator.backends.base import DeviceError
from gradiator.creation import arange, ones, rand, rand_like, randn, randn_like, zeros
from gradiator.data.builtin import DATASETS, load_dataset
from gradiator.data.dataset import Dataset
from gradiator.graph import ShapeError
from gradiator.modes import no_grad
from gradiator.ops.elementwise import maximum, minimum, where
from gradiator.ops.movement import cat, stack
from gradiator.ops.random import manual_seed
from gradiator.tracing import TraceError, batch_number
from gradiator.training.experiment import Experiment, ExperimentError
from gradiator.training.files.archive import FileError
from gradiator.training.files.reading import open_runs
from gradiator.training.files.writing import save_runs
from gradiator.training.player import Diverged
from gradiator.training.run import Run
from gradiator.training.trainer import Trainer
from gradiator.version import __version__

__all__ = [
    "DATASETS",
    "Dataset",
    "DeviceError",
    "Diverged",
    "Experiment",
    "ExperimentError",
    "FileError",
    "Run",
    "ShapeError",
    "TraceError",
    "Trainer",
    "Val",
    "__version__",
    "arange",
    "as_val",
    "batch_number",
    "cat",
    "load_dataset",
    "manual_seed",
    "maximum",
    "minimum",
    "nn",
    "no_grad",
    "ones",
    "open_runs",
    "optim",
    "rand",
    "rand_like",
    "randn",
    "randn_like",
    "save_runs",
    "stack",
    "where",
    "zeros",
]  # fmt: skip
