"""The readers that make a Table from CSV, from a spreadsheet and from Parquet."""

from __future__ import annotations

import csv
import functools
import io
import zipfile
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from gradiator.data import limits
from gradiator.data.confined import read_confined
from gradiator.data.dataset import DataError
from gradiator.data.headers import ROWS_SAMPLED, table_of_rows, unique_names
from gradiator.data.plain import shown
from gradiator.data.sources import File, reading
from gradiator.data.table import Row, Table, as_text
from gradiator.data.wording import places, some

SEPARATORS = [",", ";", "\t", "|"]
CHARACTERS_SAMPLED = 30_000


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
    return table_of_rows(file.name, "line", _csv_rows(file.name, lines, separator, notes), notes, separator)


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
        names = book.sheet_names
        notes = [f"Read the sheet {shown(sheet.name)} alone, of {some(names)}."] if len(names) > 1 else []
        rows = ((number, [*map(as_text, row)]) for number, row in enumerate(sheet.iter_rows(), 1))
        return table_of_rows(file.name, "row", rows, notes)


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
        for name, cells in zip(unique_names(read.column_names, notes), read.columns, strict=True):
            if pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type):
                notes.append(f"Left out {shown(name)}: its cells hold lists, records or bytes.")
            else:
                columns[name] = cells.cast(pa.string()).fill_null("")
        limits.check_unpacked(sum(cells.nbytes for cells in columns.values()), file.name)
        return Table(file.name, columns, np.arange(1, read.num_rows + 1), notes=notes)


READERS: dict[str, Callable[[File], Table]] = {
    **dict.fromkeys([".csv", ".tsv"], read_csv),
    **dict.fromkeys([".xlsx", ".xls", ".ods"], functools.partial(read_confined, read_excel)),
    ".parquet": functools.partial(read_confined, read_parquet),
}
