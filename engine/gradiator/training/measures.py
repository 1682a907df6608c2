"""Views of a step that measure the health of a network."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

from gradiator.graph import Shape, inputs_first
from gradiator.ops.movement import stack
from gradiator.training.step import LOSS, WHOLE_MODEL, Step
from gradiator.val import Val

ACTIVATION_OPS = ("relu", "leaky relu", "sigmoid", "tanh", "gelu", "silu", "softplus", "softmax", "log-softmax")
SATURATED = 0.975  # of the way to either end, where tanh and sigmoid have under 5% of their steepest slope
FLAT_BELOW = {"leaky relu": 0.0, "gelu": -3.0, "silu": -5.0, "softplus": -4.0}  # slopes are about 0.02 or less


def owner_of(parameter: str) -> str:
    """The layer that holds a parameter."""
    return parameter.rpartition(".")[0] or WHOLE_MODEL


def parameter_name(layer: str, attribute: str) -> str:
    return attribute if layer == WHOLE_MODEL else f"{layer}.{attribute}"


def readers_of(ends: Iterable[Val]) -> dict[Val, list[Val]]:
    """For each node on the way to the ends, the nodes that take it as an input."""
    readers: dict[Val, list[Val]] = {}
    for node in inputs_first(list(ends), lambda node: node.inputs):
        for source in dict.fromkeys(node.inputs):
            readers.setdefault(source, []).append(node)
    return readers


def activation_after(node: Val, readers: Mapping[Val, list[Val]], others: Container[str]) -> Val | None:
    """The activation that a value goes into, before its path splits or reaches the loss or one of the `others`."""
    while len(following := readers.get(node, [])) == 1:
        node = following[0]
        if node.path == LOSS or node.path in others:
            break
        if node.op.name in ACTIVATION_OPS:
            return node
    return None


def length(parts: Iterable[Val]) -> Val:
    """The L2 norm of all the numbers together. They are scaled first, since a vanished gradient's square is 0."""
    parts = list(parts)
    scale = stack([each.abs().amax() for each in parts]).amax().maximum(1e-37)
    return stack([(each / scale).square().sum() for each in parts]).sum().sqrt() * scale


def by_unit(output: Val) -> Val:
    """A layer's output as [values, units]. A unit is a channel of an image, or else a place on the last axis."""
    if output.ndim == 4:
        output = output.permute(0, 2, 3, 1)
    return output.reshape(-1, output.shape[-1] if output.ndim > 1 else 1)


def unit_count(output: Shape) -> int:
    """0 for an output that is one number for each sample, or for the whole batch."""
    return 0 if len(output) < 2 else output[1 if len(output) == 4 else -1]


def dead_share(output: Val) -> Val:
    """The share of units that gave 0 for every sample in the batch."""
    return (by_unit(output).abs().amax(0) == 0).mean()


def idle_share(activated: Val) -> Val | None:
    """How much of an activation passes almost no gradient back: dead units, or the values that are saturated."""
    name = activated.op.name
    if name == "relu":
        return dead_share(activated)
    if name in FLAT_BELOW:
        return (by_unit(activated.inputs[0]).amax(0) <= FLAT_BELOW[name]).mean()
    if name in ("tanh", "sigmoid"):
        return ((activated if name == "tanh" else 2 * activated - 1).abs() > SATURATED).mean()
    return None


def grad_norm(step: Step) -> dict[str, Val]:
    return {"grad_norm": step.grad_norm}


@dataclass(frozen=True)
class DeadShare:
    layer: str

    def __call__(self, step: Step) -> dict[str, Val]:
        _ = step.terms  # runs the layers
        return {f"dead {self.layer}": dead_share(step.layers[self.layer])}
