"""The datasets that come with Gradiator: three bundled real ones, and six drawn from a formula."""

from __future__ import annotations

import csv
import functools
import io
import math
from importlib.resources import files

import numpy as np

from gradiator.data import generated
from gradiator.data.dataset import Dataset

DATASETS = {
    "mnist": "MNIST digits",
    "fashion-mnist": "Fashion-MNIST",
    "penguins": "Palmer penguins",
    "spiral": "Spiral",
    "moons": "Moons",
    "circles": "Circles",
    "xor": "XOR",
    "blobs": "Blobs",
    "curve": "Curve (regression)",
}
CREDITS = {
    "mnist": "Yann LeCun and Corinna Cortes, CC BY-SA 3.0",
    "fashion-mnist": "Zalando SE, MIT licence",
    "penguins": "Kristen Gorman, Allison Horst and Alison Hill, CC0",
}
# Each formula, with the names of its classes.
GENERATED: dict[str, tuple[generated.Formula, tuple[str, ...]]] = {
    "spiral": (generated.spiral, ("first arm", "second arm")),
    "moons": (generated.moons, ("upper moon", "lower moon")),
    "circles": (generated.circles, ("outer ring", "inner ring")),
    "xor": (generated.xor, ("same sign", "opposite signs")),
    "blobs": (generated.blobs, ("top", "left", "right")),
    "curve": (generated.curve, ()),
}
VALIDATION, SAMPLES, NOISE = 0.2, 600, 0.1

IMAGE_CLASSES: dict[str, tuple[str, ...]] = {
    "mnist": tuple("0123456789"),
    "fashion-mnist": (
        "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot",
    ),
}  # fmt: skip
_PENGUIN_FEATURES = {
    "bill_length_mm": "bill length",
    "bill_depth_mm": "bill depth",
    "flipper_length_mm": "flipper length",
    "body_mass_g": "body mass",
    "sex": "is male",
}
_PENGUIN_WORDS = {"NA": math.nan, "female": 0.0, "male": 1.0}


def load_dataset(
    name: str, validation: float = VALIDATION, seed: int = 0, *, samples: int = SAMPLES, noise: float = NOISE
) -> Dataset:
    """A dataset named in DATASETS. `samples` and `noise` shape the generated ones.

    Equal calls share one Dataset, whose arrays are read-only.
    """
    if name not in DATASETS:
        raise ValueError(f"There is no built-in dataset called {name!r}. Choose one of: {', '.join(DATASETS)}.")
    if name in GENERATED:
        return _generate(name, validation, seed, samples, noise)
    return _penguins(validation, seed) if name == "penguins" else _images(name, validation, seed)


@functools.lru_cache(maxsize=32)
def _generate(name: str, validation: float, seed: int, samples: int, noise: float) -> Dataset:
    if samples < 4 or not 0 <= noise < math.inf:
        raise ValueError(f"samples must be 4 or more and noise 0 or more, not {samples} and {noise}.")
    formula, class_names = GENERATED[name]
    random = np.random.RandomState(seed)
    inputs, labels = formula(samples, random)
    if class_names:
        inputs = inputs + random.normal(0, noise, inputs.shape)
    else:
        labels = labels + random.normal(0, noise, labels.shape)
    features = ("x", "y")[: inputs.shape[1]]
    return Dataset(
        inputs, labels, validation, seed, name=DATASETS[name], class_names=class_names, feature_names=features
    )


@functools.lru_cache(maxsize=8)
def _images(name: str, validation: float, seed: int) -> Dataset:
    with np.load(io.BytesIO(_bundled(f"{name}.npz"))) as arrays:
        images, labels = arrays["images"], arrays["labels"].astype(int)
    data = Dataset(images, labels, validation, seed, name=DATASETS[name], class_names=IMAGE_CLASSES[name])
    data.built_in = (name, validation, seed)
    return data


@functools.lru_cache(maxsize=8)
def _penguins(validation: float, seed: int) -> Dataset:
    rows = list(csv.DictReader(_bundled("penguins.csv").decode().splitlines()))
    species, labels = np.unique([row["species"] for row in rows], return_inverse=True)
    table = np.array([[float(_PENGUIN_WORDS.get(row[key], row[key])) for key in _PENGUIN_FEATURES] for row in rows])
    # The mean and the deviation come from the training rows alone, or the validation rows would leak into training.
    training = table[Dataset(np.arange(len(rows)), labels, validation, seed).train["inputs"]]
    standardized = (table - np.nanmean(training, axis=0)) / np.nanstd(training, axis=0)
    return Dataset(
        np.nan_to_num(standardized),  # a gap becomes 0, the mean
        labels,
        validation,
        seed,
        name=DATASETS["penguins"],
        class_names=species.tolist(),
        feature_names=tuple(_PENGUIN_FEATURES.values()),
    )


def _bundled(file: str) -> bytes:
    return (files("gradiator.data") / "bundled" / file).read_bytes()
