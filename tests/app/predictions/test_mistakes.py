import numpy as np

import gradiator as gr
from gradiator import nn, optim
from gradiator_app.predictions import mistakes
from gradiator_app.predictions.mistakes import Mistakes, Scorer
from gradiator_app.workbench import Workbench


def run_on(labels, outputs, **options):
    model = nn.Linear(9, outputs)
    data = gr.Dataset(np.random.RandomState(0).rand(200, 9), labels, validation=0)
    return gr.Run(model, data, optim.SGD(model.parameters(), lr=0.1), device="numpy", **options)


def view_of(run):
    view = Mistakes(Workbench(gr.Trainer(run)))
    view.draw(view.query()(run))
    return view


def test_scores_rest_while_playing_and_catch_up_on_a_pause(monkeypatch):
    monkeypatch.setattr(mistakes, "LEAST_REST", 1e6)
    run, scorer = run_on(np.arange(200) % 2, 2), Scorer()
    first = scorer.score(run, "train", playing=True)
    run.step(2)
    assert scorer.score(run, "train", playing=True) is first
    assert scorer.score(run, "train", playing=False).batch == 2
    assert scorer.score(run.restart(), "train", playing=True).batch == 0


def test_many_classes_and_features_show_a_labelled_part_whose_cells_open():
    view = view_of(run_on(np.arange(200) % 40, 40))
    matrix = view.matrix.content
    assert matrix["part"] == "the 12 most confused of 40 classes"
    assert view.gallery.content["note"].endswith("6 of 9 features")
    counts = np.array(matrix["counts"])
    cell = [matrix["classes"][at] for at in np.unravel_index(counts.argmax(), counts.shape)]

    view.matrix.receive(cell)
    assert [each["verdict"][:2] for each in view.gallery.content["samples"]] == [list(map(str, cell))] * counts.max()
    view.matrix.receive(cell)
    assert view.gallery.content["title"] == "Worst mistakes"


def test_regression_shows_the_fit_and_an_unlabelled_run_the_reason():
    view = view_of(run_on(np.linspace(0, 1, 200), 1))
    assert view.fit.layout.visible and not view.matrix.visible
    assert view.gallery.content["title"] == "Largest errors"

    view = view_of(run_on(None, 1, objective=lambda model, batch: {"loss": model(batch["inputs"]).mean()}))
    assert view.reason.visible and "no labels" in view.reason.text
    assert not (view.gallery.visible or view.matrix.visible)
