"""A person's list of runs: what stays in it, what reaches the disk, and what comes back."""

import base64
import io
import time
import zlib

import numpy as np
import pytest

import gradiator as gr
from gradiator import Experiment, nn, optim
from gradiator.training.files import autosave
from gradiator_app import links, session
from gradiator_app.lessons.classroom import shipped
from gradiator_app.runs import uploads
from gradiator_app.runs.registry import MOST_LINGERING, PAUSE_AFTER_SECONDS, RELEASE_AFTER_SECONDS, Registry
from gradiator_app.sharing.people import OWNER
from gradiator_app.views.compare import CompareView
from gradiator_app.views.files import FileButtons, continue_recent
from gradiator_app.views.notices import Notices
from gradiator_app.workbench import Workbench, trainer_for


def settle(workbench):
    for _ in range(3):
        for background in (workbench.desk.reader, workbench.desk.starter):
            background.submit(int).result(30)
        assert all(each.trainer.wait(30) for each in workbench.desk.runs if each.trainer)
        workbench.refresh()


def step(workbench, batches):
    workbench.trainer.step(batches)
    settle(workbench)


def tips(workbench):
    return [each.source.tip for each in workbench.desk.runs]


def table(workbench):
    view = CompareView(workbench)
    view.draw(None)
    return view.table.content


def act(workbench, action, listed, value=None):
    CompareView(workbench).act({"do": action, "keys": [listed.key], "value": value})
    settle(workbench)


def packed(*runs, **words):
    file = io.BytesIO()
    gr.save_runs(file, runs, **words)
    return file.getvalue()


def upload(workbench, files):
    """As files.js does it, in small chunks."""
    buttons, answers = FileButtons(workbench, lambda: None), []
    buttons._send_msg = answers.append
    for name, content in files.items():
        for start in range(0, len(content) + 1, 20_000):
            chunk = base64.b64encode(content[start : start + 20_000]).decode()
            buttons.receive({"do": "chunk", "name": name, "size": len(content), "start": start, "content": chunk})
            settle(workbench)
            if answers.pop()["do"] != "more":
                break
    buttons.receive({"do": "sent"})
    settle(workbench)


@pytest.fixture
def registry(monkeypatch):
    registry = Registry()
    monkeypatch.setattr(session, "registry", registry)
    monkeypatch.setattr(session, "first_workbench", lambda: Workbench(trainer_for(Experiment.load("spiral"))))
    yield registry
    registry.close()


@pytest.fixture
def workbench(registry):
    return session.workbench_at("", "")


def test_a_replaced_run_stays_unless_it_is_untouched(workbench):
    workbench.reset()
    workbench.start(Experiment.load("penguins"))
    settle(workbench)
    assert tips(workbench) == [0]
    for batches in (3, 4):  # with no frame in between
        workbench.trainer.step(batches)
        assert workbench.trainer.wait(30)
        workbench.reset()
    settle(workbench)
    assert tips(workbench) == [3, 4, 0]
    assert len({each.name for each in workbench.desk.runs}) == 3
    assert len({workbench.colour, *(each.colour for each in workbench.overlays)}) == 3


def test_an_edit_in_the_past_makes_one_fork_and_a_bad_one_is_reported(workbench):
    step(workbench, 10)
    workbench.edit(lr=0.5)
    workbench.trainer.seek(4)
    settle(workbench)
    workbench.edit(lr=-1)
    settle(workbench)
    assert workbench.problem and tips(workbench) == [10]
    workbench.edit(lr=0.2)
    workbench.edit(batch_size=8)
    settle(workbench)
    assert tips(workbench) == [10, 4] and workbench.status.run is workbench.desk.runs[1].source
    assert [(each.history.rows, len(each.edits)) for each in workbench.overlays] == [(10, 1)]
    assert table(workbench)["settings"] == ["Learning rate", "Batch size", "Edits"]


