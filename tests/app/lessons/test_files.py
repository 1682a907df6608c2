import sys
import types

import numpy as np
import pytest
from typer.testing import CliRunner

import gradiator as gr
from gradiator_app import cli, page
from gradiator_app.lessons.lesson import VIEWS, Lesson
from gradiator_app.lessons.playing import play, rehearse, run_for

HEAD = 'title = "Mine"\nexperiment.data = {source = "xor"}\nexperiment.layers = [{kind = "dense", units = 2}]\n'
FIRST = '[[stages]]\ntitle = "One"\n'
SECOND = HEAD + FIRST + '[[stages]]\ntitle = "Two"\n'


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("title = ", "not valid TOML"),
        ("#" * 100_001, "not a lesson: it is longer"),
        (HEAD, "stages is missing"),
        (FIRST, "^title is missing"),
        (HEAD + "stages = [1]", "stage 1 must be a table"),
        (HEAD + "views = []\n" + FIRST, "views cannot be empty"),
        (HEAD + 'controls = ["Plya"]\n' + FIRST, "controls cannot be 'Plya'. Did you mean 'Play'"),
        (HEAD + "experiment.optimizer.lr = -1\n" + FIRST, "^experiment: optimizer.lr must be a number"),
        (HEAD + FIRST + "fork = {}", "stage 1: fork needs an earlier stage"),
        (HEAD + FIRST + "[[stages]]", "stage 2: title is missing"),
        (SECOND + 'qestion = "?"', "stage 2: 'qestion' is not a setting. Did you mean 'question'"),
        (SECOND + "train_to = 1.5", "stage 2: train_to must be a whole number"),
        (SECOND + "train_to = 5\nrewind = 5", "stage 2: train_to must be above rewind"),
        (SECOND + 'run = "A"', "stage 2: run names a new run"),
        (SECOND + 'mode = "why"', "stage 2: mode, hide_results and weight need view"),
        ('views = ["Network"]\n' + SECOND + 'view = "compare"', "stage 2: view is 'Compare', which"),
        (SECOND + "fork = {}\nexperiment = {}", "stage 2: fork cannot go with experiment"),
        (SECOND + "fork = {rate = 1}", "stage 2: fork: There is no setting called 'rate'"),
        (SECOND + "fork = {silence = 1}", "stage 2: fork: "),
        (SECOND + "stop_when = {above = 1}", "stage 2: stop_when.watch must name"),
        (SECOND + 'stop_when = {watch = "los", above = 1}', "stage 2: stop_when: This run has nothing called 'los'"),
        (SECOND + 'experiment.data.source = "/etc/hosts"', "stage 2: experiment: data.source cannot be"),
        (SECOND + 'experiment = "mine.toml"', "stage 2: experiment must be a table"),
        (SECOND + "experiment.layers = [{kind = 'conv'}]", r"stage 2: experiment: Layer 1 \(Convolution\)"),
        (SECOND + 'experiment.weights."0.bias" = [1]', r"weights: '0.bias' must have shape \[2\], not \[1\]"),
        (SECOND + 'experiment.weights."7.bias" = [1]', "weights: the layers have no '7.bias'"),
        (SECOND + 'experiment.weights."0.bias" = [1, nan]', "weights: '0.bias' must be a list of numbers"),
        (SECOND + 'experiment.weights."0.weight" = [[1], [1, 2]]', "'0.weight' must be a list of numbers"),
        (SECOND + "experiment.weights.0.bias = [1, 2]", "put each name in quotes"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_faulty_file_names_the_field(text, fault):
    with pytest.raises(gr.ExperimentError, match=fault):
        rehearse(Lesson.read(text.encode()))


def test_a_lesson_can_name_every_tab():
    assert set(VIEWS) == {view.title for view in page.TABS}, "Add the tab's title to VIEWS, and to docs/teaching.md."


def test_fixed_weights_survive_reset_saving_and_a_new_start(tmp_path):
    run = Lesson.load("backpropagation").experiment_of(6).start("numpy")
    run.step(3)
    run.save(tmp_path / "a.gradiator")
    loaded = gr.Run.load(tmp_path / "a.gradiator", "numpy")
    for again in (run.restart(), loaded.restart(), loaded.experiment.start("numpy")):
        assert again.model.state_dict()["0.weight"].tolist() == [[0.5, -1], [-1, 1]]


@pytest.mark.parametrize(("name", "index"), [("dead-relus", 1), ("overfitting", 2), ("optimizers", 4)])
def test_a_stage_pressed_first_gives_the_run_that_it_gives_in_its_turn(name, index):
    lesson = Lesson.load(name)
    lesson.stages = lesson.stages[: index + 1]
    *_, in_turn = play(lesson, "numpy")
    first = run_for(lesson, index, {}, "numpy")
    first.step(in_turn.batch - first.batch)
    assert np.array_equal(first.history["loss"], in_turn.history["loss"])


def test_the_command_line_checks_a_lesson_before_it_serves(tmp_path, monkeypatch):
    served = []
    server = types.SimpleNamespace(serve=lambda lesson, **_: served.append(lesson.title))
    monkeypatch.setitem(sys.modules, "gradiator_app.server", server)
    (good := tmp_path / "good.toml").write_text(SECOND)
    (bad := tmp_path / "bad.toml").write_text(SECOND + "fork = {lr = -1}")
    results = [CliRunner().invoke(cli.app, ["--lesson", str(each)]) for each in (good, "xor", bad, tmp_path / "none")]
    assert [each.exit_code for each in results] == [0, 0, 2, 2] and served == ["Mine", "XOR needs a hidden layer"]
    assert "stage 2: fork" in results[2].stderr and "backpropagation" in results[3].stderr
