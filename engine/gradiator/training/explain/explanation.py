"""`Explanation`: the coming batch as a list of nodes, with the update that follows from it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gradiator.backends.base import Arrays
from gradiator.cache import Recent
from gradiator.graph import Array
from gradiator.training.explain.arithmetic import Line, arithmetic
from gradiator.training.explain.interpreter import interpret
from gradiator.training.explain.nodes import NUDGE, ExplainedNode, Update
from gradiator.training.explain.outline import Outline, Page
from gradiator.training.recipe import Recipe, Rows
from gradiator.training.state import MODEL, State, slot_name
from gradiator.training.step import Step, View, score
from gradiator.val import Val

PAGES_KEPT = 4


@dataclass(frozen=True, eq=False)
class Why:
    """Why one weight is about to move."""

    before: float
    after: float
    gradient: float  # before any clipping
    shares: Array  # of the gradient, for each sample in the batch
    unshared: float  # the rest, from terms of the loss that involve no sample, such as a penalty on weights
    measured: float  # the gradient again, as (loss(w + nudge) − loss(w − nudge)) / (2 nudge) in float64
    nudge: float
    arithmetic: list[Line]


class Explanation(list[ExplainedNode]):
    """Inputs come before the nodes that use them, and the loss is last. Walk it backwards for the gradients.

    It keeps the state it was made from, so it stays true when the run moves on.
    """

    def __init__(self, recipe: Recipe, state: State, feeds: Arrays, look: Callable[[State, View], Arrays]) -> None:
        """`feeds` is what the batch is fed, and `look` works a view out on that batch from any state."""
        self.batch = state.batch  # batches done before this one
        self.rows: Array = feeds["rows"]
        self.optimizer = state.settings.optimizer
        self._recipe, self._state, self._feeds, self._look = recipe, state, feeds, look
        self._size = Rows("train", len(self.rows))
        self._outline = recipe.traced(Outline, state.settings, self._size)
        self._page_of = {key: number for number, page in enumerate(self._outline.pages) for key in page}
        self._pages: Recent[int, Arrays] = Recent(PAGES_KEPT)
        super().__init__()
        for entry in self._outline.entries:
            self.append(ExplainedNode(entry, [self[place] for place in entry.inputs], self._fetch))
        self.grad_norm, self.clipping = (float(self._result(name)) for name in ("grad_norm", "clipping"))

    def node(self, name: str) -> ExplainedNode:
        if (found := next((node for node in self if node.name == name), None)) is None:
            raise KeyError(f"This step has no node called {name!r}.")
        return found

    @functools.cached_property
    def updates(self) -> dict[str, Update]:
        """For each parameter that the step changes."""
        settings, arrays, updates = self._state.settings, self._state.arrays, {}
        for node in self:
            if node.kind == "parameter" and (gradient := node.grad) is not None:
                group = settings.trainable[node.name]
                options = {**settings.groups[group].options, "lr": float(self._result(f"lr/{group}"))}
                slots = {slot: slot_name(node.name, slot) for slot in settings.optimizer.slots(options)}
                updates[node.name] = Update(
                    name=node.name,
                    before=arrays[MODEL + node.name],
                    gradient=gradient * np.float32(self.clipping),
                    after=self._result(MODEL + node.name),
                    slots_before={slot: arrays[key] for slot, key in slots.items()},
                    slots_after={slot: self._result(key) for slot, key in slots.items()},
                    options=options,
                )
        return updates

    def loss_along_update(self, multiples: Sequence[float]) -> Array:
        """This batch's loss after each multiple of the coming update: 0 is now, and 1 the present learning rate."""
        losses = []
        for multiple in multiples:
            with np.errstate(all="ignore"):
                moved = {
                    MODEL + name: each.before + np.float32(multiple) * (each.after - each.before)
                    for name, each in self.updates.items()
                }
            losses.append(self._look(replace(self._state, arrays={**self._state.arrays, **moved}), score)["loss"])
        return np.array(losses)

    def why(self, name: str, index: int | Sequence[int] = ()) -> Why:
        """Why the element of a parameter at `index` is about to move."""
        if name not in self.updates:
            raise KeyError(f"This step changes no parameter called {name!r}. It changes: {', '.join(self.updates)}.")
        update, at = self.updates[name], tuple(np.atleast_1d(np.asarray(index, int)).tolist())
        shape = update.before.shape
        if len(at) != len(shape) or not all(0 <= i < size for i, size in zip(at, shape, strict=True)):
            raise IndexError(f"{name} has shape {shape}, so it has no element {list(at)}.")
        up, down = (self._nudged(name, at, nudge) for nudge in (NUDGE, -NUDGE))
        gradient, shares = self.node(name).grad, np.zeros(len(self.rows))
        assert gradient is not None
        for place, position in _meeting_points(self._outline, name, len(self.rows)):
            # Only the weight's direct effect on this node counts, so its other inputs stay as they are.
            node, key = self[place], f"{place} {position}"
            above, below = (node.recomputed({position: side[key]}) for side in (up, down))
            shares += (node.grad * (above - below) / (2 * NUDGE)).reshape(len(self.rows), -1).sum(1)
        return Why(
            before=float(update.before[at]),
            after=float(update.after[at]),
            gradient=float(gradient[at]),
            shares=shares,
            unshared=float(gradient[at] - shares.sum()),
            measured=float(up["loss"] - down["loss"]) / (2 * NUDGE),
            nudge=NUDGE,
            arithmetic=arithmetic(self.optimizer, update, at),
        )

    def _nudged(self, name: str, at: tuple[int, ...], nudge: float) -> Arrays:
        state = self._state
        weights = state.arrays[MODEL + name].astype(float)
        weights[at] += nudge
        inputs = {**self._recipe.data.arrays(), **state.arrays, **state.settings.inputs, **self._feeds}
        graph = self._recipe.graph(Nudged(name), state.settings, self._size, True)
        return interpret(graph, {**inputs, MODEL + name: weights})

    def _result(self, name: str) -> Array:
        return self._fetch(self._outline.results[name])

    def _fetch(self, key: str) -> Array:
        number = self._page_of[key]
        return np.asarray(self._pages.get(number, lambda: self._look(self._state, Page(number)))[key])


@dataclass(frozen=True)
class Nudged:
    """The view that `why` evaluates on either side of a weight."""

    parameter: str

    def __call__(self, step: Step) -> dict[str, Val]:
        outline, outputs = Outline(step), {"loss": step.terms["loss"]}
        for place, position in _meeting_points(outline, self.parameter, len(step.batch["inputs"])):
            outputs[f"{place} {position}"] = outline.entries[place].traced.inputs[position]
        return outputs


def _meeting_points(outline: Outline, parameter: str, samples: int) -> list[tuple[int, int]]:
    """(node, input) wherever something made from the parameter alone is combined with the samples."""
    from_samples: set[int] = set()
    from_parameter: set[int] = set()
    points = []
    for place, entry in enumerate(outline.entries):
        if entry.kind == "batch" or from_samples.intersection(entry.inputs):
            from_samples.add(place)
            has_a_row_each = entry.traced.ndim and entry.traced.shape[0] % samples == 0
            if has_a_row_each:
                points += [
                    (place, position) for position in entry.passed_back if entry.inputs[position] in from_parameter
                ]
        elif entry.name == parameter or (from_parameter.intersection(entry.inputs) and entry.grad is not None):
            from_parameter.add(place)
    return points
