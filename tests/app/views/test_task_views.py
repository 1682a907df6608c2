import base64
import time

import numpy as np
import pytest
import safetensors.numpy

from gradiator import Experiment, nn
from gradiator.data import corpus
from gradiator.data.dataset import DataError
from gradiator_app import links, page, session
from gradiator_app.runs.registry import RELEASE_AFTER_SECONDS, Registry
from gradiator_app.views.curves import Curves
from gradiator_app.views.profile import device_badge
from gradiator_app.views.sidebar import Sidebar
from gradiator_app.views.stage import Stage
from gradiator_app.views.tabs import Tabs
from gradiator_app.views.text import TextView
from gradiator_app.workbench import Workbench, trainer_for


def small_gpt():
    task = {"kind": "language model", "layers": 1, "heads": 2, "width": 16}
    data = {"source": "counting", "context": 16, "validation": 0.02}
    return Experiment.from_dict({"task": task, "data": data, "batch_size": 8, "optimizer": {"lr": 0.01, "clip": 0.1}})


def bench(experiment, batches=0):
    workbench = Workbench(trainer_for(experiment))
    if batches:
        workbench.trainer.step(batches)
    return settle(workbench)


def settle(workbench):
    deadline = time.monotonic() + 60
    while workbench.starting or not workbench.trainer.wait(5) or workbench.stale or workbench._awaited:
        assert time.monotonic() < deadline
        time.sleep(0.005)
        workbench.refresh()
    return workbench


def drawn(view):
    """The view's pictures by title, once it has no more to write."""
    asked = None
    while (question := view.query()) != asked:
        view.draw(view.workbench.trainer.ask(asked := question).result(30))
    return {each["title"]: each for column in view.panels.content["columns"] for each in column["panels"]}


@pytest.mark.parametrize(
    ("preset", "tab", "series"),
    [
        ("addition", "Text", "exact"),
        ("lora", "Text", "accuracy"),
        ("distill", "Teacher", "agreement"),
        ("triplet", "Latents", "in order"),
        ("autoencoder", "Latents", "absolute error"),
        ("noisy-latents", "Latents", "high noise"),
    ],
)
def test_a_preset_opens_on_its_own_tab_and_every_tab_draws(preset, tab, series):
    experiment = Experiment.load(preset)
    if first := experiment.prerequisite():
        experiment.build_on(first.start())
    experiment.validate_every = 0
    workbench = bench(experiment, batches=1)
    tabs = Tabs(workbench, page.TABS)
    assert tabs.views[tabs.active].title == tab
    assert Curves(workbench).charts[1]._menu.value == series
    for kind in (kind for kind in page.TABS if kind.is_made_for(workbench.status.run) is not False):
        view = tabs.bring_up(kind)
        view.draw(view.query()(workbench.status.run))
    workbench.start(Experiment.load("spiral"))
    settle(workbench)
    assert [each.is_made_for(workbench.status.run) for each in tabs.views].count(True) == 0
    assert not any(button.visible for button in tabs._tabs if button.label == tab)


def test_samples_are_those_of_their_batch_and_looking_changes_nothing():
    workbench = bench(small_gpt(), batches=35)
    view, alone = TextView(workbench), small_gpt().start()
    entries = drawn(view)["Samples"]["entries"]
    assert [each["label"] for each in entries] == ["35", "30", "10", "0"]
    alone.step(10)
    [sample] = entries[2]["parts"]
    assert sample["text"] == alone.generate(sample["prompt"][-16:], 70, temperature=0.8).replace("\n", "↵")

    workbench.trainer.seek(12)
    settle(workbench)
    assert [each["label"] for each in drawn(view)["Samples"]["entries"]] == ["12", "10", "0"]
    workbench.trainer.step(28)
    alone.step(30)
    assert np.array_equal(settle(workbench).status.history["loss"], alone.history["loss"])


def test_the_prompt_box_writes_what_the_run_would_and_explains_bad_input():
    view = TextView(bench(small_gpt(), batches=5))
    view.query()
    for name, value in {"prompt": "two ☃ hundred and twenty-", "top_k": 3, "seed": 4, "top_p": 7}.items():
        view.edit(name, value)
    assert "Top-p must be a number from 0.01 to 1" in view.form.fields[3]["error"]
    pictures = drawn(view)
    with pytest.warns(UserWarning, match="no token"):
        expected = view.workbench.status.run.generate("two ☃ hundred and twenty-", temperature=0.8, top_k=3, seed=4)
    assert pictures["It writes"]["text"] == expected
    assert "☃" in pictures["It writes"]["notice"]
    assert "only the last 16" in pictures["It writes"]["notice"]
    assert np.allclose(np.sum(pictures["Attention"]["weights"], 1), 1, atol=0.01)


