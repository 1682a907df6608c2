"""The colours that tell runs apart."""

from typing import NamedTuple


class RunColour(NamedTuple):
    name: str
    light: str
    dark: str

    def on(self, dark: bool) -> str:
        return self.dark if dark else self.light


# They differ in lightness as well as hue, which keeps them apart with any common kind of colour blindness.
# Each meets WCAG AA as text on a card.
RUN_COLOURS = (
    RunColour("Blue", "#1d5bd0", "#82b1ff"),
    RunColour("Orange", "#b55506", "#dc7b26"),
    RunColour("Green", "#00874d", "#18d684"),
    RunColour("Plum", "#77396c", "#cd7cb1"),
    RunColour("Olive", "#473c00", "#f7d03a"),
    RunColour("Violet", "#8665b1", "#a469fc"),
    RunColour("Ink", "#01091c", "#f9ffdd"),
)
