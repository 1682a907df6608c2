import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradiator_app.pictures.atlas import EMPTY, Atlas, fitted
from gradiator_app.pictures.flow_layout import MOST_VALUES, Needs, lay_out
from gradiator_app.pictures.flow_words import short

CNN = [Needs((1, 28, 28)), Needs((8, 28, 28), 2), Needs((8, 14, 14)), Needs((16, 14, 14), 2), Needs((10,))]
SHAPES = st.one_of(st.tuples(st.integers(1, 5000)), st.lists(st.integers(1, 70), max_size=4).map(tuple))
quick = settings(max_examples=25, derandomize=True, deadline=None)


def test_channels_run_across_with_a_gap_between_them():
    picture = Atlas((3, 1, 2), 3, 1, 2, columns=2).picture(np.arange(6.0).reshape(3, 1, 2))
    gap = np.nan
    np.testing.assert_array_equal(picture, [[0, 1, gap, 2, 3], [gap] * 5, [4, 5, gap, gap, gap]])


def test_units_run_down():
    assert Atlas((5,), 5, 1, 1, columns=2).places.tolist() == [[0, 3], [1, 4], [2, EMPTY]]


@quick
@given(SHAPES, st.integers(20, 400), st.integers(20, 400))
def test_an_atlas_shows_each_number_once_or_says_which_part(shape, width, height):
    atlas = fitted(shape, width, height, most_values=20_000)
    places = atlas.places[atlas.places != EMPTY]
    assert len(set(places.tolist())) == len(places) <= 20_000
    assert (len(places) == math.prod(shape)) == (atlas.part == "")
    assert atlas.scale_in(width, height) >= 1


@quick
@given(
    st.lists(st.builds(Needs, SHAPES, st.integers(1, 2), st.just(0)), min_size=2, max_size=14), st.integers(800, 1900)
)
def test_cards_stay_apart_and_inside_the_room_with_square_pixels(needs, width):
    layout = lay_out(needs, 160, width, 320)
    boxes = [*(card.box for card in layout.cards), layout.ending]
    assert boxes[0].left >= 0 and boxes[-1].right <= width + 1
    assert all(before.right < after.left for before, after in itertools.pairwise(boxes))
    slots = [(card, slot) for card in layout.cards for slot in card.slots]
    assert sum((slot.atlas.places != EMPTY).sum() for _, slot in slots) <= MOST_VALUES
    for card, (_, picture, atlas, is_rows) in slots:
        assert card.box.left <= picture.left and picture.right <= card.box.right and picture.bottom <= 320
        assert is_rows or picture.width / atlas.size[1] == pytest.approx(picture.height / atlas.size[0])


@pytest.mark.parametrize("room", [(1000, 320), (1000, 480), (1600, 320)])
def test_a_small_cnn_is_whole_and_its_channels_keep_their_places(room):
    atlases = [card.slots[0].atlas for card in lay_out(CNN, 150, *room).cards]
    assert [each.part for each in atlases] == [""] * 5
    assert atlases[1].columns == atlases[2].columns


def test_every_layer_of_a_deep_stack_can_be_reached():
    needs = [Needs((2,)), *[Needs((8,), 2)] * 30]
    start, end = lay_out(needs, 150, 1000, 320), lay_out(needs, 150, 1000, 320, first=99)
    assert start.first == 0 and 5 < start.count < 30
    assert (end.first + end.count, end.count) == (30, start.count)


def test_numbers_are_short_and_a_tiny_one_is_not_zero():
    written = [short(each) for each in (0, -0.456, 9.996, 123.4, 3e-7, 2.4e12, math.nan)]
    assert written == ["0", "−0.46", "10.0", "123", "3e−7", "2e12", "nan"]
