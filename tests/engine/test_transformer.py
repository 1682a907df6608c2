"""The GPT: against PyTorch, and the promises of its attention."""

import numpy as np
import pytest

import gradiator as gr
from gradiator import Val, nn, optim
from gradiator.nn import functional as F
from gradiator.nn.transformer import rotate
from tests.engine.cases import GPT_LABELS, GPT_SIZE, GPT_TOKENS, GPTS, gpt_weights, normal
from tests.engine.support import assert_close
from tests.engine.test_against_pytorch import recorded


def gpt(name, device):
    model = nn.GPT(**GPT_SIZE, **GPTS[name])
    model.load_state_dict(gpt_weights(model), strict=False)
    return model.to(device)


@pytest.mark.parametrize("name", GPTS)
def test_scores_loss_and_gradients_match_pytorch(name, device):
    model, theirs = gpt(name, device), recorded(f"gpt {name}")
    scores = model(Val(GPT_TOKENS, device=device))
    loss = F.cross_entropy(scores.mT, GPT_LABELS)
    loss.backward()
    ours = {"loss": loss, "scores": scores, **{key: each.grad for key, each in model.named_parameters()}}
    assert ours.keys() == theirs.keys()
    for key, each in ours.items():
        assert_close(each.numpy(), theirs[key], what=key)


@pytest.mark.parametrize("name", GPTS)
def test_a_compiled_step_matches_pytorch(name, device):
    model, theirs = gpt(name, device), recorded(f"gpt {name}")
    before, data = model.state_dict(), gr.Dataset(GPT_TOKENS, GPT_LABELS, validation=0)
    run = gr.Run(model, data, optim.SGD(model.parameters(), lr=1), device=device)
    run.step()
    assert_close(run.history["loss"][0], theirs["loss"])
    for key, each in model.named_parameters():
        assert_close(before[key] - each.numpy(), theirs[key], what=key)


@pytest.mark.parametrize("name", GPTS)
def test_a_later_token_never_changes_an_earlier_score(name, device):
    model, places = gpt(name, device), GPT_TOKENS.shape[1]
    rows = (GPT_TOKENS[0] + np.eye(places + 1, places, dtype=int)) % 7  # row n differs from the last at place n
    *changed, original = (model(Val(row[None], device=device)).numpy()[0] for row in rows)
    for place, scores in enumerate(changed):
        np.testing.assert_array_equal(scores[:place], original[:place])
        assert (scores[place:] != original[place:]).any(1).all()


def test_rotary_products_depend_only_on_distance():
    queries, keys = (rotate(Val(np.tile(normal(8, seed=seed), (6, 1)))).numpy() for seed in (0, 1))
    products = queries @ keys.T
    assert_close(products[1:, 1:], products[:-1, :-1])
    assert len(set(products[:, 0].round(3))) == 6


def test_bad_sizes_and_tokens_are_named():
    with pytest.raises(ValueError, match="width of 10 cannot be divided into 4 heads"):
        nn.GPT(7, 6, 1, 4, 10)
    with pytest.raises(gr.ShapeError, match="at most 6"):
        gpt("as nanoGPT", "numpy")(np.zeros((1, 7), int))
    with pytest.raises(IndexError, match="Index 7"):
        gpt("as nanoGPT", "numpy")(np.array([[7]]))
