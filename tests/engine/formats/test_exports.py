"""Exports load elsewhere. scripts/check_pytorch_export.py runs the scripts, which takes PyTorch."""

import ast
import builtins
import csv
import io
import symtable
import zipfile

import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.numpy

import gradiator as gr
from gradiator import nn, optim
from gradiator.formats.exports import exported
from gradiator.formats.tables import to_csv, to_toml
from gradiator.training.presets import PRESETS

RANDOM = np.random.default_rng(0)
ROWS, IMAGES = RANDOM.normal(size=(24, 6)), RANDOM.integers(256, size=(24, 2, 9, 9), dtype=np.uint8)
LABELS, TOKENS = np.arange(24) % 3, RANDOM.integers(7, size=(24, 5))


def trained(model, inputs=ROWS, labels=LABELS, **options):
    run = gr.Run(model, gr.Dataset(inputs, labels), optim.Adam(model.parameters(), 0.01), 8, device="numpy", **options)
    run.step(4)
    return run


def mlp():
    return nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.GELU(), nn.Dropout(0.3), nn.Linear(8, 3))


def cnn():
    features = [nn.Conv2d(2, 4, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Upsample(scale_factor=2)]
    features += [nn.Conv2d(4, 4, 3, padding="same", groups=2), nn.Conv2d(4, 2, 2, dilation=2), nn.AvgPool2d(3, 2, 1)]
    return nn.Sequential(*features, nn.Flatten(), nn.Linear(18, 3), nn.Softmax())


class Own(nn.Module):
    def __init__(self, function):
        self.layer, self.function = nn.Linear(6, 6), function

    def forward(self, x):
        return self.function(self.layer(x))


def run_in_onnx_runtime(run, inputs):
    content = exported(run, ".onnx")
    onnx.checker.check_model(content, full_check=True)
    session = onnxruntime.InferenceSession(content)
    for size in (1, 2, 7):
        rows = run.data.prepare(inputs[:size])
        (outputs,) = session.run(None, {"inputs": rows.astype(np.int64) if rows.dtype == np.int32 else rows})
        np.testing.assert_allclose(outputs, run.predict(inputs[:size]), atol=1e-5, rtol=0, strict=True)


@pytest.mark.parametrize(
    ("make", "inputs", "labels"),
    [
        (mlp, ROWS, LABELS),
        (cnn, IMAGES, LABELS),
        (lambda: nn.GPT(7, 5, 2, 2, 8, bias=True, dropout=0.1), TOKENS, TOKENS),
        (lambda: nn.LoRA(nn.GPT(7, 5, 1, 2, 8, positions="rotary", norm="rms")), TOKENS, TOKENS),
    ],
    ids=["mlp", "cnn", "gpt", "rotary gpt with lora"],
)
def test_onnx_runtime_gives_our_outputs_for_any_batch(make, inputs, labels):
    gr.manual_seed(0)
    run_in_onnx_runtime(trained(make(), inputs, labels), inputs)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x - x.mean(0) + gr.zeros(len(x), 6) + gr.Val(np.ones((len(x), 6))) * gr.batch_number(),
        lambda x: x + x[gr.arange(len(x)), x.argmax(1)][:, None] + x[np.arange(len(x)), 0][:, None] + x.max(1, True)[0],
        lambda x: gr.cat([x[:, ::-2], x[:, 1:2].expand(-1, 3)], 1) + x[-1] + x.amin(1, keepdim=True),
        lambda x: x.softplus() + x.sin() * x.cos() + x.abs() ** 1.5 + (x * 9).long() // 4 + x.leaky_relu() + x.silu(),
        lambda x: x * gr.where(x > 0, x.isfinite() & (x != 1), x.isnan() | ~(x <= -1)) + x.log_softmax(1),
    ],
    ids=["constants of the batch", "indexing", "slicing", "arithmetic", "logic"],
)
def test_onnx_follows_a_model_of_ones_own(function):
    gr.manual_seed(0)
    run_in_onnx_runtime(trained(Own(function)), ROWS)


def test_onnx_holds_the_present_batch_and_silenced_units():
    run = trained(mlp())
    run.seek(2)
    run_in_onnx_runtime(run.fork(silence={"2": [0, 3]}), ROWS)


