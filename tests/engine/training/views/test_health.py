import numpy as np
import pytest

import gradiator as gr
from gradiator import nn, optim
from gradiator.training.views import health
from gradiator.training.views.health import GRADIENT, IDLE, RATIO, Sampler, column, health_of
from tests.engine.training.runs import DATA, assert_same_bits, make_run, small_run


def two_layers():
    return nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 3))


def sampled(run, batches):
    for _ in range(batches):
        Sampler()(run)  # a new one is always due
        run.step()
    return run


def test_the_figures_match_the_step_that_follows(device):
    run = make_run(two_layers, device=device, optimizer=optim.SGD, lr=0.5)
    run = run.edit(weights={"0.bias": np.array([-99, -99, 9, 9, 9, 9], np.float32)})
    before, layers = run.snapshot().weights, health_of(run).layers
    run.step()
    after = run.snapshot().weights
    for layer in layers:
        names = [f"{layer.outline.name}.{part}" for part in ("weight", "bias")]
        old, new = (np.concatenate([each[name].ravel() for name in names]) for each in (before, after))
        assert layer.figures[GRADIENT] == pytest.approx(np.linalg.norm(new - old) / 0.5, rel=1e-4)
        assert layer.figures[RATIO] == pytest.approx(np.linalg.norm(new - old) / np.linalg.norm(old), rel=1e-4)
        np.testing.assert_allclose(layer.gradients, (old - new)[: layer.gradients.size] / 0.5, atol=1e-5)
    assert layers[0].figures[IDLE] == pytest.approx(2 / 6)
    assert np.isnan(layers[1].figures[IDLE])


def test_a_gradient_too_small_to_square_still_has_a_norm():
    run = make_run(lambda: nn.Sequential(nn.Linear(4, 3), nn.Linear(3, 3)))
    first = health_of(run.edit(weights={"1.weight": 1e-28 * np.eye(3, dtype=np.float32)})).layers[0]
    assert 1e-30 < first.figures[GRADIENT] < 1e-27


def test_sampling_and_looking_leave_the_bits_alone(device):
    watched, plain = small_run(device), small_run(device)
    for _ in range(5):
        health_of(sampled(watched, 1))
    plain.step(5)
    assert_same_bits(watched, plain)


def test_the_record_follows_forks_rewinds_restarts_and_files(tmp_path):
    run = sampled(make_run(two_layers), 6)
    run.seek(3)
    assert health_of(sampled(run, 1)).record["batch"].tolist() == [0, 1, 2, 3, 4, 5]
    fork = sampled(run.fork(lr=1.0), 1)
    ratios = [each.timeline.health[column("0", RATIO)] for each in (run, fork)]
    assert ratios[1][:4].tolist() == ratios[0][:4].tolist() and ratios[1][4] > 10 * ratios[0][4]
    assert run.restart().timeline.health.rows == 0
    run.save(tmp_path / "a.gradiator")
    np.testing.assert_equal(dict(gr.Run.load(tmp_path / "a.gradiator").timeline.health), dict(run.timeline.health))


def test_the_record_is_bounded_and_spans_the_run(monkeypatch):
    monkeypatch.setattr(health, "MOST_SAMPLES", 8)
    batches = sampled(make_run(), 100).timeline.health["batch"]
    assert len(batches) == 8 and batches[0] == 0 and np.diff([*batches, 100]).max() < 35


def test_a_trainer_samples_with_no_view_open():
    trainer = gr.Trainer(make_run(two_layers))
    trainer.step(3)
    assert trainer.wait(30)
    assert trainer.run.timeline.health[column("2", GRADIENT)][0] > 0


def test_a_frozen_layer_has_no_gradient():
    first, last = health_of(make_run(two_layers, DATA).edit(freeze=["0"])).layers
    assert first.outline.is_frozen and np.isnan(first.figures[GRADIENT]) and not first.gradients.size
    assert not last.outline.is_frozen and last.figures[GRADIENT] > 0


def test_the_layers_of_a_transformer_share_out_its_whole_gradient():
    tokens = np.random.RandomState(0).randint(0, 7, (20, 6))
    run = make_run(lambda: nn.GPT(7, 5, 2, 2, 8), gr.Dataset(tokens[:, :-1], tokens[:, 1:], 0), clip=100.0)
    layers = health_of(run).layers
    run.step()
    assert np.linalg.norm([each.figures[GRADIENT] for each in layers]) == pytest.approx(run.history["grad_norm"][0])
    assert sum(each.outline.activation == "gelu" for each in layers) == 2
