"""Simplifying an index must never change its value."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from gradiator.backends.wgpu.index import Index, flatten, trusted, unflatten, variable, variables

SIZES = {"a": 7, "b": 12, "c": 4}


def value_of(index, names):
    """As a kernel works it out, where dividing a negative number would go wrong."""
    total = index.offset
    for term, factor in index.factors.items():
        inner = names[term.of] if term.kind == "name" else value_of(term.of, names)
        assert inner >= 0
        total += factor * {"//": inner // (term.by or 1), "%": inner % (term.by or 1)}.get(term.kind, inner)
    return total


def combined(children):
    numbers = st.sampled_from([1, 2, 3, 4, 6, 8, 12, 24])
    return st.one_of(
        st.tuples(st.just("+"), children, children),
        st.tuples(st.sampled_from(["*", "//", "%", "reverse", "shift", "split and join"]), children, numbers),
    )


def build(tree):
    """The Index, and a plain Python function for the same number."""
    if isinstance(tree, str):
        return variable(tree, SIZES[tree]), lambda names: names[tree]
    op, (index, plain), other = tree[0], build(tree[1]), tree[2]
    if op == "+":
        second, plain_second = build(other)
        return index + second, lambda names: plain(names) + plain_second(names)
    rule = {
        "*": lambda x: x * other,
        "//": lambda x: x // other,
        "%": lambda x: x % other,
        "shift": lambda x: x + other,
        "reverse": lambda x: x * -1 + index.high,
        "split and join": lambda x: x // other * other + x % other,
    }[op]
    return rule(index), lambda names: rule(plain(names))


@settings(max_examples=300)
@given(st.recursive(st.sampled_from(list(SIZES)), combined, max_leaves=8))
def test_arithmetic_matches_python_and_stays_in_its_range(tree):
    index, plain = build(tree)
    for values in itertools.product(*map(range, SIZES.values())):
        names = dict(zip(SIZES, values, strict=True))
        assert index.low <= value_of(index, names) == plain(names) <= index.high


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4).map(tuple))
def test_reshaping_there_and_back_leaves_no_division(shape):
    at = variables("i", shape)
    assert unflatten(flatten(at, shape), shape) == at
    position = variable("e", flatten(at, shape).high + 1)
    assert flatten(unflatten(position, shape), shape) == position


def test_a_guarded_index_keeps_its_row():
    column = trusted(variable("i", 5) + variable("k", 3) - 1, 5)
    assert flatten((variable("row", 8), column), (8, 5)) // 5 == variable("row", 8)
    assert trusted(Index(3), 5) == Index(3)
