import itertools

import numpy as np
import pytest

from gradiator_app import theme
from gradiator_app.pictures.health_picture import INKS
from gradiator_app.pictures.neuron_picture import EDGE_COLOURS
from gradiator_app.pictures.regions import class_colour
from gradiator_app.runs.colours import RUN_COLOURS
from gradiator_app.theme import contrast, luminance


@pytest.mark.parametrize("colours", [theme.LIGHT, theme.DARK])
def test_all_text_meets_wcag_aa(colours):
    for ink, ground in itertools.product(("text", "muted", "accent", "validation", "good", "bad"), ("page", "surface")):
        assert contrast(getattr(colours, ink), getattr(colours, ground)) >= 4.5, f"{ink} on {ground}"


@pytest.mark.parametrize("dark", [False, True])
def test_the_colours_of_runs_meet_wcag_aa(dark):
    for colour in RUN_COLOURS:
        assert contrast(colour.on(dark), theme.colours(dark).surface) >= 4.5, colour.name


def test_zero_is_the_lightest_colour_of_the_diverging_scale():
    assert np.argmax([luminance(colour) for colour in theme.DIVERGING]) == len(theme.DIVERGING) // 2


def test_a_number_is_legible_on_any_colour_of_the_diverging_scale():
    for share, ground in zip(np.linspace(-1, 1, len(theme.DIVERGING)), theme.DIVERGING, strict=True):
        assert contrast(theme.ink_on_diverging(share), ground) >= 4.5, share


@pytest.mark.parametrize("dark", [False, True])
def test_the_lines_and_points_of_plots_reach_three_to_one(dark):
    for ink in (*map(class_colour, range(100)), *INKS[dark], *EDGE_COLOURS[dark]):
        for ground in theme.colours(dark)[:2]:
            assert contrast(ink, ground) >= 3, f"{ink} on {ground}"
