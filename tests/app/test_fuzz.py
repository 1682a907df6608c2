"""Files and links from anyone: a short campaign of the fuzzer, and each kind of fault that is too rare for it."""

import base64
import json
import time
import zipfile
import zlib

import numpy as np
import pytest
import safetensors.numpy

import gradiator as gr
from benchmarks.fuzz import damage, samples, trials
from gradiator.data.loading import read_bytes
from gradiator.data.tokens import BytePairs
from gradiator.training.timeline import SNAPSHOT_BUDGET
from gradiator_app import links
from gradiator_app.lessons import playing
from gradiator_app.lessons.classroom import read_toml

STACK, TEXT, TABLE, IMAGES, DISTILLED = 0, 5, 7, 8, 9  # among samples.runs()


@pytest.mark.parametrize("reader", trials.READERS)
def test_each_spoilt_file_gives_a_result_or_a_clear_error(reader):
    verdicts = {trials.verdict(reader, trials.spoilt(reader, seed)) for seed in range(60 if reader == "run" else 25)}
    assert verdicts == {trials.ACCEPTED, trials.REFUSED}


def wrapping(_):
    try:
        {}["x"]
    except KeyError as error:
        raise gr.FileError(f"It failed: {error!r}") from error


@pytest.mark.parametrize(
    ("opening", "fault"),
    [(lambda _: [][0], "bare IndexError"), (wrapping, "wrapped KeyError"), (lambda _: __import__("canary"), "reached")],
)
def test_the_fuzzer_notices_a_fault(monkeypatch, opening, fault):
    monkeypatch.setitem(trials.READERS, "faulty", trials.Reader(list, bytes, opening))
    assert trials.verdict("faulty", b"").startswith(fault)


def changed(sample, path, value):
    """A run file with one value replaced, and valid checksums."""
    members = damage.members_of(samples.runs()[sample])
    contents = json.loads(members["contents.json"])
    tree, (*parents, last) = contents["runs"][0], path
    for key in parents:
        tree = tree[key]
    tree[last] = value(tree[last], members) if callable(value) else value
    return damage.zipped(
        damage.signed(members | {"contents.json": json.dumps(contents).encode()}), zipfile.ZIP_DEFLATED
    )


def arrays(change):
    def replace(member, members):
        members[member] = safetensors.numpy.save(change(safetensors.numpy.load(members[member])))
        return member

    return replace


def tokenizer(**changes):
    return lambda definition, _: json.dumps(json.loads(definition) | changes)


def part(kind, **arguments):
    return {"kind": kind, "arguments": arguments}


