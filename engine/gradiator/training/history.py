"""Named columns of numbers that only ever grow."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from gradiator.graph import FLOAT, Array

VALIDATION = "validation "  # before the name of a term, for its score on the validation rows


class History(Mapping[str, Array]):
    """An immutable table. Extending it makes a new one that shares its memory, so any thread can read it.

    A column that starts late or ends early, such as "grad_norm" while clipping is on, is NaN elsewhere.
    """

    def __init__(self, columns: Mapping[str, Array] | None = None, rows: int | None = None) -> None:
        self._columns = dict(columns or {})
        self.rows = max(map(len, self._columns.values()), default=0) if rows is None else rows

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self._columns.values())

    def extended(self, new: Mapping[str, Array]) -> History:
        """Call this once on a table; a second future needs `prefix` first."""
        rows = self.rows + max(map(len, new.values()), default=0)
        if rows == self.rows:
            return self
        columns = {}
        for name in {**self._columns, **new}:
            column = self._columns[name] if name in self._columns else np.full(self.rows, np.nan, FLOAT)
            if len(column) < rows:
                column = np.concatenate([column[: self.rows], np.empty(rows - self.rows + rows // 2, column.dtype)])
            column[self.rows : rows] = new.get(name, np.nan)
            columns[name] = column
        return History(columns, rows)

    def prefix(self, rows: int) -> History:
        """The first rows, as a table with a future of its own."""
        return History({name: column[:rows] for name, column in self.items()}, min(rows, self.rows))

    def __getitem__(self, name: str) -> Array:
        view = self._columns[name][: self.rows]
        view.flags.writeable = False
        return view

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"History({self.rows} rows of {', '.join(self)})"


def terms_of(validation: History) -> list[str]:
    return [name for name in validation if name != "batch"]
