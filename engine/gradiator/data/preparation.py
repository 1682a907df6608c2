"""From a table to training data: what to predict, from which columns, and a report of all that was done."""

from __future__ import annotations

import collections
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gradiator.data import limits
from gradiator.data.cells import MARKS, Cells
from gradiator.data.dataset import DataError, Split, split_rows
from gradiator.data.features import Feature
from gradiator.data.plain import shown
from gradiator.data.table import Table
from gradiator.data.wording import places, some
from gradiator.graph import FLOAT, INT, Array

AUTO, CLASSIFICATION, REGRESSION = TASKS = ("auto", "classification", "regression")
DECIMALS = (AUTO, *MARKS.values())
USUAL_TARGETS = ("target", "label", "class", "y")
MOST_NUMBERED_CLASSES = 20  # a target with more different whole numbers is a quantity
MANY_CATEGORIES = 100

_NAMES_TOTALS = re.compile(r"(grand )?(totals?|sum|average):?", re.IGNORECASE)
_NAMES_A_ROW = re.compile(r"(?i:(.*[ _])?id|index|row|rowid|unnamed: 0|__index_level_0__)|.*[a-z]I[dD]")


@dataclass(frozen=True)
class TableOptions:
    target: str = ""  # a column of USUAL_TARGETS or the last, if none is named
    inputs: Sequence[str] = ()  # every column that can be of use, if none are named
    without: Sequence[str] = ()  # columns to leave out
    categories: Sequence[str] = ()  # columns that are categories, whatever they look like
    task: str = AUTO
    decimal: str = AUTO
    validation: float = 0.2
    test: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value, choices in (("task", self.task, TASKS), ("decimal", self.decimal, DECIMALS)):
            if value not in choices:
                raise DataError(f"{name} must be one of {', '.join(choices)}, not {shown(value)}.")
        if any(isinstance(each, str) for each in (self.inputs, self.without, self.categories)):
            raise DataError("inputs, without and categories must be lists of column names.")


def usual_target(table: Table) -> str:
    return next((name for name in table.columns if name.lower() in USUAL_TARGETS), list(table.columns)[-1])


def are_classes(values: Array) -> bool:
    """Whether numbers to predict stand for classes: they are whole, few, and come up again and again."""
    distinct = np.unique(values)
    return bool(len(distinct) <= min(MOST_NUMBERED_CLASSES, max(len(values) / 3, 2)) and not (distinct % 1).any())


