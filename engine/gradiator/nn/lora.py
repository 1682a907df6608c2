"""LoRA: fine-tuning that leaves a model's weights alone, and learns a small correction beside them."""

from __future__ import annotations

import copy
import math
from collections import Counter
from collections.abc import Mapping, Sequence

from gradiator.nn import init as initial
from gradiator.nn.layers import Linear
from gradiator.nn.module import Module, Parameter
from gradiator.val import Val


class Adapter(Module):
    """y = layer(x) + (alpha / rank) x A B. B starts at zero, so at first the correction is nothing."""

    def __init__(self, layer: Linear, rank: int, alpha: float) -> None:
        self.layer, self.scale = layer, alpha / rank
        self.lora_a = Parameter(initial.weights("default", (rank, layer.in_features)).T)  # [in, rank]
        self.lora_b = Parameter(initial.filled((rank, layer.out_features), 0))  # [rank, out]

    def forward(self, x: Val) -> Val:
        corrected: Val = self.layer(x) + self.scale * (x @ self.lora_a @ self.lora_b)
        return corrected


class LoRA(Module):
    """A frozen copy of `base`, with an Adapter on each Linear layer, or on those whose names end in a target."""

    def __init__(self, base: Module, rank: int = 4, alpha: float = 8.0, targets: Sequence[str] = ()) -> None:
        if not isinstance(rank, int) or rank < 1 or not 0 < alpha < math.inf:
            raise ValueError(f"rank must be a whole number from 1 up and alpha above 0, not {rank} and {alpha}.")
        self.rank, self.alpha = rank, alpha
        self.targets = (targets,) if isinstance(targets, str) else tuple(targets)
        frozen = (base.merged() if isinstance(base, LoRA) else copy.deepcopy(base)).requires_grad_(False)
        self.model = _swapped(frozen, {layer: Adapter(layer, rank, alpha) for layer in _chosen(frozen, self.targets)})

    def forward(self, x: Val) -> Val:
        outputs: Val = self.model(x)
        return outputs

    @property
    def adapters(self) -> dict[str, Adapter]:
        """By the name that each one's layer has in the base."""
        return {name: each for name, each in self.model.named_modules() if isinstance(each, Adapter)}

    @property
    def base(self) -> Module:
        """The model without its adapters. It shares this one's weights."""
        return _swapped(self.model, {adapter: adapter.layer for adapter in self.adapters.values()})

    def merged(self) -> Module:
        """A plain, trainable model with the same outputs, since x Wᵀ + s x A B = x (W + s (A B)ᵀ)ᵀ."""
        plain = copy.deepcopy(self.base)
        layers = dict(plain.named_modules())
        for name, adapter in self.adapters.items():
            layer, correction = layers[name], adapter.lora_a.numpy() @ adapter.lora_b.numpy()
            assert isinstance(layer, Linear)
            layer.weight.assign(layer.weight.numpy() + adapter.scale * correction.T)
        return plain.requires_grad_(True)

    def extra_repr(self) -> str:
        return f"rank={self.rank}, alpha={self.alpha:g}"


def _chosen(model: Module, targets: Sequence[str]) -> list[Linear]:
    # A correction could not be merged into a weight that is shared, such as a tied embedding.
    uses = Counter(id(weight) for _, weight in model.named_state())
    layers = {
        name: layer
        for name, layer in model.named_modules()
        if isinstance(layer, Linear) and uses[id(layer.weight)] == 1
    }
    if not layers:
        raise ValueError("LoRA adapts Linear layers with weights of their own, and this model has none.")
    found = {target: [name for name in layers if f".{name}".endswith(f".{target}")] for target in targets}
    if missing := [target for target, names in found.items() if not names]:
        raise ValueError(f"There is no Linear layer called {missing[0]!r} to adapt. There are: {', '.join(layers)}.")
    return [layer for name, layer in layers.items() if not targets or any(name in names for names in found.values())]


def _swapped(model: Module, replacements: Mapping[Module, Module]) -> Module:
    """The same tree of modules and the same weights, with some modules replaced."""
    already_copied = {id(weight): weight for _, weight in model.named_state()}
    return copy.deepcopy(model, already_copied | {id(old): new for old, new in replacements.items()})
