"""Sound files of every kind, small but with as many features as possible, for the fuzzer to spoil."""

from __future__ import annotations

import functools
import io
import json
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy as np
import safetensors.numpy
import tomli_w

import gradiator as gr
from gradiator import nn, optim
from gradiator.data.loading import read_bytes
from gradiator.training.presets import PRESETS
from gradiator_app.lessons import SHIPPED

FEW = {"source": "moons", "samples": 20, "noise": 0.1, "validation": 0.2}
STACK = [{"kind": "dense", "units": 3}, {"kind": "batch norm"}, {"kind": "dropout", "p": 0.1}]
STACK += [{"kind": "dense", "units": "auto", "activation": "none"}]
GPT = {"kind": "language model", "layers": 1, "heads": 2, "width": 4}
EXPERIMENTS = {
    "stack": {"data": FEW, "layers": STACK, "batch_size": 6, "schedule": {"kind": "cosine", "warmup": 2}},
    "points": {
        "data": {"source": "points", "validation": 0, "points": [[0, 0, 0], [0, 1, 1]], "class_names": ["a", "b"]},
        "layers": [{"kind": "dense", "units": 1, "activation": "sigmoid"}],
        "weights": {"0.weight": [[0.5, -1]]},
        "optimizer": {"kind": "SGD", "momentum": 0.9, "clip": 1},
        "loss": "mse",
        "loss_scale": "dynamic",
    },
    "triplet": {"data": FEW, "layers": STACK, "task": {"kind": "triplet", "size": 2}},
    "latents": {"data": FEW, "layers": STACK, "task": {"kind": "noisy latents", "hidden": 2, "first_batches": 2}},
    "text": {"data": {"source": "own text", "context": 4, "tokenizer": "bpe", "vocab_size": 260}, "task": GPT},
}
LESSON = {
    "title": "Every field",
    "views": ["Network", "Compare"],
    "controls": ["Play"],
    "experiment": EXPERIMENTS["stack"],
    "stages": [
        {"title": "Train", "question": "Why?", "train_to": 4, "stop_when": {"watch": "validation loss", "rises": 2}},
        {"title": "Dead", "train_to": 6, "stop_when": {"watch": "dead", "layer": "1", "above": 0.9}, "view": "Network"},
        {"title": "Fork", "rewind": 2, "fork": {"lr": 0.1, "freeze": ["0"], "silence": {"1": [0]}, "dropout": 0.5}},
        {"title": "Set", "fork": {"set_weight": ["0.bias", 0, 1], "weights": {"0.bias": [1, 2, 3]}}, "train_to": 8},
        {"title": "Swap", "fork": {"optimizer": "SGD", "momentum": 0.5, "batch_size": 3, "reinitialize": 0}},
        {"title": "Anew", "experiment": EXPERIMENTS["latents"], "run": "Latents", "train_to": 2},
    ],
}


def small_model() -> nn.Module:
    return nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.ReLU(), nn.Linear(3, 2))


@functools.cache
def runs() -> list[bytes]:
    gr.manual_seed(0)
    text, pairs, table = (gr.Experiment.from_dict(EXPERIMENTS[name]) for name in ("text", "text", "stack"))
    text.take_data(read_bytes("a.txt", b"to be or not to be, " * 3))
    pairs.take_data(read_bytes("a.jsonl", b'{"prompt": "1+1", "completion": "2"}\n' * 6))
    pairs.data.change("tokenizer", "characters")
    table.take_data(read_bytes("a.csv", b"size,town,price\n" + b"1,a,2.5\n2,b,3.5\n3,a,4.5\n" * 4))
    made = [gr.Experiment.from_dict(EXPERIMENTS[name]) for name in ("stack", "points", "triplet", "latents")]
    every = [each.start("numpy") for each in (*made, text, pairs, table)]

    images = gr.Dataset(np.random.RandomState(0).randint(0, 255, (10, 1, 4, 4), np.uint8), np.arange(10) % 2)
    front = [nn.Conv2d(1, 2, 3, padding=1), nn.MaxPool2d(2), nn.Upsample(scale_factor=2), nn.Flatten()]
    teacher = nn.Sequential(*front, nn.LayerNorm(32), nn.GELU(), nn.Linear(32, 2))
    for model, options in (
        (nn.LoRA(teacher, 1), {"loss": nn.CrossEntropyLoss(label_smoothing=0.1), "schedule": optim.Step(2)}),
        (
            gr.tasks.Student(nn.Sequential(nn.Flatten(), nn.Linear(16, 2)), teacher),
            {"objective": gr.tasks.Distillation()},
        ),
    ):
        every.append(gr.Run(model, images, optim.RMSprop(model.parameters()), 4, device="numpy", **options))

    every[0].step(2)
    every[0].edit(lr=0.1, silence={"1": 0}, reinitialize="0", freeze="2")
    every[0].break_when("validation loss", rises=2)
    every[0].tags = {"plan": {"epochs": 9, "batches": None, "speed": 5}, "answers": {"lesson": "A", "questions": []}}
    for run in every:
        run.step(3)
        run.seek(2)
    return [_saved(run) for run in (every[0], *every)]


def _saved(run: gr.Run) -> bytes:
    gr.save_runs(file := io.BytesIO(), [run], author="A student")
    return file.getvalue()


@functools.cache
def experiments() -> list[bytes]:
    presets = [(files("gradiator.training.presets") / f"{name}.toml").read_bytes() for name in PRESETS]
    return presets + [tomli_w.dumps(each).encode() for each in EXPERIMENTS.values()] * 3


@functools.cache
def links() -> list[bytes]:
    return [json.dumps(gr.Experiment.read(each, "link").to_dict()).encode() for each in experiments()]


@functools.cache
def lessons() -> list[bytes]:
    shipped = [(files("gradiator_app.lessons") / f"{name}.toml").read_bytes() for name in SHIPPED]
    return shipped + [tomli_w.dumps(LESSON).encode()] * 24


def weights() -> list[bytes]:
    gr.manual_seed(0)
    return [safetensors.numpy.save(small_model().state_dict())]


@functools.cache
def adapters(suffix: str) -> list[bytes]:
    gr.manual_seed(0)
    with tempfile.TemporaryDirectory() as folder:
        gr.save_adapters(nn.LoRA(small_model(), 2), path := Path(folder, f"adapters{suffix}"))
        return [path.read_bytes()]


def networks() -> list[bytes]:
    window = {"kernel_size": 2, "stride": 2, "padding": 0, "out_channels": 1, "activation": "relu"}
    pool, dense = {"pool_size": 7, "stride": 7}, {"nin": 4, "nout": 10, "weights": [0.1] * 40, "biases": [0] * 10}
    layers = [
        {"layerType": "Conv2D", **window, "in_channels": 1, "kernels": [1, 2, 3, 4], "biases": [0]},
        {"layerType": "MaxPooling2D", **pool},
        {"layerType": "Flatten"},
        {"layerType": "Dense", **dense, "activation": "softmax"},
    ]
    drawn = [{"type": "conv", **window}, {"type": "maxpool", **pool}, {"type": "flatten"}]
    drawn.append({"type": "dense", "neurons": 10})
    return [json.dumps(each).encode() for each in ({"modelType": "Sequential", "layers": layers}, drawn)]
