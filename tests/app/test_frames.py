"""The frame loop and the Workbench, with the test in the place of the browser."""

import threading
import time
from dataclasses import dataclass

import panel as pn
import pytest

from gradiator import Experiment
from gradiator_app import frames
from gradiator_app.views.base import LiveView
from gradiator_app.views.tabs import Tabs
from gradiator_app.workbench import Workbench, trainer_for


@dataclass(frozen=True)
class BatchOver:
    divisor: int

    def __call__(self, run):
        return run.batch / self.divisor


class Probe(LiveView):
    title = "Probe"

    def __init__(self, workbench):
        super().__init__()
        self.question, self.answers = BatchOver(1), []

    def __panel__(self):
        return pn.Spacer()

    def query(self):
        return self.question

    def draw(self, answer):
        self.answers.append(answer)


class Bench:
    def __init__(self):
        self.workbench = Workbench(trainer_for(Experiment.load("spiral")))
        self.tabs = Tabs(self.workbench, [Probe, Probe])
        self.first = self.tabs.slots[0].view
        self.loop = frames.FrameLoop(self.workbench, self.tabs.visible)

    def settle(self, painting=True):
        deadline = time.monotonic() + 30
        while self.workbench.starting and time.monotonic() < deadline:
            self.tick(painting)
        for _ in range(4):
            self.tick(painting)

    def tick(self, painting=True):
        assert self.workbench.trainer.wait(30)
        if painting:
            self.loop.pulse.painted = self.loop.pulse.frame
        self.loop.tick()


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.setattr(frames, "FRAME_SECONDS", 0)
    bench = Bench()
    bench.settle()
    return bench


def test_a_view_is_asked_again_only_when_something_changed(bench):
    trainer = bench.workbench.trainer
    assert bench.first.answers == [0]
    for change in (
        lambda: trainer.step(4),
        lambda: setattr(bench.first, "question", BatchOver(2)),
        lambda: trainer.ask(lambda run: run.edit(lr=0.5)),
        lambda: trainer.set_speed(5),
        bench.workbench.reset,
    ):
        change()
        bench.settle()
    assert bench.first.answers == [0, 4, 2, 2, 0]


def test_hidden_views_are_not_asked(bench):
    bench.tabs.active = 1
    bench.workbench.trainer.step(3)
    bench.settle()
    bench.workbench.filled = "another view"
    bench.workbench.trainer.step(3)
    bench.settle()
    assert (bench.first.answers, bench.tabs.slots[1].view.answers) == ([0], [3])


def test_one_request_is_in_flight(bench):
    asked, go = [], threading.Event()
    bench.first.query = lambda: lambda run: asked.append(go.wait(30))  # a new question every time
    for _ in range(5):
        bench.loop.tick()
    go.set()
    assert bench.workbench.trainer.wait(30) and asked == [True]


def test_a_browser_that_paints_nothing_is_sent_nothing_and_then_catches_up(bench):
    sent = bench.loop.pulse.frame
    for _ in range(6):
        bench.workbench.trainer.step()
        bench.settle(painting=False)
    assert bench.loop.pulse.frame == sent + frames.MOST_UNPAINTED
    bench.settle()
    assert bench.workbench.status.batch == bench.first.answers[-1] == 6


def test_a_views_exception_is_shown_in_its_place_until_it_recovers(bench):
    failure = bench.tabs.slots[0].failure
    bench.first.question = BatchOver(0)
    bench.workbench.trainer.step()
    bench.settle()
    assert failure.visible and "Probe view could not be drawn. ZeroDivisionError" in failure.text
    assert bench.workbench.status.state == "paused"
    bench.first.question = BatchOver(1)
    bench.settle()
    assert not failure.visible and bench.first.answers[-1] == 1


def test_the_last_start_wins(bench):
    old = bench.workbench.trainer
    for name in ("mnist-mlp", "penguins"):
        bench.workbench.start(Experiment.load(name))
    bench.settle()
    assert bench.workbench.experiment.title == bench.workbench.status.run.name == "Penguins"
    assert bench.workbench.trainer is not old and bench.first.answers == [0, 0]


def test_a_start_that_fails_is_reported_and_the_old_run_stays(bench):
    old, broken = bench.workbench.trainer, Experiment.load("spiral")
    broken.layers = []
    bench.workbench.start(broken)
    bench.settle()
    assert "no weights to learn" in bench.workbench.problem and bench.workbench.trainer is old


def test_the_users_speed_survives_an_edit(bench):
    bench.workbench.speed = 2
    edited = bench.workbench.experiment.clone()
    edited.seed += 1
    bench.workbench.start(edited)
    bench.settle()
    assert bench.workbench.speed == bench.workbench.trainer.speed == 2