class Preparation:
    """Means, deviations and categories come from the training rows alone, or the others would leak into training."""

    def __init__(self, table: Table, options: TableOptions) -> None:
        if len(table.columns) < 2:
            raise DataError(
                f"{table.name} has one column, and needs two: an input and a target. "
                "Separate them with commas, semicolons or tabs."
            )
        self._table, self._options, self.notes = table, options, list(table.notes)
        self._categories = {table.find(name) for name in options.categories}
        self._usual_mark: str | None = None
        target = self._target_cells(table.find(options.target) if options.target else usual_target(table))
        self._rows = target.rows
        self._refuse_totals()
        self.splits: dict[Split, Array] = {}
        self.target, self.labels = self._take_target(target)
        self.features: list[Feature] = []
        self.inputs = self._take_inputs()

    def _target_cells(self, name: str) -> Cells:
        cells = Cells(self._table, name, may_be_classes=True)
        if (gaps := cells.gaps).any():
            where = places(self._table.unit, self._table.lines[gaps])
            self.notes.append(f"Left out {gaps.sum():,} of {len(gaps):,} rows, which have no {shown(name)}: {where}.")
            cells = Cells(self._table, name, np.flatnonzero(~gaps), may_be_classes=True)
        if cells.variety < 2:
            raise DataError(f"Column {shown(name)} has fewer than two different values. Choose another target.")
        return cells

    def _refuse_totals(self) -> None:
        """A last row of sums would pass for a sample."""
        last, first_column = self._rows[-1], next(iter(self._table.columns.values()))
        label = first_column[last].as_py()
        if _NAMES_TOTALS.fullmatch(label.strip()) and first_column.index(label).as_py() == last:
            raise DataError(f"{self._table.place(int(last))} looks like a row of totals ({shown(label)}). Delete it.")

    def _take_target(self, cells: Cells) -> tuple[Feature, Array]:
        name, task = cells.name, self._options.task
        if task == REGRESSION or (cells.are_numbers and name not in self._categories):
            values, mark = self._numbers(cells, ", or mark the column as categories")
            if task == REGRESSION or (task == AUTO and not are_classes(values)):
                self._split(None)
                target = Feature.of_numbers(name, values[self.splits["train"]], mark, cells.unit)
                self.notes.append(f"Regression: the target {shown(name)} is {target.summary()}.")
                return target, target.standardised(values)
            distinct, labels = np.unique(values, return_inverse=True)
            self._check_classes(name, len(distinct))
            target = Feature(name, tuple(f"{value:.15g}" for value in distinct))
            hint = " To predict it as a quantity, set the task to regression." * (task == AUTO)
        else:
            self._check_classes(name, cells.variety)
            target, hint = Feature.of_categories(cells, np.arange(len(self._rows))), ""
            labels = target.numbered(cells)
        if task == AUTO and len(target.categories) > max(len(labels) / 2, MOST_NUMBERED_CLASSES):
            raise DataError(
                f"Column {shown(name)} has {len(target.categories):,} different values in {len(labels):,} rows "
                f"({some(target.categories, 3)}), too many for classes. Choose another target."
            )
        self._split(labels.astype(INT))
        self.notes.append(f"Classification: the target {shown(name)} has {target.summary()}.{hint}")
        self._note_look_alikes(target)
        return target, labels.astype(INT)

    def _check_classes(self, name: str, count: int) -> None:
        limits.check(count, limits.MOST_CLASSES, f"Column {shown(name)}", "different values", "Choose another column.")

    def _split(self, labels: Array | None) -> None:
        options = self._options
        self.splits = split_rows(len(self._rows), labels, options.validation, options.test, options.seed)

    def _take_inputs(self) -> Array:
        chosen = dict.fromkeys(map(self._table.find, self._options.inputs))
        if self.target.column in chosen:
            raise DataError(f"{shown(self.target.column)} is the target, so it cannot be an input too.")
        blocks, width, unwanted = [], 0, {*map(self._table.find, self._options.without)}
        for name in chosen or [name for name in self._table.columns if name != self.target.column]:
            if name in unwanted:
                self.notes.append(f"Left out {shown(name)}, as asked.")
                continue
            cells = Cells(self._table, name, self._rows)
            if reason := self._why_not(cells, is_chosen=name in chosen or name in self._categories):
                self.notes.append(f"Left out {shown(name)}: {reason}.")
                continue
            feature, block = self._feature(cells)
            width += len(feature.names)
            limits.check(width * len(self._rows), limits.MOST_NUMBERS, self._table.name, "numbers once it is encoded")
            blocks.append(feature.encode(cells) if block is None else block)
            self.features.append(feature)
            self.notes += [f"Input {shown(name)}: {feature.summary()}.", *feature.remarks(cells)]
            self._note_look_alikes(feature)
        if not blocks:
            raise DataError(f"{self._table.name} has no column to learn from. {' '.join(self.notes[-3:])}")
        return np.concatenate(blocks, axis=1, dtype=FLOAT)

    def _why_not(self, cells: Cells, is_chosen: bool) -> str:
        if cells.gaps[self.splits["train"]].all():
            return "it is empty in every training row"
        if is_chosen:
            return ""
        if cells.are_numbers:
            is_index = cells.name == "column 1" and "column 2" not in self._table.columns  # as pandas and R write it
            is_key = (is_index or _NAMES_A_ROW.fullmatch(cells.name)) and cells.variety == len(self._rows)
            return "it only numbers the rows" if is_key and not (self._numbers(cells, "")[0] % 1).any() else ""
        if cells.variety == 1 and not cells.gaps.any():
            return "it is the same in every row"
        if cells.are_dates:
            return "it holds dates or times. Turn them into numbers, such as a year or an hour, to use them"
        if cells.variety > min(MANY_CATEGORIES, max(len(self._rows) / 2, MOST_NUMBERED_CLASSES)):
            return f"it is text with {cells.variety:,} different values, such as {shown(cells.distinct[0].as_py())}"
        return ""

    def _feature(self, cells: Cells) -> tuple[Feature, Array | None]:
        """With the encoded column, if that is at hand already."""
        training = self.splits["train"]
        if cells.are_numbers and cells.name not in self._categories:
            values, mark = self._numbers(cells, ", leave the column out of the inputs, or mark it as categories")
            feature = Feature.of_numbers(cells.name, values[training], mark, cells.unit)
            return feature, feature.standardised(values)
        self._check_classes(cells.name, cells.variety)
        if cells.name not in self._categories and cells.is_number.any():
            numbers = some(cells.distinct.filter(cells.is_number).to_pylist(), 3)
            self.notes.append(f"{shown(cells.name)} is mostly text, so its numbers ({numbers}) are categories too.")
        return Feature.of_categories(cells, training), None

    def _numbers(self, cells: Cells, advice: str) -> tuple[Array, str]:
        mark = cells.mark("." if any(cells.votes().values()) or not cells.has_marks else self._mark_of_file())
        return cells.numbers(mark, cells.unit, advice), mark

    def _mark_of_file(self) -> str:
        """For a column such as 1,234 that could go either way: the decimal mark that the other columns agree on."""
        if self._usual_mark is None:
            proven = {mark for mark, word in MARKS.items() if word == self._options.decimal}
            for name in () if proven else self._table.columns:
                if (cells := Cells(self._table, name)).are_numbers:
                    proven |= {mark for mark, votes in cells.votes().items() if votes}
            self._usual_mark = proven.pop() if len(proven) == 1 else ""
        return self._usual_mark

    def _note_look_alikes(self, feature: Feature) -> None:
        counts = collections.Counter(map(_plainly, feature.categories))
        if alike := [each for each in feature.categories if counts[_plainly(each)] > 1]:
            self.notes.append(
                f"In {shown(feature.column)}, {some(alike)} look alike, but are kept apart, as AA and Aa must be. "
                "If they mean the same, spell them the same."
            )


def _plainly(category: str) -> str:
    return unicodedata.normalize("NFKC", category).casefold().rstrip(".")
