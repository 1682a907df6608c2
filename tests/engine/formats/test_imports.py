"""GradiatorJS files and safetensors weights, whole and damaged."""

import contextlib
import io
import json

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import gradiator as gr
from gradiator import nn
from gradiator.formats import gradiatorjs
from gradiator.formats.imports import read_network

RANDOM = np.random.default_rng(0)
VISUALIZED = [
    {"id": "a", "type": "conv", "out_channels": 2, "kernel_size": 5, "stride": 1, "padding": 2, "activation": "relu"},
    {"id": "b", "type": "maxpool", "pool_size": 3, "stride": 3},
    {"id": "c", "type": "flatten"},
    {"id": "d", "type": "dense", "neurons": 10, "activation": "softmax"},
]
FLATTEN, POOL = {"layerType": "Flatten"}, {"layerType": "MaxPooling2D", "pool_size": 2, "stride": 2}


def numbers(count):
    return RANDOM.normal(size=count).round(3).tolist()


def dense(nin, nout, activation="softmax"):
    sizes = {"layerType": "Dense", "nin": nin, "nout": nout, "activation": activation}
    return sizes | {"weights": numbers(nin * nout), "biases": numbers(nout)}


CONV = {"layerType": "Conv2D", "in_channels": 2, "out_channels": 3, "kernel_size": 2, "stride": 1, "padding": 0}
CONV |= {"activation": "tanh", "kernels": numbers(24), "biases": numbers(3)}


def saved(*layers):
    return json.dumps({"modelType": "Sequential", "layers": layers}).encode()


def channels_last(layers, x):
    """What GradiatorJS computes."""
    for layer in layers:
        if layer["layerType"] == "Conv2D":
            patches = np.lib.stride_tricks.sliding_window_view(x, (2, 2), (1, 2))
            kernels = np.reshape(layer["kernels"], (3, 2, 2, 2))
            x = np.tanh(np.einsum("nhwcij,oijc->nhwo", patches, kernels) + layer["biases"])
        elif layer["layerType"] == "MaxPooling2D":
            x = np.lib.stride_tricks.sliding_window_view(x, (2, 2), (1, 2))[:, ::2, ::2].max((-1, -2))
        elif layer["layerType"] == "Flatten":
            x = x.reshape(len(x), -1)
        else:
            x = x @ np.reshape(layer["weights"], (layer["nin"], -1)) + layer["biases"]
    return x


@pytest.mark.parametrize("input_shape", [None, (2, 5, 7)])
@pytest.mark.parametrize(
    "layers",
    [
        [CONV, POOL, FLATTEN, dense(18, 6), dense(6, 2)],
        [POOL, FLATTEN, dense(12, 4), dense(4, 2)],
        [FLATTEN, dense(70, 2)],
        [CONV, FLATTEN],
    ],
)
def test_a_model_takes_channels_first_and_gives_the_same_outputs(layers, input_shape):
    images = RANDOM.normal(size=(3, 5, 7, 2))
    model = gr.load_model(io.BytesIO(saved(*layers)), input_shape=input_shape).to("numpy")
    np.testing.assert_allclose(model(images.transpose(0, 3, 1, 2)).numpy(), channels_last(layers, images), atol=3e-5)


def test_a_model_becomes_the_layers_and_weights_of_an_experiment():
    layers = [dense(784, 10)]
    run = read_network(saved(*layers)).start(gr.Experiment.load("mnist-cnn"), "numpy")
    images = run.data.validation["inputs"][:4]
    assert [layer.kind for layer in run.experiment.layers] == ["flatten", "dense"]
    np.testing.assert_allclose(run.predict(images), channels_last(layers, images.reshape(4, -1) / 255), atol=1e-4)
    with pytest.raises(gr.ShapeError, match="weights for 784 inputs"):
        read_network(saved(*layers)).start(gr.Experiment.load("spiral"))


