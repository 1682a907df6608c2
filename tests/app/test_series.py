import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gradiator_app import series


@given(st.integers(0, 50_000), st.integers(1, 50_000), st.integers(0, 99))
def test_few_points_are_sent_and_they_keep_the_ends_and_every_extreme(start, length, seed):
    stop = start + length
    values = np.random.default_rng(seed).normal(size=stop + 10)
    places = series.extremes(values, start, stop)
    assert len(places) <= series.MOST_POINTS + 6 and (np.diff(places) > 0).all()
    assert (places[0], places[-1]) == (start, stop - 1)
    assert (values[places].min(), values[places].max()) == (values[start:stop].min(), values[start:stop].max())


def test_old_points_stay_put_while_the_series_grows():
    values = np.random.default_rng(0).normal(size=7000)
    before, after = series.extremes(values, 0, 6000), series.extremes(values, 0, 7000)
    np.testing.assert_array_equal(before[before < 5900], after[after < 5900])


@given(st.integers(1, 400), st.integers(0, 99))
def test_the_running_mean_leaves_out_gaps(window, seed):
    random = np.random.default_rng(seed)
    values = np.where(random.random(300) < 0.2, np.nan, random.normal(size=300)).astype(np.float32)
    places = np.flatnonzero(random.random(300) < 0.1)
    wanted = [np.nan if np.isnan(values[at]) else np.nanmean(values[max(at + 1 - window, 0) : at + 1]) for at in places]
    np.testing.assert_allclose(series.trailing_mean(values, places, window), wanted, atol=1e-5)


def test_a_huge_early_loss_does_not_spoil_later_means():
    values = np.array([1e30, *[0.5] * 99], np.float32)
    np.testing.assert_allclose(series.trailing_mean(values, np.arange(100), 5)[5:], 0.5)


@given(st.lists(st.floats(width=32), max_size=5), st.booleans())
def test_an_axis_holds_every_value_that_it_can_show(values, log):
    low, high = series.limits(np.array(values), log)
    assert np.isfinite([low, high]).all() and low < high and (low > 0 or not log)
    assert all(low <= value <= high for value in values if np.isfinite(value) and (value > 0 or not log))


@pytest.mark.parametrize(("value", "rounded"), [(1, 1), (1.1, 2), (3, 5), (51, 100), (0.03, 0.05)])
def test_round_up(value, rounded):
    assert series.round_up(value) == pytest.approx(rounded)
