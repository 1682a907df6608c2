import itertools
import time

import numpy as np
import pytest

import gradiator as gr
from gradiator import Experiment, nn, optim
from gradiator.data.builtin import DATASETS
from gradiator_app import marks
from gradiator_app.views.curves import Curves
from gradiator_app.views.sidebar import Sidebar
from gradiator_app.workbench import Workbench, trainer_for


def sidebar_on(preset, batches=0):
    trainer = trainer_for(Experiment.load(preset))
    if batches:
        trainer.step(batches)
        trainer.wait()
    return Sidebar(Workbench(trainer))


def settle(workbench):
    while workbench.starting or not workbench.trainer.wait(5) or workbench.stale:
        time.sleep(0.005)
        workbench.refresh()


def apply(sidebar):
    for _ in range(2):  # a double click must do no more than one
        sidebar.bar.apply.receive("click")
    settle(sidebar.workbench)


def cards(sidebar, key="title"):
    return [card[key] for card in sidebar.layers.cards.cards]


def fields(form):
    return {field["label"]: field for field in form.fields}


def test_an_untouched_run_takes_changes_by_itself_and_none_is_lost_while_it_starts():
    sidebar = sidebar_on("spiral")
    sidebar.training.edit("optimizer.lr", 0.5)
    sidebar.training.edit("batch_size", 7)
    settle(sidebar.workbench)
    settings = sidebar.workbench.status.run.settings
    assert (settings.lr, settings.batch_size) == (0.5, 7)
    assert not sidebar.bar.layout.visible


def test_a_new_seed_waits_for_one_click_and_the_new_run_has_the_settings_shown():
    sidebar = sidebar_on("spiral", batches=3)
    workbench, old = sidebar.workbench, sidebar.workbench.status.run
    sidebar.training.edit("optimizer.lr", 0.5)
    apply(sidebar)
    sidebar.training.edit("seed", 5)
    sidebar.training.edit("epochs", 2)
    assert not workbench.starting and sidebar.bar.apply.label == "Start a new run"
    apply(sidebar)
    settings = workbench.status.run.settings
    assert (workbench.status.batch, settings.seed, settings.lr) == (0, 5, 0.5)
    assert workbench.status.end == settings.schedule.steps == 30
    assert [each.history.rows for each in workbench.overlays] == [old.tip] and not sidebar.bar.layout.visible


