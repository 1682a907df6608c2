"""Text that is written a few tokens at a time, by a still copy of the run, while the run itself trains on."""

import re
import time
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gradiator import Run
from gradiator.data.text import TextDataset
from gradiator.nn.losses import IGNORED
from gradiator.training.generation import Generation, text_of

TURN_SECONDS = 0.012  # the longest that training and Pause wait, unless one token or one batch takes longer
MILESTONES = (0, 10, 30, *(digit * 10**power for power in range(2, 8) for digit in (1, 2, 3, 5, 7)))
EXAMPLES = 4
SOME_WORDS = re.compile(r"(?<=\s)(?:[^\W\d_]{2,7},? ){3}")


@dataclass(frozen=True)
class Request:
    prompt: str = ""
    tokens: int = 200
    temperature: float = 0.8
    top_k: int | None = None
    top_p: float | None = None
    seed: int = 0


class Example(NamedTuple):
    prompt: str
    answer: str | None  # plain text has no one right answer


def examples_of(data: TextDataset) -> list[Example]:
    """Prompts that the model is not trained on, if any were held back."""
    columns, decode = data.columns("validation" if data.size("validation") else "train"), data.tokenizer.decode
    if not data.corpus.has_pairs:
        text = decode(columns["inputs"][: 20_000 // data.input_shape[0]].ravel().tolist())
        words = SOME_WORDS.search(text)
        return [Example(words[0] if words else text[:20], None)]
    examples = []
    rows = sorted({len(columns["inputs"]) * part // (EXAMPLES + 1) for part in range(1, EXAMPLES + 1)})
    for inputs, labels in zip(columns["inputs"][rows], columns["labels"][rows], strict=True):
        prompt = decode(inputs[: (labels != IGNORED).argmax() + 1].tolist()).removeprefix(data.options.prefix)
        examples.append(Example(prompt, decode([each for each in labels.tolist() if each not in (IGNORED, data.end)])))
    return examples


class Manuscript:
    """The continuations of some prompts, by the weights of one batch."""

    def __init__(self, run: Run, batch: int, requests: Sequence[Request]) -> None:
        self.batch, self._requests = batch, requests
        self.texts, self.notice = [""] * len(requests), ""
        self._copy: Run | None = run.fork()
        self._generations: list[Generation] = []

    @property
    def done(self) -> bool:
        return self._copy is None

    def advance(self) -> None:
        if self._copy is None or (self._copy.batch != self.batch and self._copy.seek_for(self.batch, TURN_SECONDS)):
            return
        self._generations = self._generations or [Generation(self._copy, **vars(each)) for each in self._requests]
        deadline = time.perf_counter() + TURN_SECONDS
        for generation in self._generations:
            if (left := deadline - time.perf_counter()) > 0:
                generation.advance(left)
        self.texts, self.notice = [each.text for each in self._generations], self._generations[0].notice
        if all(each.done for each in self._generations):
            self._copy.release()
            self._copy, self._generations = None, []


class Written(NamedTuple):
    batch: int
    texts: list[str]
    done: bool


class Writer:
    """Keeps each run's samples. One that was missed, as while another tab was open, is written by rewinding a copy."""

    def __init__(self) -> None:
        self._samples: weakref.WeakKeyDictionary[Run, dict[tuple[int, int], Manuscript]] = weakref.WeakKeyDictionary()
        self._reply: tuple[object, Manuscript] | None = None

    def reply(self, run: Run, request: Request, playing: bool) -> Manuscript:
        """It is written anew at each milestone, and wherever the run comes to rest."""
        occasion = weakref.ref(run), request, _moments(run, playing)[0]
        if self._reply is None or self._reply[0] != occasion:
            self._reply = occasion, Manuscript(run, run.batch, [request])
        self._reply[1].advance()
        return self._reply[1]

    def samples(self, run: Run, examples: Sequence[Example], playing: bool) -> list[Written]:
        """Those up to the present batch, the latest first."""
        wanted, kept = _moments(run, playing), self._samples.get(run, {})
        kept = {at: each for at, each in kept.items() if at in wanted or (each.done and at[0] in MILESTONES)}
        self._samples[run] = kept
        if missing := [at for at in wanted if at not in kept or not kept[at].done]:
            at = next((each for each in missing if each in kept), missing[0])  # one copy of the run at a time
            if at not in kept:
                temperature = 0 if text_of(run).corpus.has_pairs else Request.temperature
                kept[at] = Manuscript(run, at[0], [Request(each.prompt, 70, temperature) for each in examples])
            kept[at].advance()
        return [
            Written(at[0], kept[at].texts, kept[at].done) if at in kept else Written(at[0], [], False) for at in wanted
        ]


def _moments(run: Run, playing: bool) -> list[tuple[int, int]]:
    """The batches to show samples of, each with how many edits its weights have had."""
    batches = {batch for batch in MILESTONES if batch <= run.batch} | (set() if playing else {run.batch})
    return [(batch, sum(edit.batch <= batch for edit in run.edits)) for batch in sorted(batches, reverse=True)]
