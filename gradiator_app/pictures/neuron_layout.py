"""Where each neuron goes. Arithmetic only."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gradiator.graph import Array
from gradiator_app.pictures.canvas import Box

HEADER, FOOTER = 39, 24
GAP, LARGEST_TILE, LEAST_STEP = 4, 72, 8
ROOMY_TILE = 24  # smaller neurons stand in two staggered lanes, which doubles their size
MOST_EDGES = 2200  # what can be painted ten times a second


class Column(NamedTuple):
    """Edges end at the sides of `box`, level with a tile's middle."""

    box: Box
    tiles: tuple[Box, ...]


def counts_shown(counts: Sequence[int], height: float) -> list[int]:
    """How many units of each column there is room and time for."""
    most = max(int((height - HEADER - FOOTER) / LEAST_STEP) - 1, 2)
    while True:
        shown = [min(count, most) for count in counts]
        if most <= 2 or np.dot(shown[:-1], shown[1:]) <= MOST_EDGES:
            return shown
        most -= 1


def lay_out(counts: Sequence[int], room: Box) -> list[Column]:
    height, share = room.height - HEADER - FOOTER, 0.55 * room.width / len(counts)
    forms = []
    for count in counts:
        single = min(height / count - GAP, share, LARGEST_TILE)
        double = min(2 * height / (count + 1) - GAP, (share - GAP) / 2)
        forms.append((2, double) if single < min(ROOMY_TILE, double) else (1, max(single, 2)))
    widths = [lanes * (side + GAP) - GAP for lanes, side in forms]
    gap = (room.width - sum(widths)) / (len(counts) - 1)
    columns, left = [], room.left
    for count, (lanes, side), width in zip(counts, forms, widths, strict=True):
        step = min((height - side) / max(count - 1, 1), 1.6 * side)
        top = room.top + HEADER + (height - side - step * (count - 1)) / 2
        tiles = [Box(left + unit % lanes * (side + GAP), top + unit * step, side, side) for unit in range(count)]
        columns.append(Column(Box(left, room.top, width, room.height), tuple(tiles)))
        left += width + gap
    return columns


def edge_ends(columns: Sequence[Column]) -> Array:
    """[edges, (x0, y0, x1, y1)], in the order of each layer's flattened [units, inputs] weights."""
    return np.array(
        [
            (before.box.right + 1, source.middle, after.box.left - 1, target.middle)
            for before, after in itertools.pairwise(columns)
            for target in after.tiles
            for source in before.tiles
        ],
        np.float32,
    )


def nearest_edge(ends: Array, x: float, y: float, reach: float = 4) -> int | None:
    start, way = ends[:, :2], ends[:, 2:] - ends[:, :2]
    along = (((np.array([x, y]) - start) * way).sum(1) / (way * way).sum(1)).clip(0, 1)
    distances = np.hypot(*(start + along[:, None] * way - [x, y]).T)
    return int(distances.argmin()) if distances.min() <= reach else None
