"""An optimizer's update of one weight, written out. It is read off the optimizer's own code, by tracing it."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import Any, NamedTuple

import numpy as np

from gradiator import tracing
from gradiator.graph import FLOAT, Constant, inputs_first
from gradiator.optim.optimizers import Optimizer
from gradiator.training.explain.interpreter import interpret
from gradiator.training.explain.nodes import Update
from gradiator.val import Val

# How each op is written, how tightly it binds, and how tightly its operands must bind to go without brackets.
_NOTATION = {
    "add": ("{} + {}", 1, (1, 1)),
    "subtract": ("{} − {}", 1, (1, 2)),
    "multiply": ("{} × {}", 2, (2, 2)),
    "divide": ("{} / {}", 2, (2, 3)),
    "negative": ("−{}", 2, (3,)),
    "sqrt": ("√{}", 3, (4,)),
    "square": ("{}²", 3, (4,)),
    "power": ("{}^{}", 3, (4, 4)),
    "less": ("{} < {}", 0, (1, 1)),
    "cast": ("[{}]", 4, (0,)),
}
_SHORT_NAMES = {"exp_avg": "m", "exp_avg_sq": "v", "square_avg": "v", "momentum_buffer": "velocity", "step": "t"}


class Line(NamedTuple):
    """name = formula = the same with numbers = value"""

    name: str
    formula: str
    numbers: str
    value: float


def arithmetic(optimizer: Optimizer, update: Update, index: tuple[int, ...]) -> list[Line]:
    """A line for each thing the optimizer remembers, and last for the weight. A primed name is the new value."""
    known: dict[str, Any] = {}
    with tracing.Trace() as trace:

        def number(name: str, value: Any) -> Val:
            shape = (1,) * len(index) if name == "w" else ()  # its rank decides whether it decays
            known[name] = np.full(shape, value)
            return trace.input(name, shape, FLOAT)

        options = dict(update.options)
        for name, option in options.items():
            if isinstance(option, tuple):
                options[name] = tuple(number(f"{name.removesuffix('s')}{n}", each) for n, each in enumerate(option, 1))
            elif isinstance(option, int | float) and not isinstance(option, bool) and (option or name == "lr"):
                options[name] = number(name, option)
        slots = {
            slot: number(_SHORT_NAMES.get(slot, slot), each[index] if each.ndim else each)
            for slot, each in update.slots_before.items()
        }
        weight = optimizer.updated(
            number("w", update.before[index]), number("g", update.gradient[index]), slots, options
        )
        results = {**{f"{_SHORT_NAMES.get(slot, slot)}′": new for slot, new in slots.items()}, "w′": weight}
        nodes = inputs_first(results.values(), lambda node: node.inputs)
        graph = trace.graph({str(place): node for place, node in enumerate(nodes)}, {})
    computed = interpret(graph, known)
    values = {node: float(computed[str(place)].item()) for place, node in enumerate(nodes)}
    names = {node: name for name, node in results.items()}

    def symbol(node: Val) -> str:
        return digits(node) if isinstance(node.op, Constant) else names.get(node, node.op.name)

    def digits(node: Val) -> str:
        return f"{values[node]:.4g}".replace("-", "−")

    return [
        Line(name, _written(node, symbol, names), _written(node, digits, names), values[node])
        for name, node in results.items()
    ]


def _written(root: Val, leaf: Callable[[Val], str], named: Container[Val]) -> str:
    """The expression for `root`, down to the inputs and to the nodes that have a line of their own."""

    def text(node: Val, at_least: int) -> str:
        if not node.inputs or (node in named and node is not root):
            word = leaf(node)
            return f"({word})" if word.startswith("−") and at_least > 0 else word
        as_a_call = f"{node.op.name}({', '.join(['{}'] * len(node.inputs))})", 4, (0,) * len(node.inputs)
        template, binding, needs = _NOTATION.get(node.op.name, as_a_call)
        whole = template.format(*[text(each, needed) for each, needed in zip(node.inputs, needs, strict=True)])
        return f"({whole})" if binding < at_least else whole

    return text(root, 0)
