"""The Trainer's states and commands. Nothing here sleeps: each test waits for what it needs."""

import sys
import threading
from types import SimpleNamespace

import pytest

import gradiator as gr
from gradiator import optim
from gradiator.training import pacing
from gradiator.training import trainer as trainer_module
from tests.engine.training.runs import assert_same_bits, make_run, noisy_model

PATIENCE = 60  # seconds; only a test that is failing waits this long


@pytest.fixture
def start():
    trainers = []

    def new(run=None, **options):
        trainers.append(gr.Trainer(run or make_run(), **options))
        return trainers[-1]

    yield new
    for trainer in trainers:
        trainer.pause()
        assert trainer.wait(PATIENCE)


def settled(trainer):
    assert trainer.wait(PATIENCE)
    return trainer.state, trainer.status.batch


def state_after_commands(trainer):
    return trainer.ask(lambda run: trainer.state).result(PATIENCE)


def reached(run, batch):
    event = threading.Event()
    run.on("batch", lambda run: event.set() if run.batch >= batch else None)
    return event


def stepped(batches, **options):
    run = make_run(**options)
    run.step(batches)
    return run


def in_state(start, state):
    # At this speed only the first batch is ever due, so a running trainer stays running.
    trainer = start(speed=1e-6, batches=1 if state == "finished" else None)
    if state == "failed":
        trainer.run.on("batch", lambda run: 1 / 0)
    if state == "running":
        trainer.play()
    elif state != "ready":
        trainer.step()
        settled(trainer)
    if state == "stopped":
        trainer.stop()
    assert state_after_commands(trainer) == state
    return trainer


TRANSITIONS = {
    "ready": {"play": "running", "pause": "ready", "step": "paused", "stop": "stopped"},
    "running": {"play": "running", "pause": "paused", "step": "paused", "stop": "stopped"},
    "paused": {"play": "running", "pause": "paused", "step": "paused", "stop": "stopped"},
    **{end: dict.fromkeys(["play", "pause", "step", "stop"], end) for end in ("stopped", "finished", "failed")},
}


@pytest.mark.parametrize("state", TRANSITIONS)
@pytest.mark.parametrize("command", ["play", "pause", "step", "step_epoch", "stop", "reset"])
def test_every_transition(start, state, command):
    expected = {**TRANSITIONS[state], "step_epoch": TRANSITIONS[state]["step"], "reset": "ready"}[command]
    trainer = in_state(start, state)
    getattr(trainer, command)()
    if expected != "running":
        settled(trainer)
    assert state_after_commands(trainer) == expected


def test_ten_quick_steps_run_exactly_ten_batches(start, device):
    trainer = start(make_run(device=device))
    for _ in range(10):
        trainer.step()
    assert settled(trainer) == ("paused", 10)
    assert_same_bits(trainer.run, stepped(10, device=device))


def test_epoch_steps_add_up(start):
    trainer = start()
    trainer.step()
    trainer.step_epoch()
    trainer.step_epoch()
    assert settled(trainer) == ("paused", 6)
    assert trainer.status.epoch == 2


def test_playing_and_pausing_gives_the_same_bits_as_stepping(start):
    trainer = start(make_run(noisy_model))
    for more in (3, 20):
        far_enough = reached(trainer.run, trainer.run.batch + more)
        trainer.play()
        assert far_enough.wait(PATIENCE)
        trainer.pause()
        state, batch = settled(trainer)
    assert state == "paused"
    assert_same_bits(trainer.run, stepped(batch, model=noisy_model))


@pytest.mark.parametrize(("ends", "batch"), [({"epochs": 2}, 6), ({"batches": 7}, 7), ({"epochs": 3, "batches": 4}, 4)])
@pytest.mark.parametrize("command", [gr.Trainer.play, lambda trainer: trainer.step(50)], ids=["play", "step"])
def test_it_finishes_at_its_end_with_a_summary(start, ends, batch, command):
    trainer, endings = start(**ends), []
    trainer.run.on("end", lambda run: endings.append(run.batch))
    assert trainer.status.end == batch
    command(trainer)
    assert settled(trainer) == ("finished", batch)
    assert endings == [trainer.status.validation["batch"][-1]] == [trainer.status.summary["batches"]] == [batch]
    assert trainer.status.summary["validation loss"] == trainer.run.evaluate()["loss"]
    trainer.set_end(batches=batch + 2)
    trainer.play()
    assert settled(trainer) == ("finished", batch + 2)


