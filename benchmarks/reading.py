"""How long a large CSV file takes to become a dataset, and how much memory that needs.

python benchmarks/reading.py [MEGABYTES]
"""

from __future__ import annotations

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import gradiator as gr

random = np.random.default_rng(0)


def measurements() -> list[str]:
    """Twenty numbers that hardly ever repeat, and a class."""
    return [*(f"{each:.6f}" for each in random.normal(0, 100, 20)), "abc"[random.integers(3)]]


def mixed() -> list[str]:
    """Decimal commas, categories and gaps."""
    numbers = [f"{each:.2f}".replace(".", ",") if each > -200 else "NA" for each in random.normal(0, 100, 8)]
    return [
        *numbers,
        *(("Zürich", "Genève", "Bern", "")[n] for n in random.integers(4, size=3)),
        f"{random.random():.0f}",
    ]


def pixels() -> list[str]:
    """Like MNIST as a table: 785 columns of very short cells."""
    shades = random.integers(256, size=784) * (random.random(784) < 0.2)
    return [*map(str, shades.tolist()), str(random.integers(10))]


def write(path: Path, row: Callable[[], list[str]], separator: str, size: float) -> None:
    with path.open("w", encoding="utf-8") as file:
        written = file.write(separator.join(f"c{number}" for number in range(len(row()))) + "\n")
        while written < size:
            written += file.write(separator.join(row()) + "\n")


def measure(path: Path) -> None:
    cpu, clock = time.process_time(), time.perf_counter()
    data = gr.load_dataset(path)
    cpu, clock = time.process_time() - cpu, time.perf_counter() - clock
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    shape = f"{len(data) + data.size('validation'):,} × {data.input_shape[0]}"
    print(f"{path.stem:13} {shape:>15}  {cpu:.1f} s of CPU  {clock:.1f} s by the clock  {peak / 1e6:.0f} MB at most")


if __name__ == "__main__":
    argument = sys.argv[1] if sys.argv[1:] else "100"
    if argument.endswith(".csv"):
        measure(Path(argument))
    else:
        with tempfile.TemporaryDirectory() as folder:
            for row, separator in ((measurements, ","), (mixed, ";"), (pixels, ",")):
                write(path := Path(folder) / f"{row.__name__}.csv", row, separator, float(argument) * 1e6)
                subprocess.run([sys.executable, __file__, path], check=True)  # so that each has a peak of its own
