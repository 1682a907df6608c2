"""Layers, objectives and schedules as JSON. Only Gradiator's own are ever built from a file, which holds no code."""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass, is_dataclass
from typing import Any

import numpy as np

from gradiator import nn
from gradiator.data.plain import checked, shown
from gradiator.nn import functional as F
from gradiator.nn.losses import Loss
from gradiator.optim.schedules import SCHEDULES, Constant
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
_SCORES = {tasks.exact_match, F.accuracy, F.binary_accuracy, *(each.function for each in Loss.__subclasses__())}
_OBJECTIVES = {tasks.Denoising, tasks.Distillation, tasks.NoisyLatents, tasks.Reconstruction, tasks.Triplet}


def _is_score(kind: Any) -> bool:
    return getattr(kind, "function", kind) in _SCORES


def _is_layer(kind: Any) -> bool:
    """Whether it is a module that takes one input."""
    is_module = isinstance(kind, type) and issubclass(kind, nn.Module) and not _is_score(kind)
    return is_module and kind not in (nn.Module, nn.ModuleList, nn.Activation, tasks.Denoiser)


ROLES: dict[str, Callable[[Any], bool]] = {
    "model": _is_layer,
    "objective": lambda kind: kind in _OBJECTIVES,
    "loss": _is_score,
    "metrics": _is_score,
    "schedule": lambda kind: kind in SCHEDULES.values(),
}

# These set how much work a layer is, with no weights in the file to show for it.
MOST_PARTS, PARTS_IN_A_BLOCK = 1000, 15
BOUNDS = {
    **dict.fromkeys(["kernel_size", "stride", "padding", "dilation", "scale_factor"], (0, 64)),
    **dict.fromkeys(["layers", "top_k"], (1, 1000)),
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
    kind = KINDS[description["kind"]]
    if not isinstance(kind, type):
        return kind
    arguments = {name: build(value) for name, value in description["arguments"].items()}
    return kind(*build(description.get("layers", [])), **arguments)


def read(description: Any, role: str) -> Any:
    """As `build`, for a description from anyone's file. `role` is a key of ROLES."""
    kind = _Checker().part(description, role)
    if not ROLES.get(role, lambda _: False)(kind):
        raise ValueError(f"{kind.__name__} cannot be a run's {role}")
    return build(description)


@dataclass(frozen=True)
class _Description:
    kind: str
    arguments: dict[str, Any] | None = None
    layers: tuple[Any, ...] = ()


class _Checker:
    """Holds each argument to its annotation, and the whole to a size that can be traced."""

    def __init__(self) -> None:
        self._parts = 0

    def part(self, plain: Any, where: str) -> Any:
        description: _Description = checked(plain, _Description, where)
        if (kind := KINDS.get(description.kind)) is None:
            raise ValueError(f"there is no part called {shown(description.kind)}")
        self._count(1)
        if not isinstance(kind, type) or kind is nn.ModuleList:  # which has no place in a file
            return kind
        if description.arguments is None or (description.layers and kind is not nn.Sequential):
            raise ValueError(f"{kind.__name__} must be given by its arguments")
        for number, layer in enumerate(description.layers):
            self._argument(layer, nn.Module, "layer", f"layer {number} of Sequential")
        hints, required = _signature(kind)
        if wrong := sorted(description.arguments.keys() - hints.keys()):
            raise ValueError(f"{kind.__name__} takes no argument called {shown(wrong[0])}")
        if missing := sorted(required - description.arguments.keys()):
            raise ValueError(f"{kind.__name__} lacks its argument {missing[0]!r}")
        for name, value in description.arguments.items():
            self._argument(value, hints[name], name, f"{kind.__name__}'s {name}")
        self._count(PARTS_IN_A_BLOCK * description.arguments.get("layers", kind is nn.TransformerBlock))
        return kind

    def _argument(self, value: Any, hint: Any, name: str, where: str) -> None:
        if isinstance(hint, type) and hint.__module__.startswith("gradiator"):
            kind = self.part(value, where)
            if not (_is_layer(kind) if hint is nn.Module else kind is hint):
                raise ValueError(f"{where} cannot be {kind.__name__}")
            return
        checked(value, hint, where)
        lowest, highest = BOUNDS.get(name, (-(2**31), 2**31))
        for number in value if isinstance(value, list) else [value]:
            if isinstance(number, int | float) and not lowest <= number <= highest:
                raise ValueError(f"{where} is {number:g}, and in a file must be from {lowest:,} to {highest:,}")

    def _count(self, parts: int) -> None:
        self._parts += parts
        if self._parts > MOST_PARTS:
            raise ValueError(f"its model has more than {MOST_PARTS:,} layers. In Python, pass it as model=")


@functools.cache
def _signature(kind: Any) -> tuple[dict[str, Any], set[str]]:
    """The type of each of a constructor's arguments, and the names of those that have no default."""
    if kind is nn.Sequential or kind.__init__ is object.__init__:
        return {}, set()
    if issubclass(kind, Loss):  # whose arguments are the keywords of its function
        return {name: type(default) for name, default in (kind.function.__kwdefaults__ or {}).items()}, set()
    hints = typing.get_type_hints(kind if is_dataclass(kind) else kind.__init__)
    parameters = inspect.signature(kind).parameters.values()
    return (
        {each.name: float if issubclass(kind, Constant) else hints[each.name] for each in parameters},
        {each.name for each in parameters if each.default is each.empty},
    )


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
