"""`Feature`: how one column of a table becomes numbers. It is learnt from the training rows, and kept with the run."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from gradiator.data.cells import MARKS, Cells
from gradiator.data.plain import checked, shown
from gradiator.data.wording import places, some
from gradiator.graph import FLOAT, Array


@dataclass(frozen=True)
class Feature:
    """Categories get a 0 or a 1 each. A column without any is a number, less its mean and over its deviation."""

    column: str
    categories: tuple[str, ...] = ()
    mean: float = 0.0
    deviation: float = 1.0
    mark: str = "."
    unit: str = ""

    @staticmethod
    def of_numbers(column: str, training: Array, mark: str, unit: str) -> Feature:
        known = training[~np.isnan(training)]
        deviation = float(known.std()) if np.ptp(known) else 1.0
        return Feature(column, (), float(known.mean()), deviation or 1.0, mark, unit)

    @staticmethod
    def of_categories(cells: Cells, training: Array) -> Feature:
        words = cells.words()
        seen = {words[code] for code in np.unique(cells.codes[training])}
        return Feature(cells.name, tuple(sorted(word for word in seen if word is not None)))

    @staticmethod
    def restored(plain: Any) -> Feature:
        feature: Feature = checked(plain, Feature, "a column of its data")
        if feature.mark not in MARKS or not feature.deviation > 0:
            raise ValueError(f"the column {shown(feature.column)} needs a decimal mark, and a deviation above 0")
        return feature

    @property
    def names(self) -> list[str]:
        """A name for each of the numbers that it makes."""
        return [f"{self.column} = {category}" for category in self.categories] or [self.column]

    def standardised(self, values: Array) -> Array:
        """A gap becomes 0, the mean."""
        return np.asarray(np.where(np.isnan(values), 0, (values - self.mean) / self.deviation), FLOAT)[:, None]

    def numbered(self, cells: Cells) -> Array:
        """Each row's place among the categories, or -1."""
        numbers: dict[str | None, int] = {category: number for number, category in enumerate(self.categories)}
        return np.asarray(np.array([numbers.get(word, -1) for word in cells.words()])[cells.codes])

    def encode(self, cells: Cells) -> Array:
        if self.categories:
            return np.asarray(self.numbered(cells)[:, None] == np.arange(len(self.categories)))
        return self.standardised(cells.numbers(cells.mark(self.mark), self.unit))

    def summary(self) -> str:
        if self.categories:
            return f"{len(self.categories):,} categories ({some(self.categories)})"
        how = f" in {self.unit}" * bool(self.unit) + " with decimal commas" * (self.mark == ",")
        return f"numbers{how}, standardised from mean {self.mean:.6g} and deviation {self.deviation:.6g}"

    def remarks(self, cells: Cells) -> list[str]:
        """The cells that could not be taken as they are."""
        remarks, lines, unit = [], cells.table.lines[cells.rows], cells.table.unit
        if (gaps := cells.gaps).any():
            filling = "0 for every category" if self.categories else "the mean"
            remarks.append(f"Filled gaps in {shown(self.column)} with {filling}: {places(unit, lines[gaps])}.")
        if self.categories and (unknown := (self.numbered(cells) < 0) & ~gaps).any():
            words = cells.words()
            remarks.append(
                f"{shown(self.column)} has categories that no training row has "
                f"({some(words[code] for code in np.unique(cells.codes[unknown]))}), "
                f"which count as gaps: {places(unit, lines[unknown])}."
            )
        return remarks
