"""Turning "change this" into an Edit: checked, described in words, and with its results worked out."""

from __future__ import annotations

import copy
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gradiator.data.plain import shown
from gradiator.graph import Array, Shape, ShapeError
from gradiator.nn import Dropout
from gradiator.nn.functional import checked_probability
from gradiator.ops.random import seeded
from gradiator.optim.optimizers import OPTIMIZERS, Optimizer
from gradiator.optim.schedules import Schedule
from gradiator.training.arguments import (
    check_options,
    checked_clip,
    checked_loss_scale,
    checked_precision,
    checked_schedule,
    whole_number,
)
from gradiator.training.measures import unit_count
from gradiator.training.recipe import Recipe
from gradiator.training.selecting import is_under, selected
from gradiator.training.state import MODEL, Group, State, with_cohorts
from gradiator.training.timeline import Edit

Names = str | int | Sequence[str | int]


def groups_of(optimizer: Optimizer, recipe: Recipe) -> tuple[Group, ...]:
    if type(optimizer).step is not Optimizer.step:
        raise TypeError(f"Run compiles an optimizer's update() and would skip {type(optimizer).__name__}.step().")
    names = {weight: name for name, weight in recipe.weights.items()}
    if not all(parameter in names for parameter in optimizer.parameters()):
        raise ValueError('That optimizer holds parameters of another model. Give it by name, as optimizer="Adam".')
    return tuple(
        Group(tuple(names[each] for each in group["params"]), optimizer.options_of(group))
        for group in optimizer.param_groups
    )


def make_edit(
    recipe: Recipe, state: State, layers: Mapping[str, Shape], number: int, changes: Mapping[str, Any]
) -> Edit:
    """`number` counts the run's earlier edits, so that re-initialising twice gives different weights."""
    editor = Editor(recipe, state, layers, number)
    for name, value in sorted(changes.items(), key=lambda change: change[0] != "optimizer"):
        if name in Editor.CHANGES:
            getattr(editor, name)(value)
        else:
            editor.option(name, value)
    for group in editor.settings.groups:
        check_options(editor.settings.optimizer, group.options)
    edit = Edit(state.batch, ", ".join(editor.notes), editor.settings, editor.arrays, tuple(editor.forgotten))
    return replace(edit, settings=with_cohorts(edit.settings, edit.applied_to(state).arrays))


