"""One door to all data: a built-in name, or a file, whose suffix says how to read it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gradiator.data import builtin, corpus
from gradiator.data.corpus import TEXTS, Corpus
from gradiator.data.dataset import DataError, Dataset
from gradiator.data.text import TextDataset

READERS: dict[str, Callable[[Path], Corpus]] = {
    ".txt": Corpus.read,
    ".md": Corpus.read,
    ".jsonl": functools.partial(Corpus.read, has_pairs=True),
    ".ndjson": functools.partial(Corpus.read, has_pairs=True),
}


def load_dataset(source: str | Path, validation: float | None = None, seed: int = 0, **options: Any) -> Dataset:
    """A dataset named in DATASETS or TEXTS, or a file. Never pass text from a page or a link: it could name any file.

    Generated points take `samples` and `noise`, and text takes the options of `TextDataset`.
    """
    options |= {"seed": seed} if validation is None else {"seed": seed, "validation": validation}
    if source in builtin.DATASETS:
        return builtin.load_dataset(str(source), **options)
    return TextDataset(corpus.built_in(str(source)) if source in TEXTS else read_file(source), **options)


def read_file(source: str | Path) -> Corpus:
    path = Path(source).expanduser()
    if path.suffix.lower() not in READERS:
        raise DataError(
            f"There is no built-in dataset called {str(source)!r}. Choose one of: "
            f"{', '.join([*builtin.DATASETS, *TEXTS])}; or a file that ends in {', '.join(READERS)}."
        )
    return READERS[path.suffix.lower()](path)
