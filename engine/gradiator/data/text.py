"""`TextDataset`: rows of tokens, in which the label of each token is the one that follows it."""

from __future__ import annotations

import functools
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, TypedDict

import numpy as np

from gradiator.data.corpus import Corpus, Pair
from gradiator.data.dataset import Columns, DataError, Dataset, check_share
from gradiator.data.plain import checked
from gradiator.data.tokens import BytePairs, Characters, Tokenizer
from gradiator.graph import BYTE, INT, Array
from gradiator.nn.losses import IGNORED

TOKENIZERS = ("characters", "bpe")
END = "\x03"  # ASCII's "end of text", which closes each completion
LONGEST_CONTEXT = 2048
TOKENS_WANTED = 1_600_000  # in all training windows together: those of a shorter text overlap to make it up
MOST_TOKENS = 50_000_000


@dataclass(frozen=True)
class TextOptions:
    validation: float = 0.1
    seed: int = 0  # picks the pairs that are held back
    context: int = 64  # the longest row, in tokens
    vocab_size: int = 512  # for BPE
    prefix: str = ""  # before each prompt
    separator: str = "\n"  # between a prompt and its completion
    prompt_key: str = ""
    completion_key: str = ""

    def __post_init__(self) -> None:
        check_share(self.validation)
        if not isinstance(self.context, int) or not 2 <= self.context <= LONGEST_CONTEXT:
            raise DataError(f"context must be a whole number from 2 to {LONGEST_CONTEXT}, not {self.context!r}.")
        if not 0 <= self.seed < 2**32:
            raise DataError(f"seed must be a whole number from 0 up, not {self.seed}.")
        if bool(self.prompt_key) != bool(self.completion_key):
            raise DataError("Give both prompt_key and completion_key, or neither.")


_Described = TypedDict(
    "_Described", {"name": str, "tokenizer": dict[str, str], "has pairs": bool, "options": TextOptions}
)


