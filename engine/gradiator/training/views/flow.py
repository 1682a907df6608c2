"""One sample on its way through the network: each layer's values, before and after its activation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gradiator.data.dataset import Split
from gradiator.data.text import TextDataset
from gradiator.graph import Array
from gradiator.nn.activations import Activation
from gradiator.nn.layers import Conv2d
from gradiator.nn.module import Module
from gradiator.ops.movement import Reshape
from gradiator.training.measures import ACTIVATION_OPS, owner_of, parameter_name, readers_of
from gradiator.training.objectives import CROSS_ENTROPY, Supervised
from gradiator.training.run import Run
from gradiator.training.step import CAPTURED, LOSS, WHOLE_MODEL, Step
from gradiator.training.views.receptive import Field, fields_of
from gradiator.val import Val


class Captured(Module):
    """A value that the code marked with gr.capture."""


@dataclass(frozen=True, eq=False)
class LayerFlow:
    """A layer's output. If an activation follows, `values` is Z and `activated` is A."""

    name: str  # as in state_dict; a second call is "name#2"
    module: Module
    values: Array
    activation: str = ""
    activated: Array | None = None
    after: tuple[Module, ...] = ()  # layers just before this one that change no number, such as Flatten
    filters: Array | None = None  # of a convolution
    field: Field | None = None  # the input pixels that each of its pixels depends on
    silenced: int = 0  # how many units
    is_frozen: bool = False


@dataclass(frozen=True, eq=False)
class Flow:
    """No array here has a batch axis."""

    batch: int  # the weights are those after this many updates
    split: Split
    row: int
    inputs: Array
    layers: tuple[LayerFlow, ...]
    label: Array | None
    outputs: Array | None  # None unless they are a prediction of the label
    probabilities: Array | None  # None unless the label is a class


class _Key(NamedTuple):
    """A view returns arrays by name, so the name of a layer's values says all there is to know of them."""

    place: int  # in the order that they are computed
    layer: str
    activation: str = ""  # "" for Z

    def __str__(self) -> str:
        return f"{self.place}|{self.layer}|{self.activation}"

    @staticmethod
    def read(text: str) -> _Key:
        place, _, rest = text.partition("|")
        layer, _, activation = rest.rpartition("|")
        return _Key(int(place), layer, activation)


def _module_of(layer: str) -> str:
    """A module's second call is the layer "name#2"."""
    return layer.partition("#")[0]


def flow_of(run: Run, row: int, split: Split = "train") -> Flow:
    """Send one row through the present weights, in evaluation mode."""
    data = run.data
    if not 0 <= row < data.size(split):
        raise IndexError(f"The {split} rows are numbered from 0 to {data.size(split) - 1}, unlike {row}.")
    # An objective of the user's own may compare samples with each other, so it gets a whole batch.
    count = 1 if isinstance(run.recipe.objective, Supervised) else run.settings.batch_size
    arrays = run.look(first_sample, (row + np.arange(count)) % data.size(split), split)
    columns = data.columns(split)
    return Flow(
        batch=run.batch,
        split=split,
        row=row,
        inputs=data.prepare(columns["inputs"][row : row + 1])[0],
        layers=_layers(run, arrays),
        label=columns["labels"][row] if "labels" in columns else None,
        outputs=arrays.get("outputs"),
        probabilities=arrays.get("probabilities"),
    )


def flow_of_input(run: Run, inputs: Array) -> Flow:
    """The same for an input that is not in the data, and so has no label. Its `row` is -1."""
    given = run.data.prepare(inputs[None])
    arrays = run.look(_without_labels, given={"inputs": given})
    layers = _layers(run, arrays)
    return Flow(run.batch, "train", -1, given[0], layers, None, arrays.get("outputs"), arrays.get("probabilities"))


def _without_labels(step: Step) -> dict[str, Val]:
    return first_sample(step, has_labels=False)


