"""Layers, objectives and schedules as JSON. Only Gradiator's own are ever built from a file, which holds no code."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from typing import Any

import numpy as np

from gradiator import nn
from gradiator.nn import functional as F
from gradiator.optim.schedules import SCHEDULES
from gradiator.training import tasks

KINDS: dict[str, Any] = {
    **{
        f"nn.{name}": kind
        for name in nn.__all__
        if isinstance(kind := getattr(nn, name), type) and issubclass(kind, nn.Module)
    },
    **{f"schedule.{name}": kind for name, kind in SCHEDULES.items()},
    **{f"F.{name}": getattr(F, name) for name in F.__all__},
    **{f"tasks.{name}": getattr(tasks, name) for name in tasks.__all__},
}


class OwnCode(Exception):
    """Something written by the user, which a file can name but not hold."""


def name_of(part: object) -> str:
    return str(getattr(part, "__name__", type(part).__name__))


def describe(part: Any) -> Any:
    if part is None or isinstance(part, bool | int | float | str):
        return part
    if isinstance(part, np.generic):
        return part.item()
    if isinstance(part, list | tuple):
        return [describe(each) for each in part]
    kind = next((name for name, known in KINDS.items() if known is part or known is type(part)), None)
    if kind is None:
        raise OwnCode(name_of(part))
    if KINDS[kind] is part:
        return {"kind": kind}
    if isinstance(part, nn.Sequential):
        return {"kind": kind, "layers": describe(part.layers), "arguments": {}}
    return {"kind": kind, "arguments": {name: describe(value) for name, value in _arguments(part)}}


def build(description: Any) -> Any:
    if isinstance(description, list):
        return tuple(build(each) for each in description)
    if not isinstance(description, dict):
        return description
    if description["kind"] not in KINDS:
        raise ValueError(f"there is no part called {description['kind']!r}")
    kind = KINDS[description["kind"]]
    if not isinstance(kind, type):
        return kind
    arguments = {name: build(value) for name, value in description["arguments"].items()}
    return kind(*build(description.get("layers", [])), **arguments)


def _arguments(part: Any) -> Iterable[tuple[str, Any]]:
    """A part keeps each of its constructor's arguments in an attribute of the same name."""
    if type(part).__init__ is object.__init__:
        return
    for name, parameter in inspect.signature(type(part)).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            yield from getattr(part, name).items()
        elif name in ("affine", "elementwise_affine"):
            yield name, part.weight is not None
        elif not hasattr(part, name):
            raise OwnCode(name_of(part))
        else:
            value = getattr(part, name)
            yield name, (value is not None and value is not False) if name == "bias" else value
