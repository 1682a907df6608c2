from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import gradiator as gr
from gradiator import Val, drawing, nn, optim
from gradiator.nn import functional as F
from gradiator.training.views.flow import flow_of


def run_with(capture):
    class Model(nn.Module):
        def __init__(self):
            self.hidden, self.head = nn.Linear(5, 4), nn.Linear(4, 3)

        def forward(self, x):
            return self.head(capture("|h|", self.hidden(x).abs() / 3) * 3)

    def objective(model, batch):
        return {"loss": capture("error", F.cross_entropy(model(batch["inputs"]), batch["labels"])) * 2}

    gr.manual_seed(0)
    model = Model()
    return gr.Run(model, gr.load_dataset("penguins"), optim.SGD(model.parameters(), lr=0.1), objective=objective)


@pytest.mark.parametrize("precision", ["float32", "float16"])
def test_capturing_changes_no_bit(precision):
    runs = [run_with(capture).edit(precision=precision) for capture in (gr.capture, lambda name, value: value)]
    for run in runs:
        run.step(10)
    assert np.array_equal(*(run.history["loss"] for run in runs))
    assert np.array_equal(*(run.model.hidden.weight.numpy() for run in runs))


def test_captured_values_reach_the_views_in_order():
    run = run_with(gr.capture)
    layers = {layer.name: layer.values for layer in flow_of(run, 0).layers}
    assert list(layers) == ["hidden", "(captured) |h|", "head", "(captured) error"]
    np.testing.assert_allclose(layers["(captured) |h|"], abs(layers["hidden"]) / 3, rtol=1e-6)
    assert {"|h|", "error"} <= {node.name for node in run.explain()}
    assert gr.capture("outside", value := Val(1.0)) is value


def test_a_val_shows_its_numbers_and_graph_escaped():
    result = (Val(2.0, requires_grad=True) * 3).tanh()
    result.backward()
    result.op = replace(result.op, name="<script>")
    texts = [each.text for each in ElementTree.fromstring(f"<p>{result._repr_html_()}</p>").iter("text")]
    assert {"<script>", "2", "6", "grad 1"} <= set(texts)


def test_a_large_deep_graph_is_cut_short():
    value = Val(np.ones((30, 30)), requires_grad=True)
    for _ in range(2000):
        value = value * 0.5 + value * 0.5
    html = value._repr_html_()
    assert html.count("<rect") == drawing.MOST_NODES
    assert "nearest to the result" in html
    assert len(html) < 50_000
