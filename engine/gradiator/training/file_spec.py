"""The data of an Experiment that learns from a file of one's own, or from a set that is downloaded."""

from __future__ import annotations

from typing import Any, Self

import param

from gradiator.data import builtin, limits
from gradiator.data.dataset import DataError, Dataset
from gradiator.data.full import FULL, load_named
from gradiator.data.loading import dataset_of
from gradiator.data.plain import shown
from gradiator.data.preparation import AUTO, DECIMALS, TASKS, usual_target
from gradiator.data.samples import Samples
from gradiator.data.table import Table
from gradiator.data.tabular import TableDataset
from gradiator.data.wording import LONGEST_NAME, tidy
from gradiator.training.spec import ExperimentError, Text
from gradiator.training.training_specs import DataSpec

OWN_DATA = "own data"
COLUMN_LISTS = ("inputs", "without", "categories")
FOR_TABLES = ("target", *COLUMN_LISTS, "task", "decimal")


class FileSpec(DataSpec):
    """A user's data is held in memory, never named by a path, so no file or link of settings can open a file."""

    source: param.Selector[str] = param.Selector(
        default=OWN_DATA,
        objects={title: name for name, title in (builtin.DATASETS | FULL).items()} | {"Your own data": OWN_DATA},
    )
    test = param.Number(
        default=0.0,
        bounds=(0, 0.9),
        step=0.05,
        label="Test share",
        doc="The share of samples kept out of both training and validation, for one last check.",
    )
    target = Text("", longest=LONGEST_NAME, label="Target", doc="The column to predict.")
    inputs: param.Parameter[tuple[Any, ...]] = param.Parameter((), doc="The columns to learn from; if none, all.")
    without: param.Parameter[tuple[Any, ...]] = param.Parameter((), doc="Columns to leave out.")
    categories: param.Parameter[tuple[Any, ...]] = param.Parameter((), doc="Columns whose numbers are categories.")
    task: param.Selector[str] = param.Selector(
        default=AUTO, objects=list(TASKS), label="Task", doc="Whether the target is a class or a quantity."
    )
    decimal: param.Selector[str] = param.Selector(
        default=AUTO, objects=list(DECIMALS), label="Decimal mark", doc="How to read a number such as 1,234."
    )

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._held: Table | Samples | None = None
        self._made: list[tuple[dict[str, Any], Dataset]] = []  # the latest, with its settings; clones share the list

    def hold(self, contents: Table | Samples) -> None:
        self._held, self._made, self.source = contents, [], OWN_DATA
        if isinstance(contents, Table) and contents.columns:
            self.target = self.target or usual_target(contents)
        else:
            self.param.update({name: self.param[name].default for name in FOR_TABLES})

    def hold_prepared(self, data: Dataset) -> None:
        """The data of a run file, which was prepared with the present settings and cannot be with others."""
        self._held, self._made = None, [(self._options(isinstance(data, TableDataset)), data)]

    @property
    def is_held(self) -> bool:
        return self._held is not None or bool(self._made)

    def clone(self) -> Self:
        copy = super().clone()
        copy._held, copy._made = self._held, self._made
        return copy

    def applicable(self) -> list[str]:
        return ["source", "validation", "test", *FOR_TABLES] if self.source == OWN_DATA else super().applicable()

    def to_dict(self) -> dict[str, Any]:
        return {name: list(each) if isinstance(each, tuple) else each for name, each in super().to_dict().items()}

    def load(self) -> Dataset:
        if self.source != OWN_DATA:
            return load_named(self.source, self.validation) if self.source in FULL else super().load()
        for options, data in self._made:
            if options == self._options(isinstance(data, TableDataset)):
                return data
        if self._held is None:
            raise DataError(
                "This needs the data file itself, which settings and run files do not hold. "
                "Upload it, or give it with --data or as data=."
            )
        options = self._options(isinstance(self._held, Table))
        data = dataset_of(self._held, **options)
        self._made[:] = [*self._made[-1:], (options, data)]
        return data

    def _options(self, is_table: bool) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("validation", "test", *FOR_TABLES * is_table)}

    def _read(self, name: str, value: Any, where: str) -> None:
        if name not in COLUMN_LISTS:
            return super()._read(name, value, where)
        is_list = isinstance(value, list | tuple) and len(value) <= limits.MOST_COLUMNS
        if not is_list or not all(isinstance(each, str) for each in value):
            raise ExperimentError(f"{where} must be a list of column names, not {shown(value)}.")
        return setattr(self, name, tuple(map(tidy, value)))
