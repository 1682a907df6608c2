"""`Samples`: arrays as they were read from an .npz file, from IDX files or from images, before any is held back."""

from __future__ import annotations

import gzip
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gradiator.data import limits
from gradiator.data.dataset import DataError, Dataset, Split
from gradiator.data.plain import shown
from gradiator.data.preparation import are_classes
from gradiator.data.sources import File, reading
from gradiator.data.wording import some, tidy
from gradiator.graph import BYTE, FLOAT, INT, Array

SPLIT_WORDS: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing", "t10k"], "test"),
}
INPUT_WORDS = {"x", "inputs", "images", "data", "features", "0"}  # np.savez calls its arguments arr_0 and arr_1
LABEL_WORDS = {"y", "labels", "label", "targets", "target", "1"}
IDX_NAME = re.compile(r".*[-.]idx\d?(-\w+)?(\.gz)?", re.IGNORECASE)
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


@dataclass(frozen=True, eq=False)
class Samples:
    name: str
    parts: Mapping[Split, tuple[Array, Array]] = field(repr=False)  # the inputs and labels of each split it came with
    class_names: Sequence[str] = ()
    notes: Sequence[str] = ()

    def dataset(self, validation: float = 0.2, test: float = 0.0, seed: int = 0) -> Dataset:
        """A share is held back only for a split that the file does not have."""
        try:
            data = Dataset(
                *self.parts["train"],
                self.parts.get("validation", validation),
                seed,
                test=self.parts.get("test", test),
                name=self.name,
                class_names=self.class_names,
            )
        except ValueError as error:
            raise DataError(f"{self.name}: {error}") from None
        data.notes = [*self.notes, *(f"Kept its own {split} split." for split in self.parts if split != "train")]
        return data

    @staticmethod
    def of(name: str, parts: Mapping[Split, tuple[Array, Array]], notes: Sequence[str] = ()) -> Samples:
        """Put channels first, and number the classes. Labels are classes if they are text, or whole and repeated."""
        parts = parts if len(parts) > 1 else {"train": next(iter(parts.values()))}
        if "train" not in parts:
            raise DataError(f"{name} has {' and '.join(parts)} samples, but none for training.")
        limits.check(sum(inputs.size for inputs, _ in parts.values()), limits.MOST_NUMBERS, name, "numbers")
        labels = {split: each[:, 0] if each.shape[1:] == (1,) else each for split, (_, each) in parts.items()}
        every, names = np.concatenate(list(labels.values())), []
        repeat = every.dtype.kind in "iu" and len(np.unique(every)) == every.max() - every.min() + 1 <= len(every) / 3
        if every.ndim == 1 and (every.dtype.kind in "USb" or repeat or are_classes(every)):
            classes = np.unique(every)
            limits.check(len(classes), limits.MOST_CLASSES, name, "classes", "To predict a quantity, save floats.")
            if len(classes) < 2:
                raise DataError(f"{name} has only one class, so there is nothing to tell apart.")
            labels = {split: np.searchsorted(classes, each).astype(INT) for split, each in labels.items()}
            names = [
                tidy(each) for each in classes.astype(INT if classes.dtype.kind == "f" else classes.dtype).astype(str)
            ]
            task = f"Classification: the labels are {len(names):,} classes ({some(names)})."
        else:
            labels = {split: each.astype(FLOAT).reshape(len(each), -1) for split, each in labels.items()}
            task = "The labels are taken as they are, as numbers to predict."
        prepared = {split: (_as_inputs(inputs), labels[split]) for split, (inputs, _) in parts.items()}
        return Samples(name, prepared, names, [*notes, task])


def _as_inputs(array: Array) -> Array:
    if array.ndim == 3:
        array = array[:, None]
    elif array.ndim == 4 and array.shape[3] in (1, 3, 4) and array.shape[1] not in (1, 3):
        array = array.transpose(0, 3, 1, 2)
    if array.ndim == 4 and array.dtype.kind in "iu" and array.min() >= 0 and array.max() <= 255:
        return np.ascontiguousarray(array, BYTE)
    return np.ascontiguousarray(array[:, None] if array.ndim == 1 else array, FLOAT)


def paired(name: str, arrays: Mapping[str, Array]) -> Samples:
    """From arrays whose names say what they are, such as x_train or t10k-labels."""
    found: dict[tuple[Split, bool], str] = {}
    for key in arrays:
        words = re.split(r"[^a-z0-9]+", key.lower().rpartition("/")[2])
        split: Split = next((SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS), "train")
        if {*words} & (INPUT_WORDS | LABEL_WORDS) and "names" not in words:
            role: tuple[Split, bool] = split, bool({*words} & LABEL_WORDS)
            if found.setdefault(role, key) != key:
                raise DataError(f"{name} holds both {shown(found[role])} and {shown(key)}. Keep one of them.")
    if not found or any((split, not is_labels) not in found for split, is_labels in found):
        raise DataError(
            f"{name} holds {some(arrays) or 'nothing'}, but needs inputs with their labels: arrays called x and y "
            "(or x_train, y_train, x_test and y_test), or IDX files of images and of labels in one folder or zip."
        )
    parts = {split: (arrays[found[split, False]], arrays[found[split, True]]) for split, _ in found}
    unused = [key for key in arrays if key not in found.values()]
    return Samples.of(name, parts, [f"Passed over {some(unused)}."] * bool(unused))


def read_npz(file: File) -> Samples:
    with reading(file.name, "NumPy arrays"), file.unzipped() as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        return paired(file.name, {name[:-4]: np.load(archive.open(name), allow_pickle=False) for name in members})


def read_idx(file: File) -> Array:
    """Two zero bytes, the type, the number of axes, each axis's size, and then the numbers."""
    with reading(file.name, "IDX"):
        stream = io.BytesIO(file.content)
        content = gzip.GzipFile(fileobj=stream) if file.content.startswith(b"\x1f\x8b") else stream
        start = content.read(4)
        if len(start) < 4 or start[:2] != b"\0\0" or start[2] not in _IDX_TYPES:
            raise DataError(f"{file.name} does not start as an IDX file does.")
        shape, dtype = np.frombuffer(content.read(4 * start[3]), ">u4").tolist(), np.dtype(_IDX_TYPES[start[2]])
        limits.check_unpacked(size := math.prod(shape) * dtype.itemsize, file.name)
        if len(numbers := content.read(size + 1)) != size:
            raise DataError(f"{file.name} is cut short or too long for its shape, {tuple(shape)}. Get it again.")
        return np.frombuffer(numbers, dtype).reshape(shape)
