"""The last card of the Network view: what the network answers, beside what is true."""

import numpy as np

from gradiator import Dataset
from gradiator.graph import Array
from gradiator.training.views.flow import Flow
from gradiator_app.pictures.canvas import LETTER_WIDTH, Box, Hint, Label, Line, Patch, shortened
from gradiator_app.pictures.drawing import Drawing, Sheet
from gradiator_app.pictures.flow_layout import FOOTER, HEADER, LEAST_ROW, TALLEST_ROW, body_of, row_height
from gradiator_app.pictures.flow_words import short
from gradiator_app.theme import Colours
from gradiator_app.wording import class_name

__all__ = ["WIDEST_NAME", "Drawing", "Sheet", "class_name", "least_width", "verdict"]

TEXT, WIDEST_NAME, READING, LEAST_BAR = 12, 96, 42, 76


def least_width(flow: Flow, data: Dataset) -> float:
    """0 if the model's outputs are no prediction of a label."""
    if flow.probabilities is None and (flow.outputs is None or flow.label is None):
        return 0
    return _name_width(flow, data) + LEAST_BAR + READING + 20


def verdict(flow: Flow, data: Dataset, card: Box, colours: Colours) -> Drawing:
    if flow.probabilities is None:
        assert flow.label is not None and flow.outputs is not None
        return _Bars(card, _name_width(flow, data), colours).quantities(flow.outputs, flow.label, data)
    return _Bars(card, _name_width(flow, data), colours).classes(flow.probabilities, flow.label, data)


def _name_width(flow: Flow, data: Dataset) -> float:
    classes = [] if flow.probabilities is None else range(flow.probabilities.shape[-1])
    letters = max((len(class_name(data, number)) for number in classes), default=len("predicted"))
    return min(letters * TEXT * LETTER_WIDTH + 6, WIDEST_NAME)


