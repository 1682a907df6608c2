"""Where members train: in processes on this machine, or on a Dask cluster."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ThreadPoolExecutor
from typing import Any

from gradiator.backends.base import DeviceError
from gradiator.training import capacity

MOST_WORKERS = 8  # by default, since each holds a copy of the data
SECONDS_TO_CONNECT = 10
SECONDS_IDLE = 30  # after which a process ends, since on Windows it cannot tell that its parent is gone
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")


class Processes(ThreadPoolExecutor):
    """Each process is a pool of its own, so one that dies takes only its own task with it.

    loky starts them afresh, as macOS and Windows require, yet without running the user's script again.
    """

    def __init__(self, workers: int | None = None) -> None:
        import loky  # only a sweep needs it

        self._new_pool: Callable[[], Any] = lambda: loky.ProcessPoolExecutor(
            1, timeout=SECONDS_IDLE, env=ONE_THREAD, initializer=_follow_the_sweep, initargs=(capacity.allowed(),)
        )
        self._pools: list[Any] = []
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._starting, self._is_closed = threading.Lock(), False
        super().__init__(workers or min(loky.cpu_count(), MOST_WORKERS), "gradiator-sweep")

    def submit(self, function: Callable[..., Any], /, *args: Any, **options: Any) -> Future[Any]:
        return super().submit(self._in_a_process, function, *args, **options)

    def _in_a_process(self, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        with self._starting:
            if self._is_closed:
                raise CancelledError
            if is_new := self._idle.empty():
                self._pools.append(self._new_pool())
                self._idle.put(self._pools[-1])
            pool = self._idle.get()
            task = pool.submit(function, *args, **options)
            if is_new:
                # Each pool has just hooked itself in to wait for its task as Python exits. The latest hook runs first.
                threading._register_atexit(self.shutdown, cancel_futures=True)  # type: ignore[attr-defined]
        if isinstance(task.exception(), BrokenExecutor):
            raise BrokenExecutor("Its process ended suddenly, perhaps for want of memory.")
        self._idle.put(pool)
        return task.result()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """With `cancel_futures`, tasks that are under way end at once too."""
        super().shutdown(wait and not cancel_futures, cancel_futures=cancel_futures)
        with self._starting:
            self._is_closed |= cancel_futures
            for pool in self._pools:
                pool.shutdown(wait, kill_workers=cancel_futures)


def _follow_the_sweep(allowance: capacity.Allowance) -> None:
    """Keep to the limits of the sweep's own process, leave Ctrl-C to it, and end if it is killed."""
    capacity.allow(allowance)
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()


@contextlib.contextmanager
def local(workers: int | None) -> Iterator[Executor]:
    processes = Processes(workers)
    try:
        yield processes
    finally:
        processes.shutdown(cancel_futures=True)


@contextlib.contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """Dask itself gives the task of a lost worker to another."""
    if importlib.util.find_spec("distributed") is None:
        raise DeviceError("A sweep on a cluster needs Dask. Install it with: pip install 'gradiator[dask]'")
    import distributed

    connect: Any = distributed.Client  # it has no annotations
    try:
        client = connect(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DeviceError(f"There is no Dask scheduler at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
