"""Record what PyTorch computes for tests/engine/cases.py, so that the tests need no PyTorch.

Run from the repository's root, in any Python that has torch and NumPy:  python -m scripts.record_pytorch
"""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from scripts.pytorch_gpt import GPT
from tests.engine import cases

PYTORCH = SimpleNamespace(
    F=torch.nn.functional,
    apply=torch.func.functional_call,
    clip_grad_norm_=torch.nn.utils.clip_grad_norm_,
    **{name: getattr(torch, name) for name in ("nn", "optim", "cat", "stack", "where", "maximum", "minimum", "tensor")},
)


def record_op(case: cases.Case) -> dict[str, torch.Tensor]:
    inputs = [torch.tensor(array, requires_grad=array.dtype.kind == "f") for array in case.arrays]
    value = case.function(PYTORCH, *inputs)
    if value.requires_grad:
        value.backward(torch.tensor(np.random.RandomState(1).standard_normal(value.shape), dtype=torch.float32))
    return {"value": value, **{str(place): each.grad for place, each in enumerate(inputs) if each.grad is not None}}


def record_training(training: cases.Training) -> dict[str, torch.Tensor]:
    model, optimizer = training.start(PYTORCH)
    losses = training.by_hand(PYTORCH, model, optimizer)
    predictions = model.eval()(torch.tensor(training.data()[0][:4]))
    return {"losses": torch.tensor(losses, dtype=torch.float32), "predictions": predictions, **model.state_dict()}


def record_gpt(options: dict[str, object]) -> dict[str, torch.Tensor]:
    model = GPT(**cases.GPT_SIZE, **options)
    model.load_state_dict({name: torch.tensor(each) for name, each in cases.gpt_weights(model).items()}, strict=False)
    scores = model(torch.tensor(cases.GPT_TOKENS))
    loss = torch.nn.functional.cross_entropy(scores.mT, torch.tensor(cases.GPT_LABELS))
    loss.backward()
    return {"loss": loss, "scores": scores, **{name: each.grad for name, each in model.named_parameters()}}


def record_walk(training: cases.Training) -> dict[str, torch.Tensor]:
    """The first batch, taken apart: each layer's output, every gradient, and the weights after the update."""
    model, optimizer = training.start(PYTORCH)
    value, labels = (torch.tensor(column[: training.BATCH_SIZE]) for column in training.data())
    outputs = {}
    for name, layer in model.named_children():
        value = outputs[name] = layer(value)
        value.retain_grad()
    loss = PYTORCH.F.cross_entropy(value, labels)
    loss.backward()
    optimizer.step()
    weights = dict(model.named_parameters())
    return {
        "value loss": loss,
        **{f"value {name}": each for name, each in outputs.items()},
        **{f"grad {name}": each.grad for name, each in (outputs | weights).items()},
        **{f"after {name}": each for name, each in weights.items()},
    }


def main() -> None:
    results = {f"op {name}": record_op(case) for name, case in cases.OPS.items()}
    results |= {f"training {name}": record_training(training) for name, training in cases.TRAININGS.items()}
    results |= {f"gpt {name}": record_gpt(options) for name, options in cases.GPTS.items()}
    results |= {f"walk {name}": record_walk(cases.TRAININGS[name]) for name in ("MLP", "CNN")}
    lines = [f'"version": "{torch.__version__}"']
    for name, tensors in results.items():
        # Nine digits are enough to name any float32.
        plain = json.loads(json.dumps({key: each.tolist() for key, each in tensors.items()}), parse_float=_shortened)
        lines.append(f"{json.dumps(name)}: {json.dumps(plain, separators=(',', ':'))}")
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    Path(cases.__file__).with_name("pytorch.json").write_text(text, encoding="utf-8", newline="\n")


def _shortened(number: str) -> float:
    return float(f"{float(number):.9g}")


if __name__ == "__main__":
    main()
