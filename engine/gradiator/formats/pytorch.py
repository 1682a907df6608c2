"""A PyTorch script that rebuilds a run and trains it again, and the arrays that it reads.

Only our own words and checked numbers go into the script. No title, class name or file name does.
"""

from __future__ import annotations

import copy
import inspect
import io
import math
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from gradiator import nn
from gradiator.formats.weights import state_dict
from gradiator.graph import BYTE
from gradiator.optim.optimizers import OPTIMIZERS
from gradiator.optim.schedules import SCHEDULES
from gradiator.training.files import parts
from gradiator.training.files.errors import FileError
from gradiator.training.objectives import BINARY, CROSS_ENTROPY, Supervised
from gradiator.training.run import Run
from gradiator.training.run.record import USUAL_EPOCHS
from gradiator.training.state import Settings, State
from gradiator.training.step import predict
from gradiator.training.tasks.autoencoder import Autoencoder, Reconstruction
from gradiator.training.tasks.distillation import Distillation, Student
from gradiator.training.tasks.noisy_latents import Denoiser, Denoising, LatentModel, NoisyLatents
from gradiator.training.tasks.triplet import Triplet

# Layers whose name and arguments are the same in PyTorch.
TWINS = (
    nn.Linear, nn.Conv2d, nn.MaxPool2d, nn.AvgPool2d, nn.Upsample, nn.Flatten, nn.Dropout, nn.Identity, nn.Embedding,
    nn.BatchNorm1d, nn.BatchNorm2d, nn.LayerNorm, nn.RMSNorm, nn.ReLU, nn.LeakyReLU, nn.Sigmoid, nn.Tanh, nn.GELU,
    nn.SiLU, nn.Softplus, nn.Softmax, nn.LogSoftmax,
)  # fmt: skip
WORDS = ("none", "tanh", "same", "valid", "nearest")  # all the text that their arguments can be
SQUASHES = {CROSS_ENTROPY: (nn.Sigmoid, nn.Softmax, nn.LogSoftmax), BINARY: (nn.Sigmoid,)}  # part of the loss
# These have twins in the templates.
HOLDERS = (Autoencoder, LatentModel, Student)  # each is made from its children
OBJECTIVES = (Distillation, Triplet, Reconstruction, NoisyLatents, Denoising)

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FunctionLoader(lambda name: (files("gradiator.formats") / "templates" / name).read_text("utf-8")),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def script(run: Run) -> bytes:
    with run.recipe.lock:
        model, settings = copy.deepcopy(run.recipe.model), _start(run).settings
    run.recipe.write({}, settings, model)  # the dropout rates as they were then
    if settings.schedule is not None and type(settings.schedule) not in SCHEDULES.values():
        raise _refusal("its schedule is your own code")
    gpts = [each for each in model.modules() if type(each) is nn.GPT]
    if any(parts.describe(each) != parts.describe(gpts[0]) for each in gpts):
        raise _refusal("it holds GPTs of different sizes")
    planned = run.experiment.total_batches() if run.experiment else run.batches_until_epoch(USUAL_EPOCHS)
    text = _TEMPLATES.get_template("script.py.jinja").render(
        literal=_literal,
        model=_layer(model),
        gpt=gpts[0] if gpts else None,
        kinds={type(each).__name__ for each in model.modules() if type(each) in (nn.GPT, nn.LoRA, *HOLDERS)},
        pixels=run.data.train["inputs"].dtype == BYTE,
        validates=run.data.size("validation") > 0,
        settings=settings,
        batches=run.tip or planned,
        schedule=type(settings.schedule).__name__,
        left_out=_left_out(run, settings),
        **_objective(run, model),
        **_optimizer(run, settings),
    )
    return text.encode()


def arrays(run: Run) -> bytes:
    content = io.BytesIO()
    states = {"start": _start(run), "trained": run.snapshot()}
    weights = {f"{when}/{name}": each for when in states for name, each in state_dict(run, states[when]).items()}
    np.savez_compressed(content, **run.data.arrays(), **weights)  # type: ignore[arg-type]
    return content.getvalue()


def _start(run: Run) -> State:
    return run.timeline.edited(run.timeline.origin)


