"""Frames a second while training at "max", with a long made-up past behind the run and other runs on the charts.

python -m benchmarks.long_run [--repeats 3]
"""

import argparse
import statistics
from dataclasses import replace

import numpy as np

from benchmarks.page import FRAMES_A_SECOND, button, seconds_until_ready, served

CASES = [(1000, 0), (1_000_000, 0), (1_000_000, 24)]  # the batches of each run, and how many other runs there are


def serve(batches: int, others: int) -> None:
    from gradiator import Experiment, Run, Trainer
    from gradiator.training.state import Position
    from gradiator_app import server, session
    from gradiator_app.runs.listed import ListedRun
    from gradiator_app.workbench import Workbench

    def made_up(seed: int) -> Run:
        run, random = Experiment.load("spiral").start(), np.random.default_rng(seed)
        loss = (np.geomspace(1, 0.02 + 0.01 * seed, batches) * random.uniform(0.5, 1, batches)).astype(np.float32)
        terms, timeline = {"loss": loss, "accuracy": 1 - loss}, run.timeline
        timeline.history = timeline.history.extended(terms | {"lr": loss, "seconds": loss})
        scores = {name: values[::15] for name, values in terms.items()}
        timeline.validation = timeline.validation.extended(scores | {"batch": np.arange(0, batches, 15)})
        timeline.keep(replace(timeline.origin, position=Position(batches)))
        run.seek(batches)
        return run

    workbench = Workbench(Trainer(made_up(0)))
    for seed in range(others):
        workbench.desk.add(ListedRun(made_up(seed + 1)))
    workbench.desk.changed()
    workbench.refresh()
    session.workbench_at = lambda *_: workbench
    server.serve(0, open_browser=False)


def measure(batches: int, others: int, repeats: int) -> list[float]:
    with served("-m", "benchmarks.long_run", "--serve", str(batches), str(others)) as (browser, url):
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        seconds_until_ready(page, url)
        button(page, "Play").click()
        page.wait_for_timeout(2000)
        return [page.evaluate(FRAMES_A_SECOND, 2) for _ in range(repeats)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--serve", type=int, nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve(*options.serve)
    for batches, others in CASES:
        figures = measure(batches, others, options.repeats)
        each = "  ".join(f"{figure:.1f}" for figure in figures)
        print(f"{batches:9,} batches, {others:2} other runs: median {statistics.median(figures):5.1f}   each: {each}")
    return None


if __name__ == "__main__":
    main()
