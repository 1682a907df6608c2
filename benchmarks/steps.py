"""Time a training step of Gradiator beside PyTorch and JAX, after checking that all three give the same losses.

A step gathers a batch from data on the device, then does the forward pass, the loss, the accuracy, the backward
pass and Adam. Every batch's loss and accuracy reach the host.

    python -m benchmarks.steps [--device wgpu|numpy] [reference | others | scaled | NAME ...]
"""

from __future__ import annotations

import argparse
import gc
import json
import statistics
from functools import partial
from typing import Any

import numpy as np

import gradiator as gr
from benchmarks.timing import microseconds
from benchmarks.workloads import REFERENCE, SCALED, Workload, others
from gradiator import nn, optim
from gradiator.nn import functional as F

CHECKED_STEPS = 3


def start(workload: Workload, data: gr.Dataset, device: str, shuffle: bool = True) -> gr.Run:
    gr.manual_seed(0)
    if workload.gpt:
        model = nn.GPT(workload.classes, *workload.row_shape, *workload.gpt, bias=True, tied=False)
    else:
        model = workload.sequential(nn)
    adam = optim.Adam(model.parameters())
    return gr.Run(model, data, adam, workload.batch, shuffle=shuffle, device=device, clip=workload.clip)


def time_run(run: gr.Run) -> dict[str, float]:
    steps = 8
    for _ in range(2):  # a call takes about 0.2 s, which also wakes a GPU that has clocked down
        steps = max(round(2e5 / microseconds(partial(run.step, steps), steps, seconds=0.02)), 24)
    return {"gradiator": microseconds(partial(run.step, steps), steps), "step(1)": microseconds(run.step, seconds=0.1)}


def time_by_hand(run: gr.Run) -> float:
    """A `zero_grad / backward / step` loop on NumPy, node by node."""
    model, size = run.model.to("numpy"), run.settings.batch_size
    adam, numbers = optim.Adam(model.parameters()), np.random.default_rng(0)

    def step() -> object:
        rows = numbers.integers(0, len(run.data), size)
        inputs, labels = (gr.Val(run.data.train[key][rows], device="numpy") for key in ("inputs", "labels"))
        adam.zero_grad()
        logits = model(inputs).flatten(0, -2)
        loss = F.cross_entropy(logits, labels.flatten())
        loss.backward()
        adam.step()
        return loss.item(), F.accuracy(logits, labels.flatten()).item()

    return microseconds(step)


def measure(workload: Workload, device: str, with_peers: bool) -> dict[str, Any]:
    gc.unfreeze()
    arrays = workload.data()
    data = gr.Dataset(*arrays, validation=0)
    checked = start(workload.without_dropout(), data, device, shuffle=False)
    weights = checked.model.state_dict()
    checked.step(CHECKED_STEPS)
    checked.release()
    kinds: list[Any] = []
    if with_peers:
        from benchmarks.jax_peer import JaxPeer
        from benchmarks.torch_peer import TorchPeer

        kinds = [TorchPeer, JaxPeer]
    for kind in kinds:
        losses = kind(workload.without_dropout(), arrays, weights, device == "wgpu").first_losses(CHECKED_STEPS)
        np.testing.assert_allclose(checked.history["loss"], losses, rtol=1e-3, err_msg=kind.__name__)

    gc.collect()
    gc.freeze()  # or the collector would walk the peers' millions of objects in the middle of each timing
    run = start(workload, data, device)
    result: dict[str, Any] = {"device": run.backend.label, **time_run(run), "peers": {}}
    profile = run.profile(seconds=0.01)
    result |= {"dispatches": profile.dispatches, "MiB": round(sum(profile.memory.values()) / 2**20, 1)}
    run.release()
    if device == "numpy" and not workload.clip:
        result["by hand"] = time_by_hand(run)
    for kind in kinds:
        peer = kind(workload, arrays, weights, device == "wgpu")
        for name, train, steps in peer.forms():
            result["peers"][name] = microseconds(train, steps)
            if name == "torch eager" and (peak := peer.peak_bytes()):
                result["torch MiB"] = round(peak / 2**20, 1)
    return result


def report(results: dict[str, dict[str, Any]], groups: dict[str, dict[str, Workload]]) -> None:
    print(f"\nMicroseconds a step on {next(iter(results.values()))['device']}\n")
    print("| Workload | Gradiator | PyTorch eager | Fastest peer | × eager | × fastest |\n|---|---|---|---|---|---|")
    ratios = {}
    for name, result in results.items():
        own, peers = result["gradiator"], result["peers"]
        fastest = min(peers, key=peers.get)
        ratios[name] = peers[fastest] / own
        times = f"{own:,} | {peers['torch eager']:,} | {peers[fastest]:,} ({fastest})"
        print(f"| {name} | {times} | {peers['torch eager'] / own:.2f} | {ratios[name]:.2f} |")
    if seeded := [ratio for name, ratio in ratios.items() if name in groups["others"]]:
        mean = statistics.geometric_mean(seeded)
        print(f"\nGeometric mean of the {len(seeded)} others against the fastest peer: {mean:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=["reference"])
    parser.add_argument("--device", choices=("wgpu", "numpy"), default=gr.Val(0).device)
    parser.add_argument("--seed", type=int, default=0, help="draws the sizes of the other models")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    options = parser.parse_args()
    groups = {"reference": REFERENCE, "others": others(options.seed), "scaled": SCALED}
    workloads = {name: each for group in groups.values() for name, each in group.items()}
    names = [name for given in options.names for name in groups.get(given, [given])]
    if unknown := [name for name in names if name not in workloads]:
        parser.error(f"there is no workload {unknown[0]!r}; there are: {', '.join(workloads)}")
    results = {}
    for name in names:
        results[name] = measure(workloads[name], options.device, not options.alone)
        print(name, json.dumps(results[name]), flush=True)
    if not options.alone:
        report(results, groups)


if __name__ == "__main__":
    main()
