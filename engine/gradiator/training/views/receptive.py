"""Receptive fields: which pixels of the input a pixel of a later layer depends on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from gradiator.graph import inputs_first
from gradiator.ops.elementwise import Cast, is_elementwise
from gradiator.ops.window import Window
from gradiator.val import Val


class Field(NamedTuple):
    """Pixel (row, column) sees `height` × `width` pixels from (top + row × down, left + column × across)."""

    top: int = 0
    left: int = 0
    height: int = 1
    width: int = 1
    down: int = 1
    across: int = 1

    def through(self, window: Window) -> Field:
        (rows, columns), (down, across), (above, beside) = window.kernel, window.stride, window.padding
        return Field(
            self.top - above * self.down,
            self.left - beside * self.across,
            self.height + (rows - 1) * self.down,
            self.width + (columns - 1) * self.across,
            self.down * down,
            self.across * across,
        )

    def joined(self, other: Field) -> Field | None:
        """Where two paths meet, as in a residual block."""
        if (self.down, self.across) != (other.down, other.across):
            return None
        top, left = min(self.top, other.top), min(self.left, other.left)
        bottom = max(self.top + self.height, other.top + other.height)
        right = max(self.left + self.width, other.left + other.width)
        return self._replace(top=top, left=left, height=bottom - top, width=right - left)


def fields_of(images: Val, ends: Iterable[Val]) -> dict[Val, Field | None]:
    """For each node that depends on the images. None where pixels have mixed in a way that no window describes."""
    fields: dict[Val, Field | None] = {images: Field() if images.ndim == 4 else None}
    for node in inputs_first(list(ends), lambda node: node.inputs):
        if sources := [each for each in node.inputs if each in fields]:
            field = fields[sources[0]]
            for other in (fields[each] for each in sources[1:]):
                field = field and other and field.joined(other)
            if isinstance(window := getattr(node.op, "window", None), Window):
                fields[node] = field and field.through(window)
            else:
                fields[node] = field if _keeps_places(node, sources) else None
    return fields


def _keeps_places(node: Val, sources: list[Val]) -> bool:
    is_pixelwise = is_elementwise(node.op) or isinstance(node.op, Cast)
    return is_pixelwise and all(each.shape == node.shape for each in sources)
