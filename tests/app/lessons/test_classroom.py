import re
import time
from pathlib import Path

import numpy as np
import pytest

from gradiator import Experiment
from gradiator.formats.tables import to_toml
from gradiator_app import session
from gradiator_app.draft import Draft
from gradiator_app.lessons import answers
from gradiator_app.lessons.classroom import Classroom, shipped
from gradiator_app.lessons.lesson import Lesson
from gradiator_app.lessons.playing import play, rehearse
from gradiator_app.runs.registry import registry


def settle(classroom):
    deadline = time.monotonic() + 60
    while classroom.workbench.starting or classroom.busy_with is not None:
        assert time.monotonic() < deadline and not classroom.workbench.problem
        time.sleep(0.005)
        classroom.workbench.refresh()


def press(classroom, index):
    classroom.go(index)
    classroom.press()
    settle(classroom)
    return classroom.workbench.trainer.run


@pytest.fixture
def enter():
    def enter(name):
        unhurried = re.sub(r"speed = \d+", "speed = 1000000", shipped()[name].source)
        return Classroom(session.workbench_for(Lesson.read(unhurried.encode())))

    yield enter
    registry.close()


@pytest.mark.parametrize("name", ["backpropagation", "learning-rate", "dead-relus", "overfitting"])
def test_the_buttons_give_the_runs_whose_claims_are_tested_even_when_pressed_twice(enter, name):
    classroom = enter(name)
    for index, expected in enumerate(play(classroom.lesson)):
        for _ in range(2 if classroom.lesson.maker_of(index) != index else 1):
            run = press(classroom, index)
            assert classroom.is_done and run.batch == expected.batch
            assert np.array_equal(run.history["loss"], expected.history["loss"])


def test_the_stage_and_answers_outlast_the_server_and_go_into_every_run(enter):
    classroom = enter("xor")
    first, second = press(classroom, 0), press(classroom, 1)
    question = classroom.lesson.stages[1].question
    classroom.answer(question, "No: <b>linear</b>")
    classroom.answer("Never asked", "so never kept")
    assert answers.rows_of(first.tags) == answers.rows_of(second.tags)
    assert answers.rows_of(first.tags)[f"2. {question}"] == "No: <b>linear</b>"
    registry.close()
    again = Classroom(session.workbench_at(classroom.desk.secret, ""))
    assert (again.index, again.is_done, again.typed) == (1, True, {question: "No: <b>linear</b>"})

    again.begin(shipped()["zero-init"])
    settle(again)
    assert again.typed == {} and answers.rows_of(again.desk.runs[0].source.tags) == answers.rows_of(first.tags)
    again.begin(shipped()["xor"])
    assert again.typed == {question: "No: <b>linear</b>"}


def test_a_handed_in_run_keeps_its_own_answers(enter):
    classroom = enter("xor")
    theirs = press(classroom, 0)
    classroom.desk.current.opened_as = "student.gradiator"
    classroom.answer(classroom.lesson.stages[0].question, "Three")
    assert "Three" not in answers.rows_of(theirs.tags).values()


@pytest.mark.parametrize("tag", [None, [1], {"lesson": 1, "questions": []}, {"lesson": "A", "questions": "x"}])
def test_tags_of_another_form_show_nothing(tag):
    assert answers.rows_of({"answers": tag}) == {}


def test_the_sidebar_drops_fixed_weights_once_they_do_not_fit(enter):
    classroom = enter("backpropagation")
    press(classroom, 7)
    draft = Draft(classroom.workbench)
    draft.set(draft.experiment.layers[0], "activation", "tanh")
    assert draft.experiment.weights
    draft.set(draft.experiment.layers[0], "units", 3)
    assert "fixed weights" in draft.notice and not draft.planned().problem()


def test_the_lesson_in_the_docs_plays():
    page = (Path(__file__).parents[3] / "docs" / "teaching.md").read_text(encoding="utf-8")
    lesson = rehearse(Lesson.read(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1].encode()))
    stopped, fixed = play(lesson, "numpy")
    assert "loss is above" in stopped.stop_reason and fixed.evaluate()["loss"] < 0.2


def test_an_experiment_file_opens_as_a_new_run_in_the_place_of_the_lesson(enter):
    classroom, exported = enter("xor"), to_toml(Experiment.load("penguins"))
    classroom.open_file("mine.toml", b"\xef\xbb\xbf" + exported.replace(b"\n", b"\r\n"))
    deadline = time.monotonic() + 60
    while classroom.lesson:
        assert time.monotonic() < deadline and not classroom.workbench.problem
        classroom.workbench.refresh()
        time.sleep(0.005)
    settle(classroom)
    assert to_toml(classroom.workbench.experiment) == exported
