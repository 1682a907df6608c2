"""Changes made by hand to the layers of a run, gathered until they are applied as one edit."""

import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from gradiator import Run, nn
from gradiator.graph import Shape
from gradiator.training.state import Settings
from gradiator.training.step import WHOLE_MODEL
from gradiator_app.pictures.flow_words import layer_titles


class Layer(NamedTuple):
    name: str  # in the model, and in the descriptions of edits
    title: str  # on the page
    parameters: tuple[tuple[str, Shape], ...]
    output: str  # the module that gives its values: its activation, if one follows
    units: int

    @property
    def handles(self) -> list[str]:
        """What `Run.edit` calls its weights."""
        return [name for name, _ in self.parameters] if self.name == WHOLE_MODEL else [self.name]

    def is_frozen(self, settings: Settings) -> bool:
        return not any(name in settings.trainable for name, _ in self.parameters)

    def silenced(self, settings: Settings) -> frozenset[int]:
        return frozenset(unit for unit, is_off in enumerate(settings.silenced.get(self.output, ())) if is_off)


def layers_of(run: Run) -> list[Layer]:
    """The layers that have weights of their own."""
    modules, titles, order = run.recipe.layers, layer_titles(run), list(run.layer_shapes)
    buffers = dict(run.recipe.model.named_buffers())
    owned: dict[str, list[tuple[str, Shape]]] = {}
    for name, weight in run.recipe.weights.items():
        if name not in buffers and (owner := name.rpartition(".")[0] or WHOLE_MODEL) in modules:
            owned.setdefault(owner, []).append((name, weight.shape))
    layers = []
    for name, parameters in owned.items():
        following = dict(itertools.pairwise(order)).get(name, "")
        output = following if isinstance(modules.get(following.partition("#")[0]), nn.Activation) else name
        shape = () if "#" in output else run.layer_shapes.get(output, ())
        units = 0 if len(shape) < 2 else shape[1] if len(shape) == 4 else shape[-1]
        layers.append(Layer(name, titles[name], tuple(parameters), output, units))
    return layers


@dataclass
class Interventions:
    reset_optimizer: bool = False
    frozen: dict[Layer, bool] = field(default_factory=dict)
    reinitialized: dict[Layer, bool] = field(default_factory=dict)
    silenced: dict[Layer, frozenset[int]] = field(default_factory=dict)
    weight: tuple[str, tuple[int, ...], float] | None = None

    def changes(self, settings: Settings) -> list[tuple[str, str, Any]]:
        """What differs from these settings: in words, and as a keyword of `Run.edit` with its part of the value."""
        found: list[tuple[str, str, Any]] = []
        if self.reset_optimizer:
            found.append(("Reset the optimizer's state", "reset_optimizer", True))
        for layer, is_frozen in self.frozen.items():
            if is_frozen != layer.is_frozen(settings):
                verb = "freeze" if is_frozen else "unfreeze"
                found.append((f"{verb.capitalize()} {layer.title}", verb, layer.handles))
        chosen = [layer for layer, is_chosen in self.reinitialized.items() if is_chosen]
        found += [(f"Re-initialise {layer.title}", "reinitialize", layer.handles) for layer in chosen]
        for layer, units in self.silenced.items():
            if units != layer.silenced(settings):
                words = f"Silent in {layer.title}: {listed(units)}"
                found.append((words, "silence", {layer.output: sorted(units)}))
        if self.weight:
            name, index, value = self.weight
            found.append((f"Set {name.rpartition('.')[2]}{list(index)} to {value:g}", "set_weight", self.weight))
        return found

    def as_edit(self, settings: Settings) -> dict[str, Any]:
        edit: dict[str, Any] = {}
        for _, keyword, part in self.changes(settings):
            if keyword in edit:
                part = edit[keyword] | part if isinstance(part, dict) else edit[keyword] + part
            edit[keyword] = part
        return edit


def listed(units: frozenset[int]) -> str:
    return f"unit{'s' * (len(units) > 1)} {', '.join(map(str, sorted(units)))}" if units else "no unit"