def _layer(layer: nn.Module) -> str:
    if type(layer) in (nn.Sequential, *HOLDERS):
        return _call("nn." * (type(layer) is nn.Sequential) + type(layer).__name__, map(_layer, layer.children()))
    if type(layer) is nn.GPT:
        return "GPT()"
    if type(layer) is Denoiser:
        return f"Denoiser{_literal([layer.size, layer.hidden])}"
    if type(layer) is nn.LoRA:
        linear = [name for name, each in layer.base.named_modules() if type(each) is nn.Linear]
        options = {"rank": layer.rank, "alpha": layer.alpha, "adapted": [*map(linear.index, layer.adapters)]}
        return _call("LoRA", [_layer(layer.base), *(f"{name}={_literal(each)}" for name, each in options.items())])
    if type(layer) not in TWINS or "forward" in vars(layer):
        raise _refusal(f"PyTorch has no layer like {type(layer).__name__}")
    declared, written = inspect.signature(type(layer)).parameters, []
    for name, value in parts.describe(layer)["arguments"].items():
        if declared[name].default is inspect.Parameter.empty and declared[name].kind != inspect.Parameter.KEYWORD_ONLY:
            written.append(_literal(value))
        elif name == "dim" or (name != "init" and value != declared[name].default):  # PyTorch has no default dim
            written.append(f"{name}={_literal(value)}")
    return f"nn.{type(layer).__name__}({', '.join(written)})"


def _call(name: str, arguments: Iterable[str]) -> str:
    lines = "".join(f"\n{each}," for each in arguments).replace("\n", "\n    ")
    return f"{name}({lines}\n)"


def _objective(run: Run, model: nn.Module) -> dict[str, Any]:
    objective = run.recipe.objective
    if type(objective) in OBJECTIVES:
        return {"task": type(objective).__name__, "objective": objective}
    if type(objective) is not Supervised or not isinstance(objective.loss, str | None):
        raise _refusal(f"its loss, {run.loss_name}, is your own code")
    last = model[-1] if isinstance(model, nn.Sequential) else None
    return {
        "task": "Supervised",
        "loss": objective.name,
        "from_logits": type(last) in SQUASHES.get(objective.name, ()),
        "label_each": run.data.train["labels"][0].size < run.look(predict, [0])["outputs"].size,
    }


def _optimizer(run: Run, settings: Settings) -> dict[str, Any]:
    kind, weights = type(settings.optimizer), list(dict(run.recipe.model.named_parameters()))
    if kind not in OPTIMIZERS.values():
        raise _refusal(f"its optimizer, {kind.__name__}, is your own code")
    if len(settings.groups) > 1:
        raise _refusal("its optimizer has several groups of parameters")
    options, declared = dict(settings.groups[0].options), inspect.signature(kind).parameters
    learning = [number for number, name in enumerate(weights) if name in settings.trainable]
    spares_vectors = not options.pop("decay_vectors") and options["weight_decay"]
    changed = [
        name for name in declared if name in options and (name == "lr" or options[name] != declared[name].default)
    ]
    return {
        "optimizer": kind.__name__,
        "options": ", ".join(f"{name}={_literal(options[name])}" for name in changed),
        "spares_vectors": spares_vectors,
        "learning": learning if len(learning) < len(weights) else None,
    }


def _left_out(run: Run, settings: Settings) -> list[str]:
    features = {
        "the edits made during training": any(edit.batch for edit in run.edits),
        "silenced units": any(any(flags) for each in (settings, run.settings) for flags in each.silenced.values()),
        "float16 and loss scaling": settings.precision != "float32" or settings.loss_scale is not None,
        "layers kept in eval mode": bool(run.recipe.layers_in_eval_mode) and type(run.model) not in HOLDERS,
    }
    return [name for name, is_used in features.items() if is_used]


def _literal(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_literal, value))}{',' * (len(value) == 1)})"
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) is str and value in WORDS:
        return f'"{value}"'
    if value is None or (type(value) in (bool, int, float) and math.isfinite(value)):
        return repr(value)
    raise _refusal(f"one of its settings is {value!r}, where a number belongs")


def _refusal(cause: str) -> FileError:
    return FileError(f"This run cannot be written as a PyTorch script: {cause}. Export it as .onnx or .safetensors.")
