"""`TableDataset`: the prepared rows of a table, and the means to prepare new rows in the same way."""

from __future__ import annotations

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gradiator.data.cells import Cells
from gradiator.data.dataset import DataError, Dataset
from gradiator.data.features import Feature
from gradiator.data.plain import checked
from gradiator.data.preparation import Preparation, TableOptions
from gradiator.data.sources import File
from gradiator.data.table import Table
from gradiator.data.table_formats import READERS
from gradiator.data.wording import some, tidy
from gradiator.graph import FLOAT, Array


class TableDataset(Dataset):
    features: Sequence[Feature]
    target: Feature

    @staticmethod
    def of(table: Table, **options: Any) -> TableDataset:
        """The options are those of TableOptions. `notes` says what was done to which rows and columns."""
        made = Preparation(table, TableOptions(**options))
        parts = {split: (made.inputs[rows], made.labels[rows]) for split, rows in made.splits.items() if rows.any()}
        del made.inputs  # a large table is not to be held three times over
        data = TableDataset(
            *parts["train"],
            parts.get("validation", 0),
            test=parts.get("test", 0),
            name=table.name,
            class_names=made.target.categories,
            feature_names=[name for feature in made.features for name in feature.names],
        )
        data.features, data.target, data.notes = made.features, made.target, made.notes
        return data

    def encode(self, rows: Any) -> Array:
        """Features from a table's path, from dicts by column name, or from lists with a cell for each input column.

        A float32 array, such as `validation["inputs"]`, is taken to be features already.
        """
        if isinstance(rows, np.ndarray) and rows.dtype == FLOAT:
            return rows
        table, blocks = self._as_table(rows), []
        for feature in self.features:
            cells = Cells(table, table.find(feature.column))
            blocks.append(feature.encode(cells))
            for remark in feature.remarks(cells):
                warnings.warn(remark, stacklevel=4)
        return np.concatenate(blocks, axis=1, dtype=FLOAT)

    def decode(self, outputs: Array) -> Array:
        if self.classes:
            return super().decode(outputs)
        return np.asarray(np.asarray(outputs, float)[:, 0] * self.target.deviation + self.target.mean)

    def _as_table(self, rows: Any) -> Table:
        names = [feature.column for feature in self.features]
        if isinstance(rows, str | Path):
            if (path := Path(rows).expanduser()).suffix.lower() not in READERS:
                raise DataError(f"{path.name} is not a table. Give a file that ends in {', '.join(READERS)}.")
            return READERS[path.suffix.lower()](File.at(path))
        rows = rows.to_dict("records") if hasattr(rows, "columns") else [rows] if isinstance(rows, Mapping) else rows
        return Table.of("The input", names, (_cells(row, number, names) for number, row in enumerate(rows, 1)))

    def describe(self) -> dict[str, Any]:
        features = [dataclasses.asdict(each) for each in self.features]
        return {**super().describe(), "features": features, "target": dataclasses.asdict(self.target)}

    @classmethod
    def restored(cls, arrays: Mapping[str, Array], described: Mapping[str, Any]) -> Dataset:
        data = super().restored(arrays, described)
        assert isinstance(data, TableDataset)
        features: list[Any] = checked(described["features"], list, "data.features")
        data.features = [*map(Feature.restored, features)]
        data.target = Feature.restored(described.get("target"))
        if data.input_shape != (sum(len(each.names) for each in data.features),):
            raise ValueError("the columns of its table do not match its rows")
        return data


def _cells(row: Any, number: int, names: Sequence[str]) -> Sequence[Any]:
    if isinstance(row, Mapping):
        named = {tidy(str(name)): cell for name, cell in row.items()}
        if missing := [name for name in names if name not in named]:
            raise DataError(f"Row {number} lacks {some(missing)}. Give None for a gap.")
        return [named[name] for name in names]
    if not isinstance(row, list | tuple | np.ndarray) or len(row) != len(names):
        raise DataError(f"Row {number} must be a dict, or a list with a cell for each of {some(names, 30)}.")
    return list(row)
