"""Writing expressions as WGSL statements. Each distinct value gets a name, so it is worked out once."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Protocol

from gradiator.backends.wgpu.index import Index, Term, flatten
from gradiator.backends.wgpu.loops import Code, Expression, Fold, Map, Read, Tensor


class Loader(Protocol):
    def is_kept(self, tensor: Tensor) -> bool: ...

    def load(self, tensor: Tensor, position: Index, scope: Scope) -> str: ...


class Scope:
    def __init__(self, loader: Loader, numbers: Iterator[int] | None = None) -> None:
        self.lines: list[str] = []
        self._loader = loader
        self._numbers = numbers or itertools.count()
        self._names: dict[str, str] = {}
        self._values: dict[Expression, str] = {}
        self._at_hand: Mapping[Tensor, str] = {}

    def inner(self) -> Scope:
        """A scope for a block that follows this one's lines."""
        inner = Scope(self._loader, self._numbers)
        inner._names = dict(self._names)
        return inner

    def begin_element(self, at_hand: Mapping[Tensor, str]) -> None:
        """From here on, reads of these tensors mean the element that this thread has just worked out."""
        self._at_hand, self._values = at_hand, {}

    def value(self, expression: Expression) -> str:
        if expression not in self._values:
            self._values[expression] = self._write(expression)
        return self._values[expression]

    def _write(self, expression: Expression) -> str:
        if isinstance(expression, Code):
            return self._let(expression.template.format(*map(self.value, expression.arguments)))
        return self._index(expression) if isinstance(expression, Index) else self._read(expression)

    def _read(self, read: Read) -> str:
        tensor = read.tensor
        if tensor in self._at_hand:
            return self._at_hand[tensor]
        if self._loader.is_kept(tensor):
            return self._let(self._loader.load(tensor, flatten(read.at, tensor.shape), self))
        assert isinstance(tensor, Map | Fold)
        return self.value(tensor.element(read.at))

    def _index(self, index: Index) -> str:
        if not index.factors:
            return f"{index.offset % 2**32}u"
        if index.offset:  # unrolled loads then share everything but their offsets
            base = self.value(Index(0, index.factors))
            return f"({base} {'+' if index.offset > 0 else '-'} {abs(index.offset)}u)"
        parts = sorted(((factor, self._term(term)) for term, factor in index.factors.items()), reverse=True)
        if parts == [(1, parts[0][1])]:
            return parts[0][1]
        total = "0u"
        for factor, name in parts:
            total += f" {'+' if factor > 0 else '-'} {name}" + ("" if abs(factor) == 1 else f" * {abs(factor)}u")
        return self._let(total.removeprefix("0u + "))

    def _term(self, term: Term) -> str:
        if term.kind == "name":
            return str(term.of)
        inner = self.value(term.of)
        if term.kind == "value":
            return inner
        return self._let(f"{inner} {'/' if term.kind == '//' else '%'} {term.by}u")

    def _let(self, text: str) -> str:
        if text not in self._names:
            self._names[text] = f"v{next(self._numbers)}"
            self.lines.append(f"let {self._names[text]} = {text};")
        return self._names[text]
