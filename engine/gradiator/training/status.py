"""What a Trainer publishes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from gradiator.training.history import History
from gradiator.training.run import Run

type TrainerState = Literal["ready", "running", "paused", "stopped", "finished", "failed"]


@dataclass(frozen=True, eq=False)
class Status:
    """One moment of a Trainer. A new one is made for every change, so `is` tells whether anything happened."""

    run: Run
    state: TrainerState
    batch: int
    epoch: int
    history: History
    validation: History
    end: int | None = None  # the batch at which the run will finish
    rate: float = 0.0  # batches a second, while playing
    message: str = ""  # why it paused by itself, or failed
    error: BaseException | None = None
    summary: Mapping[str, float] | None = None  # once stopped or finished
    save_error: str = ""  # why the last autosave failed
    seeking: tuple[int, float] | None = None  # the batch it is going to, and the share done
