"""`Dataset`: the rows a run trains on, and the rows it is checked on."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from gradiator.data.plain import checked
from gradiator.graph import BYTE, FLOAT, INT, Array, Shape, ShapeError
from gradiator.nn.losses import IGNORED
from gradiator.ops.operands import as_array
from gradiator.val import Val

type Split = Literal["train", "validation", "test"]
type Columns = dict[str, Array]

EXACT = "exact"  # the name of a term that judges each row as a whole, however many labels the row has
MOST_LABELS = 2**18  # classes or tokens, in a file

_Described = TypedDict(
    "_Described", {"name": str, "class names": list[str], "feature names": list[str], "notes": NotRequired[list[str]]}
)


class DataError(ValueError):
    """Data cannot be read or used. The message says why."""


class Dataset:
    """Inputs and labels with one row for each sample.

    `validation` is the share of rows to hold back (the same share of each class), 0 for none, or an
    (inputs, labels) pair. `test` holds back more rows in the same way, for `run.evaluate("test")` and a run's summary.
    Images of type uint8 stay bytes in memory, and reach the model divided by 255.
    """

    built_in: tuple[str, float, int] | None = None  # arguments for load_dataset, which a file keeps in its place
    notes: Sequence[str] = ()  # what its reader did, and what it left out

    def __init__(
        self,
        inputs: Any,
        labels: Any = None,
        validation: float | tuple[Any, Any] = 0.2,
        seed: int = 0,
        *,
        test: float | tuple[Any, Any] = 0,
        name: str = "Your data",
        class_names: Sequence[str] = (),
        feature_names: Sequence[str] = (),
    ) -> None:
        self.name, self.class_names, self.feature_names = name, tuple(class_names), tuple(feature_names)
        columns = _columns(inputs, labels, "")
        held: dict[Split, Any] = {"validation": validation, "test": test}
        given = {split: pair for split, pair in held.items() if isinstance(pair, tuple | list)}
        validation_share, test_share = (0 if split in given else share for split, share in held.items())
        rows = split_rows(len(columns["inputs"]), columns.get("labels"), validation_share, test_share, seed)
        parts = {
            split: columns if chosen.all() else {key: column[chosen] for key, column in columns.items()}
            for split, chosen in rows.items()
        }
        for split, pair in given.items():
            if len(pair) != 2:
                raise ValueError(f"{split} must be a fraction or an (inputs, labels) pair.")
            parts[split] = _matching(columns, _columns(pair[0], pair[1], f"{split} "), split)
        self.train, self.validation, self.test = parts["train"], parts["validation"], parts["test"]
        for column in (*self.train.values(), *self.validation.values(), *self.test.values()):
            column.flags.writeable = False  # a run replays from these rows

    def columns(self, split: Split) -> Columns:
        return {"train": self.train, "validation": self.validation, "test": self.test}[split]

    def size(self, split: Split = "train") -> int:
        return len(self.columns(split)["inputs"])

    def __len__(self) -> int:
        return self.size("train")

    @property
    def input_shape(self) -> Shape:
        return self.train["inputs"].shape[1:]

    @functools.cached_property
    def contents(self) -> Columns:
        """The distinct values in the labels and in each column of whole numbers, over all splits."""
        keys = [key for key, column in self.train.items() if key == "labels" or column.dtype == INT]
        return {key: np.union1d(self.train[key], np.append(self.validation[key], self.test[key])) for key in keys}

    @property
    def classes(self) -> int:
        """How many classes the labels count up to, or 0 if they are not class numbers."""
        if "labels" not in self.train or self.train["labels"].dtype != INT:
            return 0
        return max(int(self.contents["labels"].max()) + 1, len(self.class_names))

    def counted(self, split: Split, term: str) -> Array:
        """How much each row counts in a term's mean: for a row of class labels, as many as are not padding."""
        labels = self.columns(split).get("labels")
        if labels is None or labels.ndim != 2 or labels.dtype != INT or term == EXACT:
            return np.ones(self.size(split))
        return np.asarray((labels != IGNORED).sum(1))

    def batch(self, columns: Mapping[str, Val], rows: Val) -> dict[str, Val]:
        """The part of a step that picks its rows out of the columns, which are on the device."""
        picked = {key: column[rows] for key, column in columns.items()}
        return {key: each.float() / 255 if each.dtype == BYTE else each for key, each in picked.items()}

    def encode(self, rows: Any) -> Any:
        """A user's new rows in the form of the training inputs. Only the rows of a table differ from that."""
        return rows

    def decode(self, outputs: Array) -> Array:
        """What the outputs of `run.predict` say: the name of each row's class, or numbers in the target's units."""
        if not self.classes:
            return outputs
        chosen = outputs.argmax(-1) if outputs.shape[-1] > 1 else (outputs[..., 0] > 0).astype(INT)
        return np.asarray(np.array(self.class_names)[chosen] if len(self.class_names) == self.classes else chosen)

    def prepare(self, inputs: Any) -> Array:
        """New rows as the model sees them."""
        array = _column(inputs, "inputs")
        if array.shape[1:] != self.input_shape:
            raise ShapeError(
                f"The model was trained on rows of shape {self.input_shape}, so it needs inputs of shape "
                f"{('n', *self.input_shape)}, not {array.shape}.".replace("'n'", "n")
            )
        if array.dtype == BYTE:
            return np.asarray(array.astype(FLOAT) / 255)
        return array if self.train["inputs"].dtype == INT else array.astype(FLOAT)

    def arrays(self) -> Columns:
        """Every column, as "train/inputs" and so on."""
        splits: tuple[Split, ...] = ("train", "validation", "test") if self.size("test") else ("train", "validation")
        return {f"{split}/{key}": column for split in splits for key, column in self.columns(split).items()}

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self.arrays().values())

    def stored(self) -> Columns:
        """The arrays that a file keeps."""
        return self.arrays()

    def describe(self) -> dict[str, Any]:
        """All that `restored` needs besides the arrays, as JSON."""
        names = {"name": self.name, "class names": self.class_names, "feature names": self.feature_names}
        return {**names, "notes": list(self.notes)}

    @classmethod
    def restored(cls, arrays: Mapping[str, Array], described: Mapping[str, Any]) -> Dataset:
        about: _Described = checked(described, _Described, "data")
        if any(each.ndim == 0 for each in arrays.values()):
            raise ValueError("its data holds a single number in the place of rows")
        held = arrays["validation/inputs"], arrays.get("validation/labels")
        data = cls(
            arrays["train/inputs"],
            arrays.get("train/labels"),
            held if len(held[0]) else 0,
            test=(arrays["test/inputs"], arrays.get("test/labels")) if "test/inputs" in arrays else 0,
            name=about["name"],
            class_names=about["class names"],
            feature_names=about["feature names"],
        )
        if data.classes > MOST_LABELS:
            raise ValueError(f"its labels count up to {data.classes:,}, and the limit is {MOST_LABELS:,}")
        data.notes = ["".join(filter(str.isprintable, note)) for note in about.get("notes", ())]
        return data

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {len(self)} training and {self.size('validation')} validation rows)"