def test_several_changes_make_one_edit_and_the_form_follows_the_batch():
    sidebar = sidebar_on("spiral", batches=5)
    workbench, run = sidebar.workbench, sidebar.workbench.status.run
    changes = {"optimizer.kind": "SGD", "optimizer.momentum": 0.9, "optimizer.nesterov": True, "optimizer.clip": 2}
    changes |= {"optimizer.weight_decay": 0.1, "schedule.kind": "step", "schedule.every": 7, "batch_size": 48}
    for path, value in changes.items():
        sidebar.training.edit(path, value)
    assert sidebar.bar.apply.label == "Apply from batch 5" and "Batch size: 32 → 48" in sidebar.bar.message.text
    assert sidebar.training.preview.after[:2] == [1, 0.5 ** (round((sidebar.draft.end() - 1) / 149) // 7)]
    apply(sidebar)
    settings, options = run.settings, run.settings.groups[0].options
    assert len(run.edits) == 1 and isinstance(settings.optimizer, optim.SGD)
    assert (options["lr"], options["momentum"], options["nesterov"], options["weight_decay"]) == (0.03, 0.9, True, 0.1)
    assert (settings.clip, settings.batch_size, settings.schedule) == (2, 48, optim.Step(7, 0.5))

    workbench.trainer.seek(4)
    settle(workbench)
    assert fields(sidebar.training.usual)["Optimizer"]["value"] == "Adam" and not sidebar.bar.layout.visible
    sidebar.training.edit("optimizer.beta2", 0.5)
    sidebar.training.edit("reset", True)
    assert sidebar.bar.apply.label == "Fork at batch 4"
    apply(sidebar)
    [edit] = workbench.status.run.edits
    assert edit.settings.groups[0].options["betas"] == (0.9, 0.5) and edit.forgotten
    assert len(workbench.overlays) == 1 and run.tip == 5


def test_epochs_move_the_end_with_no_edit_or_fork():
    sidebar = sidebar_on("spiral", batches=5)
    workbench, run = sidebar.workbench, sidebar.workbench.status.run
    workbench.trainer.set_end(batches=77)
    workbench.trainer.seek(2)
    settle(workbench)
    sidebar.training.edit("epochs", 3)
    assert sidebar.training.summary.text == "45 batches" and sidebar.bar.apply.label == "Apply from batch 2"
    apply(sidebar)
    assert workbench.status.run is run and not run.edits and workbench.status.end == 45


def test_a_layer_is_frozen_reinitialised_silenced_and_set_and_then_restored():
    sidebar = sidebar_on("mnist-mlp", batches=1)
    run, layer = sidebar.workbench.status.run, sidebar.layer
    before = run.snapshot().weights
    typed = {"frozen": True, "unit": 3, "silent": True, "layer": "3", "fresh": True, "axis 1": 2, "value": 7.0}
    for key, value in typed.items():
        layer.edit(key, value)
    layer.edit("axis 0", 10)
    assert fields(layer.form)["At row"]["error"] == "Type a whole number from 0 to 9."
    apply(sidebar)
    after = run.snapshot().weights
    assert run.settings.frozen == {"1.weight", "1.bias"} and np.flatnonzero(run.settings.silenced["2"]) == [3]
    assert after["3.weight"][0, 2] == 7 and (after["3.bias"] != before["3.bias"]).all()
    assert layer.reading.query()(run) == "weight[0, 2] is 7 at batch 1."
    assert marks.edit_marks(run)[0].text == (
        "Edit at batch 1: froze 2 Dense, re-initialised 3 Dense, "
        "silenced unit 3 of layer 2 ReLU, 3 Dense weight[0, 2] → 7"
    )

    for key, value in {"layer": "1", "frozen": False, "unit": 3, "silent": False}.items():
        layer.edit(key, value)
    apply(sidebar)
    assert not run.settings.frozen and not any(run.settings.silenced["2"])


def test_an_edit_that_the_run_refuses_is_explained_and_stays_in_the_form():
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Linear(3, 1))
    run = gr.Run(model, gr.Dataset(np.eye(8, 2), np.full(8, 0.5)), optim.SGD(model.parameters(), lr=0.1))
    sidebar = Sidebar(Workbench(gr.Trainer(run)))
    sidebar.training.edit("batch_size", 1)
    apply(sidebar)
    assert sidebar.workbench.problem and not run.edits and "64 → 1" in sidebar.bar.message.text


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"number": 7}, "at batch 7"),
        ({"kind": "epoch", "number": 2}, "at epoch 2"),
        ({"kind": "below", "number": 0.9}, "when loss is below 0.9"),
        ({"kind": "above", "metric": "validation accuracy", "number": 50}, "when validation accuracy is above 0.5"),
        ({"kind": "rises", "number": 1}, "when validation loss has risen 1 times running"),
        ({"kind": "grad_norm", "number": 0.01}, "when gradient norm is above 0.01"),
        ({"kind": "dead", "number": 30}, "when the share of dead units in layer 1 ReLU is above 30%"),
    ],
)
def test_a_breakpoint_is_added_once_listed_and_removed(typed, words):
    sidebar = sidebar_on("penguins")
    section, run = sidebar.breakpoints, sidebar.workbench.status.run
    for key, value in typed.items():
        section.edit(key, value)
    for _ in range(2):
        section.add.receive("click")
    [item] = section.list.items
    assert item["text"] == f"Stop {words}" and len(run.breakpoints) == 1
    section.remove(item["key"], "remove")
    assert not run.breakpoints and not section.list.items


@pytest.mark.parametrize(("typed", "reason"), [(None, "Type a number"), (3, "from 4 up"), (4.5, "whole number")])
def test_a_breakpoint_that_could_never_hold_is_refused(typed, reason):
    section = sidebar_on("penguins", batches=3).breakpoints
    section.edit("number", typed)
    section.add.receive("click")
    assert reason in fields(section.form)["Batch"]["error"] and not section.list.items


def test_the_charts_send_other_runs_only_when_they_change():
    sidebar = sidebar_on("spiral", batches=20)
    workbench, old = sidebar.workbench, sidebar.workbench.status.run
    workbench.trainer.seek(8)
    settle(workbench)
    workbench.edit(lr=0.5)
    settle(workbench)
    lines = Curves(workbench).charts[0].overlays.training
    sent = lines.data["value"]
    np.testing.assert_allclose(sent, [old.history["loss"]])
    workbench.trainer.step()
    settle(workbench)
    assert lines.data["value"] is sent
    workbench.desk.show([each for each in workbench.desk.runs if each is not workbench.desk.current], False)
    settle(workbench)
    assert lines.data["value"] == []


def test_a_new_dataset_brings_its_own_pace():
    sidebar = sidebar_on("spiral")
    sidebar.data.edit("data.source", "mnist")
    settle(sidebar.workbench)
    assert (sidebar.workbench.experiment.batch_size, sidebar.workbench.experiment.epochs) == (64, 10)
    assert "batch size and epochs" in sidebar.data.notice.text and not sidebar.bar.layout.visible


