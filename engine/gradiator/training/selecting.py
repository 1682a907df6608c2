"""Choosing parameters by their own names, or by those of the layers that hold them."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from gradiator.data.plain import shown


def is_under(name: str, paths: Iterable[str]) -> bool:
    return any(name == path or name.startswith(f"{path}.") for path in paths)


def selected(parameters: Collection[str], paths: Collection[str]) -> list[str]:
    for path in paths:
        if not any(is_under(name, [path]) for name in parameters):
            layers = dict.fromkeys(name.rpartition(".")[0] or name for name in parameters)
            raise ValueError(f"No layer or parameter called {shown(path)} has weights. These do: {', '.join(layers)}.")
    return [name for name in parameters if is_under(name, paths)]
