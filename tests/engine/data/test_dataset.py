"""How a Dataset splits, stores and checks its rows."""

import numpy as np
import pytest

import gradiator as gr
from gradiator import nn
from tests.engine.training.runs import make_run

ROWS, LABELS = np.arange(100.0)[:, None], np.repeat([0, 1, 2], [70, 20, 10])


def test_the_split_is_seeded_fair_to_each_class_and_loses_no_row():
    first, again, other = (gr.Dataset(ROWS, LABELS, 0.2, seed) for seed in (0, 0, 1))
    assert np.bincount(first.validation["labels"]).tolist() == [14, 4, 2]
    rows, labels = (np.concatenate([first.train[key], first.validation[key]]) for key in ("inputs", "labels"))
    assert sorted(rows[:, 0]) == list(range(100))
    assert (LABELS[rows[:, 0].astype(int)] == labels).all()
    assert first.train["inputs"].tolist() == again.train["inputs"].tolist() != other.train["inputs"].tolist()


@pytest.mark.parametrize(
    ("rows", "share", "sizes"), [(3, 0.01, (2, 1)), (3, 0.99, (1, 2)), (1, 0.5, (1, 0)), (3, 0, (3, 0))]
)
def test_tiny_sets_keep_a_row_on_each_side(rows, share, sizes):
    data = gr.Dataset(ROWS[:rows], validation=share)
    assert (len(data), data.size("validation")) == sizes


def test_it_keeps_a_copy_of_its_own():
    inputs = np.zeros((4, 1), np.float32)
    data = gr.Dataset(inputs, validation=0)
    inputs += 1
    assert not data.train["inputs"].any()


def test_pixels_stay_bytes_and_reach_the_model_between_0_and_1(device):
    pixels = np.arange(0, 256, 17, dtype=np.uint8)[1:].reshape(5, 1, 1, 3)
    data = gr.Dataset(pixels, pixels.sum((1, 2, 3)) / 255, validation=0)
    model = nn.Sequential(nn.Flatten(), nn.Linear(3, 1, bias=False))
    model[1].weight.assign(np.ones((1, 3)))
    run = make_run(model, data, device)
    assert data.train["inputs"].dtype == np.uint8
    assert run.evaluate("train")["loss"] < 1e-10
    np.testing.assert_allclose(run.predict(pixels)[:, 0], data.train["labels"], rtol=1e-6)


def test_new_rows_keep_their_fractions_when_the_training_rows_were_whole_numbers():
    run = make_run(nn.Linear(1, 1, bias=False), gr.Dataset([[1], [2]], [0.5, 1.5], validation=0))
    assert run.predict([[0.5]])[0, 0] == pytest.approx(run.model.weight.item() / 2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((ROWS, LABELS[:5]), r"\(100, 1\).*\(5,\)"),
        (([], []), "at least one row"),
        (([[1, 2], [3]], [0, 1]), "equally long rows"),
        ((ROWS[:2], ["cat", "dog"]), "labels must be an array of numbers"),
        (([[1.0], [np.nan]], [0, 1]), "Row 1 of the inputs"),
        (([[1.0], [2.0]], [1e39, 0]), "Row 0 of the labels"),
        ((ROWS, LABELS, 1), "below 1"),
        ((ROWS, LABELS, (ROWS,)), "pair"),
        ((ROWS, LABELS, (ROWS, None)), "both"),
        ((ROWS, LABELS, (np.ones((3, 2)), [0, 1, 2])), r"\(100, 1\).*\(3, 2\)"),
        ((ROWS, LABELS, (ROWS, LABELS / 2)), "int32.*float32"),
    ],
)
def test_bad_data_is_explained(arguments, words):
    with pytest.raises(ValueError, match=words):
        gr.Dataset(*arguments)
