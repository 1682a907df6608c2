"""Reading experiments from plain data and TOML, which may come from anyone."""

import json
import math
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradiator as gr
from gradiator.training.layer_specs import LAYER_KINDS
from gradiator.training.task_specs import TASK_KINDS
from gradiator.training.text_spec import TextSpec
from gradiator.training.training_specs import DataSpec, OptimizerSpec, ScheduleSpec

MANUAL = (Path(__file__).parents[3] / "docs/experiments.md").read_text(encoding="utf-8")
PARTS = {"data": DataSpec, "optimizer": OptimizerSpec, "schedule": ScheduleSpec}
FILE = """title = "Größe"
speed = "max"

[optimizer]
kind = "sgd"
lr = 0.5

[[layers]]
kind = "dense"
units = "auto"
"""


@pytest.mark.parametrize("name", gr.Experiment.presets())
def test_a_preset_survives_json(name):
    experiment = gr.Experiment.load(name)
    again = gr.Experiment.from_dict(json.loads(json.dumps(experiment.to_dict())))
    assert again.to_dict() == experiment.to_dict() != gr.Experiment().to_dict()


def test_settings_without_effect_are_kept_by_a_clone_but_not_written():
    experiment = gr.Experiment(optimizer=OptimizerSpec(kind="Adam", momentum=0.7))
    assert experiment.clone().optimizer.momentum == 0.7
    assert "momentum" not in experiment.to_dict()["optimizer"]


@pytest.mark.parametrize(
    ("plain", "message"),
    [
        ([], "An experiment must be a table"),
        ({"epoch": 3}, "'epoch' is not a setting. Did you mean 'epochs'?"),
        ({"name": "x"}, "'name' is not a setting"),
        ({"epochs": 0}, "epochs must be a whole number from 1 to 100,000, not 0"),
        ({"epochs": 2.5}, "epochs must be a whole number"),
        ({"epochs": True}, "epochs must be a whole number"),
        ({"epochs": None}, "epochs must be a whole number"),
        ({"batch_size": 10**9}, "batch_size must be a whole number from 1 to 4,096"),
        ({"title": "x" * 101}, "title must be text of at most 100"),
        ({"title": "\x1b[2J"}, "printable characters, not '\\x1b[2J'"),
        ({"data": "mnist"}, "data must be a table"),
        ({"data": {"source": "../mnist"}}, "data.source cannot be '../mnist'"),
        ({"data": {"samples": 100}}, "data.samples has no effect on 'mnist'"),
        ({"data": {"source": "/etc/notes.txt"}}, "data.source cannot be '/etc/notes.txt'"),
        ({"data": {"source": "counting", "vocab_size": 300}}, "data.vocab_size has no effect on 'characters'"),
        ({"task": {"kind": "gpt"}}, "task.kind cannot be 'gpt'"),
        ({"task": {"kind": "fine-tune", "base": "mine.toml"}}, "task.base cannot be 'mine.toml'"),
        ({"task": {"kind": "language model"}, "init": "he"}, "init has no effect on 'language model'"),
        ({"loss_scale": 1000}, "loss_scale cannot be 1000"),
        ({"optimizer": {"lr": "0.1"}}, "optimizer.lr must be a number from 0"),
        ({"optimizer": {"lr": math.nan}}, "optimizer.lr must be a number from 0"),
        ({"optimizer": {"clip": math.inf}}, "optimizer.clip must be a number, above 0"),
        ({"optimizer": {"beta1": 1}}, "optimizer.beta1 must be a number, at least 0 and below 1"),
        ({"optimizer": {"momentum": 0.9}}, "optimizer.momentum has no effect on 'Adam'"),
        ({"optimizer": {"kind": "SGD", "nesterov": 1}}, "optimizer.nesterov must be true or false"),
        ({"layers": {"kind": "dense"}}, "[[layers]]"),
        ({"layers": [{"kind": "flatten"}] * 41}, "41 layers, and the limit is 40"),
        ({"layers": ["dense"]}, "layer 1 must be a table"),
        ({"layers": [{"units": 3}]}, "layer 1: kind is missing"),
        ({"layers": [{"kind": "maxpool"}]}, "layer 1: kind cannot be 'maxpool'. Did you mean 'max pool'?"),
        ({"layers": [{"kind": "flatten", "p": 1}]}, "layer 1: 'p' is not a setting. There are none"),
        ({"layers": [{"kind": "flatten"}, {"kind": "dense", "units": 0}]}, "layer 2: units must be a whole number"),
    ],
)
def test_a_fault_is_named(plain, message):
    with pytest.raises(gr.ExperimentError, match=re.escape(message)):
        gr.Experiment.from_dict(plain)


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


