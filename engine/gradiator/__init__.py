"""Gradiator: an autodiff engine, and training runs that can be paused, rewound and looked into."""

from gradiator.val import Val, as_val  # isort: skip  (first, as the ops and Val refer to each other)

from gradiator import nn, optim
from gradiator.backends.base import DeviceError, DeviceLost
from gradiator.creation import arange, ones, rand, rand_like, randn, randn_like, zeros
from gradiator.data.builtin import DATASETS
from gradiator.data.corpus import TEXTS
from gradiator.data.dataset import DataError, Dataset
from gradiator.data.loading import load_dataset
from gradiator.data.text import TextDataset
from gradiator.formats.exports import export
from gradiator.formats.imports import load_model
from gradiator.formats.lora import load_adapters, save_adapters
from gradiator.graph import ShapeError
from gradiator.modes import no_grad
from gradiator.ops.elementwise import maximum, minimum, where
from gradiator.ops.movement import cat, stack
from gradiator.ops.random import manual_seed
from gradiator.tracing import TraceError, batch_number, capture
from gradiator.training import tasks
from gradiator.training.capacity import TooLarge
from gradiator.training.experiment import Experiment
from gradiator.training.files.errors import FileError
from gradiator.training.files.reading import open_runs
from gradiator.training.files.writing import save_runs
from gradiator.training.generation import Generation
from gradiator.training.player import Diverged
from gradiator.training.run import Run
from gradiator.training.spec import ExperimentError
from gradiator.training.sweeps.sweep import sweep
from gradiator.training.trainer import Trainer
from gradiator.version import __version__

__all__ = [
    "DATASETS",
    "TEXTS",
    "DataError",
    "Dataset",
    "DeviceError",
    "DeviceLost",
    "Diverged",
    "Experiment",
    "ExperimentError",
    "FileError",
    "Generation",
    "Run",
    "ShapeError",
    "TextDataset",
    "TooLarge",
    "TraceError",
    "Trainer",
    "Val",
    "__version__",
    "arange",
    "as_val",
    "batch_number",
    "capture",
    "cat",
    "export",
    "load_adapters",
    "load_dataset",
    "load_model",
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
    "save_adapters",
    "save_runs",
    "stack",
    "sweep",
    "tasks",
    "where",
    "zeros",
]  # fmt: skip
