"""The full image sets, which are downloaded when they are first used. Each keeps its own test split."""

from __future__ import annotations

import functools
import tarfile

import numpy as np

from gradiator.data import builtin, downloads
from gradiator.data.dataset import Dataset
from gradiator.data.samples import Samples, paired, read_idx
from gradiator.data.sources import File
from gradiator.graph import BYTE, Array

FULL = {"mnist-full": "MNIST, all 70,000", "fashion-mnist-full": "Fashion-MNIST, all 70,000", "cifar-10": "CIFAR-10"}
CREDITS = {f"{name}-full": builtin.CREDITS[name] for name in builtin.IMAGE_CLASSES}
CREDITS["cifar-10"] = "Alex Krizhevsky, Vinod Nair and Geoffrey Hinton"
CIFAR_CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
CIFAR_SHAPE = (3, 32, 32)


def load_named(name: str, validation: float = builtin.VALIDATION, seed: int = 0) -> Dataset:
    """A dataset of FULL or DATASETS, and never a file."""
    return _load(name, validation, seed) if name in FULL else builtin.load_dataset(name, validation, seed)


@functools.lru_cache(maxsize=2)
def _load(name: str, validation: float, seed: int) -> Dataset:
    class_names: tuple[str, ...]
    if name == "cifar-10":
        arrays, class_names = _cifar(), CIFAR_CLASSES
    else:
        family = name.removesuffix("-full")
        arrays = {file: read_idx(File.at(downloads.fetch(f"{family}/{file}"))) for file in downloads.IDX_FILES}
        class_names = builtin.IMAGE_CLASSES[family]
    data = Samples(FULL[name], paired(name, arrays).parts, class_names).dataset(validation, seed=seed)
    data.built_in, data.notes = (name, validation, seed), ()
    return data


def _cifar() -> dict[str, Array]:
    """Each record is a byte for the label, and then the pixels."""
    batches: dict[str, dict[str, bytes]] = {"train": {}, "test": {}}
    with tarfile.open(downloads.fetch("cifar-10-binary.tar.gz")) as archive:
        for member in archive:
            if member.name.endswith(".bin") and (file := archive.extractfile(member)):
                batches["test" if "test_batch" in member.name else "train"][member.name] = file.read()
    arrays: dict[str, Array] = {}
    for split, files in batches.items():
        content = b"".join(files[name] for name in sorted(files))
        records = np.frombuffer(content, BYTE).reshape(-1, 1 + np.prod(CIFAR_SHAPE))
        arrays |= {f"{split} labels": records[:, 0], f"{split} images": records[:, 1:].reshape(-1, *CIFAR_SHAPE)}
    return arrays
