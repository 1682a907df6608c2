"""One door to all data: a built-in name, a folder, or a file, whose suffix says how to read it."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from gradiator.data import builtin, corpus, folders, full, table_formats
from gradiator.data.corpus import TEXTS, Corpus
from gradiator.data.dataset import DataError, Dataset
from gradiator.data.preparation import TableOptions
from gradiator.data.samples import IDX_NAME, Samples, read_npz
from gradiator.data.sources import File
from gradiator.data.table import Table
from gradiator.data.tabular import TableDataset
from gradiator.data.text import TextDataset
from gradiator.data.wording import tidy

type Contents = Table | Samples | Corpus

NAMES = (*builtin.DATASETS, *full.FULL, *TEXTS)
READERS: dict[str, Callable[[File], Contents]] = {
    **table_formats.READERS,
    ".npz": read_npz,
    ".zip": folders.read_zip,
    **dict.fromkeys([".txt", ".md"], Corpus.of),
    **dict.fromkeys([".jsonl", ".ndjson"], functools.partial(Corpus.of, has_pairs=True)),
}


def load_dataset(source: str | Path, validation: float | None = None, seed: int = 0, **options: Any) -> Dataset:
    """A dataset of NAMES, a file or a folder. Never pass text from a page or a link: it could name any file.

    Generated points take `samples` and `noise`, a table the options of `TableOptions` (such as `target`), arrays
    `test`, images `test` and `image_size`, and text the options of `TextDataset`.
    """
    options |= {"seed": seed} if validation is None else {"seed": seed, "validation": validation}
    if source in builtin.DATASETS:
        return builtin.load_dataset(str(source), **options)
    if source in full.FULL:
        return full.load_named(str(source), **options)
    if source in TEXTS:
        return dataset_of(corpus.built_in(str(source)), **options)
    return dataset_of(read_file(source, options.pop("image_size", None)), **options)


def dataset_of(contents: Contents, **options: Any) -> Dataset:
    if isinstance(contents, Table):
        return TableDataset.of(contents, **options)
    for_tables = {each.name for each in dataclasses.fields(TableOptions)} - {"validation", "test", "seed"}
    if misplaced := sorted(for_tables & options.keys()):
        raise DataError(f"{contents.name} is not a table, so it takes no {misplaced[0]}.")
    return TextDataset(contents, **options) if isinstance(contents, Corpus) else contents.dataset(**options)


def read_file(source: str | Path, image_size: int | None = None) -> Contents:
    path = Path(source).expanduser()
    if path.suffix.lower() == ".zip" and not path.is_dir():
        return folders.read_zip(File.at(path), image_size)
    if str(source) and path.is_dir():
        return folders.read_folder(path, image_size)
    if path.suffix.lower() in READERS:
        return read_bytes(path.name, File.at(path).content)
    if IDX_NAME.fullmatch(path.name):
        return folders.read_idx_pair(path)
    raise DataError(
        f"There is no built-in dataset called '{source}'. Choose one of: {', '.join(NAMES)}; "
        f"a folder of images; an IDX file; or a file that ends in {', '.join(READERS)}."
    )


def read_bytes(name: str, content: bytes) -> Contents:
    """An uploaded file. Its name says how to read it, and opens nothing."""
    if (suffix := PurePosixPath(name).suffix.lower()) not in READERS:
        advice = "Put IDX files of images and of labels in one zip." if IDX_NAME.fullmatch(name) else ""
        raise DataError(
            f"{tidy(name)} cannot be read. {advice or 'Use a file that ends in ' + ', '.join(READERS) + '.'}"
        )
    return READERS[suffix](File(tidy(name), content))
