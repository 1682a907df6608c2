"""From uploaded or downloaded data to an experiment, and to what the page shows of it first. All of it is slow."""

from collections.abc import Mapping
from typing import Any

from gradiator import Dataset, Experiment
from gradiator.data.corpus import Corpus
from gradiator.data.dataset import Split
from gradiator.data.full import FULL
from gradiator.data.loading import Contents
from gradiator.data.table import Table
from gradiator.data.tabular import TableDataset
from gradiator.training import fitting
from gradiator.training.batches import batches_in

TEXT_PRESET = "char-gpt"
ROWS_SHOWN, COLUMNS_SHOWN, LONGEST_CELL, NOTES_SHOWN = 5, 200, 40, 300
BATCH_SIZE, LEAST_BATCHES, LEAST_EPOCHS = 32, 300, 10
SECONDS_TO_WATCH, SLOWEST = 30, 20  # a run is paced to last about this long, in batches a second


def experiment_on(data: str | Contents, choices: Mapping[str, Any]) -> Experiment:
    """A small network that suits the data. `choices` are settings of the data, as a browser sent them."""
    experiment = Experiment.load(TEXT_PRESET if isinstance(data, Corpus) else fitting.ROW_PRESET)
    experiment.take_data(data)
    experiment.title = FULL[data] if isinstance(data, str) else data.name[:100]
    for name in experiment.data.applicable():
        if name in choices and name != "source":
            experiment.data.change(name, choices[name])
    dataset = experiment.dataset()
    if not isinstance(data, Corpus):
        if len(dataset.input_shape) == 3:
            experiment.layers = Experiment.load(fitting.IMAGE_PRESET).layers
        epoch = batches_in(len(dataset), BATCH_SIZE)
        epochs = max(LEAST_BATCHES // epoch, LEAST_EPOCHS)
        speed = max(round(epochs * epoch / SECONDS_TO_WATCH), SLOWEST)
        experiment.param.update(batch_size=BATCH_SIZE, epochs=epochs, batches=None, validate_every=None, speed=speed)
        experiment.optimizer.param.update(kind="Adam", lr=0.003)
        fitting.fit_layers(experiment, [])
    return experiment


def preview(table: Table, data: Dataset | None) -> dict[str, Any]:
    """The first rows, and what each column became."""
    became: dict[str, str] = {}
    if isinstance(data, TableDataset):
        became = dict.fromkeys(table.columns, "left out")
        for each in (*data.features, data.target):
            kinds = "classes" if each is data.target else "categories"
            became[each.column] = f"{len(each.categories):,} {kinds}" if each.categories else "numbers"
    return {
        "names": list(table.columns),
        "columns": [{"name": name, "became": became.get(name, "")} for name in list(table.columns)[:COLUMNS_SHOWN]],
        "rows": [[cell[:LONGEST_CELL] for cell in row[:COLUMNS_SHOWN]] for row in table.head(ROWS_SHOWN)],
    }


def report(data: Dataset) -> dict[str, Any]:
    words: dict[Split, str] = {"train": "training", "validation": "validation", "test": "test"}
    sizes = ", ".join(f"{size:,} {word}" for split, word in words.items() if (size := data.size(split)))
    more = [f"And {len(data.notes) - NOTES_SHOWN:,} more."] * (len(data.notes) > NOTES_SHOWN)
    return {"sizes": f"Samples: {sizes}.", "notes": [*data.notes[:NOTES_SHOWN], *more]}