class TextDataset(Dataset):
    """Plain text is cut into windows, and its end is held back for validation. Pairs get a row each.

    `tokenizer` is "characters", "bpe", or that of another TextDataset. The options are those of TextOptions.
    """

    def __init__(self, text: str | Corpus, tokenizer: str | Tokenizer = "characters", **options: Any) -> None:
        self.corpus = Corpus("Your text", text) if isinstance(text, str) else text
        self.options = TextOptions(**options)
        self.notes: list[str] = []
        rows = self._from_pairs(tokenizer) if self.corpus.has_pairs else self._from_plain_text(tokenizer)
        super().__init__(*rows, self.options.seed, name=self.corpus.name, class_names=self.tokenizer.pieces)

    @functools.cached_property
    def end(self) -> int | None:
        """The token that closes a completion. A tokenizer that was made for plain text has to use a new line."""
        return next(iter(self.tokenizer.encode(END + "\n")), None) if self.corpus.has_pairs else None

    def encode_prompt(self, prompt: str) -> list[int]:
        """A prompt as the model met them in training. It is never empty, as the model needs a token to start from."""
        if self.corpus.has_pairs:
            prompt = self.options.prefix + prompt.removesuffix(self.options.separator) + self.options.separator
        return self.tokenizer.encode(prompt) or self.tokenizer.encode("\n") or [0]

    def _from_plain_text(self, tokenizer: str | Tokenizer) -> tuple[Array, Array, Any]:
        text, context, share = self.corpus.text, self.options.context, self.options.validation
        cut = int(len(text) * (1 - share))
        self._take(tokenizer, text, [text[:cut]])
        train, held = (np.array(self.tokenizer.encode(part), INT) for part in (text[:cut], text[cut:]))
        if len(train) <= context or (share and len(held) < 2):
            raise DataError(
                f"{self.corpus.name} is too short: it has {len(train):,} tokens for training and {len(held):,} for "
                f"validation, and a context of {context} needs {context + 1} and 2. Add text, or shorten the context."
            )
        windows = _windows(train, context, min(max(len(train) * context // TOKENS_WANTED, 1), context))
        if not share:
            return *_shifted(windows), 0
        filled = np.pad(held, (0, -(len(held) - 1) % context), constant_values=IGNORED)
        return *_shifted(windows), _shifted(_windows(filled, context, context))

    def _from_pairs(self, tokenizer: str | Tokenizer) -> tuple[Array, Array, Any]:
        options = self.options
        pairs, others = self.corpus.pairs((options.prompt_key, options.completion_key) if options.prompt_key else None)
        if len(pairs) * len(options.prefix + options.separator) > MOST_TOKENS:
            raise DataError(
                f"{self.corpus.name} makes over {MOST_TOKENS:,} tokens. Use fewer pairs or a shorter prefix."
            )
        texts = [options.prefix + prompt + options.separator + completion for prompt, completion in pairs]
        self._take(tokenizer, "".join(texts), texts, END)
        rows = [self._fitted(pair) for pair in pairs]
        width = max(len(tokens) for tokens, _, _ in rows)
        if len(rows) * width > MOST_TOKENS:
            raise DataError(f"{self.corpus.name} makes over {MOST_TOKENS:,} tokens. Use fewer pairs or less context.")
        table = np.full((len(rows), width), IGNORED, INT)
        for row, (tokens, _, _) in zip(table, rows, strict=True):
            row[: len(tokens)] = tokens
        inputs, labels = _shifted(table)
        # The model is not asked to predict the prompt.
        is_prompt = np.arange(1, width) < np.array([start for _, start, _ in rows])[:, None]
        if others:
            self.notes.append(f"Lines passed over, as they are events but not tool calls: {others:,}.")
        if shortened := sum(was_cut for _, _, was_cut in rows):
            self.notes.append(f"Pairs cut to fit the context of {options.context} tokens: {shortened:,}.")
        return inputs, np.where(is_prompt, IGNORED, labels), options.validation

    def _fitted(self, pair: Pair) -> tuple[list[int], int, bool]:
        """A pair's tokens, where its completion starts, and whether it was cut: the prompt's start goes first."""
        prompt, room = self.encode_prompt(pair.prompt), self.options.context + 1
        completion = [*self.tokenizer.encode(pair.completion), self.end or 0]
        kept = prompt[-max(room - len(completion), room // 2) :]
        return (kept + completion)[:room], len(kept), len(prompt) + len(completion) > room

    def _take(self, tokenizer: str | Tokenizer, text: str, learn_from: Sequence[str], extra: str = "") -> None:
        if isinstance(tokenizer, Tokenizer):
            self.tokenizer = tokenizer
        elif tokenizer == "bpe":
            printable = [each.encode(errors="ignore").decode() for each in learn_from]
            self.tokenizer = BytePairs.learnt_from(printable, self.options.vocab_size)
        elif tokenizer == "characters":
            self.tokenizer = Characters(text + extra)
        else:
            raise DataError(f"There is no tokenizer called {tokenizer!r}. Choose one of: {', '.join(TOKENIZERS)}.")
        if unknown := self.tokenizer.unknown(text):
            self.notes.append(left_out(unknown))

    # A file holds the text and the tokenizer, which are far smaller than the rows.

    def stored(self) -> Columns:
        return {"text": np.frombuffer(self.corpus.text.encode(errors="surrogatepass"), BYTE)}

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "tokenizer": self.tokenizer.describe(),
            "has pairs": self.corpus.has_pairs,
            "options": asdict(self.options),
        }

    @classmethod
    def restored(cls, arrays: Mapping[str, Array], described: Mapping[str, Any]) -> Dataset:
        about: _Described = checked(described, _Described, "data")
        try:
            text = arrays["text"].tobytes().decode(errors="surrogatepass")
        except UnicodeDecodeError:
            raise ValueError("its text is not UTF-8") from None
        corpus = Corpus(about["name"], text, about["has pairs"])
        return TextDataset(corpus, Tokenizer.restored(about["tokenizer"]), **asdict(about["options"]))


def left_out(unknown: str) -> str:
    return f"The model has no token for {reprlib.repr(unknown)}, which was left out."


def _windows(tokens: Array, context: int, stride: int) -> Array:
    return np.lib.stride_tricks.sliding_window_view(tokens, context + 1)[::stride]


def _shifted(rows: Array) -> tuple[Array, Array]:
    """Inputs and labels. Padding comes last, where no token that counts can attend to it, so any token will do."""
    return np.maximum(rows[:, :-1], 0), rows[:, 1:]