def _column(data: Any, what: str) -> Array:
    try:
        array = np.asarray(data)
        is_pixels = array.dtype == BYTE and array.ndim >= 3
        with np.errstate(over="ignore"):
            column = array.copy() if is_pixels else as_array(array, INT if array.dtype == bool else None)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The {what} must be an array of numbers with equally long rows. {error}") from None
    if column.ndim == 0 or column.size == 0:
        raise ValueError(f"The {what} need at least one row of numbers, but have shape {column.shape}.")
    if column.dtype == FLOAT and not np.isfinite(column).all():
        row = np.argwhere(~np.isfinite(column))[0][0]
        raise ValueError(f"Row {row} of the {what} (counting from 0) holds NaN, infinity or a number over 3e38.")
    return column


def _columns(inputs: Any, labels: Any, prefix: str) -> Columns:
    columns = {"inputs": _column(inputs, f"{prefix}inputs")}
    if labels is not None:
        columns["labels"] = _column(labels, f"{prefix}labels")
        if len(columns["labels"]) != len(columns["inputs"]):
            raise ShapeError(
                f"The {prefix}inputs have shape {columns['inputs'].shape} and the labels "
                f"{columns['labels'].shape}: they need the same number of rows."
            )
    return columns


def _matching(train: Columns, held: Columns, split: Split) -> Columns:
    if train.keys() != held.keys():
        raise ValueError(f"Either both the training and the {split} rows have labels, or neither.")
    for key, column in train.items():
        other = held[key]
        if other.shape[1:] != column.shape[1:]:
            raise ShapeError(f"The training {key} have shape {column.shape}, but the {split} {key} {other.shape}.")
        if other.dtype != column.dtype:
            if BYTE in (other.dtype, column.dtype) or (column.dtype == INT and (other % 1).any()):
                raise ValueError(f"The training {key} are {column.dtype}, but the {split} {key} {other.dtype}.")
            held[key] = other.astype(column.dtype)
    return held


def check_share(share: float, split: Split = "validation") -> None:
    if not 0 <= share < 1:
        raise DataError(f"{split} must be at least 0 and below 1, not {share}.")


def split_rows(count: int, labels: Array | None, validation: float, test: float, seed: int) -> dict[Split, Array]:
    """Which rows go to each split. The test rows come first, so that they stay the same whatever the validation."""
    check_share(validation)
    check_share(test, "test")
    if validation + test >= 1:
        raise DataError(f"Shares of {validation} for validation and {test} for the test leave nothing to train on.")
    tested, validated = _held_back(count, labels, test, seed), np.zeros(count, bool)
    rest = None if labels is None else labels[~tested]
    validated[~tested] = _held_back(count - int(tested.sum()), rest, validation / (1 - test), seed)
    return {"train": ~(tested | validated), "validation": validated, "test": tested}


def _held_back(count: int, labels: Array | None, fraction: float, seed: int) -> Array:
    if not fraction:
        return np.zeros(count, bool)
    wanted = min(max(round(count * fraction), 1), count - 1)
    # RandomState, unlike Generator, promises the same numbers in every NumPy version.
    order = np.random.RandomState(seed).permutation(count)
    if labels is not None and labels.ndim == 1 and labels.dtype == INT:
        order = order[np.argsort(labels[order], kind="stable")]  # so that even spacing is fair to each class
    held = np.zeros(count, bool)
    held[order[((np.arange(wanted) + 0.5) * count / max(wanted, 1)).astype(int)]] = True
    return held
