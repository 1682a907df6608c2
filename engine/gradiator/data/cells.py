"""What the cells of a table mean: numbers, categories or gaps. Every table format goes through this one step."""

from __future__ import annotations

import functools
import unicodedata
from typing import Any, NamedTuple

import numpy as np

from gradiator.data.dataset import DataError
from gradiator.data.plain import shown
from gradiator.data.table import Table
from gradiator.graph import Array

GAPS = ["", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "?", "\\n"]
GAPS += ["#div/0!", "#value!", "#num!", "#ref!", "#null!"]
GAPS_OR_CLASSES = ["none", "nil", "missing", "-", "--", "–", "—", "."]  # a target may well have a class "none"
MARKS = {".": "point", ",": "comma"}
LARGEST = 3e38  # of a float32
FEW = 10

_PLAIN = r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$"
_PARTS = (
    r"^(?P<sign>[-+]?)(?P<before>[$€£¥]?) ?(?P<digits>[-+]?[.,]?\d(?:[\d.,' ]*[\d.,])?(?:[eE][-+]?\d+)?)"
    r" ?(?P<after>[%$€£¥°\pL][\pL/²³]{0,5})?$"
)
_DAYS = [
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}",
    r"\d{1,2}\.?[- ]\pL{3,9}\.?[- ]\d{2,4}",  # 10 Mar 2024
    r"\pL{3,9}\.? \d{1,2}, \d{4}",  # March 10, 2024
]
_DATE = rf"^(({'|'.join(_DAYS)})([ T].*)?|\d{{1,2}}:\d\d(:.*)?)$"


def _written_with(mark: str) -> str:
    """The pattern of a number with this decimal mark, whose thousands may be set apart."""
    other = "," if mark == "." else "."
    return rf"^[-+]?((\d+|[1-9]\d{{0,2}}([{other}' ]\d{{3}})+)([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


class Written(NamedTuple):
    """Each different cell of a column, taken apart as a number."""

    digits: Any
    units: Any  # such as "%" or "kg"
    fits: dict[str, Array]  # by decimal mark: whether it is a number under that mark
    is_plain: bool  # whether all are written as a program would write them


