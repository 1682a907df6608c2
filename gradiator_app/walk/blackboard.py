"""One sample through a small network, a single number at a time. The numbers are read from the real step."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gradiator.graph import Array
from gradiator.training.explain.arithmetic import arithmetic
from gradiator.training.explain.explanation import Explanation
from gradiator.training.explain.nodes import ExplainedNode
from gradiator_app.walk.board_loss import SampleLoss
from gradiator_app.walk.chain import Dense
from gradiator_app.walk.writing import Cell, Scene, Working, factor, figure, optimizer_working, products

# The slope of each activation, in terms of its input z and its output a.
_SLOPES = {"sigmoid": "{a} × (1 − {a})", "tanh": "1 − {a}²", "relu": "1 if {z} > 0, else 0"}


class Chalk(NamedTuple):
    """One step on the board. The last line of its working is the result, and is written into the drawing."""

    phase: str
    title: str
    note: str
    working: list[Working]
    lit: list[str]  # the names of the neurons and weights that take part


class Blackboard:
    def __init__(self, explanation: Explanation, layers: list[Dense], loss_name: str, sample: int) -> None:
        self.explanation, self.layers, self.sample = explanation, layers, sample
        self.loss = SampleLoss(explanation, layers[-1], loss_name, sample)
        self.stops = [*self._forward(), *self._backward(), *self._updates()]

    def scene(self, at: int, hidden: bool) -> Scene:
        """The board after a step. A hidden result is left out, so that nothing on the page gives it away."""
        stop, first = self.stops[at], self.layers[0]
        known = dict(zip(first.x_names, map(figure, self._value(first.x)), strict=True))
        known |= {name: figure(node.value[cell]) for name, node, cell in self._parameters()}
        known |= {each.working[-1].name: each.working[-1].result for each in self.stops[: at + 1] if each.working}
        working = stop.working
        if hidden and working:
            working = [*working[:-1], working[-1]._replace(result="?")]
            known[working[-1].name] = "?"
        columns: list[list[Scene]] = [[{"z": name, "a": name} for name in first.x_names]]
        for layer in self.layers:
            activation = layer.a.op.name if layer.a.op and layer.a is not layer.z else ""
            columns.append(
                [{**self._neuron(layer, unit), "activation": activation} for unit in range(len(layer.z_names))]
            )
        words = {"title": stop.title, "note": stop.note, "working": working, "lit": stop.lit}
        return {**words, "columns": columns, "known": known, "target": self.loss.target}

    def _neuron(self, layer: Dense, unit: int) -> Scene:
        def parameter(name: str, node: ExplainedNode, cell: Cell) -> Scene:
            return {"name": name, "weight": node.name, "cell": cell, "value": float(np.nan_to_num(node.value[cell]))}

        return {
            "z": layer.z_names[unit],
            "a": layer.a_names[unit],
            "weights": [parameter(name, layer.weight, (unit, i)) for i, name in enumerate(layer.weight_names[unit])],
            "bias": layer.bias and parameter(layer.bias_names[unit], layer.bias, (unit,)),
        }

    def _forward(self) -> Iterator[Chalk]:
        row = f"Row {self.explanation.rows[self.sample]} of the training set"
        note = f"{row} goes in, and the right answer is {self.loss.target}. Press Next to follow it."
        yield Chalk("Forward", "One sample", note, [], self.layers[0].x_names)
        for layer in self.layers:
            for unit, (z, a, weights) in enumerate(zip(layer.z_names, layer.a_names, layer.weight_names, strict=True)):
                formula = " + ".join(f"{w} {x}" for w, x in zip(weights, layer.x_names, strict=True))
                numbers, bias = products(layer.weight.value[unit], self._value(layer.x)), layer.bias_names[unit]
                if layer.bias:
                    formula, numbers = f"{formula} + {bias}", f"{numbers} + {factor(layer.bias.value[unit])}"
                total = figure(self._value(layer.z)[unit])
                note = "Multiply each input by its weight, and add everything up."
                lit = [z, bias, *weights, *layer.x_names]
                yield Chalk("Forward", "Weighted sum", note, [Working(z, formula, numbers, total)], lit)
                if layer.a is not layer.z and layer.a.op:
                    name, result = layer.a.op.name, figure(self._value(layer.a)[unit])
                    working = [Working(a, f"{name}({z})", f"{name}({total})", result)]
                    yield Chalk("Forward", "Activation", f"{name}(x) = {layer.a.formula}", working, [z, a])
        yield Chalk("Loss", "The loss", self.loss.note, self.loss.working(), ["L", *self.layers[-1].a_names])

    def _backward(self) -> Iterator[Chalk]:
        for layer, following in reversed(list(zip(self.layers, [*self.layers[1:], None], strict=True))):
            for unit, a in enumerate(layer.a_names if layer.z.has_grad else []):
                if following:
                    yield self._paths(following, unit)
                else:
                    working = [self.loss.slope(unit, self._grad(layer.a)[unit])]
                    yield Chalk(
                        "Backward", "Turning back", f"How fast does the loss change with {a}?", working, ["L", a]
                    )
                if layer.a is not layer.z:
                    yield self._through_activation(layer, unit)
                yield from self._to_weights(layer, unit)

    def _paths(self, layer: Dense, source: int) -> Chalk:
        """The gradient of one of a layer's inputs."""
        x, weights = layer.x_names[source], [names[source] for names in layer.weight_names]
        formula = " + ".join(f"∂L/∂{z} × {w}" for z, w in zip(layer.z_names, weights, strict=True))
        numbers = products(self._grad(layer.z), layer.weight.value[:, source])
        working = [Working(f"∂L/∂{x}", formula, numbers, figure(self._grad(layer.x)[source]))]
        title, note = "Back along a weight", f"{x} was multiplied by {weights[0]}, so that is the local derivative."
        if len(weights) > 1:
            title, note = "Paths meet", f"{x} reaches the loss along {len(weights)} paths. Their gradients add up."
        return Chalk("Backward", title, note, working, [x, *weights, *layer.z_names])

    def _through_activation(self, layer: Dense, unit: int) -> Chalk:
        z, a, slopes = layer.z_names[unit], layer.a_names[unit], layer.a.local_derivative(0)
        assert slopes is not None and layer.a.op
        slope, rule = slopes[self.sample, unit], _SLOPES.get(layer.a.op.name, "")
        numbers = rule.format(z=factor(self._value(layer.z)[unit]), a=factor(self._value(layer.a)[unit]))
        product = f"{factor(self._grad(layer.a)[unit])} × {factor(slope)}"
        working = [
            Working(f"∂{a}/∂{z}", rule.format(z=z, a=a), numbers, figure(slope)),
            Working(f"∂L/∂{z}", f"∂L/∂{a} × ∂{a}/∂{z}", product, figure(self._grad(layer.z)[unit])),
        ]
        note = "The chain rule: upstream gradient × local derivative."
        return Chalk("Backward", f"Back through {layer.a.op.name}", note, working, [z, a])

    def _to_weights(self, layer: Dense, unit: int) -> Iterator[Chalk]:
        z, upstream = layer.z_names[unit], self._grad(layer.z)[unit]
        inputs = zip(layer.weight_names[unit], layer.x_names, self._value(layer.x), strict=True)
        parameters = list(inputs) if layer.weight.has_grad else []
        if layer.bias and layer.bias.has_grad:
            parameters.append((layer.bias_names[unit], "1", 1.0))
        for w, x, value in parameters:
            formula, numbers = f"∂L/∂{z} × ∂{z}/∂{w}", f"{factor(upstream)} × {factor(value)}"
            how = "is simply added" if x == "1" else f"is multiplied by {x}"
            working = [Working(f"∂L/∂{w}", formula, numbers, figure(upstream * value))]
            note = f"{w} {how}, so the local derivative is {x}."
            yield Chalk("Backward", f"The gradient of {w}", note, working, [w, z, x])

    def _updates(self) -> Iterator[Chalk]:
        count = len(self.explanation.rows)
        for name, node, cell in self._parameters():
            if update := self.explanation.updates.get(node.name):
                working = optimizer_working(arithmetic(self.explanation.optimizer, update, cell))
                working[-1] = working[-1]._replace(name=f"{name}′", result=figure(update.after[cell]))
                source = f"the gradient for all {count} samples together" if count > 1 else f"∂L/∂{name}"
                clipped = ", after clipping" * (self.explanation.clipping < 1)
                note = f"w is {name}, and g is {source}{clipped}. The weight moves against its gradient."
                yield Chalk("Update", f"Update {name}", note, working, [name])

    def _parameters(self) -> Iterator[tuple[str, ExplainedNode, Cell]]:
        for layer in self.layers:
            for unit, names in enumerate(layer.weight_names):
                yield from ((name, layer.weight, (unit, source)) for source, name in enumerate(names))
                if layer.bias:
                    yield layer.bias_names[unit], layer.bias, (unit,)

    def _value(self, node: ExplainedNode) -> Array:
        return np.asarray(node.value[self.sample])

    def _grad(self, node: ExplainedNode) -> Array:
        assert node.grad is not None
        return np.asarray(node.grad[self.sample] * self.loss.samples_averaged)
