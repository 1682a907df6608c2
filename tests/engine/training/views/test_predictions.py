import numpy as np
import pytest

import gradiator as gr
from gradiator import nn, optim
from gradiator.training.views.flow import flow_of, flow_of_input
from gradiator.training.views.predictions import NothingToPredict, predictions_of
from gradiator.training.views.saliency import saliency_of

RANDOM = np.random.RandomState(0)
ROWS = RANDOM.normal(size=(300, 4))
CLASSES = RANDOM.randint(3, size=300)


def run_on(inputs, labels, *layers, device="numpy", **options):
    model = nn.Sequential(*layers)
    data = gr.Dataset(inputs, labels)
    return gr.Run(model, data, optim.SGD(model.parameters(), lr=0.1), batch_size=16, device=device, **options)


@pytest.mark.parametrize(
    ("labels", "outputs"), [(CLASSES, 3), (np.eye(3)[CLASSES], 3), (CLASSES % 2, 1)], ids=["index", "one-hot", "binary"]
)
def test_the_matrix_counts_what_predict_answers(labels, outputs, device):
    run = run_on(ROWS, labels, nn.Linear(4, outputs), device=device)
    run.step(3)
    scores, raw = predictions_of(run, "train"), run.predict(run.data.train["inputs"])
    said = raw.argmax(1) if outputs > 1 else (raw[:, 0] > 0).astype(int)
    true = run.data.train["labels"].argmax(1) if labels.ndim > 1 else run.data.train["labels"]
    expected = np.zeros((max(outputs, 2),) * 2, int)
    np.add.at(expected, (true, said), 1)

    np.testing.assert_array_equal(scores.confusion(scores.most_confused(10)), expected)
    assert len(scores.worst((1, 0))) == expected[1, 0]
    assert set(scores.worst()) == set(np.flatnonzero(true != said))
    assert (np.diff(scores.errors[scores.worst()]) <= 0).all()
    assert scores.errors.mean() == pytest.approx(run.evaluate("train")["loss"], rel=1e-4)


def test_a_large_split_is_scored_in_part_and_many_classes_are_narrowed_to_the_confused():
    run = run_on(ROWS, CLASSES * 9, nn.Linear(4, 19))
    run.step(100)
    scores = predictions_of(run, "train", most=50)
    assert (len(set(scores.rows)), scores.rows[0], scores.rows[-1]) == (50, 0, len(run.data) - 1)
    np.testing.assert_array_equal(scores.true, run.data.train["labels"][scores.rows])
    assert scores.most_confused(3).tolist() == [0, 9, 18]


def test_regression_ranks_samples_by_distance():
    run = run_on(ROWS, ROWS.sum(1), nn.Linear(4, 1))
    distances = abs(run.predict(run.data.validation["inputs"])[:, 0] - run.data.validation["labels"])
    np.testing.assert_array_equal(predictions_of(run).worst(), np.argsort(-distances))


def test_a_run_with_nothing_to_predict_says_why():
    def shrink(model, batch):
        return {"loss": (model(batch["inputs"]) ** 2).mean()}

    tokens = RANDOM.randint(5, size=(40, 6))
    for run, why in [
        (run_on(ROWS, None, nn.Linear(4, 2), objective=shrink), "no labels"),
        (run_on(ROWS, CLASSES, nn.Linear(4, 7), objective=shrink), "does not predict the labels"),
        (run_on(tokens, tokens, nn.Embedding(5, 5)), "every token"),
    ]:
        with pytest.raises(NothingToPredict, match=why):
            predictions_of(run)


def small_cnn(device):
    gr.manual_seed(0)
    images = np.random.RandomState(1).rand(40, 1, 5, 5)
    layers = nn.Conv2d(1, 2, 3), nn.Tanh(), nn.Flatten(), nn.Dropout(0.3), nn.Linear(18, 3)
    return run_on(images, CLASSES[:40], *layers, device=device)


def test_saliency_matches_finite_differences(device):
    run = small_cnn(device)
    image, nudges = run.data.train["inputs"][0], 0.01 * np.eye(25).reshape(25, 1, 5, 5)
    slopes = (run.predict(image + nudges) - run.predict(image - nudges)) / 0.02
    winner = run.predict(image[None]).argmax()
    np.testing.assert_allclose(saliency_of(run, image), slopes[:, winner].reshape(1, 5, 5), atol=2e-4)


@pytest.mark.parametrize("ending", [[], [nn.Sigmoid()]])
def test_with_one_output_saliency_points_towards_the_predicted_class(ending):
    layer = nn.Linear(4, 1, bias=False)
    run, weights = run_on(ROWS, CLASSES % 2, layer, *ending), layer.weight.numpy()[0]
    for sign in (1, -1):
        np.testing.assert_allclose(saliency_of(run, sign * weights), sign * weights)


def test_looking_leaves_the_bits_unchanged(device):
    watched, alone = small_cnn(device), small_cnn(device)
    image = watched.data.train["inputs"][3]
    for _ in range(3):
        watched.step(1)
        predictions_of(watched)
        saliency_of(watched, image)
        np.testing.assert_allclose(flow_of_input(watched, image).outputs, flow_of(watched, 3).outputs, atol=1e-6)
    alone.step(3)
    for name, weights in alone.snapshot().weights.items():
        assert weights.tobytes() == watched.snapshot().weights[name].tobytes()
