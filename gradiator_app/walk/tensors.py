"""An array as a picture: all of it, or a labelled part."""

import base64
from dataclasses import dataclass

import numpy as np

from gradiator.graph import Array
from gradiator_app.walk.writing import Cell, Scene

MOST_VALUES = 52_000
MOST_LINES = 800  # rows, or columns
MOST_TILES = 16


@dataclass
class Tensor:
    symbol: str
    name: str
    values: Array
    role: str = "value"  # or "gradient", "local" or "change"
    sample: int | None = None  # if the first axis counts samples, the one to show when not all can be
    weight: str = ""  # the parameter that a click on it asks about
    marked: Array | None = None  # True for the cells that take part in the worked example

    @property
    def part(self) -> tuple[Cell, Cell]:
        """The indices that the leading axes are held at, and how much of each other axis is shown."""
        shape = self.values.shape
        held: Cell = (self.sample,) if self.sample is not None and len(shape) > 2 else ()
        held += (0,) * (len(shape) - len(held) - 4)
        sizes = shape[len(held) :]
        shown = [min(size, MOST_TILES if axis < len(sizes) - 2 else MOST_LINES) for axis, size in enumerate(sizes)]
        for axis in range(len(shown)):
            rest = int(np.prod(shown[:axis] + shown[axis + 1 :]))
            shown[axis] = max(min(shown[axis], MOST_VALUES // max(rest, 1)), min(shown[axis], 1))
        return held, tuple(shown)

    def most_telling(self) -> Cell:
        """The largest cell on show, in the chosen sample if there is one."""
        held, _ = self.part
        shown = np.abs(np.nan_to_num(self._cut(self.values).astype(float)))
        if not held and self.sample is not None and self.sample < len(shown):
            held, shown = (self.sample,), shown[self.sample]
        return (*held, *map(int, np.unravel_index(shown.argmax(), shown.shape)))

    def scene(self) -> Scene:
        held, shown = self.part
        values = self._cut(self.values).astype("<f4")
        sizes = self.values.shape[len(held) :]
        cuts = [":" if size == whole else f":{size}" for size, whole in zip(shown, sizes, strict=True)]
        count = "one number" if self.values.size == 1 else f"{self.values.size:,} numbers"
        marked = np.argwhere(self._cut(self.marked)) if self.marked is not None else ()
        return {
            "symbol": self.symbol,
            "name": self.name,
            "role": self.role,
            "weight": self.weight,
            "shape": " × ".join(map(str, self.values.shape)) if self.values.ndim > 1 else count,
            "part": f"showing [{', '.join([*map(str, held), *cuts])}]" if values.size < self.values.size else "",
            "held": held,
            "shown": shown,
            "values": base64.b64encode(values.tobytes()).decode(),
            "limit": float(np.abs(values[np.isfinite(values)]).max(initial=0)),
            "box": [np.min(marked, 0).tolist(), np.max(marked, 0).tolist()] if len(marked) and shown else None,
        }

    def _cut(self, array: Array) -> Array:
        held, shown = self.part
        return np.asarray(np.asarray(array[held])[tuple(slice(size) for size in shown)])


def only(shape: Cell, cell: tuple[int | slice, ...]) -> Array:
    """True at that cell, or in that row, and nowhere else."""
    mask = np.zeros(shape, bool)
    mask[cell] = True
    return mask


def source_of(cell: Cell, shape: Cell) -> Cell:
    """The cell of an array of that shape which broadcasting puts at `cell`."""
    return tuple(min(i, size - 1) for i, size in zip(cell[len(cell) - len(shape) :], shape, strict=True))
