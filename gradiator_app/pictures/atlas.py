"""All the channels of an array side by side in one picture, since one image is far cheaper to send than many."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gradiator.graph import Array, Shape

EMPTY = -1


def as_tiles(shape: Shape) -> tuple[int, int, int]:
    """(tiles, height, width). Each number of a vector is a tile of its own."""
    if len(shape) < 2:
        return math.prod(shape), 1, 1
    return math.prod(shape[:-2]), shape[-2], shape[-1]


@dataclass(frozen=True)
class Atlas:
    """Shows the top left `height` × `width` of the first `tiles` tiles of an array, in `columns` columns."""

    shape: Shape
    tiles: int
    height: int
    width: int
    columns: int

    @property
    def rows(self) -> int:
        return math.ceil(self.tiles / self.columns)

    @property
    def is_cells(self) -> bool:
        """Whether each tile is a single number."""
        return as_tiles(self.shape)[1:] == (1, 1)

    @property
    def gap(self) -> int:
        return 0 if self.is_cells else 1

    @property
    def size(self) -> tuple[int, int]:
        """The picture's height and width, in its own pixels."""
        return self.rows * (self.height + self.gap) - self.gap, self.columns * (self.width + self.gap) - self.gap

    @property
    def part(self) -> str:
        """Which part of the array is shown, or "" for all of it."""
        tiles, height, width = as_tiles(self.shape)
        cropped = [f"top left {self.height}×{self.width}"] * ((self.height, self.width) != (height, width))
        return ", ".join([f"first {self.tiles:,} of {tiles:,}"] * (self.tiles < tiles) + cropped)

    @cached_property
    def places(self) -> Array:
        """For each pixel, the place of its number in the flattened array, or EMPTY."""
        _, height, width = as_tiles(self.shape)
        tile, y, x = np.ogrid[: self.tiles, : self.height, : self.width]
        # Units run down a column, as networks are usually drawn; channels run across, like text.
        row, column = (tile % self.rows, tile // self.rows) if self.is_cells else np.divmod(tile, self.columns)
        places = np.full(self.size, EMPTY, np.int32)
        down, across = row * (self.height + self.gap) + y, column * (self.width + self.gap) + x
        places[down, across] = (tile * height + y) * width + x
        return places

    def picture(self, values: Array) -> Array:
        """The values as one float32 picture, with NaN between the tiles."""
        return np.where(self.places == EMPTY, np.float32("nan"), values.reshape(-1)[self.places].astype(np.float32))

    def scale_in(self, width: float, height: float) -> float:
        """The side of a square pixel when the picture is as large as that room allows."""
        return min(height / self.size[0], width / self.size[1])


def least_pixel(shape: Shape) -> int:
    """The smallest side, on screen, at which one number can still be made out and pointed at."""
    return 3 if as_tiles(shape)[1:] == (1, 1) else 1


def fitted(shape: Shape, width: float, height: float, most_values: int, largest_pixel: float = math.inf) -> Atlas:
    """The atlas with the largest pixels in that room. If the array cannot fit whole, as much of it as can."""
    tiles, tile_height, tile_width = as_tiles(shape)
    across, down = (max(int(side / least_pixel(shape)), 1) for side in (width, height))
    tile_width = min(tile_width, across, most_values)
    tile_height = min(tile_height, down, most_values // tile_width)
    gap = Atlas(shape, 1, 1, 1, 1).gap
    most_columns, most_rows = (across + gap) // (tile_width + gap), (down + gap) // (tile_height + gap)
    tiles = min(tiles, most_columns * most_rows, most_values // (tile_height * tile_width))
    counts = range(1, min(tiles, most_columns) + 1)
    choices = [Atlas(shape, tiles, tile_height, tile_width, columns) for columns in counts]

    def merit(atlas: Atlas) -> float:
        is_ragged = tiles % atlas.columns > 0  # a full grid is worth smaller pixels
        return min(atlas.scale_in(width, height), largest_pixel) * (0.7 if is_ragged else 1)

    return max((each for each in choices if each.rows <= most_rows), key=merit)
