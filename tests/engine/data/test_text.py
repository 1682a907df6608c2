"""Plain text and pairs, from a file's bytes to rows of tokens."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradiator as gr
from gradiator import nn, optim
from gradiator.data.text import END
from gradiator.nn import functional as F

STORY = "Zoë’s café – “où est le thé?” she asked.\nNobody knew.\n" * 6


def pairs(tmp_path, *lines, **options):
    path = tmp_path / "pairs.jsonl"
    path.write_text("\n".join(each if isinstance(each, str) else json.dumps(each) for each in lines))
    return gr.load_dataset(path, **{"validation": 0, **options})


def in_words(data):
    """For each training row, all that the model is given, and what it must predict."""
    rows = zip(data.train["inputs"], data.train["labels"], strict=True)
    decode = data.tokenizer.decode
    return [(decode(x[: np.flatnonzero(y >= 0)[-1] + 1]), decode(y[y >= 0])) for x, y in rows]


@given(st.integers(40, 300), st.integers(2, 20), st.floats(0.06, 0.4))
def test_validation_predicts_each_token_of_the_end_once_and_training_sees_none(length, context, share):
    data = gr.TextDataset("".join(chr(300 + n) for n in range(length)), context=context, validation=share)
    cut, held = int(length * (1 - share)), data.validation["labels"]  # token n stands at place n
    assert held[held >= 0].tolist() == list(range(cut + 1, length))
    assert data.train["labels"].max() == cut - 1
    for columns in (data.train, data.validation):
        assert ((columns["labels"] == columns["inputs"] + 1) | (columns["labels"] == -100)).all()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_text_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (path := tmp_path / "STORY.TXT").write_text(STORY, encoding, newline=newline)
    assert gr.load_dataset(path).corpus.text == STORY


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"", "has 0 tokens"), (b"short" * 10, "45 tokens for training.*context of 64"), (b"PK\3\4\0\0" * 50, "not text")],
)
def test_an_unusable_text_is_explained(tmp_path, content, words):
    (path := tmp_path / "a.txt").write_bytes(content)
    with pytest.raises(gr.DataError, match=words):
        gr.load_dataset(path)


def test_bpe_shortens_its_own_text_and_can_write_any_other():
    tokenizer = gr.TextDataset(STORY, "bpe", vocab_size=280, context=8).tokenizer
    assert tokenizer.size == 280 and len(tokenizer.encode(STORY)) < 0.8 * len(STORY)
    assert tokenizer.decode(tokenizer.encode(" 数学 🙂\t")) == " 数学 🙂\t"


def test_only_completions_count_in_each_style_of_line(tmp_path):
    data = pairs(
        tmp_path,
        {"prompt": "a", "completion": "long one"},
        "",
        {"query": "why", "response": 42, "id": 7},
        '{"source": "x\u2028y", "target": ""}',
        {"type": "agent:idle", "payload": {}},
        {"type": "tool:execute", "payload": {"tool": "add", "args": {"a": [1, 2]}, "output": "3"}},
        prefix="Q:",
        separator="|",
    )
    call = 'tool:add\nargs:{"a":[1,2]}\nresult:"3"'
    assert in_words(data) == [
        ("Q:a|long one", "long one" + END),
        ("Q:why|42", "42" + END),
        ("Q:x\u2028y|", END),
        ("Q:call add|" + call, call + END),
    ]
    assert data.notes == ["Lines passed over, as they are events but not tool calls: 1."]


def test_keys_can_be_named_and_long_pairs_keep_their_completion(tmp_path):
    lines = {"en": "abcdefghijk", "de": "XY"}, {"en": "ab", "de": "ABCDEFGHIJK"}
    data = pairs(tmp_path, *lines, prompt_key="en", completion_key="de", context=7, separator="=")
    assert in_words(data) == [("hijk=XY", "XY" + END), ("ab=ABCD", "ABCDE")]
    assert data.notes == ["Pairs cut to fit the context of 7 tokens: 2."]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"prompt": "a", ', "not JSON"),
        ("[1]", "one JSON object"),
        pytest.param("[" * 2_000_000, "nested too deeply", id="endless nesting"),
        ({"prompt": "a", "type": "x"}, "needs the keys 'prompt' and 'completion'"),
        ({"prompt": "a", "completion": None}, "'completion' is null"),
        ({"type": "tool:execute"}, "payload"),
    ],
    ids=range(6),
)
def test_a_bad_line_is_named(tmp_path, line, words):
    with pytest.raises(gr.DataError, match=rf"pairs\.jsonl, line 3: .*{words}"):
        pairs(tmp_path, {"prompt": "a", "completion": "b"}, "", line)


def test_scores_are_means_over_tokens_but_exact_answers_over_rows(tmp_path):
    lines = [{"prompt": "a", "completion": ""}] * 128 + [{"prompt": "b", "completion": "abba" * 3}] * 20
    data, model = pairs(tmp_path, *lines), nn.Embedding(4, 4)
    model.weight.assign(np.tile([2.0, 0, 1, 0], (4, 1)))  # it always expects the end
    run = gr.Run(model, data, optim.SGD(model.parameters()), device="numpy", metrics={"exact": gr.tasks.exact_match})
    loss = F.cross_entropy(model(data.train["inputs"]).mT, data.train["labels"]).item()
    assert run.evaluate("train") == pytest.approx({"loss": loss, "accuracy": 148 / 388, "exact": 128 / 148})