class Cells:
    """One column, in the rows that are used. Work is done once for each different cell, by Arrow."""

    def __init__(self, table: Table, name: str, rows: Array | None = None, may_be_classes: bool = False) -> None:
        import pyarrow as pa
        import pyarrow.compute as pc

        self.table, self.name = table, name
        self.rows = np.arange(len(table.lines)) if rows is None else rows
        column = table.columns[name] if len(self.rows) == len(table.lines) else table.columns[name].take(self.rows)
        encoded = pc.utf8_trim_whitespace(column).combine_chunks().dictionary_encode()
        self.distinct, self.codes = encoded.dictionary, encoded.indices.to_numpy()
        lower = pc.utf8_lower(self.distinct)
        self._is_gap = _numpy(pc.is_in(lower, pa.array(GAPS + GAPS_OR_CLASSES)))
        if may_be_classes and not self.are_numbers:
            self._is_gap = _numpy(pc.is_in(lower, pa.array(GAPS)))

    @property
    def gaps(self) -> Array:
        return np.asarray(self._is_gap[self.codes])

    @property
    def variety(self) -> int:
        """How many different cells there are, besides gaps."""
        return int((~self._is_gap).sum())

    def words(self) -> list[str | None]:
        """Each different cell as a category, or None for a gap."""
        cells = zip(self.distinct.to_pylist(), self._is_gap, strict=True)
        return [None if is_gap else unicodedata.normalize("NFC", " ".join(cell.split())) for cell, is_gap in cells]

    @property
    def are_dates(self) -> bool:
        return self._mostly(_matches(self.distinct, _DATE))

    @property
    def is_number(self) -> Array:
        return np.asarray(self._written.fits["."] | self._written.fits[","])

    @functools.cached_property
    def are_numbers(self) -> bool:
        """Whether the column is meant as numbers, even if some cells are not."""
        if not self._mostly(self.is_number):
            return False
        units = self._written.units.filter(self.is_number).unique().to_pylist()
        return len(units) == 1 or "" in units or self.variety > FEW  # unlike 1st, 2nd and 3rd

    @property
    def unit(self) -> str:
        """The unit of most of the numbers."""
        units = self._written.units.filter(self.is_number).value_counts().to_pylist()
        return str(max(units, key=lambda each: each["counts"])["values"]) if units else ""

    @property
    def has_marks(self) -> bool:
        return bool(_matches(self._written.digits.filter(self.is_number), "[.,]").any())

    def votes(self) -> dict[str, int]:
        """For each decimal mark, how many different cells can be read with that one alone."""
        fits = self._written.fits
        return {mark: int((self.is_number & ~fits[other]).sum()) for mark, other in zip(".,", ",.", strict=True)}

    def mark(self, usual: str) -> str:
        """The decimal mark that the cells prove, or else the `usual` one of the file, if it has one."""
        votes = self.votes()
        if any(votes.values()):
            return max(votes, key=votes.__getitem__)
        if not usual:
            doubt = "," if self.table.separator != ";" else "[.,]"
            self._refuse(
                self.is_number & _matches(self._written.digits, doubt),
                "could have a decimal mark or a thousands separator. Set decimal to point or to comma.",
            )
        return usual or "."

    def numbers(self, mark: str, unit: str, advice: str = "") -> Array:
        """A number for each row, NaN for a gap. Any other cell is an error."""
        import pyarrow as pa
        import pyarrow.compute as pc

        digits, units, fits, is_plain = self._written
        self._refuse(~self.is_number, f"is not a number. Correct or empty the cell{advice}.")
        self._refuse(~fits[mark], f"is not written with a decimal {MARKS[mark]}, as the others are. Correct the cell.")
        allowed = pa.array([unit] if unit == "%" else [unit, ""])  # beside 5%, 0.5 could be a half or a two-hundredth
        self._refuse(
            ~_numpy(pc.is_in(units, allowed)), f"differs in its unit from the others. Correct the cell{advice}."
        )
        if not is_plain or mark == ",":
            for apart in (" ", "'", "+", "," if mark == "." else "."):
                digits = pc.replace_substring(digits, apart, "")
            digits = pc.replace_substring(digits, ",", ".")
        values = _numpy(pc.if_else(self._is_gap, "nan", digits).cast(pa.float64()))
        self._refuse(np.abs(values) > LARGEST, f"is too large: the limit is {LARGEST:g}. Correct or empty the cell.")
        return np.asarray(values[self.codes])

    @functools.cached_property
    def _written(self) -> Written:
        import pyarrow as pa
        import pyarrow.compute as pc

        digits, fit = self.distinct, _matches(self.distinct, _PLAIN)
        units, others = pa.repeat("", len(digits)), ~(fit | self._is_gap)
        if others.any():  # taking cells apart is slow, and most need none of it
            cells = digits.filter(others)
            for typeset, typed in (("−", "-"), ("’", "'"), ("\xa0", " "), ("\u202f", " "), ("\u2009", " ")):
                cells = pc.replace_substring(cells, typeset, typed)
            cells = pc.replace_substring_regex(cells, r"^\((.*)\)$", r"-\1")  # as accountants write a loss
            sign, before, middle, after = (part.fill_null("") for part in pc.extract_regex(cells, _PARTS).flatten())
            digits = pc.replace_with_mask(digits, others, pc.binary_join_element_wise(sign, middle, ""))
            units = pc.replace_with_mask(units, others, pc.binary_join_element_wise(before, after, ""))
            fit = _matches(digits, _written_with("."))
        return Written(digits, units, {".": fit, ",": _matches(digits, _written_with(","))}, not others.any())

    def _mostly(self, chosen: Array) -> bool:
        """Whether these different cells are half of the filled ones, counted by row or by kind."""
        filled, counts = ~self._is_gap, np.bincount(self.codes, minlength=len(chosen))
        by_kind = chosen.sum() > 1 and 2 * chosen.sum() > filled.sum()
        return bool(chosen.any() and (by_kind or 2 * counts[chosen].sum() >= counts[filled].sum()))

    def _refuse(self, wrong: Array, reason: str) -> None:
        if (rows := np.flatnonzero((wrong & ~self._is_gap)[self.codes])).size:
            cell = self.distinct[self.codes[rows[0]]].as_py()
            more = f" There are {len(rows):,} such cells." * (len(rows) > 1)
            place = self.table.place(int(self.rows[rows[0]]))
            raise DataError(f"{place}: {shown(cell)} in column {shown(self.name)} {reason}{more}")


def _numpy(array: Any) -> Array:
    return np.asarray(array.to_numpy(zero_copy_only=False))


def _matches(cells: Any, pattern: str) -> Array:
    import pyarrow.compute as pc

    return _numpy(pc.match_substring_regex(cells, pattern))
