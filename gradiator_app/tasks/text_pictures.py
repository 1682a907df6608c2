"""The pictures of the Text tab, and its line of scores."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from gradiator.data.dataset import EXACT
from gradiator.data.text import END
from gradiator.training.trainer import Status
from gradiator.training.views.text import Reading
from gradiator_app import theme
from gradiator_app.tasks.panels import Picture, panel, plain
from gradiator_app.tasks.writing import Example, Written
from gradiator_app.wording import moment
from gradiator_app.workbench import number

MOST_ATTENDED, GUESSES = 32, 10
VISIBLE = str.maketrans({" ": "␣", "\n": "↵", "\t": "⇥", END: "∎"})


def samples(written: Sequence[Written], examples: Sequence[Example]) -> Picture:
    entries = [
        {
            "label": f"{each.batch:,}",
            "parts": [_marked(example, text, each.done) for example, text in zip(examples, each.texts, strict=False)],
        }
        for each in written
    ]
    hint = (
        "What the weights of each batch make of the same prompts, which come from the held-back text if there is any."
    )
    return panel("samples", "Samples", hint, "by batch", entries=entries)


def _marked(example: Example, text: str, done: bool) -> dict[str, str]:
    is_right = text == example.answer
    tone = "" if example.answer is None or not done else "good" if is_right else "bad"
    return {
        "prompt": example.prompt.replace("\n", "↵"),
        "text": text.replace("\n", "↵") + {"good": " ✓", "bad": " ✗"}.get(tone, ""),
        "tone": tone,
        "hint": f"The right answer is {example.answer}" if tone else "",
    }


def continuation(prompt: str, reply: Written, notice: str) -> Picture:
    note = moment(reply.batch).lower() if reply.done else "writing…"
    hint = "The model draws one token from its probabilities, adds it to the text, and does so again."
    return panel("prose", "It writes", hint, note, 1.25, prompt=prompt, text=reply.texts[0], notice=notice)


def token_losses(reading: Reading, picked: int) -> Picture:
    hint = "How surprised the model is by each token: −ln of the probability it gave. Click one for what comes next."
    pieces = [each.translate(VISIBLE) for each in reading.pieces]
    guessing = math.log(len(reading.vocabulary))
    return panel(
        "tokens", "Loss of each token", hint, pieces=pieces, losses=plain(reading.losses), high=guessing, picked=picked
    )


def next_tokens(reading: Reading, picked: int) -> Picture:
    bars = [[piece.translate(VISIBLE), chance] for piece, chance in reading.likeliest(GUESSES, picked)]
    hint = "The model's probabilities for the token after the marked one, before temperature, top-k and top-p."
    return panel("bars", "Next token", hint, bars=bars)


def attention(reading: Reading, head: str) -> Picture:
    """`head` is a key of `heads`."""
    layer, _, place = head.rpartition("/")
    weights = reading.attention[layer][int(place), -MOST_ATTENDED:, -MOST_ATTENDED:]
    return panel(
        "heat",
        "Attention",
        "How much each token (row) takes from itself and each earlier one (column). A whole row adds up to 1.",
        pieces=[each.translate(VISIBLE) for each in reading.pieces[-MOST_ATTENDED:]],
        weights=plain(weights, 3),
        palette=theme.SEQUENTIAL[::8],
    )


def heads(reading: Reading) -> dict[str, str]:
    return {
        f"{name}/{head}": f"Block {block}, head {head + 1}"
        for block, (name, weights) in zip(itertools.count(1), reading.attention.items())
        for head in range(len(weights))
    }


def scores(status: Status) -> str:
    """The latest validation scores, or else the training ones, and the speed of the last few batches."""
    done = int(np.searchsorted(status.validation["batch"], status.batch, "right"))
    source, table, row = ("Validation", status.validation, done) if done else ("Training", status.history, status.batch)
    parts = []
    if row:
        parts.append(f"{source} perplexity {number(round(math.exp(min(table['loss'][row - 1], 80)), 2))}")
        if EXACT in table:
            parts.append(f"{table[EXACT][row - 1]:.1%} of answers exact")
    if status.batch and (seconds := np.median(status.history["seconds"][: status.batch][-20:])) > 0:
        tokens = status.run.settings.batch_size * status.run.data.input_shape[0]
        parts.append(f"trains on {tokens * (status.rate or 1 / seconds):,.0f} tokens a second")
    return " · ".join(parts)