class _Bars(Drawing):
    def __init__(self, card: Box, name_width: float, colours: Colours) -> None:
        super().__init__()
        self.card, self.body, self.name_width, self.colours = card, body_of(card), name_width, colours

    def classes(self, probabilities: Array, label: Array | None, data: Dataset) -> Drawing:
        colours, count = self.colours, probabilities.shape[-1]
        positions = probabilities.reshape(-1, count)
        shares = positions[-1]  # of a sequence, the last position
        known = shares if label is None else label  # without a label, the prediction alone is marked
        is_index = label is not None and label.size == len(positions)
        true = int(known.reshape(-1)[-1] if is_index else known.reshape(-1, count)[-1].argmax())
        predicted, most = int(shares.argmax()), max(int(self.body.height // LEAST_ROW), 2)
        shown = sorted(list(dict.fromkeys([true, *np.argsort(-shares, kind="stable")[:most].tolist()]))[:most])
        subtitle = f"{count:,} classes" if len(shown) == count else f"{len(shown)} of {count:,} classes"
        meaning = "How likely the network finds each class; they add up to 100%, and the largest is its prediction."
        self.heading(self.card, "Probabilities", meaning, subtitle + ", last position" * (len(positions) > 1), colours)

        outcome = colours.accent if label is None else colours.good if predicted == true else colours.bad
        for number, row in zip(shown, self._rows(len(shown)), strict=True):
            name, share = class_name(data, number), float(shares[number])
            colour = outcome if number == predicted else colours.good if number == true else colours.muted
            is_marked = number in (true, predicted)
            track = self._bar(row, name, f"{share:.0%}", (0, np.nan_to_num(share)), colour, is_marked)
            roles = ", ".join(["predicted"] * (number == predicted) + ["true"] * (number == true and label is not None))
            if is_marked:
                self._mark(track, share, roles, colour)
            self.hints.append(Hint(row, f"{name} ({roles})" if roles else name, f"Probability {share:.5g}"))
        names = class_name(data, predicted), class_name(data, true)
        if label is None:
            self._conclude(f"Says {names[0]}", outcome)
            return self
        self._conclude(f"✓ Right: {names[1]}" if predicted == true else f"✗ Wrong: says {names[0]}", outcome)
        self._caption(f"true label: {names[1]}")
        return self

    def quantities(self, outputs: Array, label: Array, data: Dataset) -> Drawing:
        colours, predicted, true = self.colours, outputs.reshape(-1), label.reshape(-1)
        count = min(len(predicted), len(true), max(int(self.body.height // (2 * LEAST_ROW + 8)), 1))
        subtitle = "against the true value" if count == len(predicted) else f"first {count} of {len(predicted):,}"
        self.heading(self.card, "Prediction", "The network's output, and what it should have been.", subtitle, colours)
        # The axis spans every label in the data, so that it holds still while the prediction moves.
        ends = [0, *data.contents["labels"][[0, -1]], *np.nan_to_num(predicted[:count])]
        low, span = float(min(ends)), float(max(ends)) - float(min(ends)) or 1.0
        for place, row in enumerate(self._rows(2 * count)):
            name, values, colour = (("predicted", predicted, colours.accent), ("true", true, colours.good))[place % 2]
            value = float(values[place // 2])
            start, stop = sorted((-low / span, (np.nan_to_num(value) - low) / span))
            track = self._bar(row, name, short(value), (start, stop), colour, True)
            zero = track.left - low / span * track.width
            self.lines.append(Line(zero, row.top, zero, row.bottom, colours.text))
            self.hints.append(Hint(row, name if count == 1 else f"{name}, output {place // 2}", f"{value:.5g}"))
        self.labels.append(Label(zero, row.bottom + 9, "0", colours.muted))
        if predicted.shape == true.shape:
            error = float(np.abs(predicted - true).mean())
            self._conclude(f"Off by {short(error)}" + " on average" * (len(true) > 1), colours.text)
        return self

    def _rows(self, count: int) -> list[Box]:
        height = row_height(count, self.body.height)
        top = self.body.middle - count * height / 2
        return [self.body._replace(top=top + place * height, height=height) for place in range(count)]

    def _bar(self, row: Box, name: str, reading: str, span: tuple[float, float], colour: str, bold: bool) -> Box:
        """`span` is where the bar starts and stops, as shares of its track. Returns the track."""
        thickness = min(row.height - 3, TALLEST_ROW - 10)
        left = row.left + self.name_width + 6
        track = Box(left, row.middle - thickness / 2, row.right - READING - left, thickness)
        bar = track._replace(left=left + span[0] * track.width, width=(span[1] - span[0]) * track.width)
        self.patches += [Patch(track, self.colours.surface), Patch(bar, colour, 1 if bold else 0.45)]
        style, size = "bold" if bold else "normal", min(TEXT, row.height - 1)
        self.labels += [
            Label(left - 6, row.middle, shortened(name, self.name_width, size), colour, size, "right", style),
            Label(row.right - 2, row.middle, reading, colour, size, "right", style),
        ]
        return track

    def _mark(self, track: Box, share: float, text: str, colour: str) -> None:
        """Words beside the bar or, once it is long, inside it, so that colour is not the only sign."""
        room = max(share, 1 - share) * track.width - 6
        text = text if len(text) * 11 * LETTER_WIDTH <= room else "true" if "true" in text else "pred."
        if share > 0.5:
            self.labels.append(Label(track.left + 5, track.middle, text, self.colours.surface, 10, "left", "bold"))
        else:
            self.labels.append(Label(track.left + share * track.width + 4, track.middle, text, colour, 10, "left"))

    def _caption(self, text: str) -> None:
        self.labels.append(Label(self.card.centre, HEADER + 8, shortened(text, self.body.width, 11), self.colours.text))

    def _conclude(self, text: str, colour: str) -> None:
        fitting = shortened(text, self.body.width, 13)
        self.labels.append(Label(self.card.centre, self.card.bottom - FOOTER / 2, fitting, colour, 13, style="bold"))
