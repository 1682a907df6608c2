"""Reading a file in a process of its own, which is ended if it takes too much memory or time.

Spreadsheets and Parquet store a repeated cell once, so a few kilobytes can hold more than any memory. Their
libraries unpack a whole sheet in one call, before there is anything to count.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import psutil

from gradiator.data import limits
from gradiator.data.dataset import DataError
from gradiator.data.sources import File

SECONDS_BETWEEN_CHECKS = 0.02


def read_confined[Contents](read: Callable[[File], Contents], file: File) -> Contents:
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as answer:
        pickle.dump((read, file), request)
        request.seek(0)
        with subprocess.Popen(command, stdin=request, stdout=answer, env=environment) as child:
            try:
                _watch(child, file.name)
            finally:
                child.kill()
        if child.returncode:
            raise DataError(f"{file.name} could not be read: its reader ended suddenly. Save it again, or as CSV.")
        answer.seek(0)
        outcome: Contents | DataError = pickle.load(answer)
    if isinstance(outcome, DataError):
        raise outcome
    return outcome


def serve() -> None:
    """The child's part."""
    read, file = pickle.load(sys.stdin.buffer)
    try:
        outcome = read(file)
    except DataError as error:
        outcome = error
    pickle.dump(outcome, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)


def _watch(child: subprocess.Popen[bytes], name: str) -> None:
    started = time.monotonic()
    while child.poll() is None:
        limits.check(_bytes_held(child.pid), limits.MOST_READING_BYTES, f"Partly unpacked, {name}", "bytes")
        if time.monotonic() - started > limits.MOST_READING_SECONDS:
            raise DataError(f"{name} was not read within {limits.MOST_READING_SECONDS} seconds. Use a part of it.")
        time.sleep(SECONDS_BETWEEN_CHECKS)


def _bytes_held(pid: int) -> int:
    """On Windows, the python of a virtual environment only starts the real one."""
    with contextlib.suppress(psutil.Error):  # it has just ended
        process = psutil.Process(pid)
        return sum(each.memory_info().rss for each in (process, *process.children()))
    return 0
