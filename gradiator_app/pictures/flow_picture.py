"""Draws a `Flow` as a row of cards in one figure. What stays the same from batch to batch is sent only once."""

import itertools
import math
from collections.abc import Sequence

from bokeh.palettes import Greys256

from gradiator import Dataset
from gradiator.graph import Array
from gradiator.training.views.flow import Flow
from gradiator.training.views.receptive import Field
from gradiator_app import theme
from gradiator_app.pictures import flow_words as words
from gradiator_app.pictures.canvas import LETTER_WIDTH, Box, Canvas, Hint, Label, Line, Patch, Patches, shortened
from gradiator_app.pictures.drawing import Drawing, Sheet
from gradiator_app.pictures.flow_layout import CAPTION, FOOTER, Card, Layout, Needs, Slot, lay_out
from gradiator_app.pictures.flow_words import Stage, Term, short
from gradiator_app.pictures.heat_maps import ColourImage, HeatMap, HeatMaps, Scaled, extent, limit_of
from gradiator_app.pictures.pointing import ReceptiveFields
from gradiator_app.pictures.verdict import WIDEST_NAME, least_width, verdict

USUAL_SIZE = 1000, 320
MOST_NUMBERS = 200  # written in their cells; text is the slowest thing to paint


class FlowPicture:
    def __init__(self) -> None:
        self.canvas = canvas = Canvas(USUAL_SIZE, "network", "One sample in each layer")
        self._cards, backing = Patches(canvas, radius=8), Patches(canvas)
        self._signed = HeatMaps(canvas, theme.DIVERGING, -1, "network maps")
        self._grey = HeatMaps(canvas, Greys256, 0, "network image")
        self._colour = ColourImage(canvas, "network colour image")
        self._still = Sheet(canvas, "network", backing)
        self._moving = Sheet(canvas, "network batch", Patches(canvas, radius=3))
        self._fields = ReceptiveFields(canvas)
        self._drawn_for: object = None
        self.cards = 0  # after the input's, whether or not they all fit
        self.layout = Layout((), None, 0, 0)

    def draw(self, flow: Flow, data: Dataset, dark: bool, first_layer: int = 0) -> None:
        canvas, colours = self.canvas, theme.colours(dark)
        canvas.fit()
        stages, ending = words.stages_of(flow, data), least_width(flow, data)
        is_colour = flow.inputs.ndim == 3 and len(flow.inputs) == 3
        greys = int(is_colour or (flow.inputs.ndim == 3 and flow.inputs.min() >= 0))  # an image looks like itself
        self.cards = len(stages) - 1
        wanted = stages, ending, greys, dark, first_layer, canvas.room
        if is_new := wanted != self._drawn_for:
            needs = [Needs(each.shape, len(each.captions), _margin(each)) for each in stages]
            if is_colour:
                needs[0] = Needs(flow.inputs.shape[1:])
            self.layout = lay_out(needs, ending, canvas.width, canvas.height, first_layer)
        shown = [0, *range(1 + self.layout.first, 1 + self.layout.first + self.layout.count)]
        arrays = words.arrays_of(flow)
        scaled = [each for place in shown for each in _scaled(stages[place], arrays[place])]

        if is_new:
            maps = self._draw_cards([stages[place] for place in shown], self.cards, bool(greys), colours)
            fields = [stages[place].field for place in shown for _ in stages[place].captions]
            marked = [
                (each, field) for each, field in zip(maps, fields, strict=True) if field and not each.atlas.is_cells
            ]
            self._fields.place([(maps[0], Field()), *marked])
            self._colour.clear()
            if is_colour:  # of the grey picture, only its bar is left
                maps[0] = maps[0]._replace(box=Box(0, 0, 0, 0))
            self._grey.place(maps[:greys], scaled[:greys])
            self._signed.place(maps[greys:], scaled[greys:])
            self._drawn_for = wanted
        else:
            self._grey.draw(scaled[:greys])
            self._signed.draw(scaled[greys:])
        if is_colour:
            slot = self.layout.cards[0].slots[0]
            self._colour.draw(flow.inputs[:, : slot.atlas.height, : slot.atlas.width], slot.picture)
        drawing = verdict(flow, data, self.layout.ending, colours) if self.layout.ending else Drawing()
        drawing.labels += _numbers([slot for card in self.layout.cards for slot in card.slots], scaled, colours)
        self._moving.draw(drawing)

    def _draw_cards(self, stages: Sequence[Stage], layers: int, is_grey: bool, colours: theme.Colours) -> list[HeatMap]:
        layout, drawing, maps = self.layout, Drawing(), list[HeatMap]()
        for stage, card in zip(stages, layout.cards, strict=True):
            part = card.slots[0].atlas.part
            meaning = stage.title.meaning + f" It is too large to draw whole; shown here: {part}." * bool(part)
            drawing.heading(card.box, stage.title.text, meaning, words.size_of(stage), colours)
            for caption, slot in zip(stage.captions, card.slots, strict=True):
                _frame(drawing, slot, caption, words.GREY_BAR if is_grey and not maps else words.COLOUR_BAR, colours)
                title = f"{stage.title.text} · {caption.text}"
                maps.append(HeatMap(title, slot.atlas, slot.picture, _bar(slot), stage.names, stage.axes))
            _name_rows(drawing, card, stage.names, colours)

        boxes = [card.box for card in layout.cards] + ([layout.ending] if layout.ending else [])
        ways = [stage.way_in for stage in stages[1:]] + [Term("", "")]
        for place, left_out in ((0, layout.first), (-1, layers - layout.first - layout.count)):
            if left_out:
                ways[place] = Term(f"{left_out} more", "Layers that do not fit; the arrows above bring them in.")
        for (before, after), way in zip(itertools.pairwise(boxes), ways, strict=False):
            _arrow(drawing, Box(before.right, 0, after.left - before.right, before.height), way, colours)
        self._cards.draw([Patch(box, colours.page) for box in boxes])
        self._still.draw(drawing)
        return maps


