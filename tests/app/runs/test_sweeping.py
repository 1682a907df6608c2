import pytest

from gradiator import Experiment, ExperimentError
from gradiator.training.sweeps.grid import parse_values, plans
from gradiator_app.runs.desk import Desk
from gradiator_app.runs.listed import ListedRun
from gradiator_app.runs.registry import RELEASE_AFTER_SECONDS, Registry
from gradiator_app.runs.sweeping import DeskSweep, settings


def form(*chosen, seeds=1, batches=10**7):
    return {"settings": chosen, "seeds": seeds, "batches": batches}


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        (form(["task.targets", "a"]), "not a setting that the page can sweep"),
        (form(["optimizer.lr", "1"], ["optimizer.lr", "2"]), "chosen twice"),
        (form(["optimizer.lr", " "]), "a few values"),
        (form(["optimizer.lr", "1"], seeds=[1, 2]), "Seeds must be"),
    ],
)
def test_a_bad_form_is_refused(asked, cause):
    with pytest.raises(ExperimentError, match=cause):
        DeskSweep(Experiment.load("lora"), asked, "numpy")


def test_the_suggested_values_can_be_swept():
    experiment = Experiment.load("spiral")
    suggested = {each.path: parse_values(each.suggestion) for each in settings(experiment) if each.suggestion}
    assert suggested["optimizer.lr"] == pytest.approx([0.003, 0.03, 0.3])
    for path in ("optimizer.kind", "optimizer.decay_vectors", "optimizer.beta1", "layers.1.units", "loss_scale"):
        assert len(plans(experiment, {path: suggested[path]}, 1, "numpy")) == len(suggested[path])


@pytest.mark.parametrize("ending", ["freed", "exit"])
def test_a_sweep_ends_with_its_desk(ending):
    registry, experiment = Registry(), Experiment.load("penguins")
    registry.keep(desk := Desk(ListedRun.started(experiment)))
    desk.sweep = DeskSweep(experiment, form(["optimizer.lr", "0.01"]), "numpy")
    sweep = desk.sweep.started.result(30)
    try:
        if ending == "freed":
            registry.look_after(desk.last_watched + 2 * RELEASE_AFTER_SECONDS)
        else:
            registry.close()
        assert sweep.wait(30)
        assert sweep.table()[0].outcome == "cancelled 1 of 1"
    finally:
        sweep.cancel()