def test_onnx_refuses_what_it_would_get_wrong_at_another_batch_size():
    with pytest.raises(gr.FileError, match="constant out from the batch size"):
        exported(trained(Own(lambda x: x / len(x) ** 0.5)), ".onnx")


def test_safetensors_hold_the_state_dict(tmp_path):
    for run in (trained(mlp()), trained(nn.GPT(7, 5, 1, 2, 8), TOKENS, TOKENS)):
        (path,) = gr.export(run, tmp_path / "model.SAFETENSORS")
        arrays = safetensors.numpy.load_file(path)
        np.testing.assert_equal(arrays, run.model.state_dict())
        assert {each.dtype.name for each in arrays.values()} <= {"float32", "int64"}


@pytest.mark.parametrize("preset", PRESETS)
def test_toml_gives_the_experiment_back(preset, tmp_path):
    experiment = gr.Experiment.load(preset)
    experiment.description = 'A "quote",\n[table] \\ é'
    (tmp_path / "again.toml").write_bytes(to_toml(experiment))
    assert gr.Experiment.load(tmp_path / "again.toml").to_dict() == experiment.to_dict()


def test_csv_holds_the_history_and_keeps_text_as_text():
    run = trained(mlp(), name="=1+1", metrics={"@low": lambda outputs, _: outputs.amin() - 9}, validate_every=2)
    gr.export(run, file := io.BytesIO(), ".csv")
    rows = list(csv.DictReader(io.StringIO(file.getvalue().decode("utf-8-sig"))))
    assert [row["run"] for row in rows] == ["'=1+1"] * 5
    assert [np.float32(row["'@low"]) for row in rows[:4]] == list(run.history["@low"])
    assert (rows[4]["loss"], rows[3]["validation loss"]) == ("", "")
    assert float(rows[4]["validation loss"]) == pytest.approx(run.evaluate()["loss"])
    assert to_csv([["a;=b", "\t-c", "1-2", -1, "é"]]).decode("utf-8-sig") == "a;'=b,'\t'-c,'1-2,-1,é\r\n"


@pytest.mark.parametrize("preset", ["addition", "distill", "triplet", "autoencoder", "noisy-latents"])
def test_each_task_has_a_script_that_defines_every_name_it_uses(preset):
    experiment = gr.Experiment.load(preset)
    first = experiment.prerequisite()
    text = exported(experiment.start("numpy", first and first.start("numpy")), ".py").decode()
    module = symtable.symtable(text, preset, "exec")
    defined = {each.get_name() for each in module.get_symbols() if each.is_assigned() or each.is_imported()}
    scopes = [module]
    for scope in scopes:
        scopes += scope.get_children()
    used = {each.get_name() for scope in scopes for each in scope.get_symbols() if each.is_global()}
    assert used - defined - set(dir(builtins)) == {"__file__"}


def test_the_script_comes_with_its_arrays_and_without_anyones_text(tmp_path):
    run = trained(mlp(), name='"""\nSURPRISE', clip=1.0, schedule=optim.Cosine(10, warmup=2))
    script, arrays = gr.export(run, tmp_path / "SURPRISE.py")
    text = script.read_text("utf-8")
    assert ast.parse(text) and "SURPRISE" not in text and "    nn.Dropout(p=0.3),\n" in text
    with np.load(arrays) as stored:
        np.testing.assert_equal(stored["train/inputs"], run.data.train["inputs"])
        np.testing.assert_equal(stored["trained/0.weight"], run.model[0].weight.numpy())
        np.testing.assert_equal(stored["start/0.weight"], run.timeline.origin.weights["0.weight"])
    assert zipfile.ZipFile(io.BytesIO(exported(run, ".zip"))).read("train.py") == script.read_bytes()
    run.model[2].approximate = "SURPRISE"
    with pytest.raises(gr.FileError, match="where a number belongs"):
        exported(run, ".py")


@pytest.mark.parametrize(
    ("name", "words"),
    [("a.py", "no layer like Own"), ("a.toml", "built in Python"), ("a.pt", "Choose one of: .safetensors")],
)
def test_a_refused_export_leaves_the_old_file(name, words, tmp_path):
    (tmp_path / name).write_text("old")
    with pytest.raises(gr.FileError, match=words):
        gr.export(trained(Own(lambda x: x)), tmp_path / name)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [(name, "old")]
