"""The colours that tell runs apart."""

from __future__ import annotations

from typing import NamedTuple


class RunColour(NamedTuple):
    name: str
    light: str
    dark: str

    def on(self, dark: bool) -> str:
        return self.dark if dark else self.light


# They differ in lightness as well as hue, which keeps them apart with any common kind of colour blindness.
RUN_COLOURS = (
    RunColour("Blue", "#1d5bd0", "#82b1ff"),
    RunColour("Orange", "#d55e00", "#f08a24"),
    RunColour("Green", "#009e73", "#2fbf9b"),
    RunColour("Wine", "#882255", "#d1569b"),
    RunColour("Olive", "#5c5200", "#f0e442"),
    RunColour("Violet", "#a578e0", "#8468f5"),
    RunColour("Ink", "#182030", "#f4f4f4"),
)
