"""`Drawing`: patches, lines, labels and hints, gathered before they are sent to a canvas."""

from dataclasses import dataclass, field

from gradiator_app.pictures.canvas import (
    LETTER_WIDTH,
    Box,
    Canvas,
    Hint,
    Hints,
    Label,
    Labels,
    Line,
    Lines,
    Patch,
    Patches,
    shortened,
)
from gradiator_app.pictures.flow_layout import HEADER
from gradiator_app.theme import Colours


@dataclass
class Drawing:
    patches: list[Patch] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    hints: list[Hint] = field(default_factory=list)

    def heading(self, card: Box, title: str, meaning: str, subtitle: str, colours: Colours) -> None:
        room = card.width - 4
        size = 13 if len(title) * 13 * LETTER_WIDTH < room else 11
        self.labels += [
            Label(card.centre, 13, shortened(title, room, size), colours.text, size, style="bold"),
            Label(card.centre, 28, shortened(subtitle, room, 11), colours.muted),
        ]
        self.hints.append(Hint(card._replace(height=HEADER), f"{title} · {subtitle}", meaning))

    def outline(self, box: Box, colour: str, width: float = 1.0) -> None:
        """A frame just outside the box."""
        left, right = box.left - width / 2, box.right + width / 2
        top, bottom = box.top - width / 2, box.bottom + width / 2
        self.lines += [Line(box.left - width, y, box.right + width, y, colour, width) for y in (top, bottom)]
        self.lines += [Line(x, top, x, bottom, colour, width) for x in (left, right)]


class Sheet:
    """The Bokeh glyphs for a `Drawing`."""

    def __init__(self, canvas: Canvas, name: str, patches: Patches) -> None:
        self._patches, self._lines = patches, Lines(canvas)
        self._labels, self._hints = Labels(canvas, f"{name} labels"), Hints(canvas, f"{name} hints")

    def draw(self, drawing: Drawing) -> None:
        self._patches.draw(drawing.patches)
        self._lines.draw(drawing.lines)
        self._labels.draw(drawing.labels)
        self._hints.draw(drawing.hints)