def _scaled(stage: Stage, arrays: Sequence[Array]) -> list[Scaled]:
    """Z and A share a scale, so that equal numbers get equal colours, unless A has bounds of its own."""
    if stage.is_bounded:
        return [Scaled(arrays[0], limit_of(arrays[0])), Scaled(arrays[1], 1.0)]
    limit = limit_of(*arrays)
    return [Scaled(each, limit) for each in arrays]


def _margin(stage: Stage) -> float:
    return min(max(map(len, stage.names)) * 12 * LETTER_WIDTH + 8, WIDEST_NAME + 6) if stage.names else 0


def _bar(slot: Slot) -> Box:
    width = min(slot.room.width, 140)
    return Box(slot.room.centre - width / 2, slot.room.bottom - FOOTER + 6, width, 5)


def _frame(drawing: Drawing, slot: Slot, caption: Term, bar: tuple[str, str], colours: theme.Colours) -> None:
    """All that surrounds one picture."""
    room, picture, atlas = slot.room, slot.picture, slot.atlas
    text = caption.text
    if atlas.part:
        text = f"{text.partition(' ')[0].rstrip(':')}: {atlas.part}"
    elif len(text) * 11 * LETTER_WIDTH > room.width + 10:
        text = text.replace(" = ", ": ").removesuffix("(Z)")
    drawing.labels.append(Label(room.centre, room.top + 8, shortened(text, room.width + 10, 10.5), colours.text))
    drawing.hints += [
        Hint(room._replace(height=CAPTION - 1), caption.text, caption.meaning),
        Hint(room._replace(top=room.bottom - FOOTER + 2, height=FOOTER - 2), *bar),
    ]
    for box in (picture, _bar(slot)):  # shows as an outline, and between the channels
        drawing.patches.append(Patch(Box(box.left - 1, box.top - 1, box.width + 2, box.height + 2), colours.line))
    if len(atlas.shape) == 4 and not atlas.is_cells:  # filters are so busy that pale gaps would not part them
        drawing.patches.append(Patch(picture, theme.LIGHT.text))
    if atlas.is_cells and picture.height / atlas.rows >= 7:
        for row in range(1, atlas.rows):
            y = picture.top + picture.height * row / atlas.rows
            drawing.lines.append(Line(picture.left, y, picture.right, y, colours.line))
        for column in range(1, atlas.columns):
            x = picture.left + picture.width * column / atlas.columns
            drawing.lines.append(Line(x, picture.top, x, picture.bottom, colours.line))


def _row_middles(slot: Slot) -> list[float]:
    return [slot.picture.top + slot.picture.height * (row + 0.5) / slot.atlas.rows for row in range(slot.atlas.rows)]


def _name_rows(drawing: Drawing, card: Card, names: Sequence[str], colours: theme.Colours) -> None:
    slot = card.slots[0]
    if slot.is_rows:
        for name, y in zip(names, _row_middles(slot), strict=False):
            text = shortened(name, WIDEST_NAME, 12)
            drawing.labels.append(Label(slot.picture.left - 6, y, text, colours.text, 12, "right"))


def _arrow(drawing: Drawing, gap: Box, way: Term, colours: theme.Colours) -> None:
    y, reach = gap.middle + 13, min(gap.width / 2 - 3, 18)  # level with the middle of the pictures
    tip = gap.centre + reach
    tails = [(gap.centre - reach, y), (tip - 5, y - 5), (tip - 5, y + 5)]
    drawing.lines += [Line(*tail, tip, y, colours.muted, 1.5) for tail in tails]
    if way.text:
        text = shortened(way.text, y - 16, 11)
        drawing.labels.append(Label(gap.centre, y - 12, text, colours.muted, align="left", angle=math.pi / 2))
        drawing.hints.append(Hint(gap, way.text, way.meaning))


def _numbers(slots: Sequence[Slot], scaled: Sequence[Scaled], colours: theme.Colours) -> list[Label]:
    """The two ends of each colour bar, and the numbers in the rows of short vectors."""
    labels = []
    has_room = sum(slot.atlas.rows for slot in slots if slot.is_rows) <= MOST_NUMBERS
    for slot, (values, limit) in zip(slots, scaled, strict=True):
        bar, (low, high) = _bar(slot), extent(values)
        is_tight = len(short(low, 2) + short(high, 2)) * 10 * LETTER_WIDTH > bar.width - 4
        for x, end, align in ((bar.left - 1, low, "left"), (bar.right + 1, high, "right")):
            labels.append(Label(x, bar.bottom + 9, short(end, 2), colours.muted, 8 if is_tight else 10, align))
        if slot.is_rows and has_room:
            size = min(slot.picture.height / slot.atlas.rows - 2, 12)
            for value, y in zip(values.reshape(-1).tolist(), _row_middles(slot), strict=True):
                ink = theme.ink_on_diverging(value / limit)
                labels.append(Label(slot.picture.centre, y + 0.5, short(value), ink, size))
    return labels
