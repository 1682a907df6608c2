"""Everything that decides a run's future. A step maps one State to the next, always with the same bits."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from gradiator.graph import FLOAT, Array
from gradiator.optim.optimizers import Optimizer, Options
from gradiator.optim.scaling import DYNAMIC, STARTING_STATE
from gradiator.optim.schedules import Schedule

MODEL, OPTIMIZER, SCALING = "model/", "optimizer/", "scaling/"  # the branches of a state's arrays


class Position(NamedTuple):
    batch: int = 0  # batches done
    epoch: int = 0  # epochs done
    row: int = 0  # rows of the current epoch done


class Group(NamedTuple):
    """Parameters that share optimizer options."""

    names: tuple[str, ...]
    options: Options


@dataclass(frozen=True)
class Settings:
    optimizer: Optimizer = field(compare=False)  # only its rule is used; the options are in `groups`
    groups: tuple[Group, ...]
    batch_size: int
    seed: int
    shuffle: bool
    schedule: Schedule | None
    clip: float | None
    frozen: frozenset[str]  # parameter names
    layer_settings: Mapping[str, float]  # such as {"3.p": 0.5} for a Dropout
    silenced: Mapping[str, tuple[bool, ...]]  # by layer name, a flag for each unit
    precision: str = "float32"  # "float16" rounds each layer's output and every gradient
    loss_scale: float | str | None = None  # a fixed factor, or "dynamic"
    # Parameters whose optimizer has counted equally many steps. Adam's corrections are worked out once for each set.
    cohorts: tuple[tuple[str, ...], ...] = ()

    @property
    def lr(self) -> float:
        """The first group's rate, before the schedule."""
        return float(self.groups[0].options["lr"])

    @property
    def trainable(self) -> dict[str, int]:
        """The group number of each parameter that the optimizer changes."""
        grouped = ((name, number) for number, group in enumerate(self.groups) for name in group.names)
        return {name: number for name, number in grouped if name not in self.frozen}

    def is_input(self, name: str, option: Any) -> bool:
        """Whether an option is a number the program reads, as opposed to a switch that shapes the program."""
        is_number = isinstance(option, int | float | np.number | tuple | list) and not isinstance(option, bool)
        is_number = is_number and name not in self.optimizer.switches
        return is_number and (bool(option) or name not in self.optimizer.optional)

    @functools.cached_property
    def inputs(self) -> dict[str, Array]:
        """The numbers that can change without compiling anything."""
        numbers: dict[str, Any] = {f"layer/{name}": value for name, value in self.layer_settings.items()}
        numbers |= {f"silenced/{name}": flags for name, flags in self.silenced.items()}
        for number, group in enumerate(self.groups):
            options = group.options.items()
            numbers |= {f"group/{number}/{name}": each for name, each in options if self.is_input(name, each)}
        if self.clip is not None:
            numbers["clip"] = self.clip
        if self.loss_scale not in (None, DYNAMIC):
            numbers["loss scale"] = self.loss_scale
        return {name: np.asarray(value, FLOAT) for name, value in numbers.items()}

    @functools.cached_property
    def structure(self) -> tuple[object, ...]:
        """Settings with equal structure share their programs."""
        switches = tuple(
            (group.names, *[item for item in group.options.items() if not self.is_input(*item)])
            for group in self.groups
        )
        return (
            type(self.optimizer),
            switches,
            self.frozen,
            self.cohorts,
            frozenset(self.inputs),
            self.precision,
            self.loss_scale == DYNAMIC,
        )


@dataclass(frozen=True, eq=False)
class State:
    """`arrays` holds "model/<name in state_dict>" and "optimizer/<parameter>/<slot>". None is ever changed."""

    arrays: Mapping[str, Array]
    settings: Settings
    position: Position

    @property
    def batch(self) -> int:
        return self.position.batch

    @functools.cached_property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays.values())

    @property
    def weights(self) -> dict[str, Array]:
        """The model's parameters and buffers."""
        return weights_in(self.arrays)


def weights_in(arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {name.removeprefix(MODEL): array for name, array in arrays.items() if name.startswith(MODEL)}


def slot_name(parameter: str, slot: str) -> str:
    return f"{OPTIMIZER}{parameter}/{slot}"


def with_slots(arrays: Mapping[str, Array], settings: Settings) -> dict[str, Array]:
    """The arrays, plus zeros for whatever the optimizer needs and does not have yet."""
    complete = dict(arrays)
    if settings.loss_scale == DYNAMIC:
        complete = {SCALING + name: np.asarray(start, FLOAT) for name, start in STARTING_STATE.items()} | complete
    for name, group in settings.trainable.items():
        empty = settings.optimizer.empty_slots(arrays[MODEL + name].shape, settings.groups[group].options)
        for slot, zeros in empty.items():
            complete.setdefault(slot_name(name, slot), zeros)
    return complete


def with_cohorts(settings: Settings, arrays: Mapping[str, Array]) -> Settings:
    """Counts that are equal now stay equal until the next edit, since every step advances them all."""
    by_count: dict[tuple[int, float], list[str]] = {}
    for name, group in settings.trainable.items():
        by_count.setdefault((group, float(arrays.get(slot_name(name, "step"), 0))), []).append(name)
    return replace(settings, cohorts=tuple(map(tuple, by_count.values())))
