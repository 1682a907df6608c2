"""Writing text with a language model: score the next token, draw one, add it to the text, and repeat."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING

import numpy as np

from gradiator.data.text import TextDataset, left_out
from gradiator.graph import INT, Array
from gradiator.training.arguments import whole_number
from gradiator.training.step import Step
from gradiator.val import Val

if TYPE_CHECKING:
    from gradiator.training.run import Run


class Generation:
    """A text that is being written. Between two calls of `advance`, the run is free to train or to pause.

    A low `temperature` favours likely tokens, and 0 always takes the likeliest. `top_k` keeps only that many of the
    likeliest, and `top_p` only as many as it takes to reach that probability.
    """

    def __init__(
        self,
        run: Run,
        prompt: str = "",
        tokens: int = 200,
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int = 0,
    ) -> None:
        if not 0 <= temperature < math.inf:
            raise ValueError(f"temperature must be 0 or more, not {temperature}.")
        if top_p is not None and not 0 < top_p <= 1:
            raise ValueError(f"top_p must be above 0 and at most 1, not {top_p}.")
        self._run, self._data, self._wanted = run, text_of(run), whole_number("The number of tokens", tokens, 0)
        self._choice = temperature, None if top_k is None else whole_number("top_k", top_k, 1), top_p
        self._random = np.random.RandomState(whole_number("seed", seed, 0))
        self._start, self.notice = fitted(self._data, prompt)  # the notice says what was left out of the prompt
        self.tokens: list[int] = []
        self.batches = (run.batch, run.batch)  # whose weights wrote the first and the last token
        self.done = not tokens

    @property
    def text(self) -> str:
        """What has been written so far, without the prompt."""
        return self._data.tokenizer.decode(self.tokens)

    def advance(self, seconds: float = 0.01) -> Generation:
        """Write at least one more token, and go on for about that long."""
        deadline, context = time.perf_counter() + seconds, self._data.input_shape[0]
        while not self.done:
            seen = (self._start + self.tokens[-context:])[-context:]
            given = {"inputs": padded(seen, context), "place": np.array([len(seen) - 1], INT)}
            chances = probabilities(self._run.look(next_scores, given=given)["scores"], *self._choice)
            token = int(self._random.choice(len(chances), p=chances))
            self.batches = (self.batches[0] if self.tokens else self._run.batch, self._run.batch)
            self.tokens += [] if token == self._data.end else [token]
            self.done = token == self._data.end or len(self.tokens) == self._wanted
            if time.perf_counter() > deadline:
                break
        return self


def next_scores(step: Step) -> dict[str, Val]:
    """The text is padded to the whole context, so that one program serves for every length."""
    # A model may score more tokens than the tokenizer has.
    return {"scores": step.outputs[0][step.batch["place"]][0, : step.recipe.data.classes]}


def probabilities(scores: Array, temperature: float = 1, top_k: int | None = None, top_p: float | None = None) -> Array:
    """The chance with which each token is drawn."""
    scores = np.nan_to_num(scores).astype(float)
    likeliest = np.argsort(-scores, kind="stable")[: top_k if temperature else 1]
    with np.errstate(over="ignore"):
        weights = np.exp((scores[likeliest] - scores.max()) / (temperature or 1))
    if top_p is not None:
        weights[np.cumsum(weights) - weights >= top_p * weights.sum()] = 0
    chances = np.zeros(len(scores))
    chances[likeliest] = weights / weights.sum()
    return chances


def text_of(run: Run) -> TextDataset:
    if not isinstance(run.data, TextDataset):
        raise ValueError(f"This needs a run that learns from text, but this one learns from {run.data.name}.")
    return run.data


def fitted(data: TextDataset, prompt: str, completion: str = "") -> tuple[list[int], str]:
    """As many tokens as the model can see at once, and a sentence about whatever it cannot."""
    tokens, context = data.encode_prompt(prompt) + data.tokenizer.encode(completion), data.input_shape[0]
    notices = [left_out(unknown)] if (unknown := data.tokenizer.unknown(prompt + completion)) else []
    if len(tokens) > context:
        notices.append(f"The model sees only the last {context} of these {len(tokens):,} tokens.")
    return tokens[-context:], " ".join(notices)


def padded(tokens: list[int], context: int) -> Array:
    return np.array([tokens + [0] * (context - len(tokens))], INT)
