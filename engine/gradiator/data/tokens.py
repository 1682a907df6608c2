"""Tokenizers turn text into the numbers that a language model reads, and back."""

from __future__ import annotations

import abc
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

BYTES = 256


class Tokenizer(abc.ABC):
    size: int  # tokens are numbered from 0 to size − 1

    @abc.abstractmethod
    def encode(self, text: str) -> list[int]:
        """Characters that have no token are left out; `unknown` lists them."""

    @abc.abstractmethod
    def decode(self, tokens: Iterable[int]) -> str: ...

    @abc.abstractmethod
    def describe(self) -> dict[str, str]:
        """All that `restored` needs, as JSON."""

    def unknown(self, text: str) -> str:
        return ""

    @functools.cached_property
    def pieces(self) -> tuple[str, ...]:
        """The text of each token."""
        return tuple(self.decode([token]) for token in range(self.size))

    @staticmethod
    def restored(described: Mapping[str, Any]) -> Tokenizer:
        return BytePairs(described["bpe"]) if "bpe" in described else Characters(described["characters"])


class Characters(Tokenizer):
    """One token for each character that occurs in a text."""

    def __init__(self, text: str) -> None:
        self._alphabet = "".join(sorted(set(text)))
        self._tokens = {character: token for token, character in enumerate(self._alphabet)}
        self.size = len(self._alphabet)

    def encode(self, text: str) -> list[int]:
        return [self._tokens[character] for character in text if character in self._tokens]

    def decode(self, tokens: Iterable[int]) -> str:
        return "".join(self._alphabet[token] for token in tokens)

    def unknown(self, text: str) -> str:
        return "".join(sorted(set(text) - self._tokens.keys()))

    def describe(self) -> dict[str, str]:
        return {"characters": self._alphabet}


class BytePairs(Tokenizer):
    """Byte-pair encoding: start with a token for each byte, then keep merging the commonest pair into a new one."""

    def __init__(self, definition: str) -> None:
        """`definition` is the JSON of the `tokenizers` library."""
        import tokenizers

        try:
            self._inner = tokenizers.Tokenizer.from_str(definition)
        except Exception as error:  # it raises nothing more specific
            raise ValueError(f"the tokenizer cannot be read ({error})") from None
        self._definition, self.size = definition, self._inner.get_vocab_size()

    @classmethod
    def learnt_from(cls, texts: Sequence[str], size: int) -> BytePairs:
        """A short text may give fewer tokens than `size`."""
        from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

        if size < BYTES:
            raise ValueError(f"BPE has a token for each byte, so vocab_size must be {BYTES} or more, not {size}.")
        new = Tokenizer(models.BPE())
        new.pre_tokenizer, new.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        new.train_from_iterator(
            texts, trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
        )
        return cls(new.to_str())

    def encode(self, text: str) -> list[int]:
        return list(self._inner.encode(text.encode(errors="ignore").decode()).ids)

    def decode(self, tokens: Iterable[int]) -> str:
        return str(self._inner.decode(list(tokens)))

    def describe(self) -> dict[str, str]:
        return {"bpe": self._definition}
