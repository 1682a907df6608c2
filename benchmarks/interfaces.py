"""Time what a person waits for besides training: starting, validating, seeking, explaining, generating and saving.

python -m benchmarks.interfaces [--device wgpu|numpy] [--batches 100000]
"""

from __future__ import annotations

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gradiator as gr
from gradiator.training import player

FIRST_BATCH = """
import sys, time
started = time.perf_counter()
import gradiator as gr
imported = time.perf_counter()
from gradiator.backends import get_backend
get_backend(sys.argv[2])
opened = time.perf_counter()
gr.Experiment.load(sys.argv[1]).start(sys.argv[2]).step()
print(imported - started, opened - imported, time.perf_counter() - opened)
"""


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def show(what: str, times: list[float]) -> None:
    print(f"{what}: median {1e3 * statistics.median(times):,.1f} ms, longest {1e3 * max(times):,.1f} ms", flush=True)


def cold_starts(device: str) -> None:
    for preset in ("mnist-mlp", "mnist-cnn", "char-gpt"):
        with tempfile.TemporaryDirectory() as empty:  # in the place of the drivers' shader caches
            caches = dict.fromkeys(("__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR"), empty)
            said = subprocess.check_output([sys.executable, "-c", FIRST_BATCH, preset, device], env=os.environ | caches)
        imported, opened, first = map(float, said.split())
        print(f"{preset}: import {imported:.2f} s, opening the device {opened:.2f} s, first batch {first:.2f} s")


def each_interface(preset: str, device: str) -> None:
    run = gr.Experiment.load(preset).start(device)
    run.step(200)
    calls = {"step(1)": run.step, "validation": run.evaluate, "explain": lambda: run.explain()[-1].value}
    if preset == "char-gpt":
        calls["generating 100 tokens"] = lambda: run.generate("The ", 100)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.gradiator")
        calls |= {"save": lambda: run.save(path), "load": lambda: gr.Run.load(path, device)}
        for what, call in calls.items():
            show(f"{preset}, {what}", [seconds(call) for _ in range(5)])  # the longest is the first, which compiles


def long_run(device: str, batches: int) -> None:
    experiment = gr.Experiment.load("mnist-mlp")
    experiment.batches, experiment.validate_every = batches, 0
    run, places = experiment.start(device), random.Random(0)
    print(f"{batches:,} batches of mnist-mlp: {seconds(lambda: run.step(batches)):.1f} s")
    show("seeking anywhere in them", [seconds(lambda: run.seek(places.randrange(batches))) for _ in range(60)])

    usual, times = player.SNAPSHOT_SECONDS, {}
    for _ in range(7):
        for player.SNAPSHOT_SECONDS in (usual, float("inf")):
            fresh = experiment.start(device)
            fresh.step(200)
            took = seconds(lambda fresh=fresh: fresh.step(batches // 20))
            times.setdefault(player.SNAPSHOT_SECONDS, []).append(took)
    player.SNAPSHOT_SECONDS = usual
    with_snapshots, without = (statistics.median(each) for each in times.values())
    print(f"snapshots cost {with_snapshots / without - 1:.1%} of the training time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=("wgpu", "numpy"), default=gr.Val(0).device)
    parser.add_argument("--batches", type=int, default=100_000, help="the length of the run to seek in")
    options = parser.parse_args()
    cold_starts(options.device)
    for preset in ("spiral", "mnist-cnn", "char-gpt"):
        each_interface(preset, options.device)
    long_run(options.device, options.batches)


if __name__ == "__main__":
    main()
