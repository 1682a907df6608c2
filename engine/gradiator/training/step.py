"""One batch of training, written once: gather, forward, loss, backward, update.

A `Step` exists only during a trace. A *view* is a function that picks Vals out of it; the training program
is the view `train` with its updates kept, and every picture on the page is another view with them dropped.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gradiator import autodiff, tracing
from gradiator.graph import FLOAT, ShapeError
from gradiator.ops.elementwise import mask, round_to_half, where
from gradiator.optim import scaling
from gradiator.optim.clipping import clip_factor, global_norm
from gradiator.training.state import MODEL, SCALING, Settings, slot_name
from gradiator.val import Val, as_val

if TYPE_CHECKING:
    from gradiator.training.recipe import Recipe

type View = Callable[[Step], Mapping[str, Val]]

# The paths of nodes that belong to no layer.
BATCH, WHOLE_MODEL, LOSS, UPDATE = "(batch)", "(model)", "(loss)", "(update)"
CAPTURED = "(captured) "  # before the name of a value that gr.capture marked
RESERVED_TERMS = ("lr", "seconds", "batch", "epoch")


class Step:
    """Each property is traced when a view first asks for it."""

    def __init__(self, recipe: Recipe, settings: Settings, trace: tracing.Trace, batch: dict[str, Val]) -> None:
        self.recipe, self.settings, self.trace, self.batch = recipe, settings, trace, batch
        self._inputs = {name: trace.input(name, each.shape, FLOAT) for name, each in settings.inputs.items()}
        self._layers: dict[str, Val] = {}
        trainable = settings.trainable
        #: Parameters and buffers before the update, named as in state_dict.
        self.weights = {
            name: trace.bind(MODEL + name, original, requires_grad=name in trainable)
            for name, original in recipe.weights.items()
        }
        trace.on_layer = self._after_layer
        trace.on_capture = lambda name, value: self._keep(CAPTURED + name, value)
        for name, module in recipe.layers.items():
            trace.layer_names[id(module)] = name
            for attribute in module.editable:
                trace.settings[id(module), attribute] = self._inputs[f"layer/{name}.{attribute}"]

    @property
    def outputs(self) -> Val:
        """What the model returns for the batch's inputs. Ask for `terms` first if you need both."""
        if WHOLE_MODEL not in self._layers:
            self.recipe.model(self.batch["inputs"])
        if WHOLE_MODEL not in self._layers:
            raise TypeError("This needs a model that returns a single Val.")
        return self._layers[WHOLE_MODEL]

    @property
    def has_outputs(self) -> bool:
        """Whether the model as a whole has run and returned a Val. An objective may call only its parts."""
        return WHOLE_MODEL in self._layers

    @property
    def layers(self) -> dict[str, Val]:
        """The output of each module that has run so far, in order. A second call is named "name#2"."""
        return {name: output for name, output in self.layers_and_captures.items() if not name.startswith(CAPTURED)}

    @property
    def layers_and_captures(self) -> dict[str, Val]:
        return {name: output for name, output in self._layers.items() if not name.startswith(WHOLE_MODEL)}

    @cached_property
    def terms(self) -> dict[str, Val]:
        """The loss, and every other number that is recorded for the batch."""
        with tracing.inside(LOSS):
            terms = self.recipe.objective(self.recipe.model, dict(self.batch))
            if not isinstance(terms, Mapping) or not isinstance(terms.get("loss"), Val):
                raise TypeError(f'An objective must return a dict with a Val under "loss", not {terms!r}.')
            labels: Any = self.batch.get("labels")
            if "loss" in self.recipe.metrics:
                raise ValueError('A metric cannot be called "loss". Give it another name, or pass it as loss=.')
            measured = {name: metric(self.outputs, labels) for name, metric in self.recipe.metrics.items()}
            return {name: _scalar(name, as_val(term)) for name, term in {**terms, **measured}.items()}

    @cached_property
    def walk(self) -> list[autodiff.Stop]:
        """The backward pass, from the loss to the weights."""
        loss = self.terms["loss"]
        if self.settings.trainable and not loss.requires_grad and not self.settings.frozen:
            raise ValueError("The loss does not depend on any parameter that the optimizer was given.")
        if self.settings.precision == "float32" and self.loss_scale is None:
            return self._scaled_walk
        return [
            autodiff.Stop(
                node,
                self._unscaled(grad, node),
                {at: self._unscaled(each, node.inputs[at]) for at, each in shares.items()},
            )
            for node, grad, shares in self._scaled_walk
        ]

    @cached_property
    def loss_scale(self) -> Val | None:
        if self.settings.loss_scale == scaling.DYNAMIC:
            return self.trace.input(f"{SCALING}scale", (), FLOAT)
        return self._inputs.get("loss scale")

    @cached_property
    def _scaled_walk(self) -> list[autodiff.Stop]:
        loss = self.terms["loss"]
        return list(autodiff.walk(loss, self.loss_scale)) if loss.requires_grad else []

    def _unscaled(self, grad: Val, node: Val) -> Val:
        if self.settings.precision == "float16" and not node.inputs:
            grad = round_to_half(grad)
        return grad if self.loss_scale is None else grad / self.loss_scale

    @cached_property
    def underflow(self) -> Val:
        """The share of the layers' and weights' gradients that rounding to float16 turns into 0."""
        rounded = [grad for node, grad, _ in self._scaled_walk if node.op is round_to_half or not node.inputs]
        return scaling.underflow_share(rounded)

    @cached_property
    def overflowed(self) -> Val | None:
        """With loss scaling, whether this batch's update is skipped."""
        return None if self.loss_scale is None else scaling.any_overflow(self.gradients.values())

    @cached_property
    def grads(self) -> dict[Val, Val]:
        """∂loss/∂node for every node on a path from a trainable weight to the loss."""
        return {stop.node: stop.grad for stop in self.walk}

    @cached_property
    def gradients(self) -> dict[str, Val]:
        """The gradient of each trainable parameter, before any clipping."""
        return {name: self.grads[weight] for name, weight in self.weights.items() if weight in self.grads}

    @cached_property
    def grad_norm(self) -> Val:
        gradients = self.gradients.values()
        with tracing.inside(UPDATE):
            return global_norm(gradients) if gradients else Val(0.0)

    @cached_property
    def clipping(self) -> Val | None:
        """The factor on all gradients, if clipping is on."""
        norm = None if self.settings.clip is None else self.grad_norm
        with tracing.inside(UPDATE):
            return None if norm is None else clip_factor(norm, self._inputs["clip"])

    @cached_property
    def updates(self) -> dict[str, Val]:
        """The new value of each array in the state that this step changes, by its name in the state."""
        gradients, clipping, optimizer = self.gradients, self.clipping, self.settings.optimizer
        updates, groups = dict(self.trace.updates), self.settings.trainable
        for name, gradient in gradients.items():
            with tracing.inside(f"{UPDATE} {name}"):
                weight, slots = self.weights[name], self.slots(name)
                clipped = gradient if clipping is None else gradient * clipping
                updates[MODEL + name] = optimizer.updated(weight, clipped, slots, self.options[groups[name]])
                updates |= {slot_name(name, slot): value for slot, value in slots.items()}
        return updates if self.overflowed is None else self._unless_overflowed(updates, self.overflowed)

    def _unless_overflowed(self, updates: dict[str, Val], overflowed: Val) -> dict[str, Val]:
        """A skipped step leaves the weights and the optimizer, even its count, as they were."""
        kept = {
            name: where(overflowed, self.trace.input(name, new.shape, new.dtype), new) for name, new in updates.items()
        }
        if self.settings.loss_scale == scaling.DYNAMIC:
            now = {name: self.trace.input(SCALING + name, (), FLOAT) for name in scaling.STARTING_STATE}
            kept |= {SCALING + name: new for name, new in scaling.adjusted(now, overflowed).items()}
        return kept

    def slots(self, name: str) -> dict[str, Val]:
        """What the optimizer remembers about a parameter, before the update."""
        options = self.settings.groups[self.settings.trainable[name]].options
        empty = self.settings.optimizer.empty_slots(self.weights[name].shape, options)
        cohort = next((each for each in self.settings.cohorts if name in each), (name,))
        counted = next(each for each in cohort if each == name or each in self.gradients)
        owners = {slot: counted if slot == "step" else name for slot in empty}
        return {
            slot: self.trace.input(slot_name(owners[slot], slot), each.shape, FLOAT) for slot, each in empty.items()
        }

    @cached_property
    def options(self) -> list[dict[str, Any]]:
        """Each group's optimizer options, with numbers as Vals and the schedule applied to "lr"."""
        groups = []
        for number, group in enumerate(self.settings.groups):
            options = dict(group.options)
            for name in options:
                if (given := self._inputs.get(f"group/{number}/{name}")) is not None:
                    options[name] = tuple(given) if given.ndim else given
            options["lr"] = options["lr"] * self.trace.input("schedule", (), FLOAT, fed=True)
            groups.append(options)
        return groups

    def _after_layer(self, name: str, output: Val) -> Val:
        if (silenced := self._inputs.get(f"silenced/{name}")) is not None:
            output = mask((silenced == 0).reshape((-1, 1, 1) if output.ndim == 4 else -1), output)
        if self.settings.precision == "float16" and output.dtype == FLOAT and output.op is not round_to_half:
            output = round_to_half(output)
        self._keep(name, output)
        return output

    def _keep(self, name: str, value: Val) -> None:
        calls = sum(each == name or each.startswith(f"{name}#") for each in self._layers)
        self._layers[f"{name}#{calls + 1}" if calls else name] = value


def _scalar(name: str, term: Val) -> Val:
    if name in RESERVED_TERMS:
        raise ValueError(f"{name!r} is recorded by the run itself. Give your term another name.")
    if term.numel() != 1:
        raise ShapeError(f"{name!r} must be one number for the batch, but has shape {term.shape}. Take its mean.")
    return term.float().reshape(())


def train(step: Step) -> dict[str, Val]:
    terms, skipped = dict(step.terms), step.overflowed
    if step.clipping is not None:
        norms = {"grad_norm": step.grad_norm, "clipped_norm": step.grad_norm * step.clipping}
        terms |= norms if skipped is None else {name: mask(~skipped, norm) for name, norm in norms.items()}
        terms["clipped"] = (step.clipping < 1).float()
    if step.settings.precision == "float16":
        terms["underflow"] = step.underflow
    if step.loss_scale is not None and skipped is not None:
        terms |= {"loss_scale": step.loss_scale, "skipped": skipped.float()}
    return terms


def score(step: Step) -> dict[str, Val]:
    return step.terms


def predict(step: Step) -> dict[str, Val]:
    return {"outputs": step.outputs}
