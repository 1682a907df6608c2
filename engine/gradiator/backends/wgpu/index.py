"""Symbolic whole numbers for addressing elements: sums of terms whose ranges are known.

Knowing the ranges lets `(row * 10 + column) // 10` become `row`. That keeps kernels free of needless
divisions, and lets the scheduler see which elements a kernel reads.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from gradiator.graph import Shape


@dataclass(frozen=True)
class Term:
    """A value from 0 up to, but not including, `size`."""

    kind: str  # "name", "//", "%", or "value" for an Index or expression that is trusted to be in range
    of: Any
    size: int
    by: int = 0  # the divisor, for "//" and "%"
    _hash: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_hash", hash((self.kind, self.of, self.size, self.by)))

    def __hash__(self) -> int:
        return self._hash

    @property
    def dividend(self) -> Index:
        assert isinstance(self.of, Index)
        return self.of


class Index:
    """offset + Σ factor × term"""

    __slots__ = ("_hash", "factors", "high", "low", "offset")

    def __init__(self, offset: int = 0, factors: dict[Term, int] | None = None) -> None:
        self.offset = offset
        self.factors = {term: factor for term, factor in (factors or {}).items() if factor and term.size > 1}
        reach = [factor * (term.size - 1) for term, factor in self.factors.items()]
        self.low = offset + sum(step for step in reach if step < 0)
        self.high = offset + sum(step for step in reach if step > 0)
        self._hash = hash((offset, frozenset(self.factors.items())))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and self.offset == other.offset and self.factors == other.factors

    def __add__(self, other: Index | int) -> Index:
        if isinstance(other, int):
            return Index(self.offset + other, self.factors) if other else self
        factors = dict(self.factors)
        for term, factor in other.factors.items():
            factors[term] = factors.get(term, 0) + factor
        return Index(self.offset + other.offset, factors)._rejoined()

    def __sub__(self, other: Index | int) -> Index:
        return self + other * -1

    def __mul__(self, scale: int) -> Index:
        if scale == 1:
            return self
        return Index(self.offset * scale, {term: factor * scale for term, factor in self.factors.items()})

    def __floordiv__(self, divisor: int) -> Index:
        if divisor == 1:
            return self
        whole, rest = self._split(divisor)
        if rest.high < divisor:
            return whole
        if shared := rest._shared_divisor(divisor):
            return whole + rest._split(shared)[0] // (divisor // shared)
        if (inner := rest._only_term()) and inner.kind == "//":
            return whole + inner.dividend // (inner.by * divisor)
        if inner and inner.kind == "%" and inner.by % divisor == 0:
            return whole + inner.dividend // divisor % (inner.by // divisor)
        return whole + _of(Term("//", rest, rest.high // divisor + 1, divisor))

    def __mod__(self, modulus: int) -> Index:
        if modulus == 1:
            return ZERO
        _, rest = self._split(modulus)
        if rest.high < modulus:
            return rest
        if shared := rest._shared_divisor(modulus):
            coarse, fine = rest._split(shared)
            return coarse % (modulus // shared) * shared + fine
        if (inner := rest._only_term()) and inner.kind == "%" and inner.by % modulus == 0:
            return inner.dividend % modulus
        return _of(Term("%", rest, modulus, modulus))

    def terms(self) -> Iterator[Term]:
        """Every term, including those inside divisions and remainders."""
        for term in self.factors:
            yield term
            if isinstance(term.of, Index):
                yield from term.of.terms()

    def _split(self, divisor: int) -> tuple[Index, Index]:
        """(whole, rest) such that self = whole × divisor + rest, and rest is not negative."""
        whole = {term: factor // divisor for term, factor in self.factors.items() if factor % divisor == 0}
        rest = Index(0, {term: factor for term, factor in self.factors.items() if factor % divisor})
        carried, lowest = divmod(self.offset + rest.low, divisor)
        return Index(carried, whole), rest + (lowest - rest.low)

    def _shared_divisor(self, divisor: int) -> int:
        """A divisor of `divisor` that splits this index with nothing carried over, or 0."""
        for factor in sorted(self.factors.values(), reverse=True):
            shared = math.gcd(factor, divisor)
            if 1 < shared < divisor and self._split(shared)[1].high < shared:
                return shared
        return 0

    def _only_term(self) -> Term | None:
        if self.offset == 0 and list(self.factors.values()) == [1]:
            return next(iter(self.factors))
        return None

    def _rejoined(self) -> Index:
        """Undo an unflattening: (x // n) × n + x % n is x."""
        for term, factor in self.factors.items():
            if term.kind != "%" or len(self.factors) == 1:
                continue
            quotient = term.dividend // term.by
            for other, other_factor in self.factors.items():
                if other_factor != factor * term.by:
                    continue
                if _of(other) == quotient:
                    joined = term.dividend
                elif other.kind == "%" and other.of == quotient:
                    joined = term.dividend % (term.by * other.by)
                else:
                    continue
                kept = {each: by for each, by in self.factors.items() if each not in (term, other)}
                return Index(self.offset, kept) + joined * factor
        return self


type Indices = tuple[Index, ...]
ZERO = Index()


def _of(term: Term) -> Index:
    return Index(0, {term: 1})


def variable(name: str, size: int) -> Index:
    """The WGSL variable `name`, which runs from 0 to size - 1."""
    return _of(Term("name", name, size))


def variables(prefix: str, shape: Shape) -> Indices:
    return tuple(variable(f"{prefix}{axis}", size) for axis, size in enumerate(shape))


def trusted(value: Any, size: int) -> Index:
    """An index or u32 expression whose result is only used when it lies below `size`."""
    if isinstance(value, Index) and value.low >= 0 and value.high < size:
        return value
    return _of(Term("value", value, size))


def flatten(at: Sequence[Index], shape: Shape) -> Index:
    position, stride = ZERO, 1
    for index, size in zip(reversed(at), reversed(shape), strict=True):
        position, stride = position + index * stride, stride * size
    return position


def unflatten(position: Index, shape: Shape) -> Indices:
    shape = tuple(max(size, 1) for size in shape)
    return tuple(position // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape))


def every_index(shape: Shape) -> list[Indices]:
    return [tuple(map(Index, at)) for at in itertools.product(*map(range, shape))]