def with_one_setting(spec, **fixed):
    return st.builds(lambda name, value: {**fixed, name: value}, st.sampled_from(spec.fields() or ["kind"]), anything)


@settings(max_examples=400)
@given(
    st.one_of(
        with_one_setting(gr.Experiment),
        *(st.fixed_dictionaries({name: with_one_setting(spec)}) for name, spec in PARTS.items()),
        *(
            with_one_setting(spec, kind=kind).map(lambda layer: {"layers": [layer]})
            for kind, spec in LAYER_KINDS.items()
        ),
        *(st.fixed_dictionaries({"task": with_one_setting(spec, kind=kind)}) for kind, spec in TASK_KINDS.items()),
        st.fixed_dictionaries({"data": with_one_setting(TextSpec, source="own text")}),
    )
)
def test_any_json_is_refused_or_read_as_sound_settings(plain):
    try:
        experiment = gr.Experiment.from_dict(plain)
    except gr.ExperimentError:
        return
    written = json.dumps(experiment.to_dict(), allow_nan=False)
    assert gr.Experiment.from_dict(json.loads(written)).to_dict() == experiment.to_dict()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (path := tmp_path / "mine.toml").write_text(FILE, encoding=encoding, newline=newline)
    read = gr.Experiment.load(path)
    assert (read.title, read.speed, read.optimizer.kind, read.optimizer.lr) == ("Größe", None, "SGD", 0.5)
    assert [layer.to_dict() for layer in read.layers] == [{"kind": "dense", "units": None, "activation": "relu"}]


def test_a_file_without_a_title_is_called_by_its_name(tmp_path):
    (path := tmp_path / "slow start.toml").write_text("epochs = 1")
    assert gr.Experiment.load(str(path)).title == "slow start"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FILE.encode("utf-16"), "Save it as UTF-8"),
        (FILE.encode("cp1252"), "Save it as UTF-8"),
        (b"", "holds no settings"),
        (b"epochs = 1\nseed = 0,5", "line 2"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
        (b"#" * 100_001, "longer than 100,000 bytes"),
        (b"seed = -1", "seed must be"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    (path := tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(gr.ExperimentError, match=rf"mine\.toml: .*{message}"):
        gr.Experiment.load(path)


def test_a_missing_file_or_a_folder_lists_the_presets(tmp_path):
    for source in (tmp_path / "absent.toml", tmp_path):
        with pytest.raises(gr.ExperimentError, match="The presets are: spiral, penguins"):
            gr.Experiment.load(source)


def test_the_manuals_example_trains(tmp_path):
    (path := tmp_path / "moons.toml").write_text(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
    experiment = gr.Experiment.load(path)
    run = experiment.start("numpy")
    run.step(experiment.total_batches())
    assert run.evaluate()["accuracy"] > 0.9


def test_the_manual_names_every_setting_preset_and_dataset():
    specs = [gr.Experiment, TextSpec, *PARTS.values(), *LAYER_KINDS.values(), *TASK_KINDS.values()]
    names = {*gr.DATASETS, *gr.TEXTS, *gr.Experiment.presets(), *LAYER_KINDS, *TASK_KINDS}
    names |= {name for spec in specs for name in spec.fields()}
    assert [name for name in names if not re.search(rf"`\[*{name}\]*`", MANUAL)] == []
