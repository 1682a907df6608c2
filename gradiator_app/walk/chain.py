"""A small stack of dense layers, recognised in a step's graph, with one sample's numbers and their names."""

import itertools
from dataclasses import dataclass

from gradiator.training.explain.nodes import ExplainedNode
from gradiator.training.step import LOSS
from gradiator_app.walk.route import Route
from gradiator_app.walk.writing import numbered

MOST_UNITS, MOST_LAYERS = 4, 4


@dataclass
class Dense:
    """The nodes of a layer, and what each of their numbers is called: z = weight · x + bias, a = activation(z)."""

    x: ExplainedNode
    weight: ExplainedNode
    bias: ExplainedNode | None
    z: ExplainedNode
    a: ExplainedNode  # z itself, if there is no activation
    x_names: list[str]
    weight_names: list[list[str]]
    bias_names: list[str]
    z_names: list[str]
    a_names: list[str]


def dense_chain(route: Route) -> list[Dense]:
    """The layers, or none if the model is anything else or is too large to draw neuron by neuron."""

    def after(node: ExplainedNode) -> ExplainedNode | None:
        # The loss may compare the answer with the inputs, since no gradient goes back to those.
        readers = [reader for reader, _ in route.readers[node] if node.op or reader.layer != LOSS]
        return readers[0] if len(readers) == 1 and readers[0].layer != LOSS else None

    def is_op(node: ExplainedNode, name: str) -> bool:
        return node.op is not None and node.op.name == name

    x, layers = route.nodes[0], list[Dense]()
    if len(x.shape) != 2 or x.shape[1] > MOST_UNITS:
        return []
    counts = {letter: itertools.count(1) for letter in "xwbzhŷ"}

    def names(letter: str, how_many: int) -> list[str]:
        return [numbered(letter, next(counts[letter])) for _ in range(how_many)]

    x_names, drawn = names("x", x.shape[1]), set()
    while (z := after(x)) and is_op(z, "matmul") and z.inputs[0] is x and is_op(z.inputs[1], "transpose"):
        weight, bias, units = z.inputs[1].inputs[0], None, z.shape[1]
        drawn |= {z, z.inputs[1]}
        if (added := after(z)) and is_op(added, "add") and added.inputs[1].shape == (units,):
            z, bias = added, added.inputs[1]
        a = bent if (bent := after(z)) and bent.is_elementwise and len(bent.inputs) == 1 else z
        is_shared = any(weight is layer.weight for layer in layers)
        if units > MOST_UNITS or is_shared or any(each and each.kind != "parameter" for each in (weight, bias)):
            return []
        z_names = names("z", units)
        is_last = not ((following := after(a)) and is_op(following, "matmul"))
        a_names = z_names if a is z else ["ŷ"] if is_last and units == 1 else names("ŷ" if is_last else "h", units)
        weight_names = [names("w", len(x_names)) for _ in range(units)]
        layers.append(Dense(x, weight, bias, z, a, x_names, weight_names, names("b", units), z_names, a_names))
        x, x_names, drawn = a, a_names, drawn | {z, a}
    left_out = [n for n in route.nodes if n.op and n.layer != LOSS and n not in drawn and not is_op(n, "reshape")]
    return [] if left_out or len(layers) > MOST_LAYERS else layers