def test_stopping_while_paused_keeps_the_run(start):
    trainer = start()
    trainer.step(4)
    settled(trainer)
    trainer.stop()
    assert settled(trainer) == ("stopped", 4)
    assert trainer.status.summary["batches"] == len(trainer.status.history["loss"]) == 4


def test_reset_starts_the_same_run_again_and_keeps_the_old_one(start):
    trainer = start(make_run(noisy_model))
    old = trainer.run
    trainer.step(5)
    settled(trainer)
    trainer.reset()
    assert settled(trainer) == ("ready", 0)
    trainer.step(5)
    settled(trainer)
    assert trainer.run is not old
    assert_same_bits(trainer.run, old)


@pytest.mark.parametrize("speed", [0.5, 10, 300])
def test_the_speed_limit(monkeypatch, speed):
    """The test plays the device's thread, on a clock of its own."""
    clock = SimpleNamespace(now=100.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(pacing, "time", clock)
    monkeypatch.setattr(trainer_module.Worker, "wake", lambda worker, client: client.answer())
    monkeypatch.setattr(trainer_module, "TURN_SECONDS", 1e6)
    trainer = gr.Trainer(make_run(), speed=speed)
    trainer.play()
    for tick in range(201):
        clock.now = 100 + tick / 50
        if trainer.due() <= clock.now:
            trainer.work()
    assert trainer.run.batch == pytest.approx(4 * speed + 1, abs=1)
    assert trainer.status.rate == pytest.approx(speed, rel=0.05)


def test_lifting_the_speed_limit_takes_effect_at_once(start):
    trainer = start(speed=1e-6, batches=50)
    trainer.play()
    assert not trainer.wait(0.01)
    trainer.set_speed(None)
    assert settled(trainer) == ("finished", 50)


def test_divergence_pauses_and_says_what_to_try(start):
    trainer = start(make_run(optimizer=optim.SGD, lr=100, loss="mse"))
    trainer.play()
    state, batch = settled(trainer)
    assert state == "paused"
    assert isinstance(trainer.status.error, gr.Diverged)
    assert f"batch {batch}, the last good one. Try a lower learning rate" in trainer.status.message


@pytest.mark.parametrize(
    ("fault", "words"), [(lambda run: 1 / 0, "ZeroDivisionError"), (lambda run: sys.exit("enough"), "enough")]
)
def test_a_failing_callback_fails_only_its_own_trainer(start, fault, words):
    failing, other = start(), start(batches=30)
    failing.run.on("epoch", fault)
    failing.play()
    assert settled(failing) == ("failed", 3)
    assert words in failing.status.message
    other.play()
    assert settled(other) == ("finished", 30)


def test_a_failing_request_leaves_the_run_alone(start):
    trainer = start()
    assert isinstance(trainer.ask(lambda run: 1 / 0).exception(PATIENCE), ZeroDivisionError)
    assert settled(trainer) == ("ready", 0)


def test_two_trainers_take_turns(start, device):
    endless, short = start(make_run(device=device)), start(make_run(device=device, seed=1), batches=42)
    endless.play()
    short.play()
    assert settled(short) == ("finished", 42)
    assert endless.state == "running"
    endless.pause()
    assert settled(endless)[1] > 0
    assert_same_bits(short.run, stepped(42, device=device, seed=1))


def test_bad_commands_are_refused_in_the_caller(start):
    trainer = start()
    for command in (lambda: trainer.step(0), lambda: trainer.set_speed(0), lambda: trainer.set_end(epochs=1.5)):
        with pytest.raises(ValueError, match="must be"):
            command()
    assert settled(trainer) == ("ready", 0)
