"""How quickly the dashboard opens, paints and pauses, measured in Chromium against a real `gradiator` server.

python -m benchmarks.page [--experiment mnist-cnn] [--size 1366x768] [--repeats 5]
"""

import argparse
import contextlib
import re
import shutil
import statistics
import time
from collections.abc import Iterator

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.server import started

SECONDS = 2  # of training at each try
SERVE = "from gradiator_app.server import serve; serve(0, open_browser=False)"

# Counts the different frames that the browser paints. Frames that arrive between two paints count as one.
FRAMES_A_SECOND = """seconds => new Promise(done => {
    const seen = new Set(), start = performance.now()
    const look = () => {
        seen.add(document.documentElement.dataset.frame)
        const passed = (performance.now() - start) / 1000
        passed < seconds ? requestAnimationFrame(look) : done((seen.size - 1) / passed)
    }
    look()
})"""
# From a click on Pause until the paint in which the button says Play again.
PAUSE_MILLISECONDS = """button => new Promise(done => {
    const start = performance.now()
    const look = () => button.ariaLabel === "Play" ? done(performance.now() - start) : requestAnimationFrame(look)
    button.click()
    look()
})"""


@contextlib.contextmanager
def served(*arguments: str) -> Iterator[tuple[Browser, str]]:
    """Chromium, and the address of a server that Python starts with these arguments and an empty data folder."""
    with started(*arguments or ("-c", SERVE)) as (_, url), sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")), url


def button(page: Page, name: str):
    return page.get_by_role("button", name=name, exact=True)


def seconds_until_ready(page: Page, url: str) -> float:
    """Until the first frame, which holds the open view's picture of batch 0, has been painted."""
    start = time.perf_counter()
    page.goto(url)
    page.wait_for_function("document.documentElement.dataset.frame > 0 && Bokeh.index.roots[0].is_idle")
    return time.perf_counter() - start


def choose(page: Page, experiment: str) -> None:
    if (menu := page.get_by_role("combobox", name="Experiment")).input_value() != experiment:
        menu.select_option(experiment)
        page.wait_for_timeout(1500)


def train_and_pause(page: Page, experiment: str) -> tuple[float, float, float]:
    choose(page, experiment)
    page.get_by_role("slider", name="Speed").press("End")
    # Extend the run first, so that it cannot finish while it is being measured.
    button(page, "Stop").click()
    page.get_by_role("combobox", name="How far to extend").select_option(label="without end")
    button(page, "Extend").click()
    button(page, "Pause").wait_for()
    page.wait_for_timeout(500)
    frames = page.evaluate(FRAMES_A_SECOND, SECONDS)
    rate = re.sub(r"[^\d.]", "", page.get_by_text("batches/s").inner_text())
    return frames, float(rate), button(page, "Pause").evaluate(PAUSE_MILLISECONDS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiment", default="mnist-cnn")
    parser.add_argument("--size", default="1366x768")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    width, height = map(int, options.size.split("x"))

    tries = []
    with served() as (browser, url):
        for _ in range(options.repeats):
            page = browser.new_page(viewport={"width": width, "height": height})  # with an empty cache
            tries.append((seconds_until_ready(page, url), *train_and_pause(page, options.experiment)))
            page.close()

    names = ("Page ready, s (target 3)", "Frames a second (target 10)", "Batches a second", "Pause, ms (target 150)")
    for name, figures in zip(names, zip(*tries, strict=True), strict=True):
        print(f"{name:30} median {statistics.median(figures):8.1f}   each: {'  '.join(f'{x:.1f}' for x in figures)}")


if __name__ == "__main__":
    main()
