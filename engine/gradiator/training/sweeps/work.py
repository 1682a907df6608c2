"""What a worker does for one member. It may be on another machine, so files go back as bytes."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import cloudpickle
import numpy as np

from gradiator.graph import Constant, Graph
from gradiator.ops.elementwise import Elementwise
from gradiator.training.files.archive import DATA_FOLDER, SUFFIX, Packed
from gradiator.training.files.writing import Writer, capture
from gradiator.training.player import Diverged
from gradiator.training.run import Run
from gradiator.training.run.record import USUAL_EPOCHS
from gradiator.training.step import score, train
from gradiator.version import __version__

TAG = "sweep"


class Delivery(NamedTuple):
    name: str  # of the member's run file
    files: dict[str, bytes]  # by their paths in the sweep's folder, with the run last; none if it has them already


def train_member(maker: bytes, steps: int | None, kept: Collection[str]) -> Delivery:
    """`kept` lists the files that the sweep's folder holds."""
    run: Run = cloudpickle.loads(maker)()
    planned = run.experiment.total_batches() if run.experiment else run.batch or run.batches_until_epoch(USUAL_EPOCHS)
    end = steps or planned
    name = key_of(run, end) + SUFFIX
    if name in kept:
        return Delivery(name, {})
    run.breakpoints, diverged = [], ""
    try:
        run.step(max(end - run.batch, 0))
        run.record_validation()
    except Diverged as error:
        diverged = str(error)
    summary = run.summary()
    if not diverged and run.data.size("validation") and "validation loss" not in summary:
        diverged = "The validation loss is not a finite number."
    run.tags[TAG] = {"diverged": diverged, "summary": {term: float(each) for term, each in summary.items()}}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / DATA_FOLDER).mkdir()
        Writer(folder / DATA_FOLDER).write(folder / name, [capture(run)])
        paths = [*(f"{DATA_FOLDER}/{each.name}" for each in (folder / DATA_FOLDER).iterdir()), name]
        return Delivery(name, {path: (folder / path).read_bytes() for path in paths if path not in kept})


def key_of(run: Run, end: int) -> str:
    """A checksum of all that decides the result. It goes by what the run computes, so any change of code shows."""
    digest = hashlib.sha256()
    for part in _deciding(run, end):
        content = part if isinstance(part, bytes) else repr(part).encode(errors="backslashreplace")
        digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()[:32]


def _deciding(run: Run, end: int) -> Iterator[object]:
    state = run.snapshot()
    settings, batch = state.settings, run.recipe.full_batch(state.settings)
    yield __version__, run.backend.name, end, state.position, run.validate_every, run.name, run.data.describe()
    yield settings.batch_size, settings.seed, settings.shuffle, run.experiment and run.experiment.to_dict()
    yield from (Packed.of(arrays).name for arrays in (state.arrays, settings.inputs, run.data.arrays()))
    yield run.history["loss"].tobytes()
    yield np.fromiter(map(settings.schedule, range(end)), float).tobytes() if settings.schedule else None
    yield from _nodes_of(run.recipe.graph(train, settings, batch, True))
    yield from _nodes_of(run.recipe.graph(score, settings, batch, False))


def _nodes_of(graph: Graph) -> Iterator[object]:
    places = {node: place for place, node in enumerate(graph.nodes)}
    for node in graph.nodes:
        op = node.op
        # An Elementwise holds functions, whose addresses differ from process to process.
        yield op.value.tobytes() if isinstance(op, Constant) else op.name if isinstance(op, Elementwise) else op
        yield node.shape, node.dtype.str, [places[source] for source in node.inputs]
    yield [(name, places[node]) for name, node in (*graph.outputs.items(), *graph.updates.items())]
