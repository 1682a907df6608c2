"""float16 rounding, loss scaling and the profile of a step."""

import numpy as np
import pytest

import gradiator as gr
from gradiator.nn import functional as F
from gradiator.ops.elementwise import round_to_half
from gradiator.optim import scaling
from tests.engine.support import WAYS, assert_close
from tests.engine.training.runs import bits_so_far, make_run, small_run


@pytest.mark.parametrize("way", WAYS)
def test_rounding_is_numpys(way, device):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[1:] + halves[:-1]) / 2
    numbers = np.concatenate([halves, -ties, np.nextafter(ties, 1e9), [1e-9, 65519, 65520, -1e9, np.inf, np.nan]])
    numbers = numbers.astype(np.float32)
    result = way(round_to_half, [numbers], device, numbers[::-1])
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(result.value, numbers.astype(np.float16))
        np.testing.assert_array_equal(result.grads[0], numbers[::-1].astype(np.float16))


def faint_run(device, **options):
    def faint(outputs, labels):
        return 1e-7 * F.cross_entropy(outputs, labels)

    run = make_run(device=device, loss=faint, optimizer=gr.optim.SGD, lr=5e6, **options)
    run.step(30)
    return run


def test_tiny_gradients_underflow_and_scaling_saves_them(device):
    exact, plain = faint_run("numpy"), faint_run(device, precision="float16")
    scaled = faint_run(device, precision="float16", loss_scale=2**20)
    assert plain.history["underflow"].min() > 0.9
    assert plain.evaluate("train")["loss"] > 2 * exact.evaluate("train")["loss"]
    assert scaled.history["underflow"].max() < 0.02 and not scaled.history["skipped"].any()
    np.testing.assert_allclose(scaled.history["loss"], exact.history["loss"], rtol=0.02)


def test_an_overflow_skips_the_update_and_halves_the_scale(device, monkeypatch):
    monkeypatch.setattr(scaling, "CLEAN_STEPS_TO_DOUBLE", 4)
    loud = {"loss": lambda outputs, labels: 2000 * F.cross_entropy(outputs, labels)}
    run = make_run(device=device, precision="float16", loss_scale="dynamic", clip=1.0, **loud)
    start = run.model.state_dict()
    run.step()
    np.testing.assert_equal(run.model.state_dict(), start)
    run.step(39)
    scale, skipped = run.history["loss_scale"], run.history["skipped"].astype(bool)
    assert scale[0] == 1024 and skipped[0] and not skipped.all()
    assert (scale[1:][skipped[:-1]] == scale[:-1][skipped[:-1]] / 2).all()
    doubled = np.flatnonzero(scale[1:] > scale[:-1])
    assert doubled.size and not any(skipped[batch - 3 : batch + 1].any() for batch in doubled)
    assert run.snapshot().arrays["optimizer/weight/step"] == 40 - skipped.sum()
    assert all(np.isfinite(column).all() for column in run.history.values())


def test_half_precision_rewinds_saves_and_explains(tmp_path):
    run = small_run()
    run.step(3)
    run.edit(precision="float16", loss_scale="dynamic").step(9)
    run.save(tmp_path / "half.gradiator")
    loaded = gr.Run.load(tmp_path / "half.gradiator", "numpy")
    loaded.seek(1)
    loaded.step(11)
    assert bits_so_far(loaded) == bits_so_far(run)
    nodes = run.explain()
    run.step()
    assert nodes[-1].grad == 1
    assert_close(nodes.updates["4.weight"].after, run.model[4].weight.numpy())


def test_a_profile_changes_nothing(device):
    run, undisturbed = make_run(device=device), make_run(device=device)
    profile = run.profile(0.02)
    run.step(4), undisturbed.step(4)
    assert bits_so_far(run) == bits_so_far(undisturbed)
    assert profile.forward > 0 and profile.dispatches >= 2
    assert profile.memory["state"] >= run.snapshot().nbytes and profile.memory["data"] >= 28 * 5 * 4
