"""Refusing what is too large for the device, or for a shared server, from shapes and before it is allocated."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from gradiator.backends.base import DeviceError
from gradiator.backends.sizes import in_words
from gradiator.graph import FLOAT

_LIFTED = "Installing Gradiator on your own computer lifts the limit."


class TooLarge(DeviceError, ValueError):
    """A model, a batch or a view does not fit. Nothing was allocated for it."""


@dataclass(frozen=True)
class Allowance:
    """What one run may take. None means no limit but the device's."""

    weights: int | None = None  # parameters
    memory: int | None = None  # bytes of state, data and working memory
    snapshots: int | None = None  # bytes


_allowance = Allowance()


def allow(allowance: Allowance | None) -> None:
    """Set the allowance of every run in this process."""
    global _allowance
    _allowance = allowance or Allowance()


def allowed() -> Allowance:
    return _allowance


def snapshot_budget(wanted: int) -> int:
    return wanted if _allowance.snapshots is None else min(wanted, _allowance.snapshots)


def model_problem(parameters: int, values: int = 0) -> str:
    """Why a model is not allowed, or "". A batch keeps at least `values` numbers for its backward pass."""
    if _allowance.weights is not None and parameters > _allowance.weights:
        return (
            f"The model has at least {parameters:,} parameters, and this server's limit is {_allowance.weights:,}. "
            f"Use fewer or narrower layers. {_LIFTED}"
        )
    needs = {"the weights and their gradients": 2 * parameters * FLOAT.itemsize, "one batch": values * FLOAT.itemsize}
    return memory_problem("Training", needs, None, "Use a smaller batch, or fewer or narrower layers.")


def memory_problem(what: str, needs: Mapping[str, int], room: int | None, advice: str) -> str:
    """Why the parts, in bytes, do not fit together in the allowance or in the device's `room`, or ""."""
    total = sum(needs.values())
    if _allowance.memory is not None and total > _allowance.memory:
        limit, advice = f"this server's limit is {in_words(_allowance.memory)} for each run", f"{advice} {_LIFTED}"
    elif room is not None and total > room:
        limit = f"the device has room for {in_words(room)}"
    else:
        return ""
    parts = ", ".join(f"{in_words(size)} for {name}" for name, size in needs.items() if size)
    return f"{what} needs about {in_words(total)} ({parts}), and {limit}. {advice}"


def refuse(problem: str) -> None:
    if problem:
        raise TooLarge(problem)
