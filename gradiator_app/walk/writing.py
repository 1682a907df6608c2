"""Numbers and sums, as a teacher would write them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gradiator.graph import Array
from gradiator.training.explain.arithmetic import Line

type Scene = dict[str, Any]  # anything in it can be written as JSON
type Cell = tuple[int, ...]

MOST_TERMS = 4
_GREEK = {"beta1": "β₁", "beta2": "β₂", "eps": "ε"}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Working(NamedTuple):
    """name = formula = numbers = result. The middle two may be empty."""

    name: str
    formula: str
    numbers: str
    result: str


def figure(value: Any, digits: int = 4) -> str:
    return re.sub(r"e\+?(-?)0?", r"e\1", f"{float(value) + 0.0:.{digits}g}").replace("-", "−")


def factor(value: Any) -> str:
    return f"({figure(value)})" if value < 0 else figure(value)


def numbered(letter: str, number: int) -> str:
    return letter + str(number).translate(_SUBSCRIPTS)


def indexed(name: str, cell: Sequence[int]) -> str:
    return f"{name}[{','.join(map(str, cell))}]" if len(cell) else name


def products(left: Array, right: Array) -> str:
    """Σ left × right written out. Of a long sum, the largest terms are written and the others are added up."""
    terms = left * right
    if len(terms) <= MOST_TERMS + 1:
        return " + ".join(f"{factor(a)} × {factor(b)}" for a, b in zip(left, right, strict=True))
    largest = np.sort(np.argsort(-np.abs(terms))[: MOST_TERMS - 1])
    rest = f"{factor(np.delete(terms, largest).sum())} from {len(terms) - len(largest):,} smaller terms"
    return f"{products(left[largest], right[largest])} + {rest}"


def optimizer_working(lines: Sequence[Line]) -> list[Working]:
    def greek(formula: str) -> str:
        return re.sub(r"\b(beta[12]|eps)\b", lambda found: _GREEK[found[0]], formula)

    return [Working(line.name, greek(line.formula), line.numbers, figure(line.value, 6)) for line in lines]


def plottable(values: Array) -> list[float | None]:
    """JSON has no NaN or infinity."""
    return [float(each) if np.isfinite(each) else None for each in values]
