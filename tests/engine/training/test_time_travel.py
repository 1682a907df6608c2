"""Rewinding, editing and forking."""

import functools
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

import gradiator as gr
from gradiator import optim
from gradiator.training import player
from gradiator.training.machine import Machine
from gradiator.training.step import predict
from tests.engine.training.runs import bits_so_far, small_run

LENGTH = 30
EDITS = {
    0: {"weight_decay": 0.01},
    3: {"lr": 0.05, "dropout": 0.4},
    7: {"set_weight": ("0.weight", (1, 2), 0.5), "reinitialize": "4"},
    12: {"schedule": optim.Step(5, 0.5), "reset_optimizer": True},
    18: {"optimizer": "SGD", "momentum": 0.9, "clip": 0.5, "freeze": "1", "silence": {"2": [3]}, "batch_size": 20},
}


@functools.cache
def straight_run(device):
    """The bits at every batch of a run that is never disturbed."""
    run, states = small_run(device), []
    for batch in range(LENGTH + 1):
        run.step(min(batch, 1))
        states.append(bits_so_far(run.edit(**EDITS.get(batch, {}))))
    return states


def test_any_mix_of_step_pause_seek_fork_save_and_load_gives_the_bits_of_a_straight_run(device):
    class Wanderer(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.run = small_run(device, snapshot_budget=3000).edit(**EDITS[0])  # room for only a few snapshots

        def go(self, count, train):
            end = min(self.run.batch + count, LENGTH)
            while self.run.batch < end:
                tip = self.run.tip
                train(min([end, *(batch for batch in EDITS if batch > max(tip, self.run.batch))]) - self.run.batch)
                if self.run.batch > tip:
                    self.run.edit(**EDITS.get(self.run.batch, {}))

        @rule(count=st.integers(1, 15))
        def step(self, count):
            self.go(count, self.run.step)

        @rule(count=st.integers(1, 15))
        def play_and_pause(self, count):
            def train(batches):
                trainer = gr.Trainer(self.run, batches=self.run.batch + batches)
                trainer.play()
                assert trainer.wait(60) and trainer.state == "finished"

            self.go(count, train)

        @precondition(lambda self: self.run.tip)
        @rule(share=st.floats(0, 1))
        def seek(self, share):
            self.run.seek(round(share * self.run.tip))

        @rule()
        def fork(self):
            self.run = self.run.fork()

        @rule()
        def look(self):
            self.run.evaluate()
            self.run.look(predict)

        @rule()
        def save_and_load(self):
            with tempfile.TemporaryDirectory() as folder:
                self.run.save(Path(folder, "run.gradiator"))
                self.run = gr.Run.load(Path(folder, "run.gradiator"), device)

        @invariant()
        def is_on_the_straight_path(self):
            assert bits_so_far(self.run) == straight_run(device)[self.run.batch]

        def teardown(self):
            self.step(LENGTH)
            self.is_on_the_straight_path()

    examples = 25 if device == "numpy" else 3
    run_state_machine_as_test(Wanderer, settings=settings(max_examples=examples, stateful_step_count=12))


def test_seeking_brings_the_model_back_and_keeps_the_future():
    run = small_run()
    run.step(5)
    then = run.model.state_dict()
    run.step(20)
    recorded = run.history["loss"].copy()
    run.seek(5)
    assert (run.batch, run.tip) == (5, 25)
    for name, array in run.model.state_dict().items():
        np.testing.assert_array_equal(array, then[name])
    run.step(30)
    np.testing.assert_array_equal(run.history["loss"][:25], recorded)
    with pytest.raises(ValueError, match="0 to 35"):
        run.seek(36)


def test_an_edit_in_the_past_is_one_fork_that_sees_the_same_batches():
    run = small_run()
    run.step(20)
    before = bits_so_far(run)
    run.seek(10)
    fork = run.edit(lr=0.2, dropout=0.1)
    assert fork is not run and fork.model is not run.model
    assert fork.edit(clip=1.0) is fork
    assert (fork.tip, run.tip, run.edits) == (10, 20, ())
    for _ in range(10):
        np.testing.assert_array_equal(fork.next_rows(), run.next_rows())
        fork.step()
        run.step()
    assert bits_so_far(run) == before
    assert fork.history["loss"][12] != run.history["loss"][12]
    differences = {name: text for name, text in fork.describe().items() if text != run.describe()[name]}
    assert differences == {"learning rate": "0.02 → 0.2", "layer 3.p": "0.2 → 0.1", "clipping": "none → 1"}


def test_changing_rates_compiles_nothing(monkeypatch):
    run = small_run()
    run.step(8)
    monkeypatch.setattr(type(run.backend), "compile", lambda *_: pytest.fail("compiled"))
    run.edit(lr=0.1, dropout=0.5, betas=(0.8, 0.9), schedule=None).step(8)
    assert run.history["lr"][-1] == 0.1


def test_what_each_edit_does():
    run = small_run()
    run.step(4)
    start = run.model.state_dict()
    run.edit(freeze=["0"], silence={"2": [1, 4]}).step(4)
    assert (run.model.state_dict()["0.weight"] == start["0.weight"]).all()
    assert (run.model.state_dict()["4.weight"] != start["4.weight"]).any()
    hidden = run.look(lambda step: {"outputs": step.outputs, "hidden": step.layers["2"]})["hidden"]
    assert hidden.any(0).tolist() == [True, False, True, True, False, True]

    run.edit(unfreeze="0", set_weight=("4.bias", 2, 7.0), reinitialize="1")
    assert run.model[4].bias.numpy()[2] == 7
    assert run.model[1].running_var.tolist() == run.model[1].weight.tolist() == [1] * 6
    slots = run.snapshot().arrays
    assert (slots["optimizer/1.weight/step"], slots["optimizer/0.weight/step"], slots["optimizer/4.bias/step"]) == (
        0,
        4,
        8,
    )
    run.edit(batch_size=7)
    assert len(run.next_rows()) == 7
    run.step()
    assert (run.model.state_dict()["0.weight"] != start["0.weight"]).any()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"lr": -1}, "lr must be"),
        ({"lr": float("nan")}, "lr must be"),
        ({"momentum": 0.9}, "no setting called 'momentum'"),
        ({"betas": 0.9}, "betas must be like"),
        ({"batch_size": 0}, "whole number"),
        ({"batch_size": 1}, "two or more values"),
        ({"freeze": "9"}, "'9'"),
        ({"dropout": 1.5}, "between 0 and 1"),
        ({"silence": {"2": 6}}, "units 0 to 5"),
        ({"set_weight": ("0.weight", (9, 0), 1)}, "no element"),
        ({"set_weight": ("0.weight", (0, 0), 1e40)}, "infinity"),
        ({"optimizer": "Adagrad"}, "SGD, RMSprop"),
    ],
)
def test_a_bad_edit_names_its_cause_and_changes_nothing(changes, cause):
    run = small_run()
    run.step(3)
    before = bits_so_far(run)
    with pytest.raises((ValueError, TypeError, IndexError), match=cause):
        run.edit(**{"clip": 2.0, **changes})
    assert bits_so_far(run) == before and not run.edits and run.settings.clip is None


