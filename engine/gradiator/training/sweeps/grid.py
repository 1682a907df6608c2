"""From a grid of settings to the members of a sweep, each with a way to make its run."""

from __future__ import annotations

import difflib
import functools
import inspect
import itertools
import math
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import param

from gradiator.data.plain import shown
from gradiator.ops.random import seeded
from gradiator.training import arguments
from gradiator.training.experiment import Experiment
from gradiator.training.run import Run
from gradiator.training.spec import ExperimentError, Spec

MOST_MEMBERS = 500
NOT_SWEPT = ("seed", "title", "description", "speed", "layers")

type Grid = Mapping[str, Iterable[Any]]
type Source = Experiment | Callable[..., Run]


class Plan(NamedTuple):
    settings: Mapping[str, Any]
    seed: int
    make: Callable[[], Run]


def plans(source: Source, grid: Grid, seeds: int | Sequence[int], device: str) -> list[Plan]:
    """Seed by seed, so that every combination has a first result early. Bad settings are refused here."""
    if not (isinstance(source, Experiment) or callable(source)):
        raise TypeError(f"A sweep needs an Experiment or a function that makes a Run, not {shown(source)}.")
    if isinstance(seeds, int):
        first = source.seed if isinstance(source, Experiment) else 0
        seeds = range(first, first + arguments.whole_number("seeds", seeds, 1))
    if "seed" in grid:
        raise ExperimentError("The seed is not part of the grid. Give the number of seeds, or a list, as seeds.")
    columns = {name: _values(name, values) for name, values in grid.items()}
    chosen = [arguments.whole_number("A seed", seed, 0) for seed in _values("seeds", seeds)]
    if (size := math.prod(map(len, columns.values())) * len(chosen)) > MOST_MEMBERS:
        raise ExperimentError(
            f"This sweep has {size:,} runs, and the limit is {MOST_MEMBERS}. Use fewer values or seeds."
        )
    combinations = [dict(zip(columns, values, strict=True)) for values in itertools.product(*columns.values())]
    if isinstance(source, Experiment):
        makers = [functools.partial(_started, each, device) for each in _experiments(source, combinations)]
    else:
        takes_seed = _takes_seed(source, list(columns))
        makers = [functools.partial(_called, source, each, takes_seed) for each in combinations]
    return [
        Plan(settings, seed, functools.partial(make, seed))
        for seed in chosen
        for settings, make in zip(combinations, makers, strict=True)
    ]


def _values(name: str, given: Iterable[Any]) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise ExperimentError(f"{name} needs a list of values, such as [{shown(given)}].")
    values = [
        each.item() if isinstance(each, np.generic) else each for each in itertools.islice(given, MOST_MEMBERS + 1)
    ]
    if not 0 < len(values) <= MOST_MEMBERS:
        raise ExperimentError(f"{name} needs from 1 to {MOST_MEMBERS} values, which is the limit for a sweep.")
    for place, value in enumerate(values):
        if isinstance(value, int | float | str) and value in values[:place]:
            raise ExperimentError(f"{name} lists {shown(value)} twice.")
    return values


def parse_values(text: str) -> list[Any]:
    """Typed values with commas between them: numbers, true, false, "off" for an empty setting, or words."""
    words = [word.strip() for word in text.split(",")]
    if not all(words):
        raise ExperimentError(f"{shown(text)} has an empty value. Write values with commas between, as in 0.1, 0.01.")
    return [_parsed(word) for word in words]


def _parsed(word: str) -> Any:
    try:
        return tomllib.loads(f"value = 0{word}" if word.startswith(".") else f"value = {word}")["value"]
    except (ValueError, RecursionError):
        return word


# Over a function


def _takes_seed(make_run: Callable[..., Run], names: Sequence[str]) -> bool:
    signature = inspect.signature(make_run)
    takes_seed = any(each.name == "seed" or each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    try:
        signature.bind(**dict.fromkeys([*names, "seed"] if takes_seed else names))
    except TypeError as error:
        raise TypeError(f"The function must take the grid's settings by name ({', '.join(names)}): {error}.") from None
    return takes_seed


def _called(make_run: Callable[..., Run], settings: Mapping[str, Any], takes_seed: bool, seed: int) -> Run:
    with seeded(seed):
        run = make_run(**settings, **({"seed": seed} if takes_seed else {}))
    if not isinstance(run, Run):
        raise TypeError(f"The function must return a Run, not {shown(run)}.")
    return run


# Over an Experiment


def settings_of(spec: Spec, path: str = "") -> dict[str, tuple[Spec, str]]:
    """Each setting's owner and name, by a path such as "optimizer.lr" or "layers.2.units". Layers count from 1."""
    found: dict[str, tuple[Spec, str]] = {}
    for name in spec.fields():
        value = getattr(spec, name)
        if isinstance(value, Spec):
            found |= settings_of(value, f"{path}{name}.")
        elif isinstance(value, list):
            for number, layer in enumerate(value if name in spec.applicable() else [], 1):
                found |= settings_of(layer, f"{path}{name}.{number}.")
        elif path + name not in NOT_SWEPT:
            found[path + name] = spec, name
    return found


def _path_of(name: str, paths: Sequence[str]) -> str:
    """The end of a path will do, where only one ends so. "optimizer" is short for "optimizer.kind"."""
    matches = [path for path in paths if path in (name, f"{name}.kind")]
    matches = matches or [path for path in paths if path.endswith(f".{name}")]
    if len(matches) > 1:
        raise ExperimentError(f"{shown(name)} could be any of: {', '.join(matches)}. Name one.")
    if not matches:
        close = difflib.get_close_matches(name[:60], [*paths, *(path.rpartition(".")[2] for path in paths)], n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(paths)}."
        raise ExperimentError(f"{shown(name)} is not a setting that can be swept. {advice}")
    return matches[0]


def _experiments(source: Experiment, combinations: Sequence[Mapping[str, Any]]) -> list[Experiment]:
    paths = {name: _path_of(name, list(settings_of(source))) for name in combinations[0]}
    if len(set(paths.values())) < len(paths):
        raise ExperimentError(f"The grid names a setting twice: {', '.join(paths)}.")
    experiments, idle = [], set(paths)
    for settings in combinations:
        experiment = source.clone()
        owners = {name: settings_of(experiment)[path] for name, path in paths.items()}
        for name, (owner, field) in owners.items():
            is_emptied = settings[name] == "off" and isinstance(owner.param[field], param.Number)
            owner.change(field, None if is_emptied else settings[name])
        idle -= {name for name, (owner, field) in owners.items() if field in owner.applicable()}
        if problem := experiment.problem():
            raise ExperimentError(f"With {label(settings)}: {problem}" if settings else problem)
        experiments.append(experiment)
    if idle:
        raise ExperimentError(f"{min(idle)} has no effect on this experiment, so every run would be the same.")
    return experiments


def _started(experiment: Experiment, device: str, seed: int) -> Run:
    own = experiment.clone()
    own.seed = seed
    return own.start(device)


def label(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {written(value)}" for name, value in settings.items())


def written(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(getattr(value, "__name__", value))
