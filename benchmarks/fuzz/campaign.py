"""Fuzz every reader in a child process, under a limit on its memory and on the time for each input.

python -m benchmarks.fuzz [--inputs N] [--seed FIRST] [READER ...]
"""

from __future__ import annotations

import argparse
import collections
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import NamedTuple

from benchmarks.fuzz.trials import ACCEPTED, READERS, REFUSED, spoilt, verdict

MOST_MEMORY, MOST_SECONDS = 4 * 2**30, 60


class Trial(NamedTuple):
    seed: int
    verdict: str
    seconds: float = 0.0  # of processor time
    peak_bytes: int = 0  # of the process so far


def child(reader: str, seeds: range, parent: Connection) -> None:
    import resource  # so the campaign, unlike the short test, needs Linux or macOS

    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    for seed in seeds:
        content, started = spoilt(reader, seed), time.process_time()
        outcome = verdict(reader, content)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        parent.send(Trial(seed, outcome, time.process_time() - started, peak))


def trials(reader: str, seeds: range) -> Iterator[Trial]:
    """A child that hangs or dies is replaced, from the next seed on."""
    while seeds:
        receiver, sender = multiprocessing.Pipe(duplex=False)
        process = multiprocessing.get_context("spawn").Process(target=child, args=(reader, seeds, sender))
        process.start()
        sender.close()
        is_alive = True
        while seeds and is_alive:
            try:
                is_alive = receiver.poll(MOST_SECONDS)
                yield receiver.recv() if is_alive else Trial(seeds[0], "out of time", MOST_SECONDS)
            except EOFError:
                is_alive = False
                yield Trial(seeds[0], "the process died")
            seeds = seeds[1:]
        process.kill()
        process.join()


def campaign(reader: str, seeds: range) -> int:
    """Prints the figures and each different fault. Returns the number of faults."""
    done = list(trials(reader, seeds))
    counts, slowest = collections.Counter(each.verdict for each in done), max(done, key=lambda each: each.seconds)
    faults = [each for each in done if each.verdict not in (ACCEPTED, REFUSED)]
    print(
        f"{reader}: {len(done):,} inputs, {counts[ACCEPTED]:,} accepted, {counts[REFUSED]:,} refused, "
        f"{len(faults):,} faults. Slowest: {slowest.seconds:.2f} s (seed {slowest.seed}). "
        f"Peak memory: {max(each.peak_bytes for each in done) / 2**20:,.0f} MiB.",
        flush=True,
    )
    for fault in {each.verdict.partition(": ")[0]: each for each in faults}.values():
        print(f"    seed {fault.seed}: {fault.verdict}", flush=True)
    return len(faults)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", metavar="READER", help=f"any of {', '.join(READERS)}; all by default")
    parser.add_argument("--inputs", type=int, default=2000, help="for each reader")
    parser.add_argument("--seed", type=int, default=0, help="of the first input")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.inputs)
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(GRADIATOR_HOME=home, OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")
        sys.exit(sum(campaign(reader, seeds) for reader in options.readers or READERS) > 0)