class Editor:
    """A method for each keyword of `Run.edit`. Any other keyword is an option of the optimizer."""

    CHANGES = (
        "lr", "schedule", "optimizer", "reset_optimizer", "batch_size", "clip", "dropout",
        "freeze", "unfreeze", "reinitialize", "silence", "set_weight", "weights", "precision", "loss_scale",
    )  # fmt: skip

    def __init__(self, recipe: Recipe, state: State, layers: Mapping[str, Shape], number: int) -> None:
        self._recipe, self._state, self._layers, self._number = recipe, state, layers, number
        self._parameters = recipe.parameter_names
        self.settings = state.settings
        self.arrays: dict[str, Array] = {}
        self.forgotten: list[str] = []
        self.notes: list[str] = []

    def lr(self, lr: float) -> None:
        """Other groups keep their ratio to the first."""
        self.settings.optimizer.check({"lr": lr})
        old = self.settings.lr
        groups = [
            Group(names, {**options, "lr": lr * (options["lr"] / old) if old else lr})
            for names, options in self.settings.groups
        ]
        self._set(f"learning rate {old:g} → {lr:g}", groups=tuple(groups))

    def option(self, name: str, value: Any) -> None:
        options = self.settings.groups[0].options
        if name not in options:
            known = ", ".join(dict.fromkeys([*self.CHANGES, *options]))
            raise TypeError(f"There is no setting called {shown(name)} to edit. There are: {known}.")
        value = tuple(value) if isinstance(value, list) else value
        groups = tuple(Group(names, {**each, name: value}) for names, each in self.settings.groups)
        self._set(f"{name.replace('_', ' ')} {options[name]} → {value}", groups=groups)

    def optimizer(self, choice: str | Optimizer) -> None:
        """By name it keeps the learning rate and the weight decay; its other options start at their defaults."""
        if isinstance(choice, Optimizer):
            new, groups = choice, groups_of(choice, self._recipe)
        else:
            kind = {name.lower(): kind for name, kind in OPTIMIZERS.items()}.get(str(choice).lower())
            if kind is None:
                raise ValueError(
                    f"There is no optimizer called {shown(choice)}. Choose one of: {', '.join(OPTIMIZERS)}."
                )
            new, kept = kind(self._recipe.weights.values()), ("lr", "weight_decay", "decay_vectors")
            groups = tuple(
                Group(names, new.defaults | {name: options[name] for name in kept if name in options})
                for names, options in self.settings.groups
            )
        self.forgotten += self._parameters
        self._set(
            f"optimizer {type(self.settings.optimizer).__name__} → {type(new).__name__}",
            optimizer=new,
            groups=groups,
        )

    def reset_optimizer(self, reset: bool) -> None:
        if reset:
            self.forgotten += self._parameters
            self.notes.append("optimizer state reset")

    def schedule(self, schedule: Schedule | None) -> None:
        name = getattr(schedule, "__name__", type(schedule).__name__).lower() if schedule else "constant"
        self._set(f"schedule → {name}", schedule=checked_schedule(schedule))

    def batch_size(self, size: int) -> None:
        self._set(f"batch size {self.settings.batch_size} → {size}", batch_size=whole_number("batch_size", size, 1))

    def clip(self, norm: float | None) -> None:
        self._set("clipping off" if norm is None else f"clip at {norm}", clip=checked_clip(norm))

    def precision(self, precision: str) -> None:
        self._set(f"precision → {precision}", precision=checked_precision(precision))

    def loss_scale(self, scale: float | str | None) -> None:
        self._set(f"loss scale → {scale or 'off'}", loss_scale=checked_loss_scale(scale))

    def dropout(self, rates: float | Mapping[str, float]) -> None:
        layers = [name for name, layer in self._recipe.layers.items() if isinstance(layer, Dropout)]
        chosen = (
            {str(name): p for name, p in rates.items()} if isinstance(rates, Mapping) else dict.fromkeys(layers, rates)
        )
        if not layers or not chosen.keys() <= set(layers):
            raise ValueError(f"This model's Dropout layers are: {', '.join(layers) or 'none'}.")
        changed = {f"{name}.p": checked_probability(p) for name, p in chosen.items()}
        note = ", ".join(f"dropout in layer {name} → {p:g}" for name, p in chosen.items())
        self._set(note, layer_settings={**self.settings.layer_settings, **changed})

    def freeze(self, names: Names) -> None:
        self._set(f"froze {_listed(names)}", frozen=self.settings.frozen.union(self._parameters_in(names)))

    def unfreeze(self, names: Names) -> None:
        thawed = self._parameters_in(names)
        first, *others = self.settings.groups
        ungrouped = [name for name in thawed if not any(name in group.names for group in self.settings.groups)]
        groups = (Group((*first.names, *ungrouped), first.options), *others)
        self._set(f"unfroze {_listed(names)}", frozen=self.settings.frozen.difference(thawed), groups=groups)

    def reinitialize(self, names: Names) -> None:
        chosen = self._parameters_in(names)
        fresh = copy.deepcopy(self._recipe.model)
        resettable = {name: each for name, each in fresh.named_modules() if hasattr(each, "reset_parameters")}
        owners = dict.fromkeys(name.rpartition(".")[0] for name in chosen)
        if missing := [owner for owner in owners if owner not in resettable]:
            raise ValueError(f"Layer {missing[0]!r} has no reset_parameters() method to re-initialise it with.")
        with seeded([self.settings.seed, self._state.batch, self._number]):
            for owner in owners:
                resettable[owner].reset_parameters()
        buffers = [name for name, _ in fresh.named_buffers() if is_under(name, _each(names))]
        weights = fresh.state_dict()
        self.arrays |= {MODEL + name: weights[name] for name in (*chosen, *buffers)}
        self.forgotten += chosen
        self.notes.append(f"re-initialised {_listed(names)}")

    def silence(self, units: Mapping[str, int | Sequence[int]]) -> None:
        """For each layer, the units whose output is 0 from now on. An empty list brings them all back."""
        for key, given in units.items():
            layer, chosen = str(key), [operator.index(each) for each in np.atleast_1d(given).tolist()]
            if not (count := unit_count(self._layers.get(layer, ()))):
                raise ValueError(f"There is no layer {shown(layer)} with units. There are: {', '.join(self._layers)}.")
            if not all(0 <= unit < count for unit in chosen):
                raise ValueError(f"Layer {layer} has units 0 to {count - 1}, so {given} cannot be silenced.")
            flags = tuple(unit in chosen for unit in range(count))
            note = f"silenced unit {_listed(chosen)} of layer {layer}" if chosen else f"restored layer {layer}"
            self._set(note, silenced={**self.settings.silenced, layer: flags})

    def set_weight(self, change: tuple[str, int | Sequence[int], float]) -> None:
        name, index, value = change
        array, at = self._weight(name).copy(), tuple(np.atleast_1d(index).tolist())
        if len(at) != array.ndim or not all(0 <= i < size for i, size in zip(at, array.shape, strict=True)):
            raise IndexError(f"{name} has shape {array.shape}, so it has no element {list(at)}.")
        with np.errstate(over="ignore"):
            array[at] = value
        self._write(name, array)
        self.notes.append(f"{name}{list(at)} → {value:g}")

    def weights(self, state_dict: Mapping[str, Any]) -> None:
        for name, array in state_dict.items():
            self._write(name, np.array(array, self._weight(name).dtype))
        self.notes.append(f"new {_listed(list(state_dict))}" if len(state_dict) < 3 else "new weights")

    def _set(self, note: str, **changed: Any) -> None:
        self.settings = replace(self.settings, **changed)
        self.notes.append(note)

    def _key(self, name: str) -> str:
        """A shared weight is kept under the first of its names."""
        weight = {**dict(self._recipe.model.named_state()), **self._recipe.weights}.get(name)
        if weight is None:
            raise ValueError(f"There is no weight called {shown(name)}. There are: {', '.join(self._recipe.weights)}.")
        return MODEL + next(own for own, each in self._recipe.weights.items() if each is weight)

    def _weight(self, name: str) -> Array:
        return {**self._state.arrays, **self.arrays}[self._key(name)]

    def _write(self, name: str, array: Array) -> None:
        if array.shape != self._weight(name).shape:
            raise ShapeError(f"{name} has shape {self._weight(name).shape}, but {array.shape} was given.")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} cannot hold NaN or infinity.")
        self.arrays[self._key(name)] = array

    def _parameters_in(self, names: Names) -> list[str]:
        return selected(self._parameters, _each(names))


def _each(names: Names) -> list[str]:
    return [str(names)] if isinstance(names, str | int) else [str(name) for name in names]


def _listed(names: Names) -> str:
    return ", ".join(_each(names))
