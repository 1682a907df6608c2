"""Which parts of an input the network's answer hangs on."""

from __future__ import annotations

from gradiator import autodiff
from gradiator.graph import Array
from gradiator.nn import functional as F
from gradiator.ops.elementwise import where
from gradiator.training.objectives import logits
from gradiator.training.run import Run
from gradiator.training.step import Step
from gradiator.val import Val


def saliency_of(run: Run, inputs: Array) -> Array:
    """∂(the predicted class's score)/∂(each number of one input), in evaluation mode."""
    gradients: Array = run.look(input_gradient, given={"inputs": run.data.prepare(inputs[None])})["gradient"][0]
    return gradients


def input_gradient(step: Step) -> dict[str, Val]:
    """Backpropagation as in training, but from a score, and carried on past the first layer to the input."""
    inputs = step.batch["inputs"]
    inputs.requires_grad = True
    scores = logits(step.outputs).reshape(len(inputs), -1)  # a probability near 1 has almost no slope
    if scores.shape[1] == 1:  # one score speaks for class 1, and its negative for class 0
        chosen = where(scores > 0, scores, -scores)
    else:
        chosen = scores * F.one_hot(scores.argmax(1), scores.shape[1]).float()
    return {"gradient": autodiff.gradients(chosen.sum())[inputs]}