def test_deleting_takes_the_autosave_too_and_always_leaves_a_run(workbench):
    step(workbench, 2)
    workbench.reset()
    step(workbench, 3)
    for left in ([2], []):
        act(workbench, "delete", workbench.desk.current)
        autosave.flush()
        assert [each.batch for each in autosave.recent_runs()] == left
        assert tips(workbench) == (left or [0])


@pytest.mark.parametrize("keeps_training", [False, True])
def test_an_unwatched_run_pauses_unless_told_to_go_on(workbench, registry, keeps_training):
    workbench.speed, workbench.desk.keeps_training = 1, keeps_training
    workbench.trainer.play()
    for unwatched, pauses in ((PAUSE_AFTER_SECONDS - 1, False), (PAUSE_AFTER_SECONDS + 1, not keeps_training)):
        workbench.trainer.ask(id).result(30)
        registry.look_after(workbench.desk.last_watched + unwatched)
        for _ in range(3):
            workbench.trainer.ask(id).result(30)
        assert (workbench.trainer.state == "paused") == pauses
    again = session.workbench_at(workbench.desk.secret, "")
    assert again.trainer is workbench.trainer and bool(again.note) == (not keeps_training)


def test_only_the_last_few_desks_linger_and_without_device_memory(registry):
    workbenches = [session.workbench_for(shipped()["xor"]) for _ in range(MOST_LINGERING + 2)]
    for each in workbenches:
        step(each, 1)
        each.mark_watched()
    held = workbenches[-1].status.run.memory
    registry.look_after(time.monotonic() + PAUSE_AFTER_SECONDS + 1)
    assert workbenches[-1].trainer.wait(30) and workbenches[-1].status.run.memory < held
    found = [registry.find(each.desk.secret)[0] for each in workbenches]
    assert [desk is each.desk for desk, each in zip(found, workbenches, strict=True)] == [False] * 2 + [True] * 4
    assert {desk.trainer.run.batch for desk in found} == {1}


def test_a_released_desk_comes_back_whole_and_goes_on_with_the_same_bits(workbench, registry):
    upload(workbench, {"a": packed(workbench.status.run, workbench.status.run, author="A student", notes="Two.")})
    workbench.speed = 7
    workbench.trainer.set_end(batches=30)
    step(workbench, 5)
    for action, value in (("rename", "<b>Mine</b>"), ("colour", 5), ("show", False)):
        act(workbench, action, workbench.desk.runs[2], value)
    before = [row | {"key": ""} for row in table(workbench)["rows"]]
    registry.look_after(time.monotonic() + RELEASE_AFTER_SECONDS + 1)

    again = session.workbench_at(workbench.desk.secret, "")
    assert again.desk is not workbench.desk and not again.problem
    assert [row | {"key": ""} for row in table(again)["rows"]] == before
    assert (again.status.batch, again.status.end, again.speed) == (5, 30, 7)
    step(again, 5)
    straight = Experiment.load("spiral").start()
    straight.step(10)
    assert np.array_equal(again.status.history["loss"], straight.history["loss"])


def test_the_last_run_is_offered_after_a_restart_and_goes_on_in_its_own_file(workbench, registry):
    step(workbench, 5)
    autosave.flush()
    assert session.workbench_at("", "").offer is None  # it is still live
    registry.close()
    fresh = session.workbench_at("../no such address", "")
    assert "Nothing is saved" in fresh.note and fresh.desk.secret != "../no such address"
    fresh = session.workbench_at("", "")
    continue_recent(fresh, fresh.offer)
    settle(fresh)
    step(fresh, 1)
    old = session.workbench_at(workbench.desk.secret, "")  # gets a copy, as the file is taken
    assert old.desk.current.autosave_path is None
    autosave.flush()
    assert tips(fresh) == [each.batch for each in autosave.recent_runs()] == [6]


