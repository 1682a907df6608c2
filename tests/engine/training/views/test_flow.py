import numpy as np
import pytest

import gradiator as gr
from gradiator import nn, optim
from gradiator.nn import functional as F
from gradiator.training.views.flow import flow_of

RANDOM = np.random.RandomState(0)
POINTS = gr.Dataset(RANDOM.randn(40, 3), np.arange(40) % 4)
IMAGES = gr.Dataset(RANDOM.randint(0, 256, (20, 1, 8, 8)).astype(np.uint8), np.arange(20) % 4)


def start(model, data=POINTS, device="numpy", **options):
    return gr.Run(model, data, optim.Adam(model.parameters(), lr=0.01), batch_size=8, device=device, **options)


def outline(flow):
    return [(layer.name, layer.values.shape, layer.activation) for layer in flow.layers]


def cnn():
    gr.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(1, 2, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(0.5), nn.Linear(18, 4)
    )


def test_each_layer_shows_what_the_model_computes():
    run = start(cnn(), IMAGES)
    run.step(3)
    flow = flow_of(run, 2, "validation")
    assert outline(flow) == [("0", (2, 6, 6), "ReLU"), ("2", (2, 3, 3), ""), ("5", (4,), "")]
    assert [type(each) for each in flow.layers[2].after] == [nn.Flatten, nn.Dropout]
    assert (flow.batch, flow.label) == (3, IMAGES.validation["labels"][2])

    model, x = run.model.eval().to("numpy"), gr.Val(IMAGES.validation["inputs"][2:3].astype("float32") / 255)
    np.testing.assert_allclose(flow.inputs, x.numpy()[0])
    np.testing.assert_allclose(flow.layers[0].values, model[:1](x).numpy()[0], atol=1e-6)
    np.testing.assert_allclose(flow.layers[0].activated, model[:2](x).numpy()[0], atol=1e-6)
    np.testing.assert_allclose(flow.probabilities, model(x).softmax(-1).numpy()[0], atol=1e-6)


def test_looking_leaves_the_bits_of_the_run_alone():
    watched, alone = start(cnn(), IMAGES), start(cnn(), IMAGES)
    for row in range(5):
        flow_of(watched, row)
        watched.step()
    alone.step(5)
    for name, array in alone.snapshot().arrays.items():
        np.testing.assert_array_equal(watched.snapshot().arrays[name], array)


class Residual(nn.Module):
    def __init__(self):
        self.body, self.head, self.squash = nn.Sequential(nn.Linear(3, 3)), nn.Linear(3, 4), nn.Tanh()

    def forward(self, x):
        x = self.body(x).relu()
        return self.head(self.squash(x + self.body(x)))


def test_nested_modules_repeated_calls_and_bare_activations():
    flow = flow_of(start(Residual()), 0)
    # The Tanh reads a sum, so the layer before it is not its Z.
    assert outline(flow) == [("body.0", (3,), "relu"), ("body.0#2", (3,), ""), ("squash", (3,), ""), ("head", (4,), "")]
    np.testing.assert_array_equal(flow.layers[0].activated, np.maximum(flow.layers[0].values, 0))


def test_a_model_without_children_is_one_layer():
    assert outline(flow_of(start(nn.Linear(3, 4)), 0)) == [("(model)", (4,), "")]


def test_a_silenced_unit_is_zero_after_its_activation():
    run = start(nn.Sequential(nn.Linear(3, 5), nn.Sigmoid(), nn.Linear(5, 4))).edit(silence={"1": [2]})
    assert (flow_of(run, 0).layers[0].activated == 0).tolist() == [False, False, True, False, False]


def test_an_objective_that_calls_only_parts_of_the_model():
    def pairs(model, batch):
        codes = model[0](batch["inputs"])
        return {"loss": ((codes[:4] - codes[4:]) ** 2).mean()}

    model = nn.Sequential(nn.Linear(3, 2), nn.Linear(2, 4))
    flow = flow_of(start(model, gr.Dataset(POINTS.train["inputs"], validation=0), objective=pairs), 31)
    assert outline(flow) == [("0", (2,), "")]
    assert flow.label is flow.outputs is flow.probabilities is None
    np.testing.assert_allclose(flow.layers[0].values, model[0](flow.inputs[None]).numpy()[0], atol=1e-6)


def test_a_classifier_with_its_own_objective_still_has_probabilities():
    def doubled(model, batch):
        return {"loss": 2 * F.cross_entropy(model(batch["inputs"]), batch["labels"])}

    flow = flow_of(start(nn.Sequential(nn.Linear(3, 4)), objective=doubled), 0)
    assert outline(flow) == [("0", (4,), "")]
    np.testing.assert_allclose(flow.probabilities, np.exp(flow.outputs) / np.exp(flow.outputs).sum(), atol=1e-6)


def test_regression_has_outputs_but_no_probabilities():
    run = start(nn.Linear(3, 1), gr.Dataset(RANDOM.randn(20, 3), RANDOM.randn(20, 1)))
    flow = flow_of(run, 1)
    assert flow.probabilities is None
    np.testing.assert_allclose(flow.outputs, run.predict(flow.inputs[None])[0], atol=1e-6)


def test_a_row_that_does_not_exist_is_named():
    with pytest.raises(IndexError, match="from 0 to 7, unlike 8"):
        flow_of(start(nn.Linear(3, 4)), 8, "validation")
