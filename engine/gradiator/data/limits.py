"""How much data Gradiator takes. Where it can be, a limit is checked before the work that it guards against."""

from __future__ import annotations

from gradiator.data.dataset import DataError

MOST_FILE_BYTES = 512 * 2**20
MOST_UNPACKED_BYTES = 2**30
MOST_READING_BYTES, MOST_READING_SECONDS = 2 * 2**30, 300  # of a spreadsheet or of Parquet
MOST_FILES = 200_000  # in a folder or a zip
MOST_PIXELS = 64_000_000  # of one image
MOST_COLUMNS = 5_000
MOST_CELLS = 100_000_000
MOST_NUMBERS = 250_000_000  # in all the inputs, once they are prepared
MOST_CLASSES = 1_000  # and categories of one column


def check(count: int, most: int, subject: str, unit: str, advice: str = "Use a part of it.") -> None:
    if count > most:
        raise DataError(f"{subject} has {count:,} {unit}, and the limit is {most:,}. {advice}")


def check_unpacked(size: int, name: str) -> None:
    check(size, MOST_UNPACKED_BYTES, f"Unpacked, {name}", "bytes")
