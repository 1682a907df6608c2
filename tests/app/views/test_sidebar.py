import itertools
import time

import numpy as np
import pytest

import gradiator as gr
from gradiator import Experiment, nn, optim
from gradiator.data.builtin import DATASETS
from gradiator_app.views.sidebar import Sidebar
from gradiator_app.workbench import Workbench, trainer_for


def sidebar_on(preset, batches=0):
    trainer = trainer_for(Experiment.load(preset))
    if batches:
        trainer.step(batches)
        trainer.wait()
    return Sidebar(Workbench(trainer))


def settle(workbench):
    while workbench.starting:
        time.sleep(0.005)
        workbench.refresh()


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


def test_a_trained_run_outlasts_edits_and_a_double_click():
    sidebar = sidebar_on("spiral", batches=3)
    workbench, bar = sidebar.workbench, sidebar.bar
    sidebar.training.edit("seed", 5)
    for _ in range(3):
        bar.left.receive("click")
    assert not workbench.starting and "3 trained batches" in bar.message.text
    bar.right.receive("click")
    settle(workbench)
    assert (workbench.status.batch, workbench.status.run.settings.seed) == (0, 5)


def test_a_second_click_on_replace_does_not_undo_the_changes():
    sidebar = sidebar_on("spiral", batches=1)
    sidebar.training.edit("seed", 5)
    for button in (sidebar.bar.left, sidebar.bar.right, sidebar.bar.right):
        button.receive("click")
    settle(sidebar.workbench)
    assert sidebar.draft.experiment.seed == sidebar.workbench.experiment.seed == 5


def test_undo_and_a_preset_both_replace_the_draft():
    sidebar = sidebar_on("spiral", batches=1)
    sidebar.training.edit("seed", 5)
    sidebar.bar.right.receive("click")
    assert fields(sidebar.training.usual)["Seed"]["value"] == "0"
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
    assert ("auto", "auto: cross-entropy") in fields(training.usual)["Loss"]["options"]
    sidebar.data.edit("data.source", "curve")
    assert ("auto", "auto: mse") in fields(training.usual)["Loss"]["options"]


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
    assert "needs an image" in cards(sidebar, "problem")[1] and sidebar.bar.left.disabled
    builder.act(conv, "delete")
    builder.act(conv, "delete")
    assert cards(sidebar) == ["Flatten", "Dense", "Dropout", "Dense"] and not sidebar.bar.left.disabled


def test_an_empty_stack_can_be_built_up_again():
    sidebar = sidebar_on("penguins", batches=1)
    for key in cards(sidebar, "key"):
        sidebar.layers.act(key, "delete")
    assert "Add a Dense layer" in sidebar.bar.message.text
    sidebar.layers.act("add", "dense")
    assert cards(sidebar, "shape") == ["3"] and not sidebar.bar.left.disabled


def test_a_run_built_in_python_is_described():
    model = nn.Linear(2, 1)
    run = gr.Run(model, gr.Dataset(np.ones((5, 2)), np.full(5, 0.5)), optim.SGD(model.parameters(), lr=0.1))
    sidebar = Sidebar(Workbench(gr.Trainer(run)))
    assert "Linear(2, 1)" in sidebar.own_model.text
    assert not sidebar.layers.layout.visible and not sidebar.bar.layout.visible
