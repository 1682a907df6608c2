"""A teacher, followers and students' own desks, with the test in the place of their browsers."""

import numpy as np
import pytest

from gradiator import Experiment
from gradiator.training.files import autosave
from gradiator_app import page, session
from gradiator_app.runs.listed import ListedRun
from gradiator_app.runs.registry import registry
from gradiator_app.sharing import limits
from gradiator_app.sharing.follower import READ_ONLY, Follower
from gradiator_app.sharing.people import TEACHER, Person
from gradiator_app.views.inside_batch import InsideBatchView
from gradiator_app.widgets import Button, Control
from gradiator_app.workbench import Workbench

FIRST, SECOND = Person("student", "1"), Person("student", "2")


@pytest.fixture(autouse=True)
def quick_first_run(monkeypatch):
    load = Experiment.load
    monkeypatch.setattr(Experiment, "load", lambda name="spiral": load(name))
    yield
    registry.close()


def settle(*workbenches):
    for _ in range(3):
        for workbench in workbenches:
            if not isinstance(workbench, Follower):
                workbench.desk.starter.submit(int).result(30)
                assert workbench.desk.trainer.wait(30)
            workbench.trainer.ask(lambda _: None).result(30)
            workbench.refresh()


def at_desk(person, batches=0):
    workbench = Workbench(session.desk_of(person)[0])
    if batches:
        workbench.trainer.step(batches)
    settle(workbench)
    return workbench


def copy_of(teacher, person):
    follower = Follower(teacher.desk, person)
    follower.take_copy()
    while not (follower.leaving_for or follower.problem):
        settle(follower)
    return follower


def test_a_copy_goes_on_from_the_teachers_batch_and_is_the_students_alone():
    teacher = at_desk(TEACHER, 7)
    teacher.status.run.tags = {"answers": "the teacher's"}
    assert copy_of(teacher, FIRST).leaving_for == "own"
    first, second = at_desk(FIRST, 5), at_desk(SECOND, 1)
    assert [each.status.batch for each in (teacher, first, second)] == [7, 12, 1]
    assert "answers" not in first.status.run.tags and first.trainer.ends == teacher.trainer.ends
    assert teacher.trainer.goes_first and not first.trainer.goes_first
    assert np.array_equal(at_desk(TEACHER, 5).status.history["loss"], first.status.history["loss"])

    registry.close()  # and after a restart
    for person, batches in ((TEACHER, [12]), (FIRST, [12]), (SECOND, [1])):
        assert [each.batch for each in autosave.recent_runs(within=person.folder)] == batches
        assert [each.source.tip for each in at_desk(person).desk.runs] == batches
    assert registry.find("own") is None


def test_no_control_on_a_followers_page_changes_the_teachers_desk():
    teacher = at_desk(TEACHER, 5)
    follower = Follower(teacher.desk, FIRST)
    dashboard, frames = page.build_following(follower)
    before, used, notes = (teacher.trainer.status, teacher.desk.revision), set(), []
    follower.param.watch(lambda change: notes.append(change.new), "note")
    messages = ["click", 2, " ", "ArrowRight", ["pause", None], ["go", 999], ["move", 1], ["batch", 1]]
    while controls := {each for part in dashboard.main for each in part.select(Control)} - used:
        for control in controls:
            used.add(control)
            for message in messages[:1] if isinstance(control, Button) else messages:
                try:
                    control.receive(message)
                except TypeError, ValueError, LookupError, AttributeError:
                    continue  # not this control's kind of message
            frames.pulse.painted = frames.pulse.frame
            frames.tick()
    settle(follower, teacher)
    assert len(used) > 30 and READ_ONLY in notes
    assert (teacher.trainer.status, teacher.desk.revision) == before
    for order in (follower.reset, lambda: follower.edit(lr=1.0), lambda: follower.desk.delete(None)):
        with pytest.raises(AttributeError):
            order()


