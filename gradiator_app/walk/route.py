"""The stops of the walk through a step's graph, and the map that shows them."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from gradiator import nn
from gradiator.training.explain.explanation import Explanation
from gradiator.training.explain.nodes import ExplainedNode
from gradiator.training.step import LOSS, WHOLE_MODEL
from gradiator_app.pictures.flow_words import described
from gradiator_app.walk.writing import Scene

DEEPEST_GROUP = 3  # blocks.0.attention is one box on the map, whatever modules it holds


class Stop(NamedTuple):
    phase: str  # Forward, Loss, Backward or Update
    kind: Literal["given", "compute", "seed", "meet", "pass back", "update"]
    node: ExplainedNode
    position: int = 0  # of the input that the gradient is passed back to


class Route:
    def __init__(self, explanation: Explanation, modules: Mapping[str, nn.Module]) -> None:
        self.nodes = sorted(explanation, key=lambda node: node.name != "inputs")
        self.readers: dict[ExplainedNode, list[tuple[ExplainedNode, int]]] = {node: [] for node in self.nodes}
        self.from_samples: set[ExplainedNode] = set()
        for node in self.nodes:
            for position, source in enumerate(node.inputs):
                self.readers[source].append((node, position))
            if node.kind == "batch" or self.from_samples.intersection(node.inputs):
                self.from_samples.add(node)
        self.layers = self._layer_titles(modules)
        self.stops = [*self._forward(), *self._backward(explanation[-1])]
        self.stops += [Stop("Update", "update", node) for node in self.nodes if node.name in explanation.updates]

    def arrivals(self, node: ExplainedNode) -> list[tuple[ExplainedNode, int]]:
        """The paths along which gradient comes back to a node."""
        return [(reader, position) for reader, position in self.readers[node] if position in reader.passes_back_to]

    def label(self, node: ExplainedNode) -> str:
        """What a node is called within its layer."""
        if node.op is None:
            return node.name.rpartition(".")[2].partition(" #")[0]
        return node.op.name if node.name.startswith(f"{node.layer}: ") else node.name  # the loss, or a captured value

    def name(self, node: ExplainedNode) -> str:
        if node.op is None or node.name == "loss":
            return node.name
        if node.op.name in ("transpose", "reshape") and node.inputs[0].kind == "parameter":
            return node.inputs[0].name + ("ᵀ" if node.op.name == "transpose" else ", reshaped")
        return f"{self.layers[node]}: {self.label(node)}"

    def map(self, at: int) -> Scene:
        """The graph, seen from one stop. Each node says which stop a click on it leads to."""
        stop, places = self.stops[at], {node: place for place, node in enumerate(self.nodes)}
        going_back = stop.phase in ("Backward", "Update")
        forward, backward = {}, {}
        for number, each in reversed(list(enumerate(self.stops))):
            if each.kind in ("given", "compute"):
                forward.update(dict.fromkeys([each.node, *(n for n in each.node.inputs if not n.op)], number))
            elif each.phase == "Backward" or each.phase == stop.phase:
                backward[each.node] = number
        reached = {self._target(each): each.phase for each in self.stops[: at + 1]}
        sources = [stop.node.inputs[stop.position]] if stop.kind == "pass back" else stop.node.inputs
        edges = [(source, stop.node) for source in sources] if stop.kind in ("compute", "pass back") else []
        if stop.kind == "meet":
            edges = [(stop.node, reader) for reader, _ in self.arrivals(stop.node)]
        nodes = [
            {
                "label": self.label(node),
                "hint": f"{self.name(node)}, shape {list(node.shape)}",
                "layer": ".".join(self.layers[node].split(".")[:DEEPEST_GROUP]),
                "inputs": [places[source] for source in node.inputs],
                "aside": node.name != "inputs" and not (node.op and node in self.from_samples),
                "given": node.op is None,
                "reached": reached.get(node, ""),
                "stop": backward.get(node, forward.get(node)) if going_back else forward.get(node),
            }
            for node in self.nodes
        ]
        return {"nodes": nodes, "here": places[stop.node], "flowing": [[places[a], places[b]] for a, b in edges]}

    @staticmethod
    def _target(stop: Stop) -> ExplainedNode:
        return stop.node.inputs[stop.position] if stop.kind == "pass back" else stop.node

    def _forward(self) -> list[Stop]:
        stops, phase = [], "Forward"
        last_of_model = next((node for node in reversed(self.nodes) if node.op and node.layer != LOSS), None)
        for node in self.nodes:
            if node.op or node is self.nodes[0]:
                stops.append(Stop(phase, "compute" if node.op else "given", node))
            if node is last_of_model:
                phase = "Loss"
        return stops

    def _backward(self, loss: ExplainedNode) -> list[Stop]:
        stops = [Stop("Backward", "seed", loss)] if loss.has_grad else []
        for node in reversed(self.nodes):
            if len(self.arrivals(node)) > 1:
                stops.append(Stop("Backward", "meet", node))
            stops += [Stop("Backward", "pass back", node, position) for position in reversed(node.passes_back_to)]
        return stops

    def _layer_titles(self, modules: Mapping[str, nn.Module]) -> dict[ExplainedNode, str]:
        """As in the sidebar, a stack's layers are counted from 1, and an activation belongs to the layer before."""
        titles, number, title = {LOSS: "Loss", WHOLE_MODEL: "Model"}, 0, ""
        for path, module in modules.items():
            if path.isdigit():
                if not (title and isinstance(module, nn.Activation)):
                    number += 1
                    title = f"{number} {described(module)[0]}"
                titles[path] = title
        layers = {}
        for node in reversed(self.nodes):
            if node.op or not self.readers[node]:
                layers[node] = titles.get(node.layer, node.layer)
            else:
                layers[node] = "Batch" if node.name == "inputs" else layers[self.readers[node][0][0]]
        return layers
