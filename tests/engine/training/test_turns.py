"""How the device's thread shares its time, with a clock that only the clients move."""

import math
from types import SimpleNamespace

import pytest

from gradiator import Experiment, Trainer
from gradiator.training import worker as turns
from gradiator.training.onlooker import Onlooker


class Device:
    def __init__(self):
        self.now, self.log, self.worker = 1.0, [], turns.Worker()

    def serve(self, seconds):
        end = self.now + seconds
        while self.now < end:
            self.worker.turn()


class Client:
    def __init__(self, device, turn_seconds, answer_seconds=0.0, goes_first=False):
        self.device, self.goes_first, self.trained = device, goes_first, 0.0
        self.turn_seconds, self.answer_seconds, self.keeps_asking = turn_seconds, answer_seconds, False
        device.worker.wake(self)

    def answer(self):
        self.device.now += self.answer_seconds
        self.device.log.append(("answer", self))
        if self.keeps_asking:
            self.device.worker.wake(self)

    def due(self):
        return 0.0 if self.turn_seconds else math.inf

    def work(self):
        self.device.now += self.turn_seconds
        self.trained += self.turn_seconds
        self.device.log.append(("work", self))


@pytest.fixture
def device(monkeypatch):
    device = Device()
    real = turns.time.perf_counter
    here = turns.threading.current_thread()
    clock = SimpleNamespace(perf_counter=lambda: device.now if turns.threading.current_thread() is here else real())
    monkeypatch.setattr(turns, "time", clock)
    return device


def test_slow_steps_get_no_more_time_than_quick_ones(device):
    clients = [Client(device, seconds) for seconds in (0.02, 0.02, 0.5)]
    device.serve(30)
    assert [client.trained for client in clients] == pytest.approx([10, 10, 10], abs=0.5)


def test_the_teacher_gets_half_and_is_answered_before_anyone(device):
    students, teacher = [Client(device, 0.02) for _ in range(10)], Client(device, 0.02, goes_first=True)
    device.serve(20)
    assert [each.trained for each in (teacher, *students)] == pytest.approx([10, *[1] * 10], abs=0.15)
    for client in (students[3], teacher):
        device.worker.wake(client)
    device.worker.turn()
    device.worker.turn()
    assert device.log[-2:] == [("answer", teacher), ("answer", students[3])]


def test_a_step_does_not_wait_for_a_crowd_to_catch_up(device):
    for _ in range(25):
        Client(device, 0.002)
    clicker = Client(device, 0, answer_seconds=0.005)
    for _ in range(5):
        device.serve(0.2)
        device.worker.wake(clicker)
    clicker.turn_seconds = 0.002
    device.serve(0.2)
    assert clicker.trained


def test_idling_earns_nothing(device):
    early = Client(device, 0.02)
    device.serve(10)
    late = Client(device, 0.02)
    device.serve(2)
    assert (early.trained, late.trained) == pytest.approx((11, 1), abs=0.05)


def test_endless_requests_take_only_their_share(device):
    clients = [Client(device, 0.02) for _ in range(4)]
    Client(device, 0, answer_seconds=0.1).keeps_asking = True
    device.serve(20)
    assert [client.trained for client in clients] == pytest.approx([4] * 4, abs=0.2)


def test_an_onlooker_reads_the_run_and_has_no_commands():
    trainer = Trainer(Experiment.load("spiral").start())
    onlooker = Onlooker(trainer)
    trainer.step(3)
    assert trainer.wait(30) and onlooker.ask(lambda run: run.batch).result(30) == onlooker.status.batch == 3
    assert isinstance(onlooker.ask(lambda run: 1 / 0).exception(30), ZeroDivisionError)
    assert not any(hasattr(onlooker, name) for name in ("play", "pause", "step", "seek", "edit", "reset", "stop"))