def test_followers_share_an_answer_until_the_run_moves():
    teacher, asked = at_desk(TEACHER, 5), []
    followers = [Follower(teacher.desk, person) for person in (FIRST, SECOND)]

    def batch_of(run):
        asked.append(run.batch)
        return run.batch

    for batch in (5, 6):
        assert [each.look(batch_of).result(30)[1] for each in followers] == [batch, batch]
        teacher.trainer.step()
        settle(teacher)
    assert asked == [5, 6]


def test_followers_see_the_teachers_own_curves_but_no_hand_in():
    teacher = at_desk(TEACHER, 5)
    teacher.reset()
    hand_in = ListedRun(teacher.status.run.fork(), opened_as="work.gradiator", author="A student")
    teacher.desk.add(hand_in)
    settle(teacher)
    assert [each.name for each in Follower(teacher.desk, FIRST).overlays] == [teacher.desk.runs[0].name]
    assert len(Workbench(teacher.desk).overlays) == 2


def test_the_class_goes_along_with_the_teachers_walk(monkeypatch):
    monkeypatch.setattr("gradiator_app.frames.FRAME_SECONDS", 0)
    teacher = at_desk(TEACHER, 2)
    follower = Follower(teacher.desk, FIRST)
    loops = page.build(teacher)[1], page.build_following(follower)[1]

    def views():
        for loop in loops * 3:
            loop.pulse.painted = loop.pulse.frame
            loop.tick()
            loop.workbench.trainer.ask(lambda _: None).result(30)
        return [loop.visible()[0].view for loop in loops]

    loops[0].before_asking._tabs.bring_up(InsideBatchView)
    views()[0].act("go", 4)
    leading, following = views()
    assert following.place() == leading.place() and leading.place()["_at"] == 4
    following.move(-1)  # a student may look back
    assert [each.place()["_at"] for each in views()] == [4, 3]


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [
        ("RUNS_EACH", 1, "runs for each person"),
        ("RUNS_IN_ALL", 2, "runs in all"),
        ("MEMORY_EACH", 1000, "each person's runs"),
        ("MEMORY_IN_ALL", 1000, "all runs together"),
    ],
)
def test_every_way_to_another_run_stops_at_a_limit_except_for_the_teacher(monkeypatch, limit, value, words):
    teacher, student = at_desk(TEACHER, 3), at_desk(FIRST, 3)
    student.trainer.seek(1)
    monkeypatch.setattr(limits, limit, value)
    for way in (student.reset, lambda: student.edit(lr=0.5), lambda: student.start(Experiment.load("penguins"))):
        settle(student)
        student.problem = ""
        way()
        settle(student)
        assert words in student.problem and len(student.desk.runs) == 1
    assert words in copy_of(teacher, FIRST).problem
    teacher.reset()
    settle(teacher)
    assert len(teacher.desk.runs) == 2


def test_runs_that_outgrow_their_memory_pause(monkeypatch):
    teacher, student = at_desk(TEACHER, 1), at_desk(FIRST, 1)
    for each in (teacher, student):
        each.trainer.set_speed(1)
        each.trainer.play()
        each.trainer.ask(lambda _: None).result(30)
    monkeypatch.setattr(limits, "MEMORY_EACH", student.desk.memory // 2)
    registry.look_after(student.desk.last_watched)
    settle(student)
    assert (teacher.trainer.state, student.status.state) == ("running", "paused") and "hold more than" in student.note


def test_tabs_are_limited_for_guests_alone():
    limits.check_tabs(TEACHER, [TEACHER] * limits.TABS_IN_ALL)
    limits.check_tabs(FIRST, [SECOND] * limits.TABS_EACH)
    for tabs in ([FIRST] * limits.TABS_EACH, [SECOND] * limits.TABS_IN_ALL):
        with pytest.raises(limits.Full, match="tabs"):
            limits.check_tabs(FIRST, tabs)
