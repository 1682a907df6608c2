"""Saving and opening runs."""

import errno
import hashlib
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradiator as gr
from gradiator import nn, optim
from gradiator.nn import functional as F
from gradiator.training.files import archive, parts
from gradiator.training.step import score
from tests.engine.training.runs import bits_so_far, small_data, small_run


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.gradiator"


@pytest.fixture
def saved(path):
    run = small_run()
    run.step(6)
    run.edit(lr=0.1, silence={"2": 0}, reinitialize="4").step(6)
    run.break_when("loss", below=0.001)
    run.save(path)
    return run


def rewrite(path, change, *, sign=False):
    """Change a file's parts as a zip tool would. With `sign`, the checksum is made to match again."""
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    change(members)
    if sign:
        members["manifest.json"] = json.dumps(
            {"format": 1, "sha256": hashlib.sha256(members["contents.json"]).hexdigest()}
        )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)


def test_everything_comes_back(saved, path):
    saved.seek(8)
    saved.tags["answers"] = ["é"]
    saved.save(path)
    run = gr.Run.load(path, "numpy")
    assert bits_so_far(run) == bits_so_far(saved) and run.describe() == saved.describe()
    assert (run.tip, run.tags, run.data.class_names) == (12, {"answers": ["é"]}, ("a", "b", "c"))
    assert [str(each) for each in run.breakpoints] == ["when loss is below 0.001"]
    assert list(run.validation) == list(saved.validation)
    run.step(20), saved.step(20)
    assert bits_so_far(run) == bits_so_far(saved)
    np.testing.assert_array_equal(run.validation["loss"], saved.validation["loss"])
    assert all(name.endswith((".json", ".safetensors")) for name in zipfile.ZipFile(path).namelist())


def test_a_preset_keeps_its_experiment_and_only_names_its_images(path):
    saved = gr.Experiment.load("mnist-cnn").start("numpy")
    saved.step(2)
    saved.save(path)
    run = gr.Run.load(path, "numpy")
    assert run.experiment.to_dict() == saved.experiment.to_dict() and run.data is saved.data
    assert bits_so_far(run) == bits_so_far(saved) and path.stat().st_size < 2**20


@pytest.mark.parametrize(
    "layer",
    [
        nn.Conv2d(4, 6, (3, 1), 2, (1, 0), groups=2, bias=False, init="he"), nn.AvgPool2d(3, 2, 1), nn.MaxPool2d(2),
        nn.BatchNorm2d(3, 1e-3, 0.5, affine=False), nn.LayerNorm([2, 3], bias=False), nn.Upsample(scale_factor=2),
        nn.GELU("tanh"), nn.LeakyReLU(0.3), nn.Softmax(1), nn.Flatten(2), nn.Tanh(), nn.Dropout(0.1),
        nn.CrossEntropyLoss(label_smoothing=0.1),
    ],
    ids=repr,
)  # fmt: skip
def test_built_in_parts_are_rebuilt_alike(layer):
    rebuilt = parts.build(json.loads(json.dumps(parts.describe(layer))))
    plain = [{name: getattr(value, "shape", value) for name, value in vars(each).items()} for each in (layer, rebuilt)]
    assert type(rebuilt) is type(layer) and plain[0] == plain[1]


class Own(nn.Module):
    def __init__(self, outputs=3):
        self.layer = nn.Linear(4, outputs)

    def forward(self, x):
        return self.layer(x * x)


def test_own_code_must_be_passed_again_but_the_results_open_without_it(path):
    own = {
        "loss": lambda y, t: 2 * F.cross_entropy(y, t),
        "metrics": {"top": lambda y, t: y.max()},
        "schedule": lambda n: 0.9**n,
    }
    saved = small_run(model=Own(), **own)
    saved.step(5)
    saved.save(path)
    np.testing.assert_array_equal(gr.open_runs(path).runs[0].history["top"], saved.history["top"])
    for missing in ("model", *own):
        with pytest.raises(gr.FileError, match=f"{missing}="):
            gr.Run.load(path, **{name: each for name, each in {"model": Own(), **own}.items() if name != missing})
    with pytest.raises(gr.FileError, match=r"layer.weight is \(3, 4\) in the file and \(5, 4\)"):
        gr.Run.load(path, model=Own(5), **own)
    run = gr.Run.load(path, "numpy", model=Own(), **own)
    run.step(5), saved.step(5)
    assert bits_so_far(run) == bits_so_far(saved)


def test_a_shared_layer_is_not_rebuilt_as_two(path):
    shared = nn.Linear(4, 4)
    small_run(model=nn.Sequential(shared, nn.Tanh(), shared, nn.Linear(4, 3))).save(path)
    with pytest.raises(gr.FileError, match="model="):
        gr.Run.load(path)


def test_groups_and_a_layer_held_in_eval_mode_survive(path):
    model = nn.Sequential(nn.Linear(4, 5), nn.BatchNorm1d(5).eval(), nn.Linear(5, 3))
    groups = [{"params": model[0].parameters(), "lr": 0.3}, {"params": model[2].parameters()}]
    saved = gr.Run(
        model,
        small_data(),
        optim.SGD(groups, 0.1, 0.9),
        8,
        device="numpy",
        loss=nn.CrossEntropyLoss(label_smoothing=0.2),
    )
    saved.step(3)
    saved.save(path)
    run = gr.Run.load(path, "numpy")
    run.step(5), saved.step(5)
    assert bits_so_far(run) == bits_so_far(saved)


