"""Finding out which elements of which tensors an expression reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from gradiator.backends.wgpu.index import Index, Term, variables
from gradiator.backends.wgpu.loops import Code, Expression, Fold, Map, Read, Tensor

SHORT_FOLD = 4  # a fold of this many terms is written out like a Map, so it can be inlined


def is_loop(tensor: Tensor) -> bool:
    return isinstance(tensor, Fold) and tensor.length > SHORT_FOLD


def expression_of(tensor: Tensor) -> Expression | None:
    """The element at (i0, i1, ...), or for a loop its term at (k0, k1, ...). A source has none."""
    if isinstance(tensor, Fold) and is_loop(tensor):
        return tensor.term(variables("i", tensor.shape), variables("k", tensor.over))
    return tensor.element(variables("i", tensor.shape)) if isinstance(tensor, Map | Fold) else None


def parts_of(expression: Expression | None, is_inlined: Callable[[Tensor], bool]) -> Iterator[Read | Term]:
    """Each distinct read and index term in an expression, looking through the tensors that are inlined."""
    seen: set[Expression] = set()
    waiting = [] if expression is None else [expression]
    while waiting:
        part = waiting.pop()
        if part in seen:
            continue
        seen.add(part)
        if isinstance(part, Code):
            waiting += part.arguments
        elif isinstance(part, Index):
            yield from part.factors
            waiting += [term.of for term in part.factors if term.kind != "name"]
        elif isinstance(part.tensor, Map | Fold) and is_inlined(part.tensor):
            waiting.append(part.tensor.element(part.at))
        else:
            yield part
            waiting += part.at


def reads_in(expression: Expression | None, is_inlined: Callable[[Tensor], bool] = lambda _: False) -> list[Read]:
    return [part for part in parts_of(expression, is_inlined) if isinstance(part, Read)]


def names_in(expression: Expression) -> set[str]:
    """The variables that an expression depends on."""
    parts = parts_of(expression, lambda _: False)
    return {part.of for part in parts if isinstance(part, Term) and part.kind == "name"}
