import json

import numpy as np
import pytest

import gradiator as gr
from gradiator.training.points_spec import MOST_POINTS
from gradiator_app.predictions.points import Sheet, experiment_on

CORNERS = [[-1, -1, 0], [1, 1, 0], [-1, 1, 1], [1, -1, 1]]


def test_clicked_points_are_learnt_saved_and_reloaded(tmp_path):
    run = experiment_on(Sheet().plus(CORNERS).spec(), gr.Experiment.load("penguins")).start("numpy")
    run.step(60)
    assert run.evaluate("train")["accuracy"] == 1
    run.save(tmp_path / "points.gradiator")

    again = gr.Run.load(tmp_path / "points.gradiator", "numpy")
    shared = gr.Experiment.from_dict(json.loads(json.dumps(run.experiment.to_dict())))
    assert shared.to_dict() == run.experiment.to_dict()
    for data in (again.data, again.experiment.clone().dataset(), shared.dataset()):
        assert np.c_[data.train["inputs"], data.train["labels"]].tolist() == CORNERS
        assert data.class_names == ("blue", "orange")


def test_a_network_for_points_is_kept_unless_it_cannot_take_the_new_classes():
    present = gr.Experiment.load("spiral")
    present.layers[0].units, present.layers[-1].units = 5, 2
    sheet = Sheet.of(present.dataset())
    assert sheet.counts() == [300, 300, 0, 0]
    assert experiment_on(sheet.spec(), present).layers[0].units == 5
    wider = experiment_on(sheet.plus([[0, 0, 3]]).spec(), present)
    assert (wider.problem(), wider.dataset().classes) == ("", 4)
    assert len(sheet.plus(CORNERS * MOST_POINTS).points) == MOST_POINTS


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"points": [[0, 0, 0], [1, 1]]}, "Entry 2 of data.points"),
        ({"points": [[float("nan"), 0, 0]]}, "Entry 1 of data.points"),
        ({"points": [[0, 0, 0.5]]}, "a class from 0 to 7"),
        ({"points": "many"}, "data.points must be a list"),
        ({"points": CORNERS, "class_names": [3]}, "Entry 1 of data.class_names"),
        ({"points": CORNERS[:2]}, "at least two classes"),
    ],
)
def test_faulty_points_are_named(settings, said):
    with pytest.raises(ValueError, match=said):
        gr.Experiment.from_dict({"data": {"source": "points", **settings}}).start("numpy")
