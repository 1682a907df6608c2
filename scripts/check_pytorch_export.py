"""Check the exported PyTorch scripts and safetensors against Gradiator's own outputs and training.

Usage: python scripts/check_pytorch_export.py PYTHON [CASE...], where PYTHON has torch and safetensors.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import gradiator as gr

BATCHES, OUTPUTS_WITHIN, LOSSES_WITHIN = 12, 1e-5, 1e-3
DENSE, LAST = {"kind": "dense", "units": 8}, {"kind": "dense", "units": "auto", "activation": "none"}
TEXT = {"source": "python-manual", "context": 16, "validation": 0.002}
CASES = {
    "MLP": gr.Experiment.load("mnist-mlp").to_dict(),
    "CNN": gr.Experiment.load("mnist-cnn").to_dict(),
    "GPT, rotary": gr.Experiment.load("char-gpt").to_dict() | {"data": TEXT},
    "GPT, learned": {
        "task": {"kind": "language model", "width": 16, "bias": True, "tied": False},
        "data": TEXT,
        "schedule": {"kind": "linear", "warmup": 3, "steps": 9},
    },
    "GPT on pairs": gr.Experiment.load("addition").to_dict() | {"task": {"kind": "language model", "norm": "rms"}},
    "norms, SGD": {
        "data": {"source": "penguins"},
        "layers": [DENSE, {"kind": "batch norm"}, DENSE | {"activation": "gelu"}, {"kind": "layer norm"}, LAST],
        "optimizer": {"kind": "SGD", "lr": 0.1, "momentum": 0.9, "nesterov": True, "weight_decay": 0.01},
        "schedule": {"kind": "step", "every": 4},
    },
    "binary, RMSprop": {
        "data": {"source": "xor"},
        "layers": [DENSE, LAST | {"activation": "sigmoid"}],
        "loss": "binary cross-entropy",
        "optimizer": {"kind": "RMSprop", "lr": 0.01},
    },
    "mse on classes": {"data": {"source": "penguins"}, "layers": [DENSE, LAST], "loss": "mse"},
    **{name: gr.Experiment.load(name).to_dict() for name in ("lora", "distill", "autoencoder", "triplet")},
    "noisy latents, stage 2": (SECOND := gr.Experiment.load("noisy-latents")).to_dict(),
    "noisy latents, stage 1": SECOND.prerequisite().to_dict(),
}
NOISY = ("triplet", "noisy latents")  # PyTorch draws other noise, so their losses only come close
IN_PYTORCH = """
import numpy as np, safetensors.torch, torch
import exported
losses, validation = list(exported.train()), exported.validate()
inputs, outputs = torch.from_numpy(np.load("inputs.npy")), []
for weights in (exported.stored("trained"), safetensors.torch.load_file("model.safetensors")):
    exported.model.load_state_dict(exported.stored("start"))
    exported.model.load_state_dict(weights)
    outputs.append(exported.model(inputs).detach().numpy())
safetensors.torch.save_model(exported.model.bfloat16(), "bfloat16.safetensors")
rounded = exported.model.float()(inputs).detach().numpy()
np.savez("found.npz", losses=[*losses, validation], outputs=outputs, rounded=rounded)
"""


def gaps(settings: dict, python: str, folder: Path) -> tuple[float, float, float]:
    experiment = gr.Experiment.from_dict(settings)
    first = experiment.prerequisite()
    run = experiment.start("numpy", first and first.start("numpy"))
    run.step(BATCHES)
    gr.export(run, folder / "exported.py")
    gr.export(run, folder / "model.safetensors")
    inputs = run.data.validation["inputs"][:16]
    np.save(folder / "inputs.npy", run.data.prepare(inputs))
    subprocess.run([python, "-c", IN_PYTORCH], cwd=folder, check=True)
    with np.load(folder / "found.npz") as found:
        losses = np.abs(found["losses"] - [*run.history["loss"], run.evaluate()["loss"]]).max()
        outputs = np.abs(found["outputs"] - run.predict(inputs)).max()
        imported = gr.load_model(folder / "bfloat16.safetensors", run.model).eval()
        return outputs, np.abs(found["rounded"] - imported(run.data.prepare(inputs)).numpy()).max(), losses


def main(python: str, *names: str) -> int:
    failures = 0
    for name, settings in CASES.items():
        if names and name not in names:
            continue
        with tempfile.TemporaryDirectory() as folder:
            outputs, imported, losses = gaps(settings, python, Path(folder))
        passed = (
            outputs < OUTPUTS_WITHIN
            and imported < OUTPUTS_WITHIN
            and losses < (0.2 if name.startswith(NOISY) else LOSSES_WITHIN)
        )
        failures += not passed
        verdict = "ok" if passed else "TOO FAR"
        print(
            f"{name}: outputs {outputs:.1e}, from bfloat16 {imported:.1e}, losses {losses:.1e}, {verdict}", flush=True
        )
    return failures


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
