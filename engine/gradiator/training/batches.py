"""Which rows each batch trains on: a function of the seed and the position alone."""

from __future__ import annotations

import numpy as np

from gradiator.graph import INT, Array
from gradiator.training.state import Position, Settings

ROWS_AT_ONCE = 128


def evaluation_size(batch_size: int) -> int:
    """How many rows are validated or predicted at once."""
    return max(batch_size, ROWS_AT_ONCE)


def batches_in(rows: int, batch_size: int) -> int:
    """A short last batch is trained on, but one leftover row joins the batch before, for BatchNorm's sake."""
    full, left = divmod(rows, batch_size)
    return max(full + (left > 1), 1)


class BatchOrder:
    def __init__(self, rows: int) -> None:
        self._rows = rows
        self._random = np.random.RandomState(0)  # unlike Generator, the same in every NumPy version
        self._key: object = None
        self._order = np.arange(rows, dtype=INT)

    def left_in_epoch(self, position: Position, batch_size: int) -> int:
        return batches_in(self._rows - position.row, batch_size)

    def take(self, position: Position, settings: Settings, most: int) -> tuple[Array, Position]:
        """Up to `most` batches of one size from one epoch, as [batches, rows], and the position after them."""
        size, left = settings.batch_size, self._rows - position.row
        count = self.left_in_epoch(position, size)
        if count == 1:
            size = left
        elif count * size != left:
            count -= 1
        count = min(count, most)
        end = position.row + count * size
        rows = self._shuffled(settings, position.epoch)[position.row : end].reshape(count, size)
        epoch, row = divmod(end, self._rows)
        return rows, Position(position.batch + count, position.epoch + epoch, row)

    def _shuffled(self, settings: Settings, epoch: int) -> Array:
        if settings.shuffle and self._key != (settings.seed, epoch):
            self._random.seed([settings.seed, epoch])
            self._key, self._order = (settings.seed, epoch), self._random.permutation(self._rows).astype(INT)
        return self._order
