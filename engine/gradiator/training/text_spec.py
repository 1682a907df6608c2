"""The data of an Experiment that learns from text."""

from __future__ import annotations

import functools
from typing import Any, Self

import param

from gradiator.data import corpus
from gradiator.data.corpus import Corpus
from gradiator.data.dataset import DataError
from gradiator.data.text import LONGEST_CONTEXT, TOKENIZERS, TextDataset, TextOptions
from gradiator.data.tokens import BYTES
from gradiator.training.spec import Spec, Text

OWN = "own text"

_dataset = functools.lru_cache(maxsize=6)(TextDataset)


class TextSpec(Spec):
    """A user's text is held in memory, never named by a path, so no file or link of settings can open a file."""

    source: param.Selector[str] = param.Selector(
        default="python-manual",
        objects={title: name for name, title in corpus.TEXTS.items()} | {"Your own text": OWN},
        label="Text",
        doc="The text that the model learns to continue.",
    )
    validation = param.Number(
        default=TextOptions.validation,
        bounds=(0, 0.9),
        step=0.05,
        label="Validation share",
        doc="The share kept out of training: the end of a plain text, or pairs from all over a file of them.",
    )
    context = param.Integer(
        default=TextOptions.context,
        bounds=(2, LONGEST_CONTEXT),
        label="Context",
        doc="The most tokens that the model sees at once; a longer pair is cut to fit.",
    )
    tokenizer: param.Selector[str] = param.Selector(
        default="characters",
        objects=list(TOKENIZERS),
        label="Tokenizer",
        doc="How text is cut into tokens: into characters, or by BPE into the pieces that are most common.",
    )
    vocab_size = param.Integer(
        default=TextOptions.vocab_size,
        bounds=(BYTES, 32_768),
        step=BYTES,
        label="Vocabulary",
        doc="How many different tokens BPE may make.",
    )
    prefix = Text("", longest=200, label="Prefix", doc="Text that goes before each prompt.")
    separator = Text("\n", longest=200, label="Separator", doc="Text that goes between a prompt and its completion.")
    prompt_key = Text("", longest=100, label="Prompt key", doc="The prompt's key in each line, if it is unusual.")
    completion_key = Text("", longest=100, label="Completion key", doc="The completion's key, if it is unusual.")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._held: dict[str, Corpus] = {}  # by source

    def hold(self, text: Corpus, source: str = OWN) -> None:
        """Learn from this text, under that source's name."""
        self._held, self.source = self._held | {source: text}, source

    @property
    def is_held(self) -> bool:
        return self.source in self._held

    def clone(self) -> Self:
        copy = super().clone()
        copy._held = self._held
        return copy

    def applicable(self) -> list[str]:
        held = self._held.get(self.source)
        may_have_pairs = held.has_pairs if held else self.source in (OWN, *corpus.PAIRED)
        return [
            *["source", "validation", "context", "tokenizer"],
            *["vocab_size"] * (self.tokenizer == "bpe"),
            *["prefix", "separator"] * may_have_pairs,
            *["prompt_key", "completion_key"] * (may_have_pairs and self.source == OWN),
        ]

    def _choice(self, idle: str) -> Any:
        return self.tokenizer if idle == "vocab_size" else self.source

    def load(self, like: TextDataset | None = None) -> TextDataset:
        """`like` is the data of a model to be fine-tuned, which is tied to its tokenizer and its context."""
        if self.source == OWN and not self.is_held:
            raise DataError("This experiment is for a text of your own. Give the file with --data, or as data=.")
        options = {name: getattr(self, name) for name in self.applicable() if name != "source"}
        if like:
            options |= {"tokenizer": like.tokenizer, "context": min(self.context, like.options.context)}
        return _dataset(self._held.get(self.source) or corpus.built_in(self.source), **options)
