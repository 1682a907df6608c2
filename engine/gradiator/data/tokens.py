"""Tokenizers turn text into the numbers that a language model reads, and back."""

from __future__ import annotations

import abc
import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from gradiator.data.plain import checked, from_json

BYTES = 256

# Encoding takes some hundred bytes for each one of the text, so it goes in stretches, which end where a word does.
_STRETCH = re.compile(r".{1,65536}+.{0,65536}?(?:(?<=[!-~])(?=[ \n])|\Z)|.{65536}", re.DOTALL)
# Learning takes time in the square of a word's length, so a long one is cut up first.
_LONG_WORD = re.compile(r"(\S{100}|\s{100})")


class _Model(TypedDict):
    vocab: dict[str, int]
    merges: list[tuple[str, str]]


class _Definition(TypedDict):
    model: _Model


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
        if "bpe" in described:
            return BytePairs(described["bpe"])
        if not described.get("characters"):
            raise ValueError("its tokenizer has no tokens")
        return Characters(described["characters"])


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
        """`definition` is the JSON of the `tokenizers` library.

        Only its tokens and merges are read. The rest could ask for any padding, or for patterns that never finish.
        """
        from tokenizers import models, pre_tokenizers

        read: _Definition = checked(from_json(definition, "its tokenizer"), _Definition, "its tokenizer")
        tokens, merges = read["model"]["vocab"], read["model"]["merges"]
        is_numbered = sorted(tokens.values()) == [*range(len(tokens))]
        has_every_byte = tokens.keys() >= {*pre_tokenizers.ByteLevel.alphabet()}
        is_text = all(token and token.isprintable() for token in tokens)
        can_merge = all({first, second, first + second} <= tokens.keys() for first, second in merges)
        if not (is_numbered and has_every_byte and is_text and can_merge):
            raise ValueError("the tokens of its tokenizer do not fit together")
        self._inner, self.size = _on_bytes(models.BPE(tokens, merges)), len(tokens)

    @classmethod
    def learnt_from(cls, texts: Sequence[str], size: int) -> BytePairs:
        """A short text may give fewer tokens than `size`."""
        from tokenizers import models, pre_tokenizers, trainers

        if size < BYTES:
            raise ValueError(f"BPE has a token for each byte, so vocab_size must be {BYTES} or more, not {size}.")
        new = _on_bytes(models.BPE())
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        pieces = (piece for text in texts for piece in _LONG_WORD.split(text))
        new.train_from_iterator(
            pieces, trainers.BpeTrainer(vocab_size=size, initial_alphabet=alphabet, show_progress=False)
        )
        return cls(new.to_str())

    def encode(self, text: str) -> list[int]:
        stretches = _STRETCH.findall(text.encode(errors="ignore").decode())
        return [token for stretch in stretches for token in self._inner.encode(stretch).ids]

    def decode(self, tokens: Iterable[int]) -> str:
        return str(self._inner.decode(list(tokens)))

    def describe(self) -> dict[str, str]:
        return {"bpe": self._inner.to_str()}


def _on_bytes(model: Any) -> Any:
    from tokenizers import Tokenizer, decoders, pre_tokenizers

    new = Tokenizer(model)
    new.pre_tokenizer, new.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    return new
