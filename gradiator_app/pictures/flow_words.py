"""What the parts of a network are called on the page, and one sentence on each."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from gradiator import Dataset, Run, nn
from gradiator.data.text import TextDataset
from gradiator.graph import Array, Shape
from gradiator.training import layer_specs as specs
from gradiator.training.step import CAPTURED, WHOLE_MODEL
from gradiator.training.views.flow import Captured, Flow, LayerFlow
from gradiator.training.views.receptive import Field
from gradiator_app.wording import counted

_KINDS: dict[type[nn.Module], type[specs.LayerSpec]] = {
    nn.Linear: specs.Dense,
    nn.Conv2d: specs.Conv,
    nn.MaxPool2d: specs.MaxPool,
    nn.AvgPool2d: specs.AveragePool,
    nn.Flatten: specs.Flatten,
    nn.Dropout: specs.Dropout,
    nn.BatchNorm1d: specs.BatchNorm,
    nn.BatchNorm2d: specs.BatchNorm,
    nn.LayerNorm: specs.LayerNorm,
}


class Activation(NamedTuple):
    title: str
    effect: str
    is_bounded: bool = False  # whether it stays between -1 and 1


_ACTIVATIONS = {
    "relu": Activation("ReLU", "keeps what is positive and turns the rest to 0"),
    "leakyrelu": Activation("Leaky ReLU", "keeps what is positive and shrinks the rest"),
    "sigmoid": Activation("sigmoid", "squashes each number to between 0 and 1", True),
    "tanh": Activation("tanh", "squashes each number to between −1 and 1", True),
    "gelu": Activation("GELU", "is a smooth ReLU that lets a little of the negative through"),
    "silu": Activation("SiLU", "multiplies each number by its own sigmoid"),
    "softplus": Activation("softplus", "is a smooth ReLU that is always positive"),
    "softmax": Activation("softmax", "turns the numbers into shares that add up to 1", True),
    "logsoftmax": Activation("log-softmax", "gives the logarithms of shares that add up to 1"),
}
COLOUR_BAR = "Colour bar", "From this picture's lowest number to its highest: blue is below 0, white is 0, red above."
GREY_BAR = "Colour bar", "From this picture's lowest number to its highest: the lighter, the larger."


class Term(NamedTuple):
    text: str
    meaning: str


class Stage(NamedTuple):
    """The words on one card: the input's, or a layer's."""

    title: Term
    shape: Shape
    captions: tuple[Term, ...]  # one for each picture
    way_in: Term = Term("", "")  # on the arrow that leads to it
    names: tuple[str, ...] = ()  # of the numbers in a vector
    is_bounded: bool = False  # whether its last picture stays between -1 and 1
    axes: tuple[str, ...] = ()  # their names, unless the usual ones
    field: Field | None = None
    state: str = ""  # such as "frozen"


def stages_of(flow: Flow, data: Dataset) -> list[Stage]:
    names = data.feature_names if flow.inputs.shape == (len(data.feature_names),) else ()
    given = "The sample as the network receives it, after any scaling of the data."
    stages = [Stage(Term("Input", given), flow.inputs.shape, (Term("X", given),), names=names)]
    if isinstance(data, TextDataset):
        given = "The text as the network receives it: each token's number in the vocabulary."
        stages = [
            Stage(Term("Input", given), flow.inputs.shape, (Term("ids", given),), state=f"{len(flow.inputs)} tokens")
        ]
    number, own = 0, [layer for layer in flow.layers if not isinstance(layer.module, Captured)]
    for layer in flow.layers:
        if layer not in own:
            title = Term(layer.name.removeprefix(CAPTURED), described(layer.module)[1])
            stages.append(Stage(title, layer.values.shape, (Term("captured", title.meaning),)))
            continue
        number += 1 + len(layer.after)  # so that it matches the sidebar, which also counts Flatten and Dropout
        is_scores = layer is own[-1] and flow.probabilities is not None
        stage = _stage(layer, number, is_scores)
        if layer.filters is not None:
            stages.append(_filters(stage, layer, layer.filters.shape))
            stage = stage._replace(way_in=Term("", ""))
        stages.append(stage)
    return stages


def layer_titles(run: Run) -> dict[str, str]:
    """For each layer's name in the model, its title on the page."""
    titles, number = {}, 0
    for name, module in run.recipe.layers.items():
        is_container = any(True for _ in module.children())
        number += not (is_container or isinstance(module, nn.Activation))
        titles[name] = described(module)[0] if is_container and name == WHOLE_MODEL else _title(name, module, number)
    return titles


