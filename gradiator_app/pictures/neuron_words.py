"""What neurons and edges are called, and what the inspector says of them."""

from collections.abc import Sequence
from typing import NamedTuple

from gradiator import Run
from gradiator.graph import Array
from gradiator.training.views.neurons import Neurons
from gradiator_app.pictures.flow_words import activation_of, layer_titles
from gradiator_app.wording import class_name, counted


class Pick(NamedTuple):
    """A neuron, or with `source` one of the edges into it. Column 0 is the input."""

    column: int
    unit: int
    source: int | None = None


class Heading(NamedTuple):
    title: str
    subtitle: str
    meaning: str
    units: int
    names: tuple[str, ...]  # of its units, if they have any

    def name(self, unit: int) -> str:
        return f"{self.title}, {self.names[unit] if self.names else f'unit {unit}'}"


def headings_of(neurons: Neurons, run: Run) -> tuple[Heading, ...]:
    data, titles, features = run.data, layer_titles(run), run.data.input_shape[0]
    names = data.feature_names if len(data.feature_names) == features else ()
    headings = [Heading("Input", counted(features, "feature"), "The numbers that describe a sample.", features, names)]
    for layer in neurons.layers:
        name, units, activation = layer.outline
        how = activation_of(activation)
        meaning = "Each unit adds up its inputs times their weights, plus a bias."
        meaning += f" Then {how.title} {how.effect}." * bool(activation)
        meaning += " The layer is frozen: training leaves its weights alone." * layer.is_frozen
        subtitle = f"{units:,} × {how.title}" if activation else counted(units, "unit")
        is_scores = layer is neurons.layers[-1] and units == data.classes > 1
        names = tuple(class_name(data, unit) for unit in range(units)) if is_scores else ()
        headings.append(Heading(titles[name], subtitle + ", frozen" * layer.is_frozen, meaning, units, names))
    return tuple(headings)


def inspected(pick: Pick, neurons: Neurons, headings: Sequence[Heading]) -> tuple[str, dict[str, object], str]:
    """A title, rows and a note for the inspector."""
    name = headings[pick.column].name(pick.unit)
    rows: dict[str, object] = {"After batch": f"{neurons.batch:,}"}
    if pick.column == 0:
        return name, rows | _outputs(neurons.inputs[:, pick.unit]), headings[0].meaning
    layer, before = neurons.layers[pick.column - 1], headings[pick.column - 1]
    if pick.source is not None:
        rows |= {"From": before.name(pick.source), "To": name, "Weight": float(layer.weight[pick.unit, pick.source])}
        if layer.weight_gradient is not None:
            rows["Gradient"] = float(layer.weight_gradient[pick.unit, pick.source])
        note = "The gradient is how fast the coming batch's loss grows with this weight. Training goes the other way."
        title = f"{layer.outline.name}.weight[{pick.unit}, {pick.source}]"
        return title, rows, "This weight is frozen." if layer.is_frozen else note
    rows |= _outputs(layer.responses[:, pick.unit])
    if layer.bias is not None:
        rows["Bias"] = float(layer.bias[pick.unit])
    if layer.bias_gradient is not None:
        rows["Gradient of the bias"] = float(layer.bias_gradient[pick.unit])
    for source, weight in enumerate(layer.weight[pick.unit].tolist()):
        rows[f"Weight from {before.names[source] if before.names else f'unit {source}'}"] = weight
    return name, rows, "This unit is silenced. " * (pick.unit in layer.silenced) + headings[pick.column].meaning


def _outputs(values: Array) -> dict[str, object]:
    if len(values) == 1:
        return {"For this sample": float(values[0])}
    return {"Lowest on the map": float(values.min()), "Highest on the map": float(values.max())}
