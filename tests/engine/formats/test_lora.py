"""LoRA's arithmetic, and its adapters as files."""

import base64
import json

import numpy as np
import pytest

import gradiator as gr
from gradiator import nn
from tests.engine.cases import GPT_SIZE, GPT_TOKENS, normal


def manifest(**changes):
    """For the layer "0" from 2 inputs to 3 outputs."""
    b = base64.b64encode(np.array([1, 0, -1], "<f4").tobytes()).decode()
    tensors = [
        {"name": "0.lora_A", "shape": [2, 1], "dtype": "f32", "data": [1, 2]},
        {"name": "0.lora_B", "shape": [1, 3], "dtype": "f32", "base64": b},
    ]
    return json.dumps({"rank": 1, "alpha": 0.5, "tensors": tensors, **changes})


def test_it_starts_as_its_base_and_spares_tied_weights():
    base = nn.GPT(**GPT_SIZE)
    model = nn.LoRA(base)
    np.testing.assert_array_equal(model(GPT_TOKENS).numpy(), base(GPT_TOKENS).numpy())
    assert len(model.adapters) == 8 and all(each.requires_grad for each in base.parameters())
    with pytest.raises(ValueError, match="no Linear layer called 'head'"):
        nn.LoRA(base, targets=["head"])


@pytest.mark.parametrize("name", ["a.safetensors", "my adapters.json"])
def test_a_round_trip(tmp_path, name):
    base = nn.GPT(**GPT_SIZE)
    model = nn.LoRA(base, 2, 3, ["qkv", "1.mlp.0"])
    for adapter in model.adapters.values():
        adapter.lora_b.assign(normal(*adapter.lora_b.shape))
    gr.save_adapters(model, tmp_path / name)
    loaded = gr.load_adapters(base, tmp_path / name)
    assert list(loaded.adapters) == ["blocks.0.attention.qkv", "blocks.1.attention.qkv", "blocks.1.mlp.0"]
    np.testing.assert_array_equal(loaded(GPT_TOKENS).numpy(), model(GPT_TOKENS).numpy())
    assert (loaded(GPT_TOKENS).numpy() != base(GPT_TOKENS).numpy()).all()
    with pytest.raises(gr.FileError, match=r"qkv.lora_a is \(8, 2\) in the file and \(16, 2\) in the model"):
        gr.load_adapters(nn.GPT(**GPT_SIZE | {"width": 16}), tmp_path / name)


def test_a_manifest_from_elsewhere_is_read_and_written_again(tmp_path):
    (path := tmp_path / "a.json").write_text(manifest())
    model = gr.load_adapters(nn.Sequential(nn.Linear(2, 3, init="zeros")), path)
    for each in (model, model.merged()):
        assert each(np.array([[10.0, 1]])).tolist() == [[6, 0, -6]]
    gr.save_adapters(model, path, base_name="tiny")
    written = json.loads(path.read_text())
    assert (written["baseModel"], written["weightsSize"], written["targetModules"]) == ("tiny", 20, ["0"])
    assert [each["shape"] for each in written["tensors"]] == [[2, 1], [1, 3]]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.json", manifest(rank=10**9), "rank 1000000000"),
        ("a.json", manifest(tensors=[]), "needs tensors"),
        ("a.json", manifest().replace("[1, 2]", "[1, NaN]"), "finite"),
        ("a.json", manifest().replace("0.lora_B", "5.lora_B"), "no Linear layer called '5'"),
        ("a.json", manifest().replace("f32", "f16"), "only f32"),
        ("a.json", "{}", "lacks 'tensors'"),
        ("a.safetensors", "nonsense", "does not hold LoRA adapters"),
        ("a.bin", "", "must end in"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_explained(tmp_path, name, content, words):
    (tmp_path / name).write_text(content)
    with pytest.raises(gr.FileError, match=words):
        gr.load_adapters(nn.Sequential(nn.Linear(2, 3)), tmp_path / name)