def test_a_link_to_a_second_stage_trains_the_first_in_view_and_goes_on():
    experiment = Experiment.load("noisy-latents")
    experiment.param.update(batches=3, validate_every=0)
    experiment.task.first_batches = 2
    workbench = session.workbench_at("", links.to_link(experiment))
    stage, said = Stage(workbench), set()
    stage.text.param.watch(lambda change: said.add(change.new[:11]), "text")
    assert workbench.starting
    settle(workbench)
    first, second = (each.source for each in workbench.desk.runs)
    assert (first.batch, second.batch, second.experiment.task.stage) == (2, 3, 2)
    assert np.array_equal(*(each.model.state_dict()["encoder.1.weight"] for each in (first, second)))
    assert "Step 1 of 2" in said
    assert not stage.layout.visible


def test_a_text_run_comes_back_from_the_disk_after_the_page_is_up():
    old, registry = bench(small_gpt(), batches=3), Registry()
    registry.keep(old.desk)
    registry.look_after(time.monotonic() + RELEASE_AFTER_SECONDS + 1)
    desk, problems = registry.find(old.desk.secret)
    workbench = Workbench(desk)
    assert (problems, workbench.preparing) == ([], old.status.run.name)
    assert np.array_equal(settle(workbench).status.history["loss"], old.status.history["loss"])
    assert len(desk.runs) == 1
    registry.close()


def test_a_text_that_cannot_be_fetched_is_refused_after_the_click_returns(monkeypatch):
    def offline():
        raise DataError("Save it as tinyshakespeare.txt.")

    monkeypatch.setitem(corpus._SOURCES, "shakespeare", offline)
    corpus.built_in.cache_clear()
    sidebar = Sidebar(bench(small_gpt()))
    sidebar.data.edit("data.source", "shakespeare")
    assert sidebar.draft.notice == "Reading the text…"
    settle(sidebar.workbench)
    assert sidebar.data.form.fields[0]["error"] == "Save it as tinyshakespeare.txt."
    sidebar.data.edit("data.context", 8)
    assert settle(sidebar.workbench).status.run.data.input_shape == (8,)


def test_fine_tuning_starts_from_this_run_and_its_adapters_download_and_merge(monkeypatch):
    sidebar = Sidebar(bench(Experiment.load("spiral"), batches=5))
    workbench, section, files = sidebar.workbench, sidebar.fine_tune, []
    inputs = workbench.status.run.data.train["inputs"][:5]
    before = workbench.status.run.predict(inputs)
    section.edit("source", "moons")
    section.start.receive("click")
    lora = settle(workbench).status.run
    assert isinstance(lora.model, nn.LoRA)
    assert np.allclose(lora.predict(inputs), before, atol=1e-6)
    workbench.trainer.step(3)

    download, _, merge = section.adapters
    monkeypatch.setattr(download, "hand_over", files.append)
    download.receive("click")
    settle(workbench)
    assert "0.lora_a" in safetensors.numpy.load(base64.b64decode(files[0]["content"]))
    merge.receive("click")
    merged = settle(workbench).status.run
    assert merged.parameter_counts[1] == 0
    assert np.allclose(merged.predict(inputs), lora.predict(inputs), atol=1e-5)

    section.edit("method", "part")
    section.edit("freeze 0", True)
    section.start.receive("click")
    assert settle(workbench).status.run.settings.frozen == {"0.weight", "0.bias"}


def test_precision_is_a_live_edit_and_its_series_are_offered():
    sidebar = Sidebar(bench(small_gpt(), batches=2))
    workbench, chart = sidebar.workbench, Curves(sidebar.workbench).charts[1]
    sidebar.training.edit("precision", "float16")
    sidebar.training.edit("loss_scale", "256")
    sidebar.bar.apply.receive("click")
    workbench.trainer.step(2)
    history = settle(workbench).status.history
    assert history["loss_scale"][2:].tolist() == [256, 256]
    assert not sidebar.draft.differs
    assert {"Loss scale", "Skipped steps", "Underflow share"} <= {title for _, title in chart._menu.options}

    chart._menu.receive("grad_norm")
    assert np.allclose(chart._training.data["value"], history["grad_norm"])
    assert np.allclose(chart._validation.data["value"], 0.1, rtol=1e-3)


def test_what_was_typed_for_the_last_task_is_dropped():
    workbench = bench(Experiment.load("autoencoder"))
    sidebar = Sidebar(workbench)
    sidebar.task.form.receive({"key": "task.noise", "value": 0.25})
    assert settle(workbench).experiment.task.noise == 0.25
    workbench.start(Experiment.load("spiral"))
    settle(workbench)
    sidebar.task.form.receive({"key": "task.noise", "value": 0.5})
    assert not sidebar.draft.differs


def test_the_device_badge_opens_a_profile_and_a_long_compilation_shows():
    workbench = bench(Experiment.load("spiral"))
    device_badge(workbench).receive("click")
    rows = dict(settle(workbench).inspection.rows)
    assert rows.keys() >= {"Forward", "Backward", "Update", "Working memory"}
    assert int(rows["Dispatches"]) > 0

    def slow_view(step):
        step.recipe.compiling_since -= 1
        workbench.refresh()
        seen.append(workbench.compiling)
        return step.terms

    seen = []
    workbench.status.run.look(slow_view)
    assert seen[0]
    assert not settle(workbench).compiling