def first_sample(step: Step, has_labels: bool = True) -> dict[str, Val]:
    """The view behind `flow_of`."""
    objective, size = step.recipe.objective, len(step.batch["inputs"])
    ends = [step.outputs] if isinstance(objective, Supervised) or not has_labels else list(step.terms.values())
    values = _layer_values(step, readers_of(ends))
    fields, extras = fields_of(step.batch["inputs"], ends), {}
    for key, output in values.items():
        if key.layer.startswith(CAPTURED):
            continue
        if (field := fields.get(output)) and not key.activation:
            extras[f"field/{key.layer}"] = Val(np.array(field, float))
        weight = step.weights.get(parameter_name(path := _module_of(key.layer), "weight"))
        if isinstance(step.recipe.layers[path], Conv2d) and weight is not None:
            extras[f"filters/{key.layer}"] = weight
    picked = {str(key): each for key, each in values.items()}
    is_text = isinstance(step.recipe.data, TextDataset)  # which has an answer for each token, not one for the sample
    if not is_text and (reader := reader_of_outputs(step)) is not None:
        picked["outputs"] = step.outputs
        if (probabilities := reader.probabilities(step.outputs)) is not None:
            picked["probabilities"] = probabilities
    return {key: (each[0] if each.shape[:1] == (size,) else each).float() for key, each in picked.items()} | extras


def reader_of_outputs(step: Step) -> Supervised | None:
    """What knows the meaning of the outputs. Under any objective, one output for each class is a classifier."""
    objective, data = step.recipe.objective, step.recipe.data
    if isinstance(objective, Supervised):
        return objective
    if not (step.has_outputs and data.classes > 1 and step.outputs.shape[1:] == (data.classes,)):
        return None
    classifier = Supervised(data)
    classifier.task = CROSS_ENTROPY
    return classifier


def _layer_values(step: Step, readers: dict[Val, list[Val]]) -> dict[_Key, Val]:
    """Each layer's Z, and its A if an activation reads that Z. Layers that change no number are left out."""
    modules = step.recipe.layers
    picked: dict[_Key, Val] = {}
    shown = {step.batch["inputs"]}
    last_key, last_readers = _Key(0, ""), set[str]()
    for name, output in (step.layers_and_captures | ({WHOLE_MODEL: step.outputs} if step.has_outputs else {})).items():
        if name.startswith(CAPTURED):
            picked[_Key(len(picked), name)] = output
            continue
        path = _module_of(name)
        is_repeat = _unreshaped(output) in shown  # a container, Flatten, or Dropout at rest
        shown.add(_unreshaped(output))
        if is_repeat:
            continue
        if isinstance(modules[path], Activation) and path in last_readers:
            picked[last_key._replace(activation=type(modules[path]).__name__)], last_readers = output, set()
            continue
        last_key, last_readers = _Key(len(picked), name), {each.path for each in readers.get(output, [])}
        picked[last_key] = output
        for reader in readers.get(output, []):
            # An activation written as x.relu() has no module, but its node gives it away.
            is_bare = reader.path != LOSS and not isinstance(modules.get(reader.path), Activation)
            if is_bare and reader.op.name in ACTIVATION_OPS:
                picked[last_key._replace(activation=reader.op.name)], last_readers = reader, set()
                shown.add(reader)
                break
    return picked


def _unreshaped(node: Val) -> Val:
    while isinstance(node.op, Reshape):
        node = node.inputs[0]
    return node


def _layers(run: Run, arrays: dict[str, Array]) -> tuple[LayerFlow, ...]:
    modules = run.recipe.layers
    layers: dict[str, LayerFlow] = {}
    for key in sorted(_Key.read(text) for text in arrays if text.partition("|")[0].isdigit()):
        name, values = key.layer, arrays[str(key)]
        if key.activation:
            layers[name] = replace(layers[name], activation=key.activation, activated=values)
        elif name.startswith(CAPTURED):
            layers[name] = LayerFlow(name, Captured(), np.atleast_1d(values))
        else:
            path, field = _module_of(name), arrays.get(f"field/{name}")
            owned = {each for each in run.recipe.weights if owner_of(each) == path}
            layers[name] = LayerFlow(
                name,
                modules[path],
                values,
                filters=arrays.get(f"filters/{name}"),
                field=None if field is None else Field(*map(int, field)),
                is_frozen=bool(owned & run.settings.frozen) and owned.isdisjoint(run.settings.trainable),
            )
    return _with_layers_between(run, layers)


def _with_layers_between(run: Run, layers: dict[str, LayerFlow]) -> tuple[LayerFlow, ...]:
    """A module that is not shown is noted on the next layer that is, and its silenced units on the one before."""
    passed: list[Module] = []
    last = ""
    for name in run.layer_shapes:
        module = run.recipe.layers[_module_of(name)]
        if name in layers:
            layers[name], passed = replace(layers[name], after=tuple(passed)), []
            last = name
        elif not isinstance(module, Activation) and not list(module.children()):
            passed.append(module)
        if last and (silenced := sum(run.settings.silenced.get(name, ()))):
            layers[last] = replace(layers[last], silenced=max(silenced, layers[last].silenced))
    return tuple(layers.values())
