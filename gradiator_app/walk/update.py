"""Two questions about the coming update: why one weight moves, and what the whole step will do to the loss."""

import re

import numpy as np

from gradiator.training.explain.explanation import Explanation
from gradiator_app.walk.tensors import Tensor, only
from gradiator_app.walk.writing import Cell, Scene, Working, factor, figure, indexed, optimizer_working, plottable

REACHES = (2, 4, 8, 16, 32)  # how far the preview may look, in multiples of the step
POINTS = 25


def why_scene(explanation: Explanation, weight: str) -> Scene:
    """`weight` is text such as "0.weight[1,2]". Without an index, it means the one with the largest gradient."""
    name, cell = _parsed(weight.strip() or next(iter(explanation.updates)))
    try:
        if name in explanation.updates and cell is None:
            cell = Tensor("", "", explanation.updates[name].gradient).most_telling()
        why = explanation.why(name, cell or ())
    except (KeyError, IndexError) as error:
        return {"weight": weight, "names": list(explanation.updates), "problem": error.args[0]}
    gradient = explanation.node(name).grad
    assert gradient is not None and cell is not None
    picture = Tensor("∂L/∂w", name, gradient, "gradient", weight=name, marked=only(gradient.shape, cell))
    agrees = np.isclose(why.measured, why.gradient, rtol=1e-3, atol=1e-6)
    has_rest = abs(why.unshared) > 1e-6 + 1e-4 * np.abs(why.shares).sum()
    shares = f"{factor(why.shares[why.shares > 0].sum())} + {factor(why.shares[why.shares < 0].sum())}"
    clipped = f"{factor(why.gradient)} × {figure(explanation.clipping)}", figure(why.gradient * explanation.clipping)
    return {
        "weight": indexed(name, cell),
        "names": list(explanation.updates),
        "picture": picture.scene(),
        "move": f"{figure(why.before, 6)} → {figure(why.after, 6)}",
        "rows": explanation.rows.tolist(),
        "shares": plottable(why.shares),
        "total": Working(
            "∂L/∂w", "", shares + f" + {factor(why.unshared)} from no sample" * int(has_rest), figure(why.gradient)
        ),
        "check": Working("slope", "(L(w + ε) − L(w − ε)) / 2ε", "", figure(why.measured)),
        "agrees": bool(agrees),
        "verdict": f"✓ Nudging w by ε = {figure(why.nudge)} agrees with backpropagation."
        if agrees
        else "The two differ. A kink such as ReLU's at 0, a tie, rounding or a detached value can cause that.",
        "working": [Working("g", "∂L/∂w × clipping", *clipped)] * (explanation.clipping < 1)
        + optimizer_working(why.arithmetic),
    }


def preview_scene(explanation: Explanation) -> Scene:
    """The batch's loss along the update, far enough to see it rise again."""
    now, after, *probes = explanation.loss_along_update([0, 1, *REACHES]).tolist()
    lows = np.minimum.accumulate([min(now, after), *probes])
    reach = next((far for far, loss, low in zip(REACHES, probes, lows, strict=False) if not loss <= low), REACHES[-1])
    multiples = np.union1d(np.linspace(0, reach, POINTS), [1])
    losses = explanation.loss_along_update(multiples.tolist())
    best = int(np.argmin(np.nan_to_num(losses, nan=np.inf)))
    rate = float(next(iter(explanation.updates.values())).options["lr"])  # type: ignore[arg-type]
    change = f"This batch's loss goes from {figure(now)} to {figure(after)}."
    if after == now:
        verdict, note = "No change", "The step is too small to change this batch's loss."
    elif not after < now:
        verdict, note = "Uphill", f"{change} The step is too long, or momentum carries it the wrong way."
    elif multiples[best] < 1:
        verdict, note = "Overshoot", f"{change} The step goes past the lowest point, and up the other side."
    else:
        verdict, note = "Downhill", f"{change} A longer step may suit this batch and still harm the others."
    return {
        "title": verdict,
        "note": note,
        "rate": rate,
        "multiples": multiples.tolist(),
        "losses": plottable(losses),
        "best": best,
    }


def _parsed(weight: str) -> tuple[str, Cell | None]:
    if found := re.fullmatch(r"(.+?)\s*\[([\d,\s]*)\]", weight):
        return found[1], tuple(int(each) for each in re.findall(r"\d{1,9}", found[2]))
    return weight, None
