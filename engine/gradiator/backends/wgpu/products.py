"""Recognising a matrix product in a fold, whichever op it came from, and choosing its tiles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gradiator.backends.wgpu.index import ZERO, Index, Indices, unflatten
from gradiator.backends.wgpu.loops import PRODUCT, Code, Expression, Fold, summing
from gradiator.backends.wgpu.reads import expression_of, is_loop, names_in
from gradiator.graph import FLOAT

THREADS = 256
SMALL, MEDIUM, LARGE = 32, 64, 128  # rows or columns in a tile
BUSY_WORKGROUPS = 256  # enough to fill a large GPU

# In nanoseconds, on such a GPU: a workgroup's pass through workgroup memory, and a multiplication without tiles.
PASS = 800
UNTILED = 2.6e-4
PASSES_WORTH_A_SPLIT = 12


@dataclass(frozen=True)
class Product:
    """result[batch, row, column] = Σ left[batch, row, k] × right[batch, k, column].

    Each of batch, row and column stands for some of the fold's axes: a convolution's columns, for
    instance, are its samples and pixels together.
    """

    fold: Fold
    batch_axes: tuple[int, ...]
    row_axes: tuple[int, ...]
    column_axes: tuple[int, ...]
    swapped: bool  # whether `left` is the term's second factor

    @staticmethod
    def of(fold: Fold) -> Product | None:
        if not is_loop(fold) or fold.combine != summing(FLOAT):
            return None
        term = expression_of(fold)
        if not isinstance(term, Code) or term.template != PRODUCT:
            return None
        axes = range(len(fold.shape))
        first, second = ({axis for axis in axes if f"i{axis}" in names_in(factor)} for factor in term.arguments)
        # Neighbouring threads take neighbouring columns, so the columns should hold the result's last axis.
        swapped = max(first - second, default=-1) > max(second - first, default=-1)
        rows, columns = (second - first, first - second) if swapped else (first - second, second - first)
        batch = tuple(axis for axis in axes if axis not in rows | columns)
        product = Product(fold, batch, tuple(sorted(rows)), tuple(sorted(columns)), swapped)
        return product if min(product.rows, product.columns) > 1 else None

    @property
    def is_worth_tiles(self) -> bool:
        passes = math.ceil(self.fold.length / self.depth)
        when_alone = min(passes, PASSES_WORTH_A_SPLIT)  # a longer fold is split among workgroups
        when_crowded = passes * self.workgroups * max(math.prod(self.tile) / MEDIUM**2 / 2, 1) / (BUSY_WORKGROUPS / 2)
        tiled, untiled = PASS * (1.5 + max(when_alone, when_crowded)), UNTILED * self.fold.size * self.fold.length
        return tiled < untiled

    @property
    def batches(self) -> int:
        return math.prod(self._sizes(self.batch_axes))

    @property
    def rows(self) -> int:
        return math.prod(self._sizes(self.row_axes))

    @property
    def columns(self) -> int:
        return math.prod(self._sizes(self.column_axes))

    @property
    def tile(self) -> tuple[int, int]:
        """Larger tiles load less for each multiplication, but only pay if they are full and there are many."""
        sizes, work = (self.rows, self.columns), self.fold.size * self.fold.length
        if min(sizes) <= SMALL or work < 2**27:
            return SMALL, SMALL
        rows, columns = (
            LARGE if work >= 2**30 and (size >= 4 * LARGE or size % LARGE == 0) else MEDIUM for size in sizes
        )
        return rows, columns

    @property
    def width(self) -> int:
        """Of the square of threads that covers a tile."""
        return 8 if self.tile[0] == SMALL else 16

    @property
    def depth(self) -> int:
        """The terms in one pass: 16 for each square that fits in a workgroup."""
        return 16 * THREADS // self.width**2

    @property
    def grid(self) -> tuple[int, int]:
        return math.ceil(self.rows / self.tile[0]), math.ceil(self.columns / self.tile[1])

    @property
    def workgroups(self) -> int:
        return self.batches * math.prod(self.grid)

    def at(self, batch: Index, row: Index, column: Index) -> Indices:
        indices: dict[int, Index] = {}
        for axes, position in ((self.batch_axes, batch), (self.row_axes, row), (self.column_axes, column)):
            indices |= zip(axes, unflatten(position, self._sizes(axes)), strict=True)
        return tuple(indices[axis] for axis in range(len(self.fold.shape)))

    def factor(self, is_left: bool, batch: Index, line: Index, k: Index) -> Expression:
        """An element of the left or right matrix. `line` is its row or its column, respectively."""
        at = self.at(batch, line, ZERO) if is_left else self.at(batch, ZERO, line)
        term = self.fold.term(at, unflatten(k, self.fold.over))
        assert isinstance(term, Code)
        left, right = reversed(term.arguments) if self.swapped else term.arguments
        return left if is_left else right

    def _sizes(self, axes: Sequence[int]) -> tuple[int, ...]:
        return tuple(self.fold.shape[axis] for axis in axes)
