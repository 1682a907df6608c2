"""With each view open: the frames painted and the batches trained a second at "max", and the time a click takes.

python -m benchmarks.views [PRESET:VIEW ...]
"""

import statistics
import sys
import time

import gradiator as gr
from benchmarks.page import button, choose, seconds_until_ready, served, train_and_pause

CASES = [
    *(f"mnist-cnn:{view}" for view in ("Network", "Gradients", "Predictions", "Compare")),
    *(f"spiral:{view}" for view in ("Network", "Gradients", "Predictions")),
    "char-gpt:Text",
]
# From a click until the paint in which an element's text has changed.
CLICK_MILLISECONDS = """(button, watched) => new Promise(done => {
    const root = watched.getRootNode(), text = () => root.textContent, before = text(), start = performance.now()
    const look = () => text() !== before ? done(performance.now() - start) : requestAnimationFrame(look)
    button.click()
    look()
})"""


def headless(preset: str) -> float:
    run = gr.Experiment.load(preset).start()
    run.advance(10**9, 0.5)
    before, started = run.batch, time.perf_counter()
    run.advance(10**9, 1.5)
    return (run.batch - before) / (time.perf_counter() - started)


def clicks(page, name: str, watched) -> str:
    times = []
    for _ in range(9):
        times.append(button(page, name).evaluate(CLICK_MILLISECONDS, watched.element_handle()))
        page.wait_for_timeout(250)
    return f"{name} {statistics.median(times):.0f} ms (longest {max(times):.0f})"


def main() -> None:
    cases = [case.split(":") for case in sys.argv[1:] or CASES]
    alone = {preset: headless(preset) for preset in dict(cases)}
    with served() as (browser, url):
        for preset, view in cases:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            seconds_until_ready(page, url)
            choose(page, preset)
            button(page, view).click()
            page.wait_for_timeout(1000)
            frames, rate, pause = train_and_pause(page, preset)
            step = clicks(page, "Step", page.get_by_text("· Batch").first)
            share = f"{rate / alone[preset]:.0%} of its speed without the page"
            print(f"{preset}, {view}: {frames:.1f} frames a second, {share}, Pause {pause:.0f} ms, {step}", flush=True)
            if view == "Network":
                button(page, "Inside a batch").click()
                walk = clicks(page, "Next", page.locator(".scene").first)
                print(f"{preset}, Inside a batch: {walk}", flush=True)
            page.close()


if __name__ == "__main__":
    main()
