"""A server that writes every fault to one file, with those that the page would only show as a notice."""

import logging
import os
import sys
import traceback
from concurrent.futures import CancelledError, Future
from pathlib import Path

import pooch
from loky.process_executor import ShutdownExecutorError

import gradiator
import gradiator_app

MOST_MEMORY = 8 * 2**30
OWN_CODE = (*gradiator.__path__, *gradiator_app.__path__)
REFUSALS = (ValueError, ArithmeticError, MemoryError, gradiator.DeviceError)
SLIPS = (TypeError, AttributeError, LookupError, NameError, AssertionError)


def is_meant(error: BaseException) -> bool:
    """Whether Gradiator raised it to refuse something. NumPy's ValueError is a slip, and so is a reworded TypeError."""
    if isinstance(error, CancelledError | ShutdownExecutorError):  # how the members of a cancelled sweep end
        return True
    frames = traceback.extract_tb(error.__traceback__)
    is_own = not frames or (frames[-1].filename.startswith(OWN_CODE) and frames[-1].line.startswith("raise "))
    return is_own and isinstance(error, REFUSALS) and not isinstance(error.__context__, SLIPS)


def offline(*arguments, **options):
    """In the place of `pooch.retrieve`, so that a random click downloads no data set."""
    raise OSError(0, "this check stays offline")


def serve(log: str) -> None:
    from gradiator_app import server
    from gradiator_app.workbench import Workbench

    if sys.platform == "linux":  # a random edit may ask for any size
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    pooch.retrieve = offline
    with Path(log).open("a") as file:
        os.dup2(file.fileno(), sys.stderr.fileno())  # which a sweep's workers inherit
    logging.basicConfig(level=logging.WARNING)
    handler = logging.StreamHandler()
    handler.setLevel(logging.WARNING)
    logging.getLogger("panel").handlers = [handler]  # its own writes to stdout
    Future.set_exception, Workbench.report = map(_revealing, (Future.set_exception, Workbench.report))
    server.serve(0, open_browser=False)


def _revealing(method):
    def reveal(self, error):
        if isinstance(error, Exception) and not is_meant(error):
            logging.error("Swallowed by %s", method.__qualname__, exc_info=error)
        return method(self, error)

    return reveal
