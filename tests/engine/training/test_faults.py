"""A fault costs one run its turn, and never its past or another run."""

import inspect
import re

import pytest
import wgpu

import gradiator as gr
from gradiator import nn
from gradiator.backends.numpy.program import NumpyProgram
from gradiator.backends.wgpu.backend import WgpuBackend
from gradiator.training.files import autosave
from gradiator.training.turns import in_turns
from tests.engine.training.runs import bits_so_far, make_run, small_run

PATIENCE = 60


def settled(trainer):
    assert trainer.wait(PATIENCE)
    return trainer.status


def stepped(batches, make=small_run, **options):
    run = make(**options)
    run.step(batches)
    return bits_so_far(run)


class Fussy(nn.Linear):
    """The tests' data comes in batches of 8, 8 and 6."""

    def __init__(self, refuses):
        super().__init__(4, 3)
        self.refuses = refuses

    def forward(self, x):
        if self.refuses(self, x):
            raise KeyError("no such batch")
        return super().forward(x)


RAISED_AT = f"{__file__}, line {inspect.getsourcelines(Fussy.forward)[1] + 2}"


def test_a_model_that_fails_on_the_short_batch_keeps_its_past(tmp_path):
    def fussy():
        return make_run(lambda: Fussy(lambda model, x: model.training and len(x) == 6))

    failing, other = gr.Trainer(fussy(), autosave=True), gr.Trainer(make_run(), batches=30)
    failing.step(2)
    settled(failing)
    failing.play(), other.play()
    status, run = settled(failing), failing.run
    assert (status.state, status.batch, settled(other).state) == ("failed", 2, "finished")
    words = f"KeyError: 'no such batch'. It was raised at {RAISED_AT}. It was given a batch of 6 in training mode."
    assert status.message == words
    assert autosave.flush(PATIENCE)
    assert bits_so_far(gr.Run.load(run.autosave_path, "numpy", model=fussy().model)) == stepped(2, fussy)
    assert failing.ask(gr.Run.evaluate).result(PATIENCE)["loss"] > 0
    failing.back()
    assert settled(failing).state == "paused" and bits_so_far(run) == stepped(1, fussy)


def test_a_model_that_fails_in_validation_is_refused_at_once():
    with pytest.raises(KeyError, match="no such batch"):
        make_run(lambda: Fussy(lambda model, x: not model.training))


@pytest.mark.parametrize("error", [KeyboardInterrupt, GeneratorExit])
def test_nothing_that_a_request_or_a_callback_raises_ends_the_thread(error):
    def fault(run):
        raise error

    trainer = gr.Trainer(make_run())
    assert isinstance(trainer.ask(fault).exception(PATIENCE), error)
    trainer.run.on("batch", fault)
    trainer.play()
    assert re.fullmatch(rf"{error.__name__}\. It was raised at .*test_faults.py, line \d+\.", settled(trainer).message)


def test_exhausted_memory_frees_the_device_and_an_edit_revives_the_run(monkeypatch, tmp_path):
    def exhausted(*_):
        raise MemoryError("Unable to allocate 2 GiB")

    trainer = gr.Trainer(run := small_run())
    trainer.step(5)
    trainer.save()
    trainer.ask(gr.Run.snapshot), trainer.step(1), settled(trainer)
    held = run.backend.usage().nbytes
    with monkeypatch.context() as patch:
        patch.setattr(NumpyProgram, "run", exhausted)  # so even replaying the last batches fails
        trainer.play()
        status = settled(trainer)
        assert status.state == "failed" and "ran out of memory. Unable to allocate 2 GiB. Use a" in status.message
        assert run.backend.usage().nbytes < held and run.tip == 6 >= run.batch == run.timeline.nearest(6).batch
        run.save(tmp_path / "failed.gradiator")
    loaded = gr.Run.load(tmp_path / "failed.gradiator", "numpy")
    loaded.step(9 - loaded.batch)
    assert bits_so_far(loaded) == stepped(9)
    trainer.edit(batch_size=4), trainer.step(2)
    assert (settled(trainer).state, trainer.status.batch) == ("paused", status.batch + 2)


@pytest.mark.wgpu
@pytest.mark.parametrize("call", ["create_buffer", "create_bind_group"])
def test_a_gpu_without_memory_fails_the_run(monkeypatch, call):
    def exhausted(**_):
        raise wgpu.GPUOutOfMemoryError("Not enough memory left.")

    trainer = gr.Trainer(small_run("wgpu"))
    monkeypatch.setattr(trainer.run.backend.gpu.device, call, exhausted)
    trainer.play()
    assert settled(trainer).state == "failed"
    assert re.match("The GPU (has no room|ran out of memory).*smaller batch", trainer.status.message)


@pytest.mark.wgpu
def test_a_lost_device_pauses_its_runs_and_they_go_on_to_the_same_bits():
    backend = WgpuBackend()
    trainers = [gr.Trainer(small_run(backend), autosave=True) for _ in range(2)]
    for trainer in trainers:
        trainer.step(6), settled(trainer)
    for trainer in trainers:
        trainer.play(), trainer.ask(id).result(PATIENCE)
    trainers[1].ask(lambda _: backend.gpu.device.destroy())
    for trainer in trainers:
        status = settled(trainer)
        assert status.state == "paused" and status.batch >= 6
        assert status.message.startswith("The GPU was lost") and f"paused at batch {status.batch:,}" in status.message
        assert autosave.flush(PATIENCE) and gr.open_runs(trainer.run.autosave_path).runs[0].batch == status.batch
    end = max(trainer.run.tip for trainer in trainers) + 5
    for trainer in trainers:
        trainer.set_end(batches=end), trainer.play()
    expected = stepped(end, device=backend)
    assert [(settled(each).state, bits_so_far(each.run)) for each in trainers] == [("finished", expected)] * 2

    run = trainers[0].run
    backend.gpu.device.destroy()
    with pytest.raises(gr.DeviceLost, match=f"GPU was lost.*\nThe run is at batch {end}. Call step"):
        run.step(3)
    run.step(3), trainers[1].run.step(3)
    assert backend.losses == 2 and bits_so_far(run) == bits_so_far(trainers[1].run)


@pytest.mark.wgpu
def test_a_loss_while_waiting_for_results_does_not_end_the_process(monkeypatch):
    backend = WgpuBackend()
    device, wait = backend.gpu.device, wgpu.GPUPromise.sync_wait
    value = gr.Val([1.0, 2.0], device=backend) + 1
    with monkeypatch.context() as patch, pytest.raises(gr.DeviceLost):
        patch.setattr(wgpu.GPUPromise, "sync_wait", lambda promise: (wait(promise), device.destroy()))
        value.numpy()
    assert (gr.Val([1.0, 2.0], device=backend) + 1).tolist() == [2, 3]


def test_commands_get_in_between_the_pieces_of_a_profile():
    trainer = gr.Trainer(small_run())
    profile = in_turns(trainer.ask, lambda run: run.profiling(0.03))
    for _ in range(2):
        trainer.step(2)
    after_a_piece = trainer.ask(lambda _: trainer.ask(lambda _: profile.done())).result(PATIENCE)
    assert not after_a_piece.result(PATIENCE) and profile.result(PATIENCE).forward > 0
    assert settled(trainer).batch == 4 and bits_so_far(trainer.run) == stepped(4)
    assert isinstance(in_turns(trainer.ask, lambda run: 1 / 0).exception(PATIENCE), ZeroDivisionError)
