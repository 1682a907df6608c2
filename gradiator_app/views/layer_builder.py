"""The sidebar's Layers section: a card for each layer, to edit, move or delete."""

from typing import Any

import param

from gradiator.training.experiment_spec import MOST_LAYERS
from gradiator.training.layer_specs import LAYER_KINDS, Conv, Dense, Dropout, LayerSpec, Pool, written
from gradiator.training.stack import LayerReport
from gradiator_app.components import script
from gradiator_app.draft import Draft
from gradiator_app.forms import Editor
from gradiator_app.views.section import WIDE, Section


class LayerCards(Editor):
    """Its messages' keys are "add", a card's key with an action as the value, or "card.setting"."""

    cards = param.List()
    kinds = param.List([(kind, each.title, each.summary) for kind, each in LAYER_KINDS.items()])
    full = param.String(doc="Why no layer can be added, if none can.")

    _esm = script("fields", "layers")


class LayerBuilder(Section):
    title = "Layers"

    def __init__(self, draft: Draft) -> None:
        self.cards = LayerCards(self.act, **WIDE)
        self._open: LayerSpec | None = None
        super().__init__(draft, self.cards)

    def draw(self) -> None:
        layers, reports = self.draft.experiment.layers, self.draft.experiment.describe_layers()
        self.cards.param.update(
            cards=[self._card(number, *pair) for number, pair in enumerate(zip(layers, reports, strict=True), 1)],
            full=f"The limit is {MOST_LAYERS} layers." * (len(layers) >= MOST_LAYERS),
        )
        is_known = all(report.shape for report in reports)
        self.summary.param.update(
            text=f"{sum(report.parameters for report in reports):,} parameters" * is_known,
            hint="How many numbers training adjusts: all the weights and biases.",
        )

    def act(self, key: str, value: Any) -> None:
        if key == "add":
            return self._add(LAYER_KINDS[value]())
        layers = list(self.draft.experiment.layers)
        card, _, setting = key.partition(".")
        place = next((place for place, layer in enumerate(layers) if layer.name == card), None)
        if place is None:  # a second click on Delete, sent before the card had gone
            return None
        if setting:
            return self.draft.set(layers[place], setting, value)
        if value == "toggle":
            self._open = None if self._open is layers[place] else layers[place]
            return self.draw()
        layer = layers.pop(place)
        if value != "delete":
            layers.insert(max(place - 1, 0) if value == "up" else place + 1, layer)
        return self.draft.set_layers(layers)

    def _add(self, layer: LayerSpec) -> None:
        """A new layer goes as late as it can stand, but before the output layer."""
        layers, trial = self.draft.experiment.layers, self.draft.experiment.clone()
        if len(layers) >= MOST_LAYERS:
            return
        if isinstance(layer, Dense) and not any(isinstance(each, Dense) for each in layers):
            layer.param.update(units=None, activation="none")  # the only Dense layer is the output layer
        last = len(layers) - 1 if layers and not trial.problem() else len(layers)
        stacks = [[*layers[:place], layer, *layers[place:]] for place in range(last, -1, -1)]
        for stack in stacks:
            trial.layers = stack
            if not trial.problem():
                break
        else:
            stack = stacks[0]
        self._open = layer
        self.draft.set_layers(stack)

    def _card(self, number: int, layer: LayerSpec, report: LayerReport) -> dict[str, Any]:
        # param names each object uniquely, and that name stays with a layer when it moves.
        settings = layer.applicable() if layer is self._open else []
        shape = written(report.shape) if report.shape else "?"
        return {
            "key": layer.name,
            "number": number,
            "title": layer.title,
            "detail": _detail(layer),
            "shape": shape,
            "count": f"{report.parameters:,} parameters" if report.parameters else "",
            "summary": layer.summary,
            "hint": layer.summary + f" Its output has shape {shape}." * bool(report.shape),
            "problem": report.problem,
            "open": layer is self._open,
            "fields": [self.draft.field(layer, name, f"{layer.name}.{name}")._asdict() for name in settings],
        }


def _detail(layer: LayerSpec) -> str:
    """The settings that the shape does not give away."""
    parts = []
    if isinstance(layer, Conv | Pool):
        parts.append(f"{layer.kernel_size}×{layer.kernel_size}")
        if layer.stride not in (None, 1 if isinstance(layer, Conv) else layer.kernel_size):
            parts.append(f"stride {layer.stride}")
    if isinstance(layer, Conv | Dense):
        parts.append("no activation" if layer.activation == "none" else layer.activation)
    if isinstance(layer, Dropout):
        parts.append(f"drops {layer.p:.0%}")
    return " · ".join(parts)
