"""Loss scaling. float16 cannot hold tiny gradients, so the loss is multiplied up and the gradients divided again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from gradiator.ops.elementwise import maximum, minimum, round_to_half, where
from gradiator.ops.movement import stack
from gradiator.val import Val

DYNAMIC = "dynamic"
STARTING_STATE = {"scale": 1024, "clean steps": 0}
LOWEST, HIGHEST = 1, 65_536
CLEAN_STEPS_TO_DOUBLE = 2000


def any_overflow(gradients: Iterable[Val]) -> Val:
    return stack([Val(1), *[gradient.isfinite().amin() for gradient in gradients]]).amin() == 0


def adjusted(state: Mapping[str, Val], overflowed: Val) -> dict[str, Val]:
    """Halve the scale after an overflow, and try doubling it after a long time without one."""
    scale, clean = state["scale"], state["clean steps"] + 1
    doubles = clean >= CLEAN_STEPS_TO_DOUBLE
    return {
        "scale": where(overflowed, maximum(scale / 2, LOWEST), where(doubles, minimum(scale * 2, HIGHEST), scale)),
        "clean steps": where(overflowed | doubles, 0.0, clean),
    }


def underflow_share(gradients: Sequence[Val]) -> Val:
    """Of the elements that are not 0, the share that rounding to float16 turns into 0."""
    before = sum(((each != 0).sum() for each in gradients), Val(0))
    after = sum(((round_to_half(each) != 0).sum() for each in gradients), Val(0))
    return (before - after) / maximum(before, 1)
