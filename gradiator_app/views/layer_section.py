"""The sidebar's section for changing one layer of a run by hand."""

from dataclasses import dataclass
from typing import Any

from gradiator import Run
from gradiator_app.draft import Draft
from gradiator_app.forms import Field, Form, whole_number
from gradiator_app.interventions import Layer, layers_of, listed
from gradiator_app.views.base import LiveView
from gradiator_app.views.section import WIDE, Section
from gradiator_app.views.slot import Slot
from gradiator_app.widgets import Text

LARGEST_WEIGHT = 1e38  # float32 ends soon after
AXES = {1: ["Unit"], 2: ["Row", "Column"], 4: ["Filter", "Channel", "Row", "Column"]}


@dataclass(frozen=True)
class WeightAt:
    name: str
    index: tuple[int, ...]

    def __call__(self, run: Run) -> str:
        weight = run.snapshot().weights.get(self.name)
        if (
            weight is None
            or weight.ndim != len(self.index)
            or any(map(int.__ge__, self.index, weight.shape, strict=False))
        ):
            return ""  # asked just as another run took over
        return f"{self.name.rpartition('.')[2]}{list(self.index)} is {weight[self.index]:.5g} at batch {run.batch:,}."


class WeightReading(LiveView):
    title = "weight"

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.chosen, self.text = WeightAt("", ()), Text(look="wrap small muted", **WIDE)

    def __panel__(self) -> Text:
        return self.text

    def query(self) -> WeightAt:
        return self.chosen

    def draw(self, answer: str) -> None:
        self.text.text = answer


class LayerSection(Section):
    title = "Edit a layer"

    def __init__(self, draft: Draft) -> None:
        self.form, self.reading = Form(self.edit, **WIDE), WeightReading()
        self.slot = Slot(draft.workbench, self.reading)
        self.slot.layout.sizing_mode = "stretch_width"
        self.state = Text(look="wrap small accent", **WIDE)
        self._layers: list[Layer] = []
        self._chosen: dict[str, Any] = {}  # what the inputs point at, by their keys
        self._refusals: dict[str, str] = {}
        super().__init__(draft, self.form, self.slot.layout, self.state)

    def draw(self) -> None:
        run = self.draft.workbench.status.run
        if (layers := layers_of(run)) != self._layers:
            self._layers, self._chosen = layers, {}
        settings = run.settings
        self.state.text = "\n".join(
            [f"{layer.title} is frozen." for layer in layers if layer.is_frozen(settings)]
            + [f"Silent in {layer.title}: {listed(units)}." for layer in layers if (units := layer.silenced(settings))]
        )
        fields = [*self._layer_fields(), *self._unit_fields(), *self._weight_fields()] if layers else []
        self.form.draw([field._replace(error=self._refusals.get(field.key, "")) for field in fields])

    def edit(self, path: str, value: Any) -> None:
        field = next((Field(**each) for each in self.form.fields if each["key"] == path), None)
        if field is None:
            return
        layer, pending, self._refusals = self._layer, self.draft.interventions, {}
        try:
            if path == "frozen":
                pending.frozen[layer] = bool(value)
            elif path == "fresh":
                pending.reinitialized[layer] = bool(value)
            elif path == "silent":
                unit = {self._chosen.get("unit", 0)}
                pending.silenced[layer] = self._silenced | unit if value else self._silenced - unit
            elif path == "value":
                chosen = self.reading.chosen
                pending.weight = None if value is None else (chosen.name, chosen.index, _checked_weight(value))
            elif field.options:
                kept = ("layer", "unit") if path == "parameter" else ()
                self._chosen = {key: self._chosen[key] for key in kept if key in self._chosen} | {path: value}
            else:
                self._chosen[path] = whole_number(field, value)
        except ValueError as error:
            self._refusals = {path: str(error)}
        self.draft.param.trigger("changed")

    @property
    def _layer(self) -> Layer:
        return next((each for each in self._layers if each.name == self._chosen.get("layer")), self._layers[0])

    @property
    def _silenced(self) -> frozenset[int]:
        present = self._layer.silenced(self.draft.workbench.status.run.settings)
        return self.draft.interventions.silenced.get(self._layer, present)

    def _layer_fields(self) -> list[Field]:
        layer, pending = self._layer, self.draft.interventions
        is_frozen = pending.frozen.get(layer, layer.is_frozen(self.draft.workbench.status.run.settings))
        options = [(each.name, each.title) for each in self._layers]
        return [
            Field("layer", "Layer", f"In Python this layer is called {layer.name!r}.", layer.name, options),
            Field("frozen", "Frozen", "A frozen layer's weights stay as they are while the others learn.", is_frozen),
            Field("fresh", "Re-initialise", "Draw new random weights.", pending.reinitialized.get(layer, False)),
        ]

    def _unit_fields(self) -> list[Field]:
        layer, unit = self._layer, self._chosen.get("unit", 0)
        silent = f"A silenced unit gives 0, after its activation. Silent in this layer: {listed(self._silenced)}."
        return [
            _counter("unit", "Unit", "A unit, or a channel of an image", unit, layer.units),
            Field("silent", "Silenced", silent, unit in self._silenced),
        ] * bool(layer.units)

    def _weight_fields(self) -> list[Field]:
        shapes, pending = dict(self._layer.parameters), self.draft.interventions.weight
        name = self._chosen["parameter"] if self._chosen.get("parameter") in shapes else next(iter(shapes))
        shape = shapes[name]
        index = tuple(self._chosen.get(f"axis {axis}", 0) for axis in range(len(shape)))
        self.reading.chosen = WeightAt(name, index)
        labels = AXES.get(len(shape)) or [f"axis {axis}" for axis in range(len(shape))]
        options = [(each, f"{each.rpartition('.')[2]} {'×'.join(map(str, shapes[each]))}") for each in shapes]
        typed = f"{pending[2]:g}" if pending and pending[:2] == (name, index) else ""
        return [
            Field("parameter", "One number in", "The array that holds the number to set.", name, options),
            *(
                _counter(f"axis {axis}", f"At {label.lower()}", "Its place in that array", index[axis], shape[axis])
                for axis, label in enumerate(labels)
            ),
            Field("value", "Set it to", "One number can be set in each edit.", typed, empty="unchanged"),
        ]


def _counter(key: str, label: str, what: str, value: int, count: int) -> Field:
    return Field(key, label, f"{what}, from 0 to {count - 1}.", str(value), low=0, high=count - 1, step=1)


def _checked_weight(value: object) -> float:
    if not isinstance(value, int | float) or not abs(value) < LARGEST_WEIGHT:
        raise ValueError(f"A weight must be a number between −{LARGEST_WEIGHT:g} and {LARGEST_WEIGHT:g}.")
    return float(value)