def test_undo_and_a_preset_both_replace_the_draft():
    sidebar = sidebar_on("spiral", batches=1)
    sidebar.training.edit("seed", 5)
    sidebar.bar.undo.receive("click")
    assert fields(sidebar.training.start)["Seed"]["value"] == "0"
    sidebar.training.edit("seed", 5)
    sidebar.workbench.start(Experiment.load("penguins"))
    settle(sidebar.workbench)
    assert sidebar.draft.experiment.to_dict() == Experiment.load("penguins").to_dict()


@pytest.mark.parametrize("typed", [0, 2.5, None, "not a number"])
def test_a_refused_value_is_explained_and_the_old_one_stays(typed):
    sidebar = sidebar_on("spiral")
    sidebar.training.edit("batch_size", typed)
    field = fields(sidebar.training.usual)["Batch size"]
    assert field["error"].startswith("Batch size must be a whole number from 1 to 4,096")
    assert field["value"] == "32" and not sidebar.workbench.starting


def test_only_the_options_of_the_chosen_optimizer_show_and_auto_names_its_loss():
    sidebar = sidebar_on("spiral", batches=1)
    training = sidebar.training
    assert "Beta 1" in fields(training.rare) and "Momentum" not in fields(training.usual)
    training.edit("optimizer.kind", "SGD")
    assert "Beta 1" not in fields(training.rare) and "Momentum" in fields(training.usual)
    assert ("auto", "auto: cross-entropy") in fields(training.start)["Loss"]["options"]
    sidebar.data.edit("data.source", "curve")
    assert ("auto", "auto: mse") in fields(training.start)["Loss"]["options"]


def test_every_dataset_gets_a_stack_that_fits_and_the_first_comes_back():
    sidebars = [sidebar_on(preset, batches=1) for preset in ("mnist-cnn", "penguins")]
    for sidebar, source in itertools.product(sidebars, DATASETS):
        sidebar.training.edit("loss", "cross-entropy")
        before, home = cards(sidebar, "shape"), sidebar.draft.experiment.data.source
        sidebar.data.edit("data.source", source)
        assert sidebar.draft.experiment.problem() == ""
        sidebar.data.edit("data.source", home)
        assert cards(sidebar, "shape") == before


def test_layers_are_added_where_they_can_stand_and_a_fault_is_told_on_its_card():
    sidebar = sidebar_on("mnist-mlp", batches=1)
    builder = sidebar.layers
    builder.act("add", "conv")
    builder.act("add", "dropout")
    assert cards(sidebar) == ["Convolution", "Flatten", "Dense", "Dropout", "Dense"]
    conv = cards(sidebar, "key")[0]
    builder.act(f"{conv}.channels", 3)
    assert cards(sidebar, "shape")[:2] == ["3×28×28", "2352"] and cards(sidebar, "count")[0] == "30 parameters"
    builder.act(conv, "down")
    assert "needs an image" in cards(sidebar, "problem")[1] and sidebar.bar.apply.disabled
    builder.act(conv, "delete")
    builder.act(conv, "delete")
    assert cards(sidebar) == ["Flatten", "Dense", "Dropout", "Dense"] and not sidebar.bar.apply.disabled


def test_an_empty_stack_can_be_built_up_again():
    sidebar = sidebar_on("penguins", batches=1)
    for key in cards(sidebar, "key"):
        sidebar.layers.act(key, "delete")
    assert "Add a Dense layer" in sidebar.bar.message.text
    sidebar.layers.act("add", "dense")
    assert cards(sidebar, "shape") == ["3"] and not sidebar.bar.apply.disabled


def test_a_run_built_in_python_is_described_and_can_be_edited():
    class Halved(optim.SGD):
        pass

    model = nn.Sequential(nn.Dropout(0.99), nn.Linear(2, 1))
    data = gr.Dataset(np.ones((5, 2)), np.full(5, 0.5))
    run = gr.Run(model, data, Halved(model.parameters(), lr=0.1), 5000, schedule=lambda batch: 0.5)
    sidebar = Sidebar(Workbench(gr.Trainer(run)))
    assert "Linear(2, 1)" in sidebar.own_model.text
    assert not sidebar.layers.layout.visible and not sidebar.bar.layout.visible
    shown = {label: field["value"] for label, field in fields(sidebar.training.usual).items()}
    assert shown.items() >= {"Optimizer": "your own", "Schedule": "your own", "Batch size": "5000"}.items()
    sidebar.training.edit("optimizer.lr", 0.2)
    sidebar.training.edit("dropout 0", 0.5)
    apply(sidebar)
    assert (run.settings.lr, run.settings.layer_settings["0.p"], run.settings.schedule(0)) == (0.2, 0.5, 0.5)
    assert type(run.settings.optimizer) is Halved
