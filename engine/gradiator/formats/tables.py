"""Results as CSV for a spreadsheet, and an experiment as TOML."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import tomli_w

from gradiator.training.files.reading import SavedRun
from gradiator.training.history import VALIDATION, terms_of
from gradiator.training.run import Run
from gradiator.training.spec import Spec
from gradiator.training.sweeps.results import Results

# Where a spreadsheet may see the start of a formula or a date. Some split cells at semicolons, quoted or not.
_NOT_PLAIN_TEXT = re.compile(r"\A(?=[\W\d])|(?<=[;\t\r\n])(?=[\s\"]*[=+\-@])")


def to_csv(rows: Iterable[Sequence[Any]]) -> bytes:
    """Text that could be taken for anything else gets an apostrophe. The BOM tells Excel that this is UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _cell(value: Any) -> str:
    if isinstance(value, int | float | np.number):
        return "" if math.isnan(value) else str(value)
    return "" if value is None else _NOT_PLAIN_TEXT.sub("'", str(value))


def history_csv(*runs: Run | SavedRun) -> bytes:
    """A row for each number of batches done, so its training and validation scores come from the same weights."""
    tables = [(run.name, run.history, run.validation) for run in runs]
    terms = list(dict.fromkeys(name for _, history, _ in tables for name in history))
    scores = list(dict.fromkeys(name for *_, validation in tables for name in terms_of(validation)))

    def rows() -> Iterator[Sequence[Any]]:
        yield ["run", "batch", *terms, *(VALIDATION + name for name in scores)]
        for name, history, validation in tables:
            trained, validated = [history.get(term) for term in terms], [validation.get(term) for term in scores]
            places = {int(batch): place for place, batch in enumerate(validation["batch"])}
            for batch in range(history.rows + (history.rows in places)):
                yield [name, batch, *_at(trained, batch), *_at(validated, places.get(batch))]

    return to_csv(rows())


def _at(columns: Sequence[Any], row: int | None) -> list[Any]:
    return [None if column is None or row is None or row >= len(column) else column[row] for column in columns]


def sweep_csv(results: Results, sort_by: str | None = None) -> bytes:
    """The sweep's table, with a mean and a deviation for each score."""
    parts = [(score, part) for score in results.scores for part in ("mean", "spread")]
    rows = (
        [*row.settings.values(), *(getattr(row, part).get(score) for score, part in parts), row.outcome]
        for row in results.table(sort_by)
    )
    return to_csv([[*results.settings, *(f"{score} ({part})" for score, part in parts), "outcome"], *rows])


def to_toml(experiment: Spec) -> bytes:
    return tomli_w.dumps(_without_none(experiment)).encode()


def _without_none(spec: Spec) -> dict[str, Any]:
    """TOML has no None. Where that is not the default, the setting has a word for it."""
    table = {}
    for name, plain in spec.to_dict().items():
        part = getattr(spec, name, None)
        if isinstance(part, Spec):
            plain = _without_none(part)
        elif isinstance(part, list) and all(isinstance(each, Spec) for each in part):
            plain = [_without_none(each) for each in part]
        if (written := spec.words_for_none.get(name) if plain is None else plain) is not None:
            table[name] = written
    return table
