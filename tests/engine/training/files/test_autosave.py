"""Nothing is lost."""

import subprocess
import sys
import time

import gradiator as gr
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


TRAIN_FOR_EVER = """
import gradiator as gr
from gradiator.training.files import autosave
from tests.engine.training.runs import small_run
autosave.SECONDS_BETWEEN_SAVES = autosave.SECONDS_BETWEEN_WRITES = 0
trainer = gr.Trainer(small_run(), autosave=True)
trainer.play()
trainer.wait(60)
"""


def test_after_a_kill_in_the_middle_of_saving_the_run_continues(pytestconfig):
    with subprocess.Popen([sys.executable, "-c", TRAIN_FOR_EVER], cwd=pytestconfig.rootpath) as process:
        while not any(each.batch > 200 for each in autosave.recent_runs()) and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    run, straight = gr.Run.load(autosave.recent_runs()[0].path, "numpy"), small_run()
    run.step(10)
    straight.step(run.batch)
    assert bits_so_far(run) == bits_so_far(straight)
