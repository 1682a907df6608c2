"""Where each layer's card and pictures go, so that together they fill the room. Arithmetic only."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from gradiator.graph import Shape
from gradiator_app.pictures.atlas import Atlas, as_tiles, fitted, least_pixel
from gradiator_app.pictures.canvas import Box

PADDING, HEADER, CAPTION, FOOTER = 6, 36, 17, 27  # a card has a header; each picture a caption and a footer
CARD_GAP, WIDEST_CARD_GAP, PICTURE_GAP = 16, 72, 10
LEAST_CARD, LEAST_PICTURE, WIDEST_WHOLE = 72, 52, 180
LEAST_ROW, TALLEST_ROW, WIDEST_ROW = 12, 34, 66  # a short vector is a column of rows, with room for its numbers
LARGEST_PIXEL = 24
MOST_VALUES = 200_000  # in all the pictures together: what can be sent many times a second


class Needs(NamedTuple):
    """What one card must hold."""

    shape: Shape
    pictures: int = 1
    margin: float = 0  # to the left of a column of rows, for their names

    @property
    def is_filters(self) -> bool:
        """[filters, channels, rows, columns]; one sample's image has only three axes."""
        return len(self.shape) == 4


class Slot(NamedTuple):
    """`room` holds a caption, the picture, and a footer."""

    room: Box
    picture: Box
    atlas: Atlas
    is_rows: bool


class Card(NamedTuple):
    box: Box
    slots: tuple[Slot, ...]


@dataclass(frozen=True)
class Layout:
    cards: tuple[Card, ...]
    ending: Box | None  # the card after the last layer
    first: int  # the first layer shown. The input always is, and so are all layers if they fit.
    count: int


def lay_out(needs: Sequence[Needs], ending: float, width: float, height: float, first: int = 0) -> Layout:
    """`needs` starts with the input's. `ending` is the least width of a last card, or 0 for none.

    Z stands beside A if there is room, and otherwise above it. If that is still too wide, only some layers show.
    """
    inputs, *layers = needs
    for stacked in (False, True):
        plan = _Plan(needs, ending, width, height, stacked)
        if plan.fits(0):
            return plan.layout(0)

    def window(start: int, stop: int) -> _Plan:
        return replace(plan, needs=[inputs, *layers[start:stop]])

    start = min(first, max(len(layers) - 1, 0))
    stop = start + 1
    while stop < len(layers) and window(start, stop + 1).fits(0):
        stop += 1
    while stop >= len(layers) and start > 0 and window(start - 1, stop).fits(0):
        start -= 1
    return window(start, stop).layout(start)


def body_of(card: Box) -> Box:
    """The part of a card beside its neighbours' pictures."""
    return Box(card.left + PADDING, card.top + HEADER + CAPTION, card.width - 2 * PADDING, _picture_height(card.height))


def row_height(rows: int, room: float) -> float:
    return min(room / rows, TALLEST_ROW)


def _picture_height(card_height: float, stacked: int = 1) -> float:
    return max((card_height - HEADER) / stacked - CAPTION - FOOTER, LEAST_ROW)