def test_a_network_without_weights_is_sized_for_its_input(tmp_path):
    (tmp_path / "network.json").write_text(json.dumps(VISUALIZED), "utf-8-sig")
    assert gr.load_model(tmp_path / "network.json")[4].weight.shape == (10, 2 * 9 * 9)
    assert gr.load_model(tmp_path / "network.json", input_shape=(3, 6, 9))[4].weight.shape == (10, 2 * 2 * 3)
    with pytest.raises(gr.ShapeError, match="limit"):
        gr.load_model(tmp_path / "network.json", input_shape=(3, 9000, 9000))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"{", "nor valid JSON"),
        (b"[" * 5000, "nor valid JSON"),
        (b"[]," * 20_000, "the limit"),
        (b"PK\3\4", "torch.save"),
        (b'{"modelType": "Graph"}', "Sequential"),
        (saved(), "0 layers"),
        (saved(dense(2, 2, "t")), "minified"),
        (saved(dense(2, 2) | {"nin": 10**9}), "2,000,000,000 numbers .* but has 4"),
        (saved(dense(2, 2) | {"biases": [0, None]}), "diverged"),
        (saved(dense(2, 2) | {"biases": [0, "1"]}), "finite numbers, not '1'"),
        (saved(dense(2, 3), dense(6, 1)), "layer 2 takes 6 inputs"),
        (saved(CONV, dense(3, 1)), "needs a Flatten"),
        (saved(FLATTEN, POOL), "needs an image"),
        (saved({"layerType": "LSTM"}), "layer 1: layerType cannot be 'LSTM'"),
        (safetensors.numpy.save({"a": np.ones(1)}), "no layers"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(content, words):
    with pytest.raises(gr.FileError, match=f"^mine .*{words}"):
        gr.load_model(content, name="mine")


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(gradiatorjs.MOST_BYTES + 1)
    with pytest.raises(gr.FileError, match="too large"):
        gr.load_model(tmp_path / "huge.json")


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "relu", "Dense", "conv", 10**400]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "layers"]), inner),
    max_leaves=4,
)


@settings(max_examples=150)
@given(st.data(), st.booleans(), ANYTHING)
def test_any_value_in_any_field_gives_a_model_or_a_clear_error(data, has_weights, value):
    layers = [dict(each) for each in ([CONV, POOL, FLATTEN, dense(18, 2)] if has_weights else VISUALIZED)]
    layer = data.draw(st.sampled_from(layers))
    layer[data.draw(st.sampled_from(sorted(layer)))] = value
    with contextlib.suppress(gr.FileError, gr.ShapeError):
        model = gr.load_model(saved(*layers) if has_weights else json.dumps(layers).encode())
        assert all(np.isfinite(each).all() for each in model.state_dict().values())


def as_type(dtype, content):
    header = {"weight": {"dtype": dtype, "shape": [1, 2], "data_offsets": [0, len(content)]}}
    text = json.dumps(header).encode().ljust(128)  # so that it starts with the same byte as a pickle
    return len(text).to_bytes(8, "little") + text + content


@pytest.mark.parametrize(
    "content",
    [
        as_type("F16", np.array([1.5, -3], "<f2").tobytes()),
        as_type("F64", np.array([1.5, -3], "<f8").tobytes()),
        as_type("BF16", bytes.fromhex("c03f40c0")),
    ],
    ids=["float16", "float64", "bfloat16"],
)
def test_weights_of_any_precision_load(content):
    assert gr.load_model(content, nn.Linear(2, 1, bias=False)).weight.numpy().tolist() == [[1.5, -3]]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"weight": np.ones((2, 3))}, r"weight has shape \(2, 3\) in the file and \(3, 2\) in the model.*transposing"),
        ({"extra": np.ones(1)}, "not in the model: 'extra'"),
        ({"weight": None}, "missing from the file: 'weight'"),
        ({"bias": np.full(3, 1e300)}, "bias holds NaN, infinity or a number that float32 cannot hold"),
    ],
)
def test_weights_that_do_not_fit_change_nothing(changes, words):
    model = nn.Linear(2, 3)
    before = model.state_dict()
    arrays = {"weight": np.ones((3, 2)), "bias": np.ones(3)} | changes
    with pytest.raises(gr.FileError, match=words):
        gr.load_model(safetensors.numpy.save({name: each for name, each in arrays.items() if each is not None}), model)
    np.testing.assert_equal(model.state_dict(), before)


def test_a_shared_weight_needs_only_one_name_but_cannot_have_two_values():
    model, arrays = nn.GPT(5, 4, 1, 1, 4), nn.GPT(5, 4, 1, 1, 4).state_dict()
    tokens = arrays.pop("tokens.weight")
    np.testing.assert_equal(gr.load_model(safetensors.numpy.save(arrays), model).tokens.weight.numpy(), tokens)
    with pytest.raises(gr.FileError, match="one weight in the model"):
        gr.load_model(safetensors.numpy.save(arrays | {"tokens.weight": tokens + 1}), model)


@settings(max_examples=150)
@given(st.integers(0, 170), st.binary(max_size=4), st.integers(0, 4))
def test_damaged_safetensors_give_finite_weights_or_a_clear_error(place, inserted, removed):
    content = safetensors.numpy.save({"weight": np.ones((3, 2), "f4"), "bias": np.ones(3, "f4")})
    model = nn.Linear(2, 3)
    with contextlib.suppress(gr.FileError):
        gr.load_model(content[:place] + inserted + content[place + removed :], model)
    assert np.isfinite(model.weight.numpy()).all() and model.bias.shape == (3,)