def test_handing_in_several_runs(saved, path):
    fork = saved.fork(lr=0.5)
    fork.step(3)
    gr.save_runs(path, [saved, fork], author="Zoë", notes="Too high.")
    handed_in = gr.open_runs(path.read_bytes())
    assert (handed_in.author, handed_in.notes, [each.tip for each in handed_in.runs]) == ("Zoë", "Too high.", [12, 15])
    assert handed_in.runs[1].describe()["learning rate"] == "0.02 → 0.1 → 0.5"
    assert bits_so_far(handed_in.runs[1].resume("numpy")) == bits_so_far(fork)
    with pytest.raises(gr.FileError, match="holds 2 runs"):
        gr.Run.load(path)


def test_under_another_fingerprint_the_record_stands_and_playing_on_from_the_past_forks(saved, path, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(type(saved.backend), "fingerprint", lambda self: {"backend": "another"})
        run = gr.Run.load(path, "numpy")
        run.save(path)  # looking at it elsewhere does not spoil it for its own machine
        assert run.replays_exactly
        run.step(2)
        run.seek(5)
        assert not run.replays_exactly and run.original is None
        run.step(2)
        assert (run.tip, run.original.tip, run.replays_exactly) == (7, 14, True)
        trainer = gr.Trainer(run.original)
        trainer.step()
        assert trainer.wait(30) and (trainer.run.tip, run.original.tip) == (6, 14)
    at_home = gr.Run.load(path, "numpy")
    at_home.seek(0)
    assert at_home.replays_exactly


def flip_a_weight(members):
    name = max(members, key=lambda name: name.endswith("safetensors") * len(members[name]))
    members[name] = members[name][:-1] + bytes([members[name][-1] ^ 1])


DAMAGE = {
    "is empty": lambda path: path.write_bytes(b""),
    "not a Gradiator run file": lambda path: path.write_text("loss,accuracy"),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "damaged or was altered": lambda path: path.write_bytes(path.read_bytes().replace(b"Signs", b"Sines")),
    "altered.*checksum of contents": lambda path: rewrite(
        path, lambda m: m.update({"contents.json": m["contents.json"].replace(b"0.1", b"0.2")})
    ),
    "altered.*safetensors does not match": lambda path: rewrite(path, flip_a_weight),
    "is missing": lambda path: rewrite(path, lambda members: members.popitem()),
    "newer Gradiator.*format 2": lambda path: rewrite(path, lambda m: m.update({"manifest.json": '{"format": 2}'})),
    "too large": lambda path: rewrite(path, lambda members: members.update({"zeros": bytes(70 * 2**20)})),
    "at most 2 GiB": lambda path: os.truncate(path, archive.MOST_BYTES + 1),
    "No such file": Path.unlink,
    "more weights than were saved": lambda path: rewrite(
        path,
        lambda m: m.update(
            {"contents.json": m["contents.json"].replace(b'"in_features": 4', b'"in_features": 400000000')}
        ),
        sign=True,
    ),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_file_names_its_cause(saved, path, cause):
    DAMAGE[cause](path)
    with pytest.raises(gr.FileError, match=cause):
        gr.Run.load(path)


def places_in(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from places_in(tree[key])


@settings(max_examples=150)
@given(
    st.integers(0, 10**6), st.sampled_from([None, -1, 0, 1, 10**12, 0.5, "x", "../x", [], {}, [[]], True, {"own": 1}])
)
def test_any_value_in_any_field_gives_a_run_or_a_clear_error(saved, path, place, value):
    def spoil(members):
        contents = json.loads(members["contents.json"])
        places = list(places_in(contents))
        tree, key = places[place * 7919 % len(places)]
        tree[key] = value
        members["contents.json"] = json.dumps(contents).encode()

    saved.save(path)
    rewrite(path, spoil, sign=True)
    try:
        run = gr.Run.load(path, "numpy")
    except gr.FileError as error:
        assert str(path) in str(error)
    else:
        assert run.tip == 12


def test_a_full_disk_leaves_the_run_and_the_previous_file_whole(saved, path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    saved.step(3)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(gr.FileError, match="the disk is full"):
        saved.save(path)
    assert path.read_bytes() == before and [each.name for each in path.parent.iterdir()] == [path.name]
    saved.step()
    assert saved.batch == 16


def test_a_file_of_format_1_opens_whole():
    """The file must never be rewritten: it stands for what people have saved."""
    handed_in = gr.open_runs(Path(__file__).with_name("format-1.gradiator"))
    assert (handed_in.author, handed_in.notes) == ("The Gradiator authors", "Format 1")
    assert [(each.batch, each.tip, len(each.edits)) for each in handed_in.runs] == [(8, 12, 1), (30, 30, 0), (5, 5, 0)]
    edited, preset, text = (each.resume("numpy") for each in handed_in.runs)
    assert (edited.settings.lr, edited.settings.silenced["2"][0], edited.tags) == (0.1, True, {"answer": "é"})
    assert [str(each) for each in edited.breakpoints] == ["when loss is below 0.001"]
    assert preset.experiment.data.source == "spiral" and len(text.generate("a", 4)) == 4
    for run in (edited, preset, text):
        for batch in range(run.tip):
            run.seek(batch)
            assert run.look(score)["loss"] == pytest.approx(run.history["loss"][batch], rel=1e-3)
