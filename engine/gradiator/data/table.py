"""`Table`: named columns of cells, all as text, and the readers that make one from each format."""

from __future__ import annotations

import csv
import io
import itertools
import re
import statistics
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from gradiator.data import limits
from gradiator.data.dataset import DataError
from gradiator.data.plain import shown
from gradiator.data.sources import File, reading
from gradiator.graph import Array

if TYPE_CHECKING:
    import pyarrow as pa  # slow to load, so each function that needs it imports it

Row: TypeAlias = tuple[int, list[str]]  # with the line that it starts on

SEPARATORS = [",", ";", "\t", "|"]
ROWS_SAMPLED, CHARACTERS_SAMPLED = 100, 30_000
CELLS_AT_ONCE = 500_000  # as Python strings, cells take ten times the memory
LONGEST_NAME = 100

_LIKE_A_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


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
        numbered = ((number, [*map(_as_text, row)]) for number, row in enumerate(rows, 1))
        columns, lines = _gathered(name, "row", len(names), len(names), numbered)
        return Table(name, dict(zip(names, columns, strict=True)), lines)


def some(items: Iterable[Any], most: int = 8) -> str:
    """A list in words, cut short."""
    every = list(items)
    listed = ", ".join(shown(each) if isinstance(each, str) else str(each) for each in every[:most])
    return listed + (f" and {len(every) - most:,} more" if len(every) > most else "")


def places(unit: str, lines: Sequence[int] | Array) -> str:
    return f"{unit}{'s' * (len(lines) > 1)} {some(lines)}"


def tidy(name: str) -> str:
    return "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFC", name).split())))[:LONGEST_NAME]


# The formats


def read_csv(file: File) -> Table:
    import clevercsv

    text = file.text()
    sample = text[:CHARACTERS_SAMPLED].splitlines()
    sample = sample[: min(ROWS_SAMPLED, max(len(sample) - (len(text) > CHARACTERS_SAMPLED), 1))]
    if not text or text.isspace():
        raise DataError(f"{file.name} is empty.")
    with reading(file.name, "a table"):
        dialect = clevercsv.Sniffer().sniff("\n".join(sample), delimiters=SEPARATORS)
    if dialect is None:
        raise DataError(f"It is unclear what separates the columns of {file.name}. Save it as CSV with commas.")
    separator = dialect.delimiter or "\0"  # a single column has none
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
    del text
    notes: list[str] = []
    return _from_rows(file.name, "line", _csv_rows(file.name, lines, separator, notes), notes, separator)


def _csv_rows(name: str, lines: Iterable[str], separator: str, notes: list[str]) -> Iterator[Row]:
    reader, line, spread = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), 1, []
    try:
        for cells in reader:
            yield line, cells
            if reader.line_num > line:
                spread.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{name}, line {line}: a quotation mark is out of place or never closed ({error}). "
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from None
    if spread:
        notes.append(f"Quotes join several lines into one row, from {places('line', spread)}.")


def read_excel(file: File) -> Table:
    from python_calamine import CalamineWorkbook

    with reading(file.name, "a spreadsheet"):
        if zipfile.is_zipfile(io.BytesIO(file.content)):
            file.unzipped()
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        if (sheet := next((each for each in sheets if min(each.height, each.width) > 1), None)) is None:
            raise DataError(f"{file.name} is empty, or has no sheet with at least two rows and two columns.")
        limits.check(sheet.height * sheet.width, limits.MOST_CELLS, file.name, "cells")
        notes = [f"Read the sheet {shown(sheet.name)} alone, of {some(book.sheet_names)}."] * (
            len(book.sheet_names) > 1
        )
        rows = ((number, [*map(_as_text, row)]) for number, row in enumerate(sheet.iter_rows(), 1))
        return _from_rows(file.name, "row", rows, notes)


def read_parquet(file: File) -> Table:
    import pyarrow as pa
    from pyarrow import parquet

    with reading(file.name, "Parquet"):
        source = parquet.ParquetFile(pa.BufferReader(file.content))
        about = source.metadata
        limits.check(about.num_columns, limits.MOST_COLUMNS, file.name, "columns")
        limits.check(about.num_rows * about.num_columns, limits.MOST_CELLS, file.name, "cells")
        limits.check_unpacked(sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups)), file.name)
        if not about.num_rows:
            raise DataError(f"{file.name} has no rows.")
        notes: list[str] = []
        read, columns = source.read(), {}
        for name, cells in zip(_names(read.column_names, notes), read.columns, strict=True):
            if pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type):
                notes.append(f"Left out {shown(name)}: its cells hold lists, records or bytes.")
            else:
                columns[name] = cells.cast(pa.string()).fill_null("")
        return Table(file.name, columns, np.arange(1, read.num_rows + 1), notes=notes)