def test_snapshots_thin_out_evenly_under_the_budget(monkeypatch):
    monkeypatch.setattr(player, "SNAPSHOT_SECONDS", 0)
    run = small_run(snapshot_budget=20 * small_run().snapshot().nbytes)
    for _ in range(400):
        run.step()
    batches = [state.batch for state in run.timeline.snapshots]
    assert len(batches) == 20 and batches[0] == 0
    assert np.diff(batches).max() <= 2.2 * 400 / 19


def test_a_trainer_goes_back_click_by_click_and_follows_a_fork():
    run = small_run()
    trainer = gr.Trainer(run)
    trainer.step(20)
    trainer.wait(30)
    for _ in range(5):
        trainer.back()
    assert trainer.wait(30) and (trainer.status.batch, trainer.state) == (15, "paused")
    fork = trainer.edit(lr=0.5).result(30)
    trainer.step(2)
    trainer.wait(30)
    assert trainer.status.run is fork and (fork.tip, run.tip) == (17, 20)


def test_a_slow_seek_reports_progress_and_can_be_given_up():
    run = small_run(snapshot_budget=0)
    run.step(3000)
    before = bits_so_far(run)
    assert 2999 > run.seek_for(2999, 0) > run.seek_for(2999, 0) > 0
    assert bits_so_far(run) == before


def test_stretches_settle_at_their_planned_length(monkeypatch):
    """On a made-up clock, by which a batch takes a millisecond. Long stretches would make Pause and seeks slow."""
    now, lengths, train = [0.0], [], Machine.train

    def timed(machine, count, extras):
        now[0] += count / 1000
        lengths.append(count)
        return train(machine, count, extras)

    monkeypatch.setattr(player, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    monkeypatch.setattr(player.Player, "_clock", staticmethod(lambda: now[0]))
    monkeypatch.setattr(Machine, "train", timed)
    run = small_run()
    run.step(600)
    assert set(lengths[8:-1]) <= {9, 10}
    assert np.diff([state.batch for state in run.timeline.snapshots[1:]]).max() <= 40
    np.testing.assert_allclose(run.history["seconds"], 1e-3, rtol=1e-3)
