"""`sweep`: train every combination of some settings with several seeds, and keep each result as it arrives."""

from __future__ import annotations

import contextlib
import queue
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle

from gradiator.backends import get_backend
from gradiator.backends.base import Backend
from gradiator.training import arguments
from gradiator.training.experiment import Experiment
from gradiator.training.files.archive import DATA_FOLDER
from gradiator.training.files.autosave import runs_folder
from gradiator.training.files.drafts import replacing
from gradiator.training.files.errors import FileError
from gradiator.training.files.folders import check_writable
from gradiator.training.files.reading import open_runs
from gradiator.training.objectives import Supervised
from gradiator.training.run import Run
from gradiator.training.sweeps import executors
from gradiator.training.sweeps.grid import Grid, Plan, Source, plans
from gradiator.training.sweeps.results import Curve, Member, Results, Row
from gradiator.training.sweeps.work import TAG, Delivery, train_member
from gradiator.training.waiting import interruptibly

MOST_SUBMITTED = 64  # at a time, since each task may carry a copy of the data


def sweep(
    source: Source,
    grid: Grid,
    seeds: int | Sequence[int] = 3,
    *,
    steps: int | None = None,
    device: str = "auto",
    folder: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    progress: Callable[[Results], object] | None = None,
    wait: bool = True,
) -> Sweep:
    """`source` is an Experiment, or a function that takes the grid's settings, and `seed`, and returns a Run.

    Members train in `workers` processes, on the Dask cluster at `scheduler`, or on your own `executor`. Those that
    `folder` holds already are not trained again. With `wait=False` this returns at once, and the sweep goes on.
    """
    if sum(each is not None for each in (workers, scheduler, executor)) > 1:
        raise ValueError("Give only one of workers, scheduler and executor: each says where the runs train.")
    for name, number in {"steps": steps, "workers": workers}.items():
        if number is not None:
            arguments.whole_number(name, number, 1)
    if device not in ("auto", "wgpu"):  # whether there is a GPU is for the workers to find out
        get_backend(device)
    if isinstance(source, Experiment) and steps:
        if "batches" in grid or "epochs" in grid:
            raise ValueError("The grid already says how long each run is, so leave steps out.")
        source = source.clone()
        source.batches = steps  # so that a schedule ends there too
    elif isinstance(source, Experiment) and source.batches and "epochs" in grid:
        source = source.clone()
        source.batches = None
    planned, place = plans(source, grid, seeds, device), _folder(folder)
    resources = contextlib.ExitStack()
    executor = executor or resources.enter_context(
        executors.cluster(scheduler) if scheduler else executors.local(workers)
    )
    started = Sweep(planned, isinstance(source, Experiment), steps, place, executor, resources, progress)
    if wait:
        try:
            started.wait()
        except KeyboardInterrupt:
            started.cancel()
            started.wait()
            raise
        if failed := [member for member in started.members if member.outcome == "failed"]:
            first = f"The first, {failed[0].label}: {failed[0].message}"
            warnings.warn(f"{len(failed)} of {len(planned)} runs failed. {first}", stacklevel=2)
    return started


def _folder(given: str | Path | None) -> Path:
    folder = Path(given).expanduser().absolute() if given else runs_folder().with_name("sweeps")
    try:
        (folder / DATA_FOLDER).mkdir(parents=True, exist_ok=True)
        check_writable(folder)
    except OSError as error:
        raise FileError(f"Cannot keep the sweep's results in {folder}: {error.strerror}.") from None
    return folder