TINY_GPT = {"vocab_size": 1, "context": 1, "heads": 1, "width": 1}
FAULTS = {
    "runs.0..batch is wrong": (STACK, ["batch"], "2"),
    "history is wrong": (STACK, ["history"], "../canary.safetensors"),
    "nested more than 64": (STACK, ["tags"], {"deep": json.loads("[" * 200 + "]" * 200)}),
    "too large or not finite": (STACK, ["tags", "plan", "speed"], 10**400),
    "not valid text": (STACK, ["settings", "\ud800"], 1),
    "too large: unpacked": (STACK, ["tags"], {"empty": [[]] * 10**6}),
    "snapshots are out of order": (STACK, ["snapshots", -1, "position", 0], 10**9),
    "other scores": (STACK, ["validation"], arrays(lambda each: each | {"more": each["loss"]})),
    "'lr' of its history is int8": (STACK, ["history"], arrays(lambda each: each | {"lr": each["lr"].astype("i1")})),
    "holds 'x', which does not fit": (STACK, ["origin", "arrays"], arrays(lambda each: each | {"x": np.zeros(1)})),
    "layers' settings must be these: 3.p": (STACK, ["settings", "layer_settings", "0.forward"], 1),
    "no parameter of the model": (STACK, ["edits", 0, "settings", "frozen"], ["x"]),
    "no such units": (STACK, ["edits", 0, "settings", "silenced", "1"], [True]),
    "needs the options": (STACK, ["settings", "groups", 0, 1], {}),
    "no part called 'canary.run'": (STACK, ["model", "kind"], "canary.run"),
    "Linear cannot be a run's loss": (STACK, ["loss"], part("nn.Linear", in_features=10**6, out_features=10**6)),
    "more than 1,000 layers": (STACK, ["model"], part("nn.GPT", layers=1000, **TINY_GPT)),
    "scale_factor is 1e.06": (STACK, ["model", "layers", 1], part("nn.Upsample", scale_factor=10**6)),
    "eps is wrong": (STACK, ["model", "layers", 2, "arguments", "eps"], "x"),
    "needs a Student": (STACK, ["objective"], part("tasks.Distillation")),
    "carries its teacher": (STACK, ["experiment"], {"task": {"kind": "distillation"}}),
    "top_k is 1e.09": (DISTILLED, ["objective", "arguments", "top_k"], 10**9),
    "labels count up to": (IMAGES, ["data", "arrays"], arrays(lambda a: a | {"train/labels": a["train/labels"] << 30})),
    "do not match its rows": (TABLE, ["data", "features"], []),
    "do not fit together": (TEXT, ["data", "tokenizer", "bpe"], tokenizer(model={"vocab": {"a": 9}, "merges": []})),
    "a text of your own": (STACK, ["experiment", "data"], {"source": "own text"}),
    "cifar-10, which is not downloaded": (IMAGES, ["data", "built in"], ["cifar-10", 0.2, 0]),
    "mnist-full, which is not downloaded": (STACK, ["experiment", "data"], {"source": "mnist-full"}),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_run_file_with_valid_checksums_names_its_fault(cause):
    content = changed(*FAULTS[cause])
    with trials.sealed() as breaches, pytest.raises(gr.FileError, match=cause):
        gr.open_runs(content).runs[0].resume("numpy")
    assert not breaches


def test_a_run_file_cannot_ask_for_a_long_replay_or_much_memory():
    long = arrays(lambda columns: {name: np.resize(each, 200_000) for name, each in columns.items()})
    saved = gr.open_runs(changed(STACK, ["history"], long)).runs[0]
    assert (saved.tip, saved.resume("numpy").batch) == (200_000, 2)
    assert gr.open_runs(changed(STACK, ["batch"], 10**9)).runs[0].resume("numpy").batch == 5
    assert gr.open_runs(changed(STACK, ["snapshot budget"], 2**40)).runs[0].resume().timeline.budget == SNAPSHOT_BUDGET
    padding = {"strategy": {"Fixed": 1000}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "a"}
    padded = gr.open_runs(changed(TEXT, ["data", "tokenizer", "bpe"], tokenizer(padding=padding))).runs[0]
    assert len(padded.resume("numpy").data.tokenizer.encode("q")) == 1


def test_limits_count_unpacked_bytes():
    content = changed(STACK, ["history"], arrays(lambda table: {name: np.zeros(10**5) for name in table}))
    nbytes = gr.open_runs(content).nbytes
    assert len(content) < 10**5 and 4 * 8 * 10**5 < nbytes < 4 * 10**6
    assert gr.open_runs(content, most_bytes=nbytes).nbytes == nbytes
    for most in (nbytes - 1, 10**6):
        with pytest.raises(gr.FileError, match="too large: unpacked"):
            gr.open_runs(content, most_bytes=most)


def test_a_zip_that_could_not_be_stopped_in_time_is_not_opened():
    members = damage.members_of(samples.runs()[STACK])
    with pytest.raises(gr.FileError, match="only Deflate"):
        gr.open_runs(damage.zipped(members, zipfile.ZIP_BZIP2))
    with pytest.raises(gr.DataError, match="only Deflate"):
        read_bytes("images.zip", damage.zipped({"a/1.png": b""}, zipfile.ZIP_LZMA))
    with pytest.raises(gr.FileError, match="more than 10,000 parts"):
        gr.open_runs(b"PK\1\2" * 30_000)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a" + ".a" * 40_000 + " = 1", "more than 64 parts"),
        ("a = " + "[" * 40_000, "nested too deeply"),
        ("seed = 0x" + "f" * 5000, "endless number"),
        ('data.source = "C:\\data\\canary.csv"', "write a backslash twice"),
        ("data.source = '../canary.csv'", "data.source cannot be"),
        ("task = {kind = 'fine-tune', base = '/canary.toml'}", "task.base cannot be"),
        ("task = {kind = 'distillation', teacher = 'canary.gradiator'}", "task.teacher cannot be"),
        ("data = {source = 'spiral', samples = 1_000_000_000}", "samples must be"),
        ("data.source = 'cifar-10'", "not downloaded"),
        ("task = {kind = 'fine-tune', base = 'shakespeare'}", "not downloaded"),
        ("title = 'A'\nstages = [{title = 'B'}, {title = 'C', experiment.data.source = 'cifar-10'}]", "not downloaded"),
    ],
    ids=range(11),
)
def test_toml_from_a_browser_reaches_nothing(text, cause):
    with trials.sealed() as breaches, pytest.raises(gr.ExperimentError, match=f"^mine.toml: .*{cause}"):
        read_toml("mine.toml", text.encode())
    assert not breaches


def test_a_link_starts_no_download():
    link = base64.urlsafe_b64encode(zlib.compress(b'{"data": {"source": "shakespeare"}}')).decode()
    with trials.sealed() as breaches, pytest.raises(gr.DataError, match="not downloaded"):
        links.from_link(link)
    assert not breaches


@pytest.mark.parametrize(
    "endless",
    [
        "stages = [{title = 'A', train_to = 10_000_000}, {title = 'B', fork = {}}]",
        "stages = [{title = 'A'}, {title = 'B', fork = {}, rewind = 10_000_000}]",
        "stages = [{title = 'A'}, {title = 'B', experiment.task = {kind = 'noisy latents', first_batches = 10000000}}]",
    ],
    ids=range(3),
)
def test_a_lesson_gives_up_training_unwatched_at_its_deadline(endless):
    lesson = read_toml("a.toml", f"title = 'Long'\nexperiment.data.source = 'xor'\n{endless}".encode())
    with pytest.raises(gr.ExperimentError, match="batch 10,000,000, which takes too long"):
        playing.run_for(lesson, 1, {}, "numpy", deadline=time.perf_counter())


def test_a_long_text_is_encoded_in_stretches_to_the_same_tokens():
    text = "To be,  or not\n\n to be. " * 6000
    pairs = BytePairs.learnt_from([text[:500], "ab" * 5000], 300)
    assert pairs.encode(text) == pairs._inner.encode(text).ids and max(map(len, pairs.pieces)) <= 100
    assert pairs.decode(pairs.encode("ab" * 70_000)) == "ab" * 70_000