def test_a_run_that_cannot_be_autosaved_says_so_and_stays_in_memory(workbench, registry):
    autosave.runs_folder().parent.mkdir(exist_ok=True)
    autosave.runs_folder().write_text("A file in the folder's place.")
    notices = Notices(workbench)
    step(workbench, 2)
    autosave.flush()
    workbench.refresh()
    assert "Autosave failed" in notices._message.text
    registry.look_after(time.monotonic() + RELEASE_AFTER_SECONDS + 1)
    assert registry.find(workbench.desk.secret)[0] is workbench.desk


def test_each_bad_file_gets_a_message_and_the_rest_open(workbench, monkeypatch):
    class Own(nn.Linear):
        pass

    model = Own(2, 2)
    own = gr.Run(model, workbench.status.run.data, optim.SGD(model.parameters(), lr=0.1), device="numpy")
    own.step(3)
    step(workbench, 2)
    good = packed(workbench.status.run)
    monkeypatch.setattr(uploads, "MOST_FILE_BYTES", 200_000)
    files = {"cut": good[:999], "../own": packed(own), "empty": b"", "huge": bytes(200_001), "good": good}
    upload(workbench, files)
    assert [line.split()[0] for line in workbench.problem.splitlines()] == ["cut", "empty", "huge"]
    assert [row["results"]["batches"][1] for row in table(workbench)["rows"]] == [2, 3, 2]
    mine, theirs, copy = workbench.desk.runs
    act(workbench, "select", theirs)
    assert "author's own code" in workbench.problem and workbench.desk.current is mine and copy.trainer is None
    act(workbench, "select", copy)
    act(workbench, "select", mine)
    autosave.flush()
    assert len(autosave.recent_runs()) == 1  # looking at someone's run does not make it one's own
    act(workbench, "delete", theirs)
    assert list(workbench.desk.folder.glob("*.gradiator")) == [copy.file]


def test_an_upload_cannot_outgrow_the_size_it_declared():
    with pytest.raises(gr.FileError, match="grew"):
        uploads.Upload("a", 3, OWNER).add(b"four")


def test_another_fingerprint_is_announced_and_its_record_stands(workbench, monkeypatch):
    run, notices = Experiment.load("spiral").start(), Notices(workbench)
    run.step(6)
    content = packed(run)
    monkeypatch.setattr("gradiator.training.run.record.__version__", "99")
    upload(workbench, {"old": content})
    assert "now 99" in notices._note.text and "may differ" in notices._note.text
    workbench.trainer.seek(2)
    settle(workbench)
    step(workbench, 1)
    assert tips(workbench) == [0, 6, 3]


def test_a_link_reproduces_the_experiment_or_says_what_is_wrong(registry):
    experiment = Experiment.load("penguins")
    experiment.seed = 41
    link = links.to_link(experiment)
    assert session.workbench_at("", link).experiment.to_dict() == experiment.to_dict()

    def link_of(content):
        return base64.urlsafe_b64encode(zlib.compress(content)).decode()

    for bad, cause in (
        (link[:-3], "cut short"),
        ("é", "cut short"),
        (link_of(b" " * 10**6 + b"{}"), "cut short"),
        (link_of(b'{"seed": -1}'), "seed must be"),
        (link_of(b'{"data": {"source": "rows.csv"}}'), "source cannot be"),
        (link_of(b'{"layers": []}'), "no weights"),
    ):
        opened = session.workbench_at("", bad)
        assert cause in opened.problem and opened.status.run.name == "Spiral"


def test_compare_dates_its_validation_and_runs_on_other_data_leave_the_curves():
    workbench = Workbench(trainer_for(Experiment.load("spiral")))
    step(workbench, 17)
    results = table(workbench)["rows"][0]["results"]
    assert (results["batches"][0], results["validated at"][0]) == ("17", "15")
    for preset, overlays in (("spiral", 1), ("penguins", 0), ("penguins", 1)):
        workbench.start(Experiment.load(preset))
        settle(workbench)
        step(workbench, 1)
        assert len(workbench.overlays) == overlays
