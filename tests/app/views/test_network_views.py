import numpy as np
import pytest

import gradiator as gr
from gradiator import nn, optim
from gradiator_app.pictures.neuron_words import Pick
from gradiator_app.views.gradients import ALL_CLEAR, GradientsView
from gradiator_app.views.network import NetworkView
from gradiator_app.workbench import Workbench
from tests.engine.training.runs import assert_same_bits, make_run

POINTS = np.random.RandomState(0).randn(60, 2).astype(np.float32)


def stack(source, *units, activation=nn.Tanh, init="default", **options):
    data = gr.load_dataset(source) if isinstance(source, str) else source

    def model():
        sizes = [data.input_shape[0], *units]
        pairs = [(nn.Linear(a, b, init=init), activation()) for a, b in zip(sizes, units, strict=False)]
        return nn.Sequential(*[each for pair in pairs for each in pair][:-1])

    return make_run(model, data, batch_size=32, **options)


def drawn(kind, run, view=None):
    view = view or kind(Workbench(gr.Trainer(run)))
    view.draw(view.query()(run))
    return view


@pytest.mark.parametrize(
    ("source", "units"),
    [
        ("spiral", (64, 64, 2)),
        ("xor", (1,)),
        ("curve", (4, 1)),
        ("penguins", (8, 3)),
        ("moons", (2,) * 14),
        (gr.Dataset(POINTS, np.arange(60) % 12), (12,)),
        (gr.Dataset(POINTS, np.eye(3)[np.arange(60) % 3], validation=0), (3,)),
        (gr.Dataset(POINTS, POINTS.sum(1)), (1,)),
        (gr.Dataset(POINTS[:, :1], np.arange(60) % 2), (2, 1)),
    ],
)
def test_every_picture_draws_and_leaves_the_bits_alone(source, units):
    watched, plain = stack(source, *units), stack(source, *units)
    network, gradients = drawn(NetworkView, watched), drawn(GradientsView, watched)
    for network.as_neurons, network.gradients in ((True, True), (False, False)):
        watched.step()
        drawn(NetworkView, watched, network), drawn(GradientsView, watched, gradients)
    plain.step(2)
    assert_same_bits(watched, plain)


def test_each_edge_carries_its_own_weight_and_a_frozen_one_is_grey():
    run = stack("blobs", 4, 3).edit(freeze=["0"], silence={"1": [1]})
    picture, weights = drawn(NetworkView, run).neurons, run.snapshot().weights
    edges = picture.edges.data
    for place in range(20):
        x, y = (0.03 * edges[f"{axis}0"][place] + 0.97 * edges[f"{axis}1"][place] for axis in "xy")
        column, unit, source = picture.at(x, -y)
        assert edges["value"][place] == weights[f"{2 * column - 2}.weight"][unit, source]
        assert np.isnan(edges["sign"][place]) == (column == 1)
        assert (edges["alpha"][place] < 0.1) == ((unit if column == 1 else source) == 1)
    assert picture.at(picture.tiles.data["x"][3] + 2, -picture.tiles.data["y"][3] - 2) == Pick(1, 1)


def test_the_boundary_line_lies_where_the_classes_are_equally_likely():
    run = stack("xor", 2).edit(weights={"0.weight": [[2.0, 0.0], [0.0, 1.0]], "0.bias": [0.0, 0.5]})
    line = drawn(NetworkView, run).boundary.plot.select_one({"name": "boundary line"}).data
    assert np.nanmax(np.abs(2 * line["x"] - line["y"] - 0.5)) < 1e-3


def test_a_colour_image_keeps_its_colours():
    images = np.zeros((4, 3, 2, 2), np.uint8)
    images[:, 0, 0, 0] = images[:, 2, 1, 1] = 255
    run = make_run(lambda: nn.Sequential(nn.Conv2d(3, 2, 2), nn.Flatten()), gr.Dataset(images, [0, 1, 0, 1], 0))
    [image] = drawn(NetworkView, run).picture.canvas.plot.select_one({"name": "network colour image"}).data["image"]
    pixels = image.view(np.uint8).reshape(2, 2, 4)[::-1]
    assert (pixels[0, 0].tolist(), pixels[1, 1].tolist()) == ([255, 0, 0, 255], [0, 0, 255, 255])


def test_next_and_random_change_class_in_sorted_data():
    run = stack(gr.Dataset(POINTS, np.arange(60) // 20, validation=0), 3)
    picker = drawn(NetworkView, run).picker
    for button in (picker.next, picker.random):
        rows = [(button.receive("click"), picker.sample.row)[1] for _ in range(60)]
        assert np.diff(np.array(rows) // 20).all()
        assert button is picker.random or sorted(rows) == list(range(60))


@pytest.mark.parametrize(
    ("options", "start"),
    [
        ({"activation": nn.Sigmoid}, "Vanishing gradients: 1 Dense"),
        ({"activation": nn.ReLU, "init": "zeros"}, "Zero weights"),
        ({"init": "he"}, ALL_CLEAR),
    ],
)
def test_the_classic_troubles_are_named(options, start):
    assert drawn(GradientsView, stack("spiral", *[8] * 6, 2, **options)).finding.text.startswith(start)


def test_dead_relus_are_named():
    run = stack("spiral", 4, 2, activation=nn.ReLU, optimizer=optim.SGD).edit(weights={"0.bias": [-50, -50, -50, 1]})
    assert drawn(GradientsView, run).finding.text.startswith("Dead units: 75% of 1 Dense")


def test_a_deep_network_shows_a_labelled_part():
    run = stack("spiral", *[2] * 20)
    view = drawn(GradientsView, run)
    assert view.window.text == "Layers 1 to 13 of 20"
    view.later.receive("click")
    assert drawn(GradientsView, run, view).window.text == "Layers 8 to 20 of 20"
