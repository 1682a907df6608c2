"""A language model reading a text: what it expects next, what surprises it, and where it looks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gradiator.graph import Array
from gradiator.nn import CausalSelfAttention
from gradiator.training.generation import fitted, padded, text_of
from gradiator.training.run import Run
from gradiator.training.step import Step
from gradiator.val import Val


@dataclass(frozen=True, eq=False)
class Reading:
    batch: int  # the weights are those after this many updates
    pieces: tuple[str, ...]  # the text of each of the n tokens
    losses: Array  # [n]: −ln of the probability that each token was given; NaN for the first, which nothing predicts
    probabilities: Array  # [n, vocabulary]: of the token after each
    attention: dict[str, Array]  # by layer, [heads, n, n]: how much each token (row) takes from each other (column)
    vocabulary: tuple[str, ...]
    notice: str  # what was left out of the text

    def likeliest(self, count: int = 10, after: int = -1) -> list[tuple[str, float]]:
        """The best guesses for the token after the last one, or after another, with their probabilities."""
        chances = self.probabilities[after]
        return [(self.vocabulary[token], float(chances[token])) for token in np.argsort(-chances)[:count]]


def reading_of(run: Run, prompt: str, completion: str = "") -> Reading:
    """Send a text through the present weights. A run on pairs gets its prefix and separator around the prompt."""
    data = text_of(run)
    tokens, notice = fitted(data, prompt, completion)
    arrays, count = run.look(read_tokens, given={"inputs": padded(tokens, data.input_shape[0])}), len(tokens)
    log_p = arrays["log p"][:count, : data.classes]
    return Reading(
        batch=run.batch,
        pieces=tuple(data.class_names[token] for token in tokens),
        losses=np.concatenate([[np.nan], -log_p[np.arange(count - 1), tokens[1:]]]),
        probabilities=np.exp(log_p),
        attention={name: arrays[name][:, :count, :count] for name in run.recipe.layers if name in arrays},
        vocabulary=data.class_names,
        notice=notice,
    )


def read_tokens(step: Step) -> dict[str, Val]:
    picked = {"log p": step.outputs[0].log_softmax(-1)}
    for name, layer in step.recipe.layers.items():
        if isinstance(layer, CausalSelfAttention) and f"{name}.weights" in step.layers:
            picked[name] = step.layers[f"{name}.weights"][0]
    return picked
