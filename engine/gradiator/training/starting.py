"""A run's state at batch 0."""

from __future__ import annotations

from gradiator.optim.optimizers import Optimizer
from gradiator.optim.schedules import Schedule
from gradiator.training import arguments, edits
from gradiator.training.recipe import Recipe
from gradiator.training.state import MODEL, Position, Settings, State, slot_name, with_cohorts, with_slots


def starting_state(
    recipe: Recipe,
    optimizer: Optimizer,
    batch_size: int,
    seed: int,
    shuffle: bool,
    schedule: Schedule | None,
    clip: float | None,
    precision: str,
    loss_scale: float | str | None,
) -> State:
    """Copied from the model and the optimizer as they are now, including whatever the optimizer remembers."""
    settings = Settings(
        optimizer=optimizer,
        groups=edits.groups_of(optimizer, recipe),
        batch_size=arguments.whole_number("batch_size", batch_size, 1),
        seed=arguments.whole_number("seed", seed, 0),
        shuffle=shuffle,
        schedule=arguments.checked_schedule(schedule),
        clip=arguments.checked_clip(clip),
        frozen=frozenset(name for name, each in recipe.model.named_parameters() if not each.requires_grad),
        layer_settings={
            f"{name}.{attribute}": getattr(layer, attribute)
            for name, layer in recipe.layers.items()
            for attribute in layer.editable
        },
        silenced={},
        precision=arguments.checked_precision(precision),
        loss_scale=arguments.checked_loss_scale(loss_scale),
    )
    arrays = {MODEL + name: weight.numpy() for name, weight in recipe.weights.items()}
    for name, weight in recipe.weights.items():
        arrays |= {slot_name(name, slot): each.numpy() for slot, each in optimizer.state.get(weight, {}).items()}
    return State(with_slots(arrays, settings), with_cohorts(settings, arrays), Position())