class Sweep:
    """A sweep that is under way, or over. `results` is replaced whenever a member ends."""

    def __init__(
        self,
        planned: Sequence[Plan],
        is_experiment: bool,
        steps: int | None,
        folder: Path,
        executor: Executor,
        resources: contextlib.ExitStack,
        progress: Callable[[Results], object] | None,
    ) -> None:
        self.folder, self.results = folder, Results([Member(plan.settings, plan.seed) for plan in planned])
        self._plans, self._is_experiment, self._steps = planned, is_experiment, steps
        self._executor, self._resources, self._progress = executor, resources, progress
        self._pending: dict[Future[Delivery], int] = {}
        self._ended: queue.SimpleQueue[Future[Delivery] | None] = queue.SimpleQueue()  # None asks to cancel
        self._retried: set[int] = set()
        self._over = threading.Event()
        self._error: Exception | None = None
        threading.Thread(target=self._conduct, name="gradiator-sweep", daemon=True).start()

    @property
    def is_running(self) -> bool:
        return not self._over.is_set()

    @property
    def members(self) -> Sequence[Member]:
        return self.results.members

    def table(self, sort_by: str | None = None, descending: bool | None = None) -> list[Row]:
        return self.results.table(sort_by, descending)

    def curves(self, term: str = "loss") -> dict[str, Curve]:
        return self.results.curves(term)

    def cancel(self) -> None:
        """Returns at once. Finished members are kept."""
        self._ended.put(None)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether the sweep is over. Raises whatever stopped it early, such as an error in `progress`."""
        if not interruptibly(self._over.wait, timeout):
            return False
        if self._error:
            raise self._error
        return True

    def open(self, member: Member, device: str | Backend = "auto") -> Run:
        """A finished or diverged member as a Run, at its last batch and with its whole past."""
        if member.path is None:
            raise ValueError(f"The run with {member.label} has no result: {member.message or member.outcome}")
        own_code: dict[str, Any] = {}
        if not self._is_experiment:
            plan = next(each for each in self._plans if each.settings is member.settings and each.seed == member.seed)
            own_code = _code_of(cloudpickle.loads(cloudpickle.dumps(plan.make))())
        run = Run.load(member.path, device, **own_code)
        run.name = f"{run.name}: {member.label}"
        run.tags.pop(TAG)
        return run

    def __repr__(self) -> str:
        return repr(self.results)

    def _conduct(self) -> None:
        try:
            with self._resources:
                try:
                    self._gather()
                finally:
                    for future in self._pending:
                        future.cancel()
        except Exception as error:
            self._error = error
        finally:
            ended = [replace(each, outcome="cancelled") if each.outcome == "waiting" else each for each in self.members]
            self.results = Results(ended)
            self._over.set()

    def _gather(self) -> None:
        kept = frozenset(path.relative_to(self.folder).as_posix() for path in self.folder.glob("**/*.*"))
        waiting = list(reversed(range(len(self._plans))))
        while waiting or self._pending:
            if waiting and self._ended.empty() and len(self._pending) < MOST_SUBMITTED:
                self._submit(waiting.pop(), kept)
            elif (future := self._ended.get()) is None:
                for future in [each for each in self._pending if each.done()]:
                    self._receive(future)
                return
            else:
                self._receive(future)

    def _submit(self, number: int, kept: frozenset[str]) -> None:
        """Pickled here, so that lambdas work on any executor, and no two members share a model."""
        future: Future[Delivery] = Future()
        try:
            future = self._executor.submit(train_member, cloudpickle.dumps(self._plans[number].make), self._steps, kept)
        except Exception as error:
            future.set_exception(error)
        self._pending[future] = number
        future.add_done_callback(self._ended.put)

    def _receive(self, future: Future[Delivery]) -> None:
        number, members = self._pending.pop(future), list(self.members)
        if future.cancelled() or future.exception():
            error = None if future.cancelled() else future.exception()
            message = f"{type(error).__name__}: {error}" if error else "The executor gave it up, or was lost."
            members[number] = replace(members[number], outcome="failed", message=message)
        else:
            try:
                members[number] = self._kept(members[number], future.result())
            except FileError as error:
                if number not in self._retried:  # a file of an earlier sweep may be damaged
                    self._retried.add(number)
                    self._submit(number, frozenset())
                    return
                members[number] = replace(members[number], outcome="failed", message=str(error))
        self.results = Results(members)
        if self._progress:
            self._progress(self.results)

    def _kept(self, member: Member, delivery: Delivery) -> Member:
        for name, content in delivery.files.items():
            with replacing(self.folder / name) as file:
                file.write(content)
        path = self.folder / delivery.name
        saved = open_runs(path).runs[0]
        found = saved.tags[TAG]
        return replace(
            member,
            outcome="diverged" if found["diverged"] else "finished",
            message=found["diverged"],
            history=saved.history,
            validation=saved.validation,
            summary=found["summary"],
            path=path,
            reused=not delivery.files,
        )


def _code_of(run: Run) -> dict[str, Any]:
    """What a file cannot hold."""
    objective = run.recipe.objective
    return {
        "model": run.model,
        "optimizer": run.timeline.origin.settings.optimizer,
        "schedule": run.timeline.origin.settings.schedule,
        "metrics": run.recipe.metrics,
        **({"loss": objective.loss} if type(objective) is Supervised else {"objective": objective}),
    }
