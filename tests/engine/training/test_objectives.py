"""The loss that a Run chooses from the labels, and losses, metrics and objectives of one's own."""

import numpy as np
import pytest

import gradiator as gr
from gradiator import nn, optim
from gradiator.nn import functional as F
from tests.engine.cases import normal
from tests.engine.training.runs import DATA, INPUTS, LABELS, make_run

YES = INPUTS[:, 0] > 0
ONE_HOT, SEQUENCES = np.eye(3)[LABELS], normal(28, 5, 4)


def entropy(logits, labels):
    return -np.take_along_axis(logits - np.log(np.exp(logits).sum(-1, keepdims=True)), labels[..., None], -1).mean()


def classes(labels):
    return lambda z: {"loss": entropy(z, labels), "accuracy": (z.argmax(-1) == labels).mean()}


def binary(z):
    return {
        "loss": np.log1p(np.exp(np.where(YES, -z[:, 0], z[:, 0]))).mean(),
        "accuracy": ((z[:, 0] > 0) == YES).mean(),
    }


def squared(targets):
    return lambda z: {"loss": ((z - targets.reshape(z.shape)) ** 2).mean()}


@pytest.mark.parametrize(
    ("inputs", "labels", "outputs", "squash", "name", "expected"),
    [
        *[
            (INPUTS, labels, 3, squash, "cross-entropy", classes(LABELS))
            for labels in (LABELS, LABELS[:, None], LABELS * 1.0, ONE_HOT)
            for squash in (nn.Identity, nn.Softmax, nn.LogSoftmax)
        ],
        *[
            (INPUTS, labels, 1, squash, "binary cross-entropy", binary)
            for labels in (YES, YES[:, None] * 1.0)
            for squash in (nn.Identity, nn.Sigmoid)
        ],
        (INPUTS, YES, 2, nn.Identity, "cross-entropy", classes(YES * 1)),
        (SEQUENCES, SEQUENCES.argmax(-1), 4, nn.Softmax, "cross-entropy", classes(SEQUENCES.argmax(-1))),
        (INPUTS, INPUTS[:, 0], 1, nn.Identity, "mse", squared(INPUTS[:, 0])),
        (INPUTS, LABELS * 1.0, 1, nn.Identity, "mse", squared(LABELS)),
        (INPUTS, INPUTS, 4, nn.Identity, "mse", squared(INPUTS)),
    ],
)
def test_the_labels_choose_the_loss_and_nothing_is_squashed_twice(inputs, labels, outputs, squash, name, expected):
    model = nn.Sequential(nn.Linear(4, outputs), squash())
    run = make_run(model, gr.Dataset(inputs, labels, validation=0), batch_size=28)
    terms = expected(model[0](inputs).numpy())
    run.step()
    assert run.loss_name == name
    assert {key: run.history[key][0] for key in run.history.keys() - {"lr", "seconds"}} == pytest.approx(terms, 1e-5)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("mse", lambda z: ((z - ONE_HOT) ** 2).mean()),
        ("l1", lambda z: abs(z - ONE_HOT).mean()),
        (nn.CrossEntropyLoss(reduction="sum"), lambda z: 28 * entropy(z, LABELS)),
        (lambda outputs, labels: (outputs[:, 0] * labels).mean(), lambda z: (z[:, 0] * LABELS).mean()),
    ],
)
def test_a_chosen_loss_and_metrics(loss, expected):
    metrics = {"peak": lambda outputs, labels: outputs.max() + labels.max()}
    run = make_run(data=gr.Dataset(INPUTS, LABELS, validation=0), loss=loss, metrics=metrics)
    z = run.model(INPUTS).numpy()
    terms = {"loss": expected(z), "accuracy": (z.argmax(1) == LABELS).mean(), "peak": z.max() + 2}
    assert run.evaluate("train") == pytest.approx(terms, 1e-5)


def test_an_objective_may_have_no_labels_several_terms_and_parameters_of_its_own():
    model, offset = nn.Linear(4, 4), nn.Parameter(0.0)

    def objective(model, batch):
        error = F.mse_loss(model(batch["inputs"]), batch["inputs"])
        return {"loss": error + (offset - 3) ** 2, "error": error}

    optimizer = optim.SGD([*model.parameters(), offset], lr=0.3)
    run = gr.Run(model, gr.Dataset(INPUTS), optimizer, device="numpy", objective=objective)
    run.step(100)
    assert run.history["loss"][0] - run.history["error"][0] == pytest.approx(9)
    assert offset.item() == pytest.approx(3)
    assert run.evaluate()["error"] < 1e-3


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"model": nn.Linear(4, 2)}, r"label 2.*\(8, 2\).*0 to 1"),
        ({"model": nn.Linear(4, 1)}, '3 outputs.*loss="mse"'),
        ({"data": gr.Dataset(INPUTS, INPUTS[:, :2])}, r"\(8, 3\).*\(8, 2\)"),
        ({"data": gr.Dataset(INPUTS, INPUTS[:, 0])}, r"\(8, 3\).*\(8,\)"),
        ({"data": gr.Dataset(INPUTS, LABELS - 1)}, "label -1"),
        ({"data": gr.Dataset(INPUTS)}, "no labels"),
        ({"loss": "hinge"}, "cross-entropy, binary cross-entropy, mse, l1"),
        ({"loss": lambda outputs, labels: outputs[:, 0]}, r"\(8,\). Take its mean"),
        ({"loss": lambda outputs, labels: outputs.detach().sum()}, "does not depend on any parameter"),
        ({"loss": "mse", "objective": print}, "either"),
        ({"objective": lambda model, batch: model(batch["inputs"]).sum()}, 'a Val under "loss"'),
        ({"metrics": {"lr": F.accuracy}}, "another name"),
        ({"metrics": {"loss": F.accuracy}}, "another name"),
    ],
)
def test_mistakes_are_explained(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        make_run(**{"data": DATA, **options})