@dataclass(frozen=True)
class _Plan:
    """`ease` is how much width each picture may take, in proportion to its appetite."""

    needs: Sequence[Needs]
    ending: float
    width: float
    height: float
    stacked: bool

    def fits(self, ease: float) -> bool:
        widths = self._widths(self._cards(ease, itertools.repeat(0)), ease)
        return sum(widths) + (CARD_GAP + ease / 4) * (len(widths) - 1) <= self.width

    def layout(self, first: int) -> Layout:
        ease, step = 0.0, 64.0
        while step > 0.2:
            ease, step = ease + step * self.fits(ease + step), step / 2
        widths = self._widths(self._cards(ease, itertools.repeat(0)), ease)
        gaps, spare = max(len(widths) - 1, 1), self.width - sum(widths)
        gap = min(max(spare / gaps, CARD_GAP), WIDEST_CARD_GAP)
        start = max((spare - gap * gaps) / 2, 0)
        lefts = [round(start + sum(widths[:place]) + gap * place) for place in range(len(widths))]
        cards = tuple(self._cards(ease, lefts))
        ending = Box(lefts[-1], 0, widths[-1], self.height) if self.ending else None
        return Layout(cards, ending, first, len(cards) - 1)

    @cached_property
    def _most_values(self) -> int:
        """For one picture. What the small ones leave over is shared among the large."""
        sizes, left = sorted(math.prod(each.shape) for each in self.needs for _ in range(each.pictures)), MOST_VALUES
        while len(sizes) > 1 and sizes[0] * len(sizes) <= left:
            left -= sizes.pop(0)
        return left // len(sizes)

    def _widths(self, cards: Sequence[Card], ease: float) -> list[float]:
        return [card.box.width for card in cards] + ([self.ending + min(ease, 90)] if self.ending else [])

    def _cards(self, ease: float, lefts: Iterable[float]) -> list[Card]:
        cards: list[Card] = []
        before: Atlas | None = None
        for needs, left in zip(self.needs, lefts, strict=False):
            cards.append(self._card(needs, ease, left, before))
            before = None if needs.is_filters else cards[-1].slots[0].atlas
        return cards

    def _card(self, needs: Needs, ease: float, left: float, before: Atlas | None) -> Card:
        down, across = (needs.pictures, 1) if self.stacked else (1, needs.pictures)
        height = _picture_height(self.height, down)
        atlas, drawn_width, drawn_height, is_rows = self._picture(needs.shape, ease, height, before)
        if needs.is_filters and not (is_rows or atlas.part):
            by_filter = replace(atlas, columns=needs.shape[1])  # a row for each filter
            widest = max(LEAST_CARD - 2 * PADDING, 3 * ease)
            if (scale := min(by_filter.scale_in(widest, height), LARGEST_PIXEL)) >= 1.5:
                atlas, drawn_width, drawn_height = by_filter, by_filter.size[1] * scale, by_filter.size[0] * scale
        margin = needs.margin if is_rows else 0
        width = max(drawn_width, LEAST_PICTURE if across > 1 else LEAST_CARD - 2 * PADDING - margin)
        slots = []
        for place in range(needs.pictures):
            row, column = divmod(place, across)
            x, y = left + PADDING + margin + column * (width + PICTURE_GAP), HEADER + row * (CAPTION + height + FOOTER)
            corner = round(x + (width - drawn_width) / 2), round(y + CAPTION + (height - drawn_height) / 2)
            room = Box(x, y, width, CAPTION + height + FOOTER)
            slots.append(Slot(room, Box(*corner, drawn_width, drawn_height), atlas, is_rows))
        return Card(Box(left, 0, slots[-1].room.right + PADDING - left, self.height), tuple(slots))

    def _picture(
        self, shape: Shape, ease: float, height: float, before: Atlas | None
    ) -> tuple[Atlas, float, float, bool]:
        """The atlas, its width and height on screen, and whether it is a column of rows."""
        tiles, tile_height, tile_width = as_tiles(shape)
        if tile_height == tile_width == 1 and tiles * LEAST_ROW <= height:
            width = min(max(LEAST_PICTURE, 2 * ease), WIDEST_ROW)
            return Atlas(shape, tiles, 1, 1, 1), width, tiles * row_height(tiles, height), True
        most, pixel = self._most_values, least_pixel(shape)
        whole = fitted(shape, WIDEST_WHOLE, height, most, pixel).size[1] * pixel
        appetite = math.prod(shape) ** 0.2 * (1.4 if tiles == 1 else 1)
        width = max(LEAST_PICTURE, whole, ease * appetite)
        atlas = fitted(shape, width, height, most, LARGEST_PIXEL)
        if before and before.tiles == atlas.tiles and not atlas.is_cells:
            alike = replace(atlas, columns=before.columns)  # so that a channel keeps its place through pooling
            atlas = alike if alike.scale_in(width, height) >= pixel else atlas
        scale = min(atlas.scale_in(width, height), LARGEST_PIXEL)
        return atlas, atlas.size[1] * scale, atlas.size[0] * scale, False
