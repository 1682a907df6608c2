"""Writing with a language model, and watching it read."""

import numpy as np
import pytest

import gradiator as gr
from gradiator import nn, optim
from gradiator.training.generation import probabilities
from gradiator.training.views.text import reading_of

LINE = "abcdefghijk\n"


def start(device="numpy", steps=0, tokenizer="characters"):
    gr.manual_seed(0)
    data = gr.TextDataset(LINE * 20, tokenizer, context=8)
    model = nn.GPT(data.classes, 8, layers=2, heads=2, width=16)
    run = gr.Run(model, data, optim.Adam(model.parameters(), lr=0.02), 8, device="numpy", validate_every=0)
    run.step(steps)
    # A software adapter takes minutes to compile the training step, so another device only gets the weights.
    return run if device == "numpy" else gr.Run(model, data, optim.SGD(model.parameters()), device=device)


def test_it_writes_what_it_learnt_far_beyond_its_context(device):
    assert start(device, 60).generate("abc", 30, temperature=0) == (LINE * 3)[3:33]


def test_the_seed_fixes_the_text_whether_written_at_once_or_token_by_token():
    run = start()
    generation, lengths = gr.Generation(run, "a", 20, seed=3), []
    while not generation.done:
        lengths.append(len(generation.advance(0).text))
    assert lengths == list(range(1, 21))
    assert generation.text == run.generate("a", 20, seed=3) != run.generate("a", 20, seed=4)


def test_writing_between_batches_changes_no_batch():
    run, untouched = start(), start(steps=6)
    generation = gr.Generation(run, "a", 6)
    while not generation.done:
        run.step()
        generation.advance(0)
    assert generation.batches == (1, 6)
    assert run.history["loss"].tolist() == untouched.history["loss"].tolist()


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({}, [2, 5, 3]),
        ({"temperature": 0.5}, [4, 25, 9]),
        ({"temperature": 0}, [0, 1, 0]),
        ({"temperature": 1e-320}, [0, 1, 0]),
        ({"top_k": 2}, [0, 5, 3]),
        ({"top_k": 99, "top_p": 1}, [2, 5, 3]),
        ({"top_p": 0.6}, [0, 5, 3]),
        ({"top_p": 0.01}, [0, 1, 0]),
    ],
)
def test_chances(options, weights):
    np.testing.assert_allclose(probabilities(np.log([0.2, 0.5, 0.3]), **options), np.divide(weights, sum(weights)))


def test_awkward_prompts():
    run = start(steps=60)
    with pytest.warns(UserWarning, match="no token for 'é🙂'"):
        assert run.generate("aéb🙂", 3, temperature=0) == "cde"
    with pytest.warns(UserWarning, match="only the last 8 of these 1,202"):
        assert run.generate(LINE * 100 + "ab", 3, temperature=0) == "cde"
    assert (run.generate("", 3, temperature=0), run.generate("a", 0)) == ("abc", "")


@pytest.mark.parametrize("option", [{"temperature": -1}, {"top_k": 0}, {"top_p": 0}, {"seed": -1}, {"tokens": 1.5}])
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        start().generate("a", **option)


def test_a_classifier_cannot_write():
    with pytest.raises(ValueError, match="learns from text"):
        gr.Experiment.load("spiral").start("numpy").generate()


def test_a_reading(device):
    reading = reading_of(start(device, 60), "abcj")
    assert reading.pieces == tuple("abcj") and reading.likeliest(1, after=2)[0][0] == "d"
    assert np.isnan(reading.losses[0]) and reading.losses[1:3].max() < 0.1 and reading.losses[3] > 3
    assert list(reading.attention) == ["blocks.0.attention", "blocks.1.attention"]
    for maps in reading.attention.values():
        np.testing.assert_allclose(maps.sum(-1), np.ones((2, 4)), rtol=1e-5)
        assert not np.triu(maps, 1).any()


@pytest.mark.parametrize("tokenizer", ["characters", "bpe"])
def test_a_file_keeps_the_tokenizer(tmp_path, tokenizer):
    run = start(steps=3, tokenizer=tokenizer)
    run.save(tmp_path / "a.gradiator")
    assert gr.Run.load(tmp_path / "a.gradiator", "numpy").generate("ab", 20) == run.generate("ab", 20)
