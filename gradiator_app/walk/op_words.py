"""How the walk speaks of each op. An op that is not named here is shown by its own formula alone."""

from gradiator.training.explain.nodes import ExplainedNode

SIGNS = {"add": "+", "subtract": "−", "multiply": "×", "divide": "/", "matmul": "·", "conv2d": "∗"}
MOVES = ("reshape", "transpose", "broadcast", "slice", "pad", "cat", "gather")
WEIGHTED_SUMS = ("conv2d", "sum", "mean", "average pool")
# Each input cell feeds one output (unless windows overlap), so the local derivative is drawn in the input's shape.
ONE_OUTPUT_EACH = ("sum", "mean", "max", "min", "max pool", "average pool", "negative log-likelihood")

FORWARD = {
    "matmul": "Each cell is a row of a times a column of b.",
    "transpose": "No number changes: rows become columns.",
    "reshape": "No number changes.",
    "conv2d": "Each filter slides over the image, and makes one channel.",
    "log-softmax": "Scores become the logarithms of probabilities.",
    "negative log-likelihood": "Each sample's loss: 0 if it is sure and right.",
}
_BACKWARD = {
    ("matmul", 0): "A cell of a was multiplied by a row of b, so that row is its local derivative.",
    ("matmul", 1): "A cell of b was multiplied by a column of a, so that column is its local derivative.",
    ("conv2d", 0): "A pixel collects gradient from every window that covered it.",
    ("conv2d", 1): "A weight was used at every position of every sample, and all those paths add up.",
    ("max pool", 0): "Only the pixel that won its window gets gradient.",
}
_SYMBOLS = {
    "conv2d": ["x", "filter"],
    "where": ["condition", "a", "b"],
    "mask": ["condition", "x"],
    "gather": ["x", "index"],
    "negative log-likelihood": ["x", "class"],
    "binary cross-entropy": ["p", "t"],
}


def input_symbols(node: ExplainedNode) -> list[str]:
    """What the op's formula calls its inputs."""
    count, named = len(node.inputs), _SYMBOLS.get(node.op.name if node.op else "", [])
    if len(named) == count:
        return named
    return ["a", "b"] if count == 2 else ["x"] if count == 1 else [f"x{number}" for number in range(count)]


def backward(node: ExplainedNode, position: int) -> str:
    if said := _BACKWARD.get((node.op.name if node.op else "", position)):
        return said
    rule = f"Local derivative: {node.derivative}." if node.derivative else ""
    is_shared = node.is_elementwise and node.inputs[position].shape != node.shape
    return rule + " Each number was used many times, so its paths add up." * is_shared
