"""From an Experiment to a run: presets, the stack of layers, optimizers and schedules."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradiator as gr
from gradiator import nn, optim
from gradiator.optim.optimizers import OPTIMIZERS
from gradiator.training.layer_specs import ACTIVATIONS, LAYER_KINDS
from gradiator.training.objectives import LOSSES
from gradiator.training.task_specs import TASK_KINDS
from gradiator.training.text_spec import TextSpec
from gradiator.training.training_specs import DataSpec, OptimizerSpec, ScheduleSpec

FLATTEN, OUTPUT = {"kind": "flatten"}, {"kind": "dense", "units": None, "activation": "none"}


def experiment_with(source, *layers, **others):
    return gr.Experiment.from_dict({"data": {"source": source}, "layers": list(layers), **others})


@pytest.mark.parametrize(
    ("name", "accuracy"),
    [("spiral", 0.96), ("penguins", 0.95), ("mnist-mlp", 0.93), ("mnist-cnn", 0.95), ("fashion-cnn", 0.84)],
)
def test_each_preset_learns(name, accuracy):
    experiment = gr.Experiment.load(name)
    trainer = experiment.trainer(experiment.start("numpy"), speed=None)
    trainer.play()
    assert trainer.wait(200)
    assert (trainer.state, trainer.run.batch) == ("finished", experiment.total_batches())
    assert trainer.status.summary["validation accuracy"] > accuracy
    assert gr.Experiment.presets()[name] == trainer.run.name


@pytest.mark.parametrize("name", ["spiral", "penguins"])
def test_presets_follow_the_same_losses_on_each_device(name, device):
    run, reference = (gr.Experiment.load(name).start(each) for each in (device, "numpy"))
    run.step(20)
    reference.step(20)
    assert run.backend.name == device
    np.testing.assert_allclose(run.history["loss"], reference.history["loss"], atol=1e-4)


@pytest.mark.parametrize("source", gr.DATASETS)
def test_a_dense_stack_suits_every_dataset(source):
    experiment = gr.Experiment.load("mnist-mlp")
    experiment.data.source = source
    run = experiment.start("numpy")
    assert run.predict(run.data.train["inputs"][:3]).shape == (3, run.data.classes or 1)


def test_the_model_is_flat_with_pytorchs_names():
    model = gr.Experiment.load().build_model()
    assert [type(each) for each in model] == [*[nn.Conv2d, nn.ReLU, nn.MaxPool2d] * 2, nn.Flatten, nn.Linear]
    assert list(model.state_dict()) == ["0.weight", "0.bias", "3.weight", "3.bias", "7.weight", "7.bias"]


small, activations = st.integers(1, 5), st.sampled_from(list(ACTIVATIONS))
LAYER_SETTINGS = {
    "dense": {"units": small, "activation": activations},
    "conv": {"channels": small, "kernel_size": small, "stride": small, "padding": st.integers(0, 3)},
    "max pool": {"kernel_size": small, "stride": st.none() | small},
    "average pool": {"kernel_size": small, "stride": st.none() | small},
}
any_layer = st.one_of(
    st.fixed_dictionaries({"kind": st.just(kind), **LAYER_SETTINGS.get(kind, {})}) for kind in LAYER_KINDS
)


@settings(max_examples=150)
@given(
    st.sampled_from(["mnist", "penguins", "xor", "curve"]),
    st.lists(any_layer, max_size=4),
    st.sampled_from(["auto", *LOSSES]),
    st.integers(1, 3),
)
def test_a_stack_is_either_refused_or_trains_as_described(source, layers, loss, batch_size):
    experiment = experiment_with(source, *layers, FLATTEN, OUTPUT, loss=loss, batch_size=batch_size, validate_every=0)
    if problem := experiment.problem():
        with pytest.raises(gr.ExperimentError) as refusal:
            experiment.start("numpy")
        assert str(refusal.value) == problem
        return
    run = experiment.start("numpy")
    run.step()
    actual = [
        (run.layer_shapes[name][1:], sum(each.numel() for each in module.parameters()))
        for name, module in run.model.named_children()
        if not isinstance(module, nn.Activation)
    ]
    assert [(report.shape, report.parameters) for report in experiment.describe_layers()] == actual


WIDE = {"kind": "conv", "channels": 512}


@pytest.mark.parametrize(
    ("source", "layers", "at", "words"),
    [
        ("mnist", [OUTPUT], 0, "1×28×28. Add a Flatten layer"),
        ("xor", [{"kind": "conv"}, FLATTEN, OUTPUT], 0, "needs an image, but gets a flat row of 2"),
        ("mnist", [{"kind": "max pool", "kernel_size": 8}] * 2 + [OUTPUT], 1, "8×8 window does not fit in the 3×3"),
        ("mnist", [FLATTEN, {"kind": "dense", "units": 7}], 1, "shape 7, but this data needs shape 10"),
        ("mnist", [{"kind": "conv"}], 0, "End with Flatten and a Dense layer"),
        ("curve", [{"kind": "dense", "units": 2}], 0, "the number to predict"),
        ("mnist", [WIDE, FLATTEN, {"kind": "dense", "units": 4096}, OUTPUT], 2, "1,644,176,384 parameters"),
        ("mnist", [WIDE, WIDE, FLATTEN, OUTPUT], 1, "one batch holds"),
    ],
)
def test_an_impossible_stack_is_explained_at_the_layer_at_fault(source, layers, at, words):
    experiment = experiment_with(source, *layers)
    reports = experiment.describe_layers()
    assert [bool(report.problem) for report in reports] == [index == at for index in range(len(layers))]
    assert words in reports[at].problem
    assert experiment.problem().startswith(f"Layer {at + 1} (")


@pytest.mark.parametrize(
    ("experiment", "words"),
    [
        (experiment_with("xor"), "no weights"),
        (experiment_with("xor", FLATTEN), "no weights"),
        (experiment_with("curve", OUTPUT, loss="cross-entropy"), "needs classes"),
        (experiment_with("blobs", OUTPUT, loss="binary cross-entropy"), "exactly two classes, but Blobs has 3"),
        (experiment_with("xor", {"kind": "batch norm"}, OUTPUT, batch_size=1), "batch size of 2 or more"),
    ],
)
def test_other_problems(experiment, words):
    assert words in experiment.problem()


def test_two_classes_can_share_one_output():
    chosen = experiment_with("xor", OUTPUT, loss="binary cross-entropy")
    assert chosen.describe_layers()[0].shape == (1,)
    assert experiment_with("xor", {**OUTPUT, "units": 1}).start("numpy").loss_name == "binary cross-entropy"


def test_the_seed_alone_fixes_the_weights_even_across_threads():
    def weights(seed):
        return experiment_with("mnist", FLATTEN, OUTPUT, seed=seed).build_model().state_dict()["1.weight"].tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(weights, [0, 1] * 8)) == [weights(0), weights(1)] * 8
    assert weights(0) != weights(1)


def test_the_initialisation_reaches_every_weighted_layer():
    model = experiment_with("mnist", {"kind": "conv"}, FLATTEN, OUTPUT, init="zeros").build_model()
    assert not any(array.any() for array in model.state_dict().values())


def test_experiments_and_their_runs_share_no_settings():
    experiment, fresh = gr.Experiment(), gr.Experiment().to_dict()
    run = experiment.start("numpy")
    experiment.optimizer.lr, experiment.layers[1].units, experiment.data.source = 0.5, 3, "xor"
    experiment.layers.pop(0)
    assert run.experiment.to_dict() == gr.Experiment().to_dict() == fresh != experiment.to_dict()


@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_each_optimizer_gets_the_options_that_apply(kind):
    spec = OptimizerSpec(kind=kind, lr=0.3, momentum=0.5, nesterov=True, beta1=0.1, beta2=0.2, alpha=0.4, eps=0.01)
    optimizer = spec.build(nn.Linear(1, 1).parameters())
    own = {
        "SGD": {"momentum": 0.5, "nesterov": True, "dampening": 0},
        "RMSprop": {"momentum": 0.5, "alpha": 0.4, "eps": 0.01},
    }.get(kind, {"betas": (0.1, 0.2), "eps": 0.01})
    assert type(optimizer).__name__ == kind
    assert optimizer.defaults == {"lr": 0.3, "weight_decay": 0, "decay_vectors": False, **own}


def test_nesterov_without_momentum_is_plain_sgd():
    assert not OptimizerSpec(kind="SGD", nesterov=True).build(nn.Linear(1, 1).parameters()).defaults["nesterov"]


def test_schedules():
    assert ScheduleSpec(warmup=3).build(50) == optim.Constant(warmup=3)
    assert ScheduleSpec(kind="step", every=7).build(50) == optim.Step(7, 0.5)
    assert ScheduleSpec(kind="cosine", floor=0.1).build(50) == optim.Cosine(50, 0.1)
    assert ScheduleSpec(kind="linear", steps=9).build(50) == optim.Linear(9)


def test_batches_replace_epochs_and_the_schedule_spans_them():
    experiment = experiment_with(
        "xor", OUTPUT, epochs=1, batches=20, speed=500, schedule={"kind": "linear"}, optimizer={"lr": 1, "clip": 2}
    )
    trainer = experiment.trainer(experiment.start("numpy"))
    assert (trainer.speed, trainer.status.end, trainer.run.settings.clip) == (500, 20, 2)
    trainer.run.step(20)
    np.testing.assert_allclose(trainer.run.history["lr"], 1 - np.arange(20) / 20, rtol=1e-6)


@pytest.mark.parametrize(
    "spec",
    [gr.Experiment, DataSpec, TextSpec, OptimizerSpec, ScheduleSpec, *LAYER_KINDS.values(), *TASK_KINDS.values()],
)
def test_every_setting_has_help_and_every_number_has_bounds(spec):
    declared = [spec.param[name] for name in spec.fields()]
    assert [each.name for each in declared if not each.doc.endswith(".")] == []
    assert [each.name for each in declared if None in (getattr(each, "bounds", ()) or ())] == []
    assert [each.name for each in declared if getattr(each, "bounds", ()) is None] == []