def arrays_of(flow: Flow) -> list[list[Array]]:
    """For each stage, the values of each of its pictures."""
    arrays = [[flow.inputs]]
    for layer in flow.layers:
        arrays += [] if layer.filters is None else [[layer.filters]]
        arrays.append([layer.values] if layer.activated is None else [layer.values, layer.activated])
    return arrays


def size_of(stage: Stage) -> str:
    if stage.state:
        return stage.state
    if len(stage.shape) > 1:
        return (" × " if len(stage.shape) < 4 else "×").join(map(str, stage.shape))
    return counted(math.prod(stage.shape), "feature" if stage.title.text == "Input" else "unit")


def short(value: float, digits: int = 3) -> str:
    """A number in few characters: about that many digits, or a power of ten."""
    size = abs(value)
    if size == 0:
        return "0"
    if 0.005 <= size < 9999.5:
        decimals = 2 if size < 0.995 else max(digits - len(str(round(size))), 0)
        return f"{value:.{decimals}f}".replace("-", "−")
    return f"{value:.0e}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e").replace("-", "−")


def _title(name: str, module: nn.Module, number: int) -> str:
    is_named = not name.isdigit() and name != WHOLE_MODEL
    return name if is_named else f"{number} {described(module)[0]}"


def _filters(convolution: Stage, layer: LayerFlow, shape: Shape) -> Stage:
    meaning = f"The weights of {convolution.title.text}: each filter is a small pattern for every input channel."
    title, axes = Term("Filters", meaning), ("filter", "input channel", "row", "column")
    caption = Term("W", "Each tile is one filter's pattern for one input channel.")
    return Stage(title, shape, (caption,), convolution.way_in, axes=axes, state="frozen" * layer.is_frozen)


def _stage(layer: LayerFlow, number: int, is_scores: bool) -> Stage:
    _, summary = described(layer.module)
    code = f"{type(layer.module).__name__}({layer.module.extra_repr()})"
    title = Term(_title(layer.name, layer.module, number), f"{summary} In code: {code}.")
    state = ", ".join(["frozen"] * layer.is_frozen + [f"{layer.silenced} silenced"] * (layer.silenced > 0))
    stage = Stage(title, layer.values.shape, (), _way_in(layer.after), field=layer.field, state=state)
    if layer.activated is not None:
        how = activation_of(layer.activation)
        z = Term("Z", "The layer's values before its activation.")
        a = Term(f"A = {how.title}(Z)", f"The values after the activation: {how.title} {how.effect}.")
        return stage._replace(captions=(z, a), is_bounded=how.is_bounded)
    if is_scores:
        return stage._replace(captions=(Term("Z: scores", "The raw scores, or logits, that become probabilities."),))
    if isinstance(layer.module, nn.Linear | nn.Conv2d):
        return stage._replace(captions=(Term("Z", "The layer's weighted sums, with no activation of their own."),))
    return stage._replace(captions=(Term("output", "The values that this layer passes on."),))


def described(module: nn.Module) -> tuple[str, str]:
    if kind := _KINDS.get(type(module)):
        return kind.title, kind.summary
    if isinstance(module, nn.Activation):
        how = activation_of(type(module).__name__)
        return how.title, f"An activation: {how.title} {how.effect}."
    return type(module).__name__, (type(module).__doc__ or "A module of this model.").strip().partition("\n")[0]


def activation_of(name: str) -> Activation:
    return _ACTIVATIONS.get(name.lower().replace(" ", "").replace("-", ""), Activation(name, "bends each number"))


def _way_in(modules: Sequence[nn.Module]) -> Term:
    passed = [described(module) for module in modules if not isinstance(module, nn.Identity)]
    resting = " It is off here, as it is for any prediction." * any(isinstance(each, nn.Dropout) for each in modules)
    return Term(", ".join(title for title, _ in passed), " ".join(summary for _, summary in passed) + resting)
