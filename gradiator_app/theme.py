"""The page's colours, light and dark, and Bokeh figures that follow them."""

import functools
import math
import weakref
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from bokeh import palettes, plotting
from bokeh.model import Model
from bokeh.themes import Theme

if TYPE_CHECKING:
    from gradiator_app.workbench import Workbench


class Colours(NamedTuple):
    """All but `page`, `surface` and `line` meet WCAG AA as text on `page` and on `surface`."""

    page: str  # behind the cards
    surface: str  # cards and plots
    line: str  # borders and rules
    text: str
    muted: str
    accent: str  # actions, and training curves
    validation: str
    good: str
    bad: str


LIGHT = Colours("#f1f3f7", "#ffffff", "#d8dde6", "#182030", "#525c6e", "#1d5bd0", "#a84b00", "#15713f", "#bb2230")
DARK = Colours("#0f131a", "#1a202b", "#333c4d", "#e9edf4", "#a5afc0", "#82b1ff", "#ffb05c", "#62d296", "#ff9191")

# Both scales stay readable with any common kind of colour blindness.
DIVERGING = palettes.interp_palette(palettes.RdBu11, 255)  # blue below zero, near white at zero, red above
SEQUENTIAL = palettes.Viridis256

FONT = "Roboto, system-ui, sans-serif"
FONT_SIZE = "clamp(15px, 1vw, 24px)"  # grows with the window, for a projector

# The Material page restyles every part of a plot that the document's theme leaves out, and its axes are too small.
_AXIS_TEXT = {"text_font": FONT, "text_font_size": "0.95rem", "text_font_style": "normal"}
_AXIS = {f"{label}_{name}": value for label in ("major_label", "axis_label") for name, value in _AXIS_TEXT.items()}
_NO_RULES = dict.fromkeys(["axis_line_color", "major_tick_line_color", "minor_tick_line_color"])
# Bokeh clears only half of a canvas's first row and column, which would leave a line in the last theme's colour.
_TRIMMED = {"stylesheets": [".bk-Canvas { clip-path: inset(2px 0 0 2px) }"]}
PLOTS = Theme(json={"attrs": {"Axis": _AXIS | _NO_RULES | {"major_tick_out": 0}, "Plot": _TRIMMED}})

# For a layout's `styles`.
HEADER = {"gap": "14px", "min-width": "0", "padding": "0 8px"}
SHRINK = {"min-width": "0", "min-height": "0", "overflow": "hidden"}  # fits the room left, however large its content
CARD = SHRINK | {
    "background": "var(--mui-palette-background-paper)",
    "border": "1px solid var(--mui-palette-divider)",
    "border-radius": "10px",
}


def colours(dark: bool) -> Colours:
    return DARK if dark else LIGHT


def luminance(colour: str) -> float:
    """As WCAG defines it, from 0 for black to 1 for white."""
    channels = np.frombuffer(bytes.fromhex(colour[1:7]), np.uint8) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return float(linear @ [0.2126, 0.7152, 0.0722])


def contrast(*colours: str) -> float:
    """Of two colours. WCAG AA asks 4.5 of text, and 3 of lines."""
    darker, lighter = sorted(map(luminance, colours))
    return (lighter + 0.05) / (darker + 0.05)


_INKS = [max("#000000", "#ffffff", key=functools.partial(contrast, colour)) for colour in DIVERGING]


def ink_on_diverging(share: float) -> str:
    """For a number written on its own colour. `share` is its place on the scale, from -1 to 1."""
    if math.isnan(share):
        return LIGHT.text
    return _INKS[min(int((min(max(share, -1), 1) + 1) / 2 * len(_INKS)), len(_INKS) - 1)]


def described(description: str) -> dict[str, str]:
    """A plot's `html_attributes`, which name it for screen readers."""
    return {"role": "group", "aria-label": description}


def figure(workbench: Workbench, description: str, **options: Any) -> plotting.figure:
    """A figure that fills its place, with no toolbar. Its axes, title, legend and colour bar follow the theme."""
    defaults: dict[str, Any] = {
        "html_attributes": described(description),
        "sizing_mode": "stretch_both",
        "tools": "",
        "toolbar_location": None,
        "outline_line_color": None,
    }
    plot = plotting.figure(**defaults | options)
    plot.update(styles=SHRINK)
    for axis in plot.axis:
        paint(workbench, axis, major_label_text_color="muted", axis_label_text_color="text")
    return paint(workbench, plot, background_fill_color="surface", border_fill_color="surface")


def paint[Painted: Model](workbench: Workbench, model: Painted, **roles: str) -> Painted:
    """Keep a model's colours in step with the theme, as in `paint(workbench, glyph, line_color="accent")`."""
    alive = weakref.ref(model)  # views replace their glyphs, and the old ones must be free to go

    def apply(*_: object) -> None:
        if (target := alive()) is None:
            workbench.param.unwatch(watcher)
        else:
            target.update(**{name: getattr(colours(workbench.dark), role) for name, role in roles.items()})

    watcher = workbench.param.watch(apply, "dark")
    apply()
    return model


def material() -> dict[str, Any]:
    """The same colours for Material widgets. The page also publishes them to CSS, as --mui-palette-*."""
    return {
        name: {
            "palette": {
                "primary": {"main": each.accent, "contrastText": each.surface},
                "secondary": {"main": each.validation},
                "warning": {"main": each.validation},
                "success": {"main": each.good},
                "error": {"main": each.bad},
                "background": {"default": each.page, "paper": each.surface},
                "text": {"primary": each.text, "secondary": each.muted},
                "divider": each.line,
            },
            "shape": {"borderRadius": 8},
            "typography": {"fontFamily": FONT, "button": {"textTransform": "none"}},
        }
        for name, each in (("light", LIGHT), ("dark", DARK))
    }
