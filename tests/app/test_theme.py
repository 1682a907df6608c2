import itertools

import numpy as np
import pytest

from gradiator_app import theme
from gradiator_app.runs.colours import RUN_COLOURS


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = np.frombuffer(bytes.fromhex(colour[1:7]), np.uint8) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


@pytest.mark.parametrize("colours", [theme.LIGHT, theme.DARK])
def test_all_text_meets_wcag_aa(colours):
    for ink, ground in itertools.product(("text", "muted", "accent", "validation", "good", "bad"), ("page", "surface")):
        darker, lighter = sorted(luminance(getattr(colours, role)) for role in (ink, ground))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, f"{ink} on {ground}"


@pytest.mark.parametrize("dark", [False, True])
def test_the_colours_of_runs_meet_wcag_aa(dark):
    for colour in RUN_COLOURS:
        darker, lighter = sorted(map(luminance, (colour.on(dark), theme.colours(dark).surface)))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, colour.name


def test_zero_is_the_lightest_colour_of_the_diverging_scale():
    scale = theme.diverging(3)
    assert (scale.low, scale.high) == (-3, 3)
    assert np.argmax([luminance(colour) for colour in scale.palette]) == len(scale.palette) // 2
