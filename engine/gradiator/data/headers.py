"""From the rows of a file to a Table: which row names the columns, and what lies above it."""

from __future__ import annotations

import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from gradiator.data import limits
from gradiator.data.dataset import DataError
from gradiator.data.plain import shown
from gradiator.data.table import Row, Table, gathered, width_of
from gradiator.data.wording import LONGEST_NAME, places, tidy

if TYPE_CHECKING:
    import pyarrow as pa


ROWS_SAMPLED = 100
_LIKE_A_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


def table_of_rows(name: str, unit: str, every_row: Iterable[Row], notes: list[str], separator: str = "") -> Table:
    blank: list[int] = []
    rows = _without_blanks(every_row, blank)
    first = list(itertools.islice(rows, ROWS_SAMPLED))
    if len(first) < 2:
        raise DataError(f"{name} needs a {unit} of column names and at least one {unit} of cells below it.")
    at = _header_among(first)
    (line, header), titles = first[at], [line for line, _ in first[:at]]
    limits.check(len(header), limits.MOST_COLUMNS, name, "columns")
    least = width_of(header)
    if titles:
        notes.append(f"Passed over {places(unit, titles)}, above the column names.")
    is_data = at + 1 < len(first) and any(_numbers_in(header)) and _numbers_in(header) == _numbers_in(first[at + 1][1])
    if is_data and _counts_up(header) and not _counts_up(first[at + 1][1]):
        is_data = False
        notes.append(f"The numbers in {unit} {line} count up, so they are taken as column names.")
    if titles and (is_data or 2 < width_of(first[at - 1][1]) == least - 1):
        raise DataError(
            f"{name}, {unit} {line} has {least} cells, but no {unit} above it has as many names. Name every column."
        )
    if is_data:
        notes.append(f"The first {unit} holds numbers, not names, so it is a row and the columns are numbered.")
    header = [""] * len(header) if is_data else header[:least]
    columns, lines = gathered(name, unit, least, len(header), itertools.chain(first[at + (not is_data) :], rows))
    if blank := [each for each in blank if line < each < lines[-1]]:
        notes.append(f"Passed over blank {places(unit, blank)}.")
    named = zip(unique_names(header, notes), header, columns, strict=True)
    kept = {name: cells for name, given, cells in named if given.strip() or _is_filled(cells)}
    return Table(name, kept, lines, unit, notes, separator)


def _without_blanks(rows: Iterable[Row], blank: list[int]) -> Iterator[Row]:
    for row in rows:
        if any(map(str.strip, row[1])):
            yield row
        else:
            blank.append(row[0])


def _header_among(rows: Sequence[Row]) -> int:
    """The first row that is as wide as most, and mostly filled. Whatever is above it is a title."""
    usual = statistics.median_high(width_of(cells) for _, cells in rows)
    fits = (width_of(cells) >= usual and 2 * sum(map(bool, map(str.strip, cells))) > usual for _, cells in rows)
    return next((at for at, fit in enumerate(fits) if fit), 0)


def _numbers_in(cells: Sequence[str]) -> list[bool]:
    return [bool(_LIKE_A_NUMBER.fullmatch(cell.strip())) for cell in cells[: width_of(cells)]]


def _counts_up(cells: Sequence[str]) -> bool:
    """Whether its numbers go 0, 1, 2, as pandas names columns, or are years in a row."""
    numbers = [cell.strip() for cell, is_number in zip(cells, _numbers_in(cells), strict=False) if is_number]
    if len(numbers) < 2 or not re.fullmatch(r"0|(19|20)\d\d", numbers[0]):
        return False
    return numbers == [str(int(numbers[0]) + step) for step in range(len(numbers))]


def _is_filled(cells: pa.ChunkedArray) -> bool:
    return any(cell.strip() for cell in cells.unique()[:100].to_pylist())


def unique_names(header: Sequence[str], notes: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, given in enumerate(map(tidy, header), 1):
        name = given or f"column {number}"
        while name in names:
            name = f"{name[-LONGEST_NAME + 10 :]} ({number})"
        if given and name != given:
            notes.append(f"Column {number} repeats the name {shown(given)}, so it is called {shown(name)}.")
        names[name] = None
    return list(names)
