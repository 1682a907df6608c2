"""Nothing is lost."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import gradiator as gr
from benchmarks import crashes
from gradiator.training.files import autosave
from tests.engine.training.runs import bits_so_far, small_run


def settled(trainer):
    assert trainer.wait(30) and autosave.flush(30)
    return trainer.run


def test_a_run_is_saved_when_it_rests_and_a_fork_gets_its_own_file():
    trainer = gr.Trainer(small_run(), autosave=True)
    trainer.pause()
    settled(trainer)
    assert autosave.recent_runs() == []  # untouched
    trainer.step(9)
    run = settled(trainer)
    [recent] = autosave.recent_runs()
    assert (recent.name, recent.batch) == ("Run", 9) and bits_so_far(gr.Run.load(recent.path, "numpy")) == bits_so_far(
        run
    )

    trainer.seek(4)
    settled(trainer)
    trainer.edit(lr=0.3)
    fork = settled(trainer)
    assert {gr.Run.load(each.path, "numpy").tip for each in autosave.recent_runs()} == {4, 9}

    for each, data_files in ((run, 1), (fork, 0)):
        autosave.forget(each.autosave_path)
        autosave.flush(30)
        assert len(autosave.recent_runs()) == len(list((autosave.runs_folder() / "data").iterdir())) == data_files


def test_a_failed_autosave_is_reported_and_training_goes_on(tmp_path):
    run = small_run()
    run.autosave_path = tmp_path / "missing" / "run.gradiator"
    trainer = gr.Trainer(run, autosave=True)
    trainer.step(2)
    settled(trainer)
    assert "Could not save" in trainer.status.save_error and trainer.state == "paused"
    run.autosave_path.parent.mkdir()
    trainer.step(2)
    settled(trainer)
    assert trainer.status.save_error == "" and gr.Run.load(run.autosave_path).batch == 4


def test_a_batch_is_saved_without_waiting_for_the_next(monkeypatch):
    monkeypatch.setattr(autosave, "SECONDS_BETWEEN_SAVES", 0.5)
    trainer, saving = gr.Trainer(small_run(), speed=1e-6, autosave=True), threading.Event()
    trainer.on_save = saving.set
    trainer.play()
    assert saving.wait(30) and trainer.ask(lambda _: autosave.flush(30)).result(60)
    assert trainer.state == "running" and [each.batch for each in autosave.recent_runs()] == [1]
    trainer.pause()
    settled(trainer)


def test_after_a_kill_in_the_middle_of_a_write_the_run_goes_on(tmp_path):
    ending = crashes.end_a_process("terminal", tmp_path, "kill in a write", after=0, saves_every=0.05)
    assert ending.was_writing and ending.problems == []
    [path] = ending.files
    run = gr.Run.load(path, "numpy")
    straight = run.experiment.start("numpy")
    run.autosave_path = path
    trainer = gr.Trainer(run, autosave=True)
    trainer.step(10)
    assert settled(trainer).autosave_path == path and not list(tmp_path.glob("*.part"))
    straight.step(run.batch)
    assert run.batch >= 10 and bits_so_far(run) == bits_so_far(straight)


def continued(path, batches):
    run = gr.Run.load(path, "numpy")
    run.autosave_path = path
    trainer = gr.Trainer(run, autosave=True)
    trainer.step(batches)
    return settled(trainer)


HOLD = """
import sys, pathlib
from gradiator.training.files.claims import claim
print(claim(pathlib.Path(sys.argv[1])), flush=True)
input()
"""


def test_a_run_that_another_process_holds_goes_on_in_a_new_file():
    autosave.runs_folder().mkdir(parents=True)
    small_run().save(path := autosave.runs_folder() / "held.gradiator")
    held = path.read_bytes()
    with subprocess.Popen([sys.executable, "-c", HOLD, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline().strip() == b"True"
        autosave.forget(path)
        moved = continued(path, 3).autosave_path
        other.kill()
    assert moved != path and gr.Run.load(moved).batch == 3 and path.read_bytes() == held
    assert continued(path, 4).autosave_path == path and gr.Run.load(path).batch == 4


def test_a_run_does_not_replace_a_later_version_of_itself():
    autosave.runs_folder().mkdir(parents=True)
    early, late = small_run(), small_run()
    late.step(5)
    late.save(path := autosave.runs_folder() / "run.gradiator")
    early.autosave_path = path
    trainer = gr.Trainer(early, autosave=True)
    trainer.step(1)
    assert settled(trainer).autosave_path != path and gr.Run.load(path).batch == 5


def test_a_file_is_on_the_disk_before_its_name_and_waits_for_a_reader(tmp_path, monkeypatch):
    events, refusals, replace = [], [PermissionError(13, "Access is denied")] * 2, Path.replace

    def as_on_windows(draft, path):
        if refusals:
            raise refusals.pop()
        events.append("rename")
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(os, "fsync", lambda handle: events.append(os.fstat(handle).st_size))
    small_run().save(path := tmp_path / "run.gradiator")
    assert events[:2] == [path.stat().st_size, "rename"] and len(events) == (2 if os.name == "nt" else 3)

    refusals += [PermissionError(13, "Access is denied")] * 100
    monkeypatch.setattr("time.sleep", lambda _: None)
    with pytest.raises(gr.FileError, match=r"Access is denied\. Any earlier file"):
        small_run().save(path)
