"""`x[...]` with NumPy's rules, spelled out as a slice and a gather."""

from __future__ import annotations

import math
from types import EllipsisType
from typing import TYPE_CHECKING, Any

import numpy as np

from gradiator import val
from gradiator.graph import BOOL, Shape, ShapeError
from gradiator.ops.base import broadcast
from gradiator.ops.elementwise import where
from gradiator.ops.indexing import Gather, checked_indices, replaced
from gradiator.ops.movement import Slice

if TYPE_CHECKING:
    from gradiator.val import Val


def getitem(x: Val, key: Any) -> Val:
    """`x[key]`: slice first, then gather for the axes that are indexed by arrays."""
    entries = _one_entry_per_axis(x, key)
    has_arrays = any(isinstance(entry, val.Val) for entry in entries)
    lengths = iter(x.shape)
    ranges: list[range] = []  # what the slice keeps of each axis of x
    shape: list[int] = []  # of the slice, with an axis more for each None and one fewer for each int
    picks: dict[int, Val] = {}  # the index arrays, by axis of that shape
    for entry in entries:
        if entry is None:
            shape.append(1)
            continue
        length = next(lengths)
        if isinstance(entry, slice):
            ranges.append(range(length)[entry])
        elif has_arrays:
            picks[len(shape)] = checked_indices(entry, length, lowest=-length)
            ranges.append(range(length))
        else:
            if not -length <= entry < length:
                raise IndexError(f"Index {entry} is out of range for a dimension of size {length}.")
            ranges.append(range(entry % length, entry % length + 1))
            continue
        shape.append(len(ranges[-1]))
    if ranges != [range(length) for length in x.shape]:
        x = Slice(tuple(ranges))(x)
    return _pick(x.reshape(shape), picks, _side_by_side(key)) if picks else x.reshape(shape)


def _one_entry_per_axis(x: Val, key: Any) -> list[Any]:
    """The key as ints, slices, Nones and index Vals, with masks and `...` spelled out."""
    entries: list[Any] = []
    masks: dict[int, Shape] = {}
    for entry in key if isinstance(key, tuple) else (key,):
        if isinstance(entry, int | np.integer) and not isinstance(entry, bool):
            entries.append(int(entry))
        elif entry is None or entry is Ellipsis or isinstance(entry, slice):
            entries.append(entry)
        elif (array := val.as_val(entry)).dtype == BOOL:
            chosen = array.read("A mask as an index, which makes a shape depend on the data,")
            picks = [val.Val(places) for places in np.nonzero(chosen)]
            masks[id(picks[0])] = array.shape
            entries += picks
        else:
            entries.append(array)
    missing = x.ndim - sum(entry is not None and entry is not Ellipsis for entry in entries)
    dots = [position for position, entry in enumerate(entries) if entry is Ellipsis]
    if missing < 0 or len(dots) > 1:
        raise IndexError(f"Too many indices for shape {x.shape}.")
    start = dots[0] if dots else len(entries)
    entries[start : start + 1] = [slice(None)] * missing
    for axis, entry in enumerate(entry for entry in entries if entry is not None):
        if (mask := masks.get(id(entry))) and mask != x.shape[axis : axis + len(mask)]:
            raise ShapeError(f"A mask of shape {mask} cannot index shape {x.shape} at dimension {axis}.")
    return entries


def _side_by_side(key: Any) -> bool:
    """Whether nothing stands between the key's arrays, not even a `...` that covers no axis."""
    entries = key if isinstance(key, tuple) else (key,)
    places = [place for place, entry in enumerate(entries) if not isinstance(entry, slice | EllipsisType | None)]
    return places[-1] - places[0] < len(places)


def _pick(x: Val, picks: dict[int, Val], side_by_side: bool) -> Val:
    """Index several axes at once by merging them into one."""
    picked = broadcast("indexing", *[index.shape for index in picks.values()])
    (first, row), *later = picks.items()
    for axis, index in later:
        row = row * x.shape[axis] + where(index < 0, index + x.shape[axis], index)
    others = [axis for axis in range(x.ndim) if axis not in picks]
    # NumPy leaves the picked axes in place if they are neighbours, and otherwise moves them to the front.
    place = first if side_by_side else 0
    before, after = others[:place], others[place:]
    head, tail = [x.shape[axis] for axis in before], [x.shape[axis] for axis in after]
    table = x.permute(*before, *picks, *after).reshape(*head, math.prod(x.shape[a] for a in picks), *tail)
    rows = row.reshape(replaced((1,) * table.ndim, place, row.numel()))
    return Gather(place)(table, rows).reshape(*head, *picked, *tail)
