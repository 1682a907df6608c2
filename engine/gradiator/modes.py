"""Switches that hold for a block of code. As context variables, they never leak into another thread."""

from __future__ import annotations

from contextlib import ContextDecorator
from contextvars import ContextVar, Token
from typing import Any, Self

grad_enabled: ContextVar[bool] = ContextVar("grad_enabled", default=True)
training: ContextVar[bool | None] = ContextVar("training", default=None)  # False overrules each module's flag


class holding(ContextDecorator):
    """Give a context variable a value inside a `with` block, or during a decorated function."""

    def __init__(self, variable: ContextVar[Any], value: Any) -> None:
        self._variable, self._value = variable, value
        self._tokens: list[Token[Any]] = []

    def __enter__(self) -> None:
        self._tokens.append(self._variable.set(self._value))

    def __exit__(self, *error: object) -> None:
        self._variable.reset(self._tokens.pop())

    def _recreate_cm(self) -> Self:
        return type(self)(self._variable, self._value)  # a decorated function may run in two threads at once


def no_grad() -> holding:
    """Compute without recording a graph."""
    return holding(grad_enabled, False)
