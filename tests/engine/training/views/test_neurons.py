import numpy as np
import pytest

import gradiator as gr
from gradiator import nn, optim
from gradiator.training.views.flow import flow_of
from gradiator.training.views.neurons import neurons_of, outline_of
from gradiator.training.views.plane import grid, plane_of
from tests.engine.training.runs import INPUTS, make_run, noisy_model


def test_neurons_give_what_the_next_layer_receives(device):
    model = lambda: nn.Sequential(nn.Linear(4, 40), nn.Tanh(), nn.Linear(40, 3))  # noqa: E731
    run = make_run(model, device=device, optimizer=optim.SGD, lr=1.0).edit(silence={"1": [2]})
    weights, (hidden, last) = run.snapshot().weights, neurons_of(run, INPUTS.astype(np.float32), True).layers
    expected = np.tanh(INPUTS @ weights["0.weight"].T + weights["0.bias"]) * (np.arange(40) != 2)
    np.testing.assert_allclose(hidden.responses, expected[:, :32], atol=1e-5)
    assert (hidden.outline, hidden.silenced, last.silenced) == (("0", 40, "tanh"), {2}, set())
    run.step()
    moved = weights["2.weight"] - run.snapshot().weights["2.weight"]
    np.testing.assert_allclose(last.weight_gradient, moved[:, :32], atol=1e-6)


def test_only_a_plain_stack_has_an_outline():
    class Residual(nn.Module):
        def __init__(self):
            self.inner, self.head = nn.Linear(4, 4), nn.Linear(4, 3)

        def forward(self, x):
            return self.head(x + self.inner(x).relu())

    assert outline_of(make_run(Residual)) == ()
    assert [each.activation for each in outline_of(make_run(noisy_model))] == ["tanh", ""]
    assert [each.units for each in outline_of(make_run())] == [3]


@pytest.mark.parametrize(("source", "outputs", "answers"), [("blobs", 3, 3), ("xor", 1, 2), ("curve", 1, 1)])
def test_the_plane_holds_the_models_answers(source, outputs, answers):
    data = gr.load_dataset(source)
    run = make_run(lambda: nn.Linear(data.input_shape[0], outputs), data)
    plane = plane_of(run)
    raw = run.predict(grid(plane.bounds, plane.answers.shape[1])[-2:])
    scores = np.exp(np.pad(raw, ((0, 0), (answers - outputs, 0))))
    expected = scores / scores.sum(1, keepdims=True) if plane.is_classes else raw
    np.testing.assert_allclose(plane.answers[-1, -2:], expected, rtol=1e-5)


def test_a_receptive_field_is_exactly_the_pixels_that_matter(device):
    model = nn.Sequential(
        nn.Conv2d(1, 2, (3, 2), stride=(2, 1), padding=1),
        nn.BatchNorm2d(2),
        nn.Tanh(),
        nn.AvgPool2d(2),
        nn.Conv2d(2, 1, 2, dilation=(1, 2)),
        nn.Upsample(scale_factor=2),
    )
    images = np.random.RandomState(0).rand(4, 1, 20, 20).astype(np.float32)
    objective = lambda model, batch: {"loss": model(batch["inputs"]).mean()}  # noqa: E731
    run = make_run(model, gr.Dataset(images, validation=0), device, batch_size=2, objective=objective)
    *_, layer, upsampled = flow_of(run, 0).layers
    np.testing.assert_array_equal(layer.filters, model.state_dict()["4.weight"])
    assert upsampled.field is None

    image = gr.Val(images[:1], requires_grad=True, device="numpy")
    model.eval()
    model(image)[0, 0, 2 * 2, 2 * 3].backward()
    rows, columns = np.nonzero(image.grad.numpy()[0, 0])
    top, left = layer.field.top + 2 * layer.field.down, layer.field.left + 3 * layer.field.across
    assert (rows.min(), rows.max() + 1) == (top, top + layer.field.height)
    assert (columns.min(), columns.max() + 1) == (left, left + layer.field.width)
