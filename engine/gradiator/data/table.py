"""`Table`: named columns of cells, all as text."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from gradiator.data import limits
from gradiator.data.dataset import DataError
from gradiator.data.plain import shown
from gradiator.data.wording import some, tidy
from gradiator.graph import Array

if TYPE_CHECKING:
    import pyarrow as pa  # slow to load, so each function that needs it imports it

type Row = tuple[int, list[str]]  # with the line that it starts on

CELLS_AT_ONCE = 500_000  # as Python strings, cells take ten times the memory


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    columns: dict[str, pa.ChunkedArray] = field(repr=False)
    lines: Array = field(repr=False)  # where each row stands in the file
    unit: str = "row"  # what those numbers count: "line" or "row"
    notes: Sequence[str] = ()
    separator: str = ""

    def place(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.lines[row]}"

    def head(self, count: int) -> list[list[str]]:
        columns = [cells[:count].to_pylist() for cells in self.columns.values()]
        return [list(row) for row in zip(*columns, strict=True)]

    def find(self, wanted: str) -> str:
        """A column's name, from that name in any case and spacing."""
        alike = [name for name in self.columns if name.casefold() == tidy(str(wanted)).casefold()]
        if wanted not in self.columns and len(alike) != 1:
            raise DataError(f"{self.name} has no column {shown(wanted)}. Its columns are {some(self.columns, 30)}.")
        return wanted if wanted in self.columns else alike[0]

    @staticmethod
    def of(name: str, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
        """From rows in Python, which messages count from 1."""
        numbered = ((number, [*map(as_text, row)]) for number, row in enumerate(rows, 1))
        columns, lines = gathered(name, "row", len(names), len(names), numbered)
        return Table(name, dict(zip(names, columns, strict=True)), lines)


def as_text(cell: Any) -> str:
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float | np.floating):
        return str(cell).removesuffix(".0")  # a spreadsheet keeps 3 as 3.0
    return "" if cell is None else str(cell)


def width_of(cells: Sequence[str]) -> int:
    """Up to the last cell that is filled."""
    return max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)


def gathered(name: str, unit: str, least: int, width: int, rows: Iterator[Row]) -> tuple[list[Any], Array]:
    """The columns, and the line of each row. A row may differ from `width` only by empty cells after `least`."""
    import pyarrow as pa

    chunks: list[list[Any]] = [[] for _ in range(width)]
    lines: list[int] = []
    while True:
        flat: list[str] = []
        for line, cells in itertools.islice(rows, max(CELLS_AT_ONCE // width, 1000)):
            if len(cells) != width:
                if len(cells) < least or width_of(cells) > width:
                    raise DataError(
                        f"{name}, {unit} {line} has {len(cells)} cell{'s' * (len(cells) != 1)} ({some(cells, 4)}), "
                        f"but there are {least} columns. Give it one cell for each column, or delete it."
                    )
                cells = [*cells, *[""] * width][:width]
            flat += cells
            lines.append(line)
        if not flat:
            break
        limits.check(len(lines) * width, limits.MOST_CELLS, f"By {unit} {lines[-1]}, {name}", "cells")
        block = pa.array(flat, pa.string())
        for column, parts in enumerate(chunks):
            parts.append(block.take(np.arange(column, len(flat), width)))
    if not lines:
        raise DataError(f"{name} has no rows of cells.")
    return [pa.chunked_array(parts) for parts in chunks], np.array(lines)
