"""Train to published accuracies on all of Fashion-MNIST, and time mnist-cnn to 95%.

    python -m benchmarks.accuracy FOLDER [--device wgpu|numpy]

FOLDER holds Fashion-MNIST's four .gz files, as Debian's dataset-fashion-mnist installs them.
"""

from __future__ import annotations

import argparse
import gzip
import time
from pathlib import Path

import numpy as np

import gradiator as gr
from gradiator import nn, optim

EPOCHS, BATCH = 15, 100


def mlp() -> nn.Module:
    sizes = [(784, 256), (256, 128), (128, 100)]
    hidden = [layer for size in sizes for layer in (nn.Linear(*size), nn.ReLU())]
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(100, 10))


def two_convolutions() -> nn.Module:
    blocks = [(nn.Conv2d(*size, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)) for size in [(1, 32), (32, 64)]]
    return nn.Sequential(*blocks[0], *blocks[1], nn.Flatten(), nn.Dropout(0.4), nn.Linear(64 * 7 * 7, 10))


def split(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    images = np.frombuffer(gzip.decompress((folder / f"{name}-images-idx3-ubyte.gz").read_bytes()), np.uint8, offset=16)
    labels = np.frombuffer(gzip.decompress((folder / f"{name}-labels-idx1-ubyte.gz").read_bytes()), np.uint8, offset=8)
    return images.reshape(-1, 1, 28, 28), labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()

    started = time.perf_counter()
    run = gr.Experiment.load("mnist-cnn").start(options.device)
    run.break_when("validation accuracy", above=0.95)
    run.step(run.experiment.total_batches())
    print(f"mnist-cnn on {run.backend.label}, {time.perf_counter() - started:.1f} s in all. {run.stop_reason}")
    if options.folder is None:
        return
    data = gr.Dataset(*split(options.folder, "train"), validation=split(options.folder, "t10k"))
    steps = EPOCHS * len(data) // BATCH
    for make in (mlp, two_convolutions):
        gr.manual_seed(0)
        model, started = make(), time.perf_counter()
        run = gr.Run(
            model, data, optim.Adam(model.parameters()), BATCH, device=options.device, schedule=optim.Cosine(steps)
        )
        run.step(steps)
        print(
            f"{make.__name__}: {run.evaluate()['accuracy']:.1%} on the test set, {time.perf_counter() - started:.1f} s"
        )


if __name__ == "__main__":
    main()
