"""The programs that a run has compiled, within the memory that it may take."""

from __future__ import annotations

import time
from collections.abc import Hashable
from typing import NamedTuple

from gradiator.backends.base import Backend, DeviceError, Memory, Program
from gradiator.training import capacity
from gradiator.training.batches import evaluation_size
from gradiator.training.recipe import Given, Recipe, Rows
from gradiator.training.state import Settings, State
from gradiator.training.step import View, score, train

MOST_PROGRAMS = 48
STATE, DATA = "the weights and the optimizer", "the data"


class Memories(NamedTuple):
    """What a program reads and writes."""

    state: Memory
    data: Memory


class Programs:
    """Each has working memory of its own. When there is too little for a new one, the longest unused give way."""

    def __init__(self, recipe: Recipe, backend: Backend) -> None:
        self.recipe, self.backend = recipe, backend
        self.seconds_compiling = 0.0
        self._kept: dict[tuple[Memories, Hashable], Program] = {}  # oldest first

    @property
    def nbytes(self) -> int:
        return sum(program.nbytes for program in list(self._kept.values()))

    def get(self, memories: Memories, view: View, settings: Settings, batch: Rows | Given, training: bool) -> Program:
        key = (memories, (view, settings.structure, batch, training))
        program = self._kept.pop(key) if key in self._kept else self._compile(memories, view, settings, batch, training)
        self._kept[key] = program
        return program

    def forget(self, memories: Memories | None = None) -> None:
        """Drop the programs that use those memories, or all of them."""
        self._kept = {key: each for key, each in self._kept.items() if memories and key[0] != memories}

    def check(self, state: State, validates: bool, held: int = 0) -> None:
        """Refuse a state whose training would not fit. The run has `held` bytes of the device already."""
        data, settings = self.recipe.data, state.settings
        needs = {STATE: state.nbytes, DATA: data.nbytes}
        advice = {STATE: "Use a smaller model.", DATA: "Use less data."}

        def add(name: str, view: View, rows: Rows, way_out: str) -> None:
            total = data.size(rows.split)
            rows = rows._replace(size=min(rows.size, total))
            working = self.backend.working_bytes(self.recipe.graph(view, settings, rows, view is train))
            name = f"{name} of {rows.size:,}"
            # The short batch at the end has a program of its own.
            needs[name], advice[name] = working + working * (total % rows.size) // rows.size, way_out

        add("a batch", train, Rows("train", settings.batch_size), "Use a smaller batch or model.")
        if validates:
            rows = Rows("validation", evaluation_size(settings.batch_size))
            add("a validation batch", score, rows, "Use a smaller batch or model, or turn validation off.")
        largest = max(needs, key=needs.__getitem__)
        capacity.refuse(capacity.memory_problem("Training", needs, self.backend.room() + held, advice[largest]))

    def _compile(
        self, memories: Memories, view: View, settings: Settings, batch: Rows | Given, training: bool
    ) -> Program:
        started = self.recipe.compiling_since = time.perf_counter()
        try:
            graph = self.recipe.graph(view, settings, batch, training)
            self._make_room(memories, self.backend.working_bytes(graph), "Training" if view is train else "This view")
            return self.backend.compile(graph, memories)
        except Exception as error:
            if isinstance(batch, Rows) and not isinstance(error, DeviceError):
                error.add_note(
                    f"It was given a batch of {batch.size:,} in {'training' if training else 'evaluation'} mode."
                )
            raise
        finally:
            self.recipe.compiling_since = None
            self.seconds_compiling += time.perf_counter() - started

    def _make_room(self, memories: Memories, working: int, what: str) -> None:
        needs = {STATE: memories.state.nbytes, DATA: memories.data.nbytes, "working memory": working}

        def problem(others: int) -> str:
            room = self.backend.room() + needs[STATE] + needs[DATA] + self.nbytes
            return capacity.memory_problem(what, {**needs, "others": others}, room, "Use a smaller batch or model.")

        capacity.refuse(problem(0))
        while self._kept and (len(self._kept) >= MOST_PROGRAMS or problem(self.nbytes)):
            del self._kept[next(iter(self._kept))]
