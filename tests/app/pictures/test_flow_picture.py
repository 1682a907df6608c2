import numpy as np
import pytest

import gradiator as gr
from gradiator import Experiment, nn, optim
from gradiator.training.views.flow import flow_of
from gradiator_app.pictures.flow_picture import FlowPicture


def drawn(run, picture=None):
    picture, flow = picture or FlowPicture(), flow_of(run, 0)
    picture.draw(flow, run.data, dark=False)
    return picture, flow


def source(picture, name):
    return picture.canvas.plot.select_one({"name": name})


def texts(picture):
    return source(picture, "network labels").data["text"] + source(picture, "network batch labels").data["text"]


def start(model, inputs, labels=None, **options):
    data = gr.Dataset(inputs, labels, validation=0)
    return gr.Run(model, data, optim.SGD(model.parameters(), lr=0.1), batch_size=4, device="numpy", **options)


@pytest.mark.parametrize("preset", Experiment.groups()["Classifiers"])
def test_every_number_of_a_preset_is_on_the_page(preset):
    picture, flow = drawn(Experiment.load(preset).start("numpy"))
    arrays = [
        each for layer in flow.layers for each in (layer.filters, layer.values, layer.activated) if each is not None
    ]
    arrays = arrays if flow.inputs.ndim == 3 else [flow.inputs, *arrays]
    maps = source(picture, "network maps").data
    assert len(maps["image"]) == 2 * len(arrays)  # each has a colour bar
    for array, image, places, limit in zip(arrays, maps["image"], maps["place"], maps["limit"], strict=False):
        seen = np.full(array.size, np.nan)
        seen[places[places >= 0]] = image[places >= 0] * limit
        np.testing.assert_allclose(seen, array.ravel(), rtol=1e-6)


def test_a_new_batch_sends_new_pixels_and_leaves_the_rest():
    run = Experiment.load("spiral").start("numpy")
    picture, _ = drawn(run)
    maps, labels = dict(source(picture, "network maps").data), dict(source(picture, "network labels").data)
    run.step()
    drawn(run, picture)
    now = source(picture, "network maps").data
    assert {name for name in maps if now[name] is not maps[name]} == {"image", "limit"}
    assert all(source(picture, "network labels").data[name] is column for name, column in labels.items())


def test_among_many_classes_the_true_and_the_predicted_one_are_shown():
    model = nn.Linear(1, 100)
    model.load_state_dict({"weight": np.zeros((100, 1)), "bias": np.arange(100.0)})
    shown = texts(drawn(start(model, np.ones((100, 1)), np.arange(100)))[0])
    assert {"✗ Wrong: says 99", "true label: 0", "true", "predicted", "20 of 100 classes"} <= set(shown)


def test_regression_shows_the_prediction_beside_the_truth():
    model = nn.Linear(1, 1)
    model.load_state_dict({"weight": [[2.0]], "bias": [0.0]})
    shown = texts(drawn(start(model, np.ones((4, 1)), np.full((4, 1), -0.5)))[0])
    assert {"predicted", "2.00", "true", "−0.50", "Off by 2.50"} <= set(shown)


def test_a_layer_too_large_to_draw_names_its_part():
    model = nn.Sequential(nn.Conv2d(1, 300, 1), nn.ReLU())
    run = start(model, np.ones((4, 1, 28, 28)), objective=lambda model, batch: {"loss": model(batch["inputs"]).mean()})
    picture, _ = drawn(run)
    tiles = picture.layout.cards[2].slots[0].atlas.tiles
    assert {f"Z: first {tiles} of 300", f"A: first {tiles} of 300"} <= set(texts(picture))
    assert picture.layout.ending is None


@pytest.mark.parametrize("labels", [[0, 1, 0, 1], np.eye(2)[[0, 1, 0, 1]]], ids=["numbers", "one-hot"])
def test_outputs_that_overflow_are_still_drawn(labels):
    model = nn.Linear(1, 2)
    model.load_state_dict({"weight": [[3e38], [-3e38]], "bias": [0, 0]})
    assert {"inf", "−inf", "true label: 0"} <= set(texts(drawn(start(model, np.full((4, 1), 9.0), labels))[0]))