READERS: dict[str, Callable[[File], Table]] = {
    **dict.fromkeys([".csv", ".tsv"], read_csv),
    **dict.fromkeys([".xlsx", ".xls", ".ods"], read_excel),
    ".parquet": read_parquet,
}


def _as_text(cell: Any) -> str:
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float | np.floating):
        return str(cell).removesuffix(".0")  # a spreadsheet keeps 3 as 3.0
    return "" if cell is None else str(cell)


# From rows to columns


def _from_rows(name: str, unit: str, every_row: Iterable[Row], notes: list[str], separator: str = "") -> Table:
    blank: list[int] = []
    rows = _without_blanks(every_row, blank)
    first = list(itertools.islice(rows, ROWS_SAMPLED))
    if len(first) < 2:
        raise DataError(f"{name} needs a {unit} of column names and at least one {unit} of cells below it.")
    at = _header_among(first)
    (line, header), titles = first[at], [line for line, _ in first[:at]]
    limits.check(len(header), limits.MOST_COLUMNS, name, "columns")
    least = _width(header)
    if titles:
        notes.append(f"Passed over {places(unit, titles)}, above the column names.")
    is_data = at + 1 < len(first) and any(_numbers_in(header)) and _numbers_in(header) == _numbers_in(first[at + 1][1])
    if is_data and _counts_up(header) and not _counts_up(first[at + 1][1]):
        is_data = False
        notes.append(f"The numbers in {unit} {line} count up, so they are taken as column names.")
    if titles and (is_data or 2 < _width(first[at - 1][1]) == least - 1):
        raise DataError(
            f"{name}, {unit} {line} has {least} cells, but no {unit} above it has as many names. Name every column."
        )
    if is_data:
        notes.append(f"The first {unit} holds numbers, not names, so it is a row and the columns are numbered.")
    header = [""] * len(header) if is_data else header[:least]
    columns, lines = _gathered(name, unit, least, len(header), itertools.chain(first[at + (not is_data) :], rows))
    if blank := [each for each in blank if line < each < lines[-1]]:
        notes.append(f"Passed over blank {places(unit, blank)}.")
    named = zip(_names(header, notes), header, columns, strict=True)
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
    usual = statistics.median_high(_width(cells) for _, cells in rows)
    fits = (_width(cells) >= usual and 2 * sum(map(bool, map(str.strip, cells))) > usual for _, cells in rows)
    return next((at for at, fit in enumerate(fits) if fit), 0)


def _width(cells: Sequence[str]) -> int:
    return max((number for number, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _numbers_in(cells: Sequence[str]) -> list[bool]:
    return [bool(_LIKE_A_NUMBER.fullmatch(cell.strip())) for cell in cells[: _width(cells)]]


def _counts_up(cells: Sequence[str]) -> bool:
    """Whether its numbers go 0, 1, 2, as pandas names columns, or are years in a row."""
    numbers = [cell.strip() for cell, is_number in zip(cells, _numbers_in(cells), strict=False) if is_number]
    if len(numbers) < 2 or not re.fullmatch(r"0|(19|20)\d\d", numbers[0]):
        return False
    return numbers == [str(int(numbers[0]) + step) for step in range(len(numbers))]


def _is_filled(cells: pa.ChunkedArray) -> bool:
    return any(cell.strip() for cell in cells.unique()[:100].to_pylist())


def _names(header: Sequence[str], notes: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, given in enumerate(map(tidy, header), 1):
        name = given or f"column {number}"
        while name in names:
            name = f"{name[-LONGEST_NAME + 10 :]} ({number})"
        if given and name != given:
            notes.append(f"Column {number} repeats the name {shown(given)}, so it is called {shown(name)}.")
        names[name] = None
    return list(names)


def _gathered(name: str, unit: str, least: int, width: int, rows: Iterator[Row]) -> tuple[list[Any], Array]:
    """The columns, and the line of each row. A row may differ from `width` only by empty cells after `least`."""
    import pyarrow as pa

    chunks: list[list[Any]] = [[] for _ in range(width)]
    lines: list[int] = []
    while True:
        flat: list[str] = []
        for line, cells in itertools.islice(rows, max(CELLS_AT_ONCE // width, 1000)):
            if len(cells) != width:
                if len(cells) < least or _width(cells) > width:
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
