"""The troubles that the layers' figures point to, in words."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from gradiator.training.views.health import GRADIENT, IDLE, LayerHealth

FAR_APART = 100  # a ratio between the first and the last layer's gradient norms
MOSTLY = {"dead": 0.5, "saturated": 0.85}  # a sound network that has grown confident is fairly saturated too


class Finding(NamedTuple):
    text: str
    figure: str  # the one that shows it
    layer: str


def idle_word(activation: str) -> str:
    return "saturated" if activation in ("tanh", "sigmoid") else "dead"


def findings(layers: Sequence[LayerHealth], titles: Mapping[str, str]) -> list[Finding]:
    """At most one of each kind, causes before their effects."""
    found = []

    def add(layer: LayerHealth, figure: str, text: str) -> None:
        found.append(Finding(text.replace("LAYER", titles[layer.outline.name]), figure, layer.outline.name))

    for layer in [each for each in layers if each.has_twins][:1]:
        identical = "Identical units: all of LAYER's have the same weights."
        zero = "Zero weights: every unit of LAYER is the same, and no gradient gets back through it."
        add(layer, "weights", identical if layer.weights.any() else zero)
    if idle := [each for each in layers if each.figures[IDLE] >= MOSTLY[idle_word(each.outline.activation)]]:
        worst = max(idle, key=lambda each: each.figures[IDLE])
        word, share = idle_word(worst.outline.activation), worst.figures[IDLE]
        add(worst, IDLE, f"{word.capitalize()} units: {share:.0%} of LAYER passes next to no gradient back.")
    if trained := [each for each in layers if not math.isnan(each.figures[GRADIENT])]:
        first, last = trained[0].figures[GRADIENT], trained[-1].figures[GRADIENT]
        if stuck := [each for each in trained if each.figures[GRADIENT] == 0]:
            add(stuck[-1], GRADIENT, "No gradient reaches LAYER.")
        elif max(first, last) > FAR_APART * min(first, last):
            trouble, way = ("Vanishing", "less") if first < last else ("Exploding", "more")
            times = _times(max(first, last) / min(first, last))
            add(trained[0], GRADIENT, f"{trouble} gradients: LAYER gets {times} {way} than the last layer.")
    return found


def _times(ratio: float) -> str:
    return f"{float(f'{ratio:.2g}'):,.0f} times" if ratio < 1e9 else f"{ratio:.0e} times"
