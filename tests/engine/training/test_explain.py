"""The walk through one batch shows the real step's numbers, and changes nothing."""
# ruff: noqa: E501

from types import SimpleNamespace

import numpy as np
import pytest

import gradiator as gr
from gradiator import nn, optim
from gradiator.nn import functional as F
from gradiator.training.explain import outline
from tests.engine.cases import TRAININGS
from tests.engine.support import assert_close
from tests.engine.test_against_pytorch import recorded
from tests.engine.training.runs import bits_so_far, small_data, small_run


def test_it_predicts_the_step_and_commits_nothing(device):
    run, undisturbed = small_run(device, clip=0.3), small_run(device, clip=0.3)
    run.step(5), undisturbed.step(6)
    nodes = run.explain()
    curve = nodes.loss_along_update([0, 1])
    nodes.why("0.weight", (1, 2))
    assert run.batch == run.tip == nodes.batch == 5
    run.step()
    assert bits_so_far(run) == bits_so_far(undisturbed)
    assert nodes[-1].name == "loss" and nodes[-1].grad == 1 and nodes.clipping < 1
    assert_close([nodes[-1].value, curve[0]], [run.history["loss"][5]] * 2, 1e-5)
    assert curve[1] < curve[0]
    assert list(nodes.updates) == [name for name, _ in run.model.named_parameters()]
    for name in ("0.weight", "1.bias", "4.weight"):
        assert_close(nodes.updates[name].after, run.model.state_dict()[name], 1e-5)
        assert_close(
            nodes.updates[name].slots_after["exp_avg"], run.snapshot().arrays[f"optimizer/{name}/exp_avg"], 1e-5
        )


@pytest.mark.parametrize("name", ["MLP", "CNN"])
def test_every_layers_values_gradients_and_update_are_pytorchs(name, device):
    training = TRAININGS[name]
    model, optimizer = training.start(SimpleNamespace(nn=nn, optim=optim, tensor=np.asarray))
    data = gr.Dataset(*training.data(), validation=0)
    nodes = gr.Run(model, data, optimizer, training.BATCH_SIZE, shuffle=False, device=device).explain()
    named = {node.layer: node for node in nodes if node.op} | {node.name: node for node in nodes}
    for key, expected in recorded(f"walk {name}").items():
        what, of = key.split()
        found = nodes.updates[of].after if what == "after" else getattr(named[of], what)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5, err_msg=key)


def test_the_chain_rule_holds_at_every_node():
    nodes = small_run().explain()
    assert len({node.name for node in nodes}) == len(nodes)
    arriving = {}
    for node in reversed(nodes):
        assert node.value.shape == node.shape
        if node.has_grad and node.name != "loss":
            assert_close(sum(arriving[node.name]), node.grad)
        for position, share in node.passed_back.items():
            arriving.setdefault(node.inputs[position].name, []).append(share)
            local = node.local_derivative(position)
            if local is not None and share.shape == node.shape:
                assert_close(node.grad * local, share)
    relu = nodes.node("2: relu")
    assert (relu.formula, relu.layer, nodes.node("0.weight").layer) == ("max(x, 0)", "2", "0")
    assert (relu.local_derivative(0) == (relu.value > 0)).all()
    assert "max_or_nan(" in relu.wgsl and "scramble" not in relu.wgsl
    assert all("@compute" in node.wgsl for node in nodes if node.op)


def test_a_large_step_is_fetched_in_pages_even_after_the_run_has_moved_on(monkeypatch):
    whole = small_run().explain()
    expected = [(node.value, node.grad) for node in whole]
    monkeypatch.setattr(outline, "PAGE_ELEMENTS", 300)
    run = small_run()
    paged = run.explain()
    run.step(3)
    for node, (value, grad) in zip(paged, expected, strict=True):
        np.testing.assert_array_equal(node.value, value)
        np.testing.assert_array_equal(node.grad, grad)


class Twice(nn.Module):
    """Uses one weight twice, so that its gradient arrives along two paths."""

    def __init__(self):
        self.shared, self.out = nn.Linear(4, 4), nn.Linear(4, 3)

    def forward(self, x):
        return self.out(self.shared(self.shared(x).tanh()).tanh())


def test_each_samples_share_is_its_own_gradient_and_a_penalty_is_left_over():
    def penalised(model, batch):
        return {
            "loss": F.cross_entropy(model(batch["inputs"]), batch["labels"]) + 0.5 * model.shared.weight.square().sum()
        }

    run = small_run(model=Twice(), objective=penalised)
    nodes = run.explain()
    why = nodes.why("shared.weight", (2, 1))
    for share, row in zip(why.shares, nodes.rows, strict=True):
        run.model.zero_grad()
        inputs, labels = (run.data.train[key][row : row + 1] for key in ("inputs", "labels"))
        (F.cross_entropy(run.model(inputs), labels) / len(nodes.rows)).backward()
        assert share == pytest.approx(run.model.shared.weight.grad.numpy()[2, 1], abs=1e-6)
    assert why.unshared == pytest.approx(why.before, abs=1e-5)
    assert why.measured == pytest.approx(why.gradient, abs=1e-5)
    with pytest.raises(IndexError, match=r"\(4, 4\)"):
        nodes.why("shared.weight", 3)


@pytest.mark.parametrize(
    ("make", "last_formula"),
    [
        (lambda p: optim.SGD(p, 0.1), "w − lr × g"),
        (lambda p: optim.SGD(p, 0.1, 0.9, weight_decay=0.1, nesterov=True), "w − lr × (g + weight_decay × w + momentum × velocity′)"),
        (lambda p: optim.RMSprop(p), "w − lr × g / (√v′ + eps)"),
        (lambda p: optim.AdamW(p, 0.1), "w × (1 − lr × weight_decay) − lr × √(1 − beta2^t′) / (1 − beta1^t′) × m′ / (√v′ + eps × √(1 − beta2^t′))"),
    ],
)  # fmt: skip
def test_the_optimizers_arithmetic_arrives_at_the_new_weight(make, last_formula):
    model = nn.Linear(4, 3)
    run = gr.Run(model, small_data(), make(model.parameters()), device="numpy", schedule=lambda batch: 0.5)
    run.step(3)
    why = run.explain().why("weight", (0, 1))
    run.step()
    assert why.arithmetic[-1].formula == last_formula
    assert why.arithmetic[-1].value == pytest.approx(model.weight.numpy()[0, 1], abs=1e-5)
