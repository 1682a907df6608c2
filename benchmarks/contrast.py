"""The contrast of the page as Chromium paints it, in every view and both themes, against WCAG AA.

python -m benchmarks.contrast [--experiments spiral ...] [--pictures FOLDER]

Each piece of text, on a canvas too, is held against the commonest colour of the screen behind it.
"""

import argparse
import io
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page

from benchmarks.page import button, choose, seconds_until_ready, served
from gradiator_app.theme import contrast
from gradiator_app.widgets import static

LEAST = {"written": 4.5, "borders": 3.0}
# For each experiment, the buttons to press in turn.
TOUR = {
    "spiral": [
        *("+Epoch", "Their gradients", "Inside a batch", "Next", "Backward", "Update", "Why?"),
        *("Preview", "Gradients", "Predictions", "Make a dataset", "Reset", "Step", "Compare", "Details of Spiral"),
        *("Sweep", "Edit a layer", "Breakpoints", "Settings", "Share", "Save", "Open", "Upload…", "Stop", "Network"),
    ],
    "penguins": ["+Epoch", "One sample", "Predictions", "Mistakes", "Inside a batch", "Graph", "Next", "Next"],
    "mnist-cnn": ["Step", "Network", "Gradients", "Predictions", "Draw"],
    "char-gpt": ["Step", "Gradients"],
    "autoencoder": ["Step"],
    "lesson:backpropagation": ["Go to the blackboard", "Next", "Reveal", "Backward", "Update", "Next stage", "Present"],
}


def watch_text(page: Page) -> None:
    """From now on, `written()` in the page lists its text."""
    page.evaluate(f"() => {{ {static('focus.js')}\n{Path(__file__).with_name('written.js').read_text()} }}")


def as_hex(colour: np.ndarray) -> str:
    return "#" + np.rint(colour).astype(np.uint8).tobytes().hex()


def measured(page: Page) -> list[tuple[float, float, str]]:
    """For each text and each border of an input: its contrast, the least that it may have, and what it is."""
    pieces, found = None, []
    while pieces != (pieces := page.evaluate("({ written: written(), borders: borders() })")):  # until all is still
        picture = page.screenshot(animations="disabled")
    screen = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"))
    for kind, least in LEAST.items():
        for piece in pieces[kind]:
            left, top, right, bottom = np.rint(piece["box"]).astype(int).clip(0)
            pixels = screen[top:bottom, left:right].reshape(-1, 3)
            ink, opacity = np.array(piece["ink"][:3]), piece["ink"][3] / 255
            behind = pixels[np.abs(pixels - ink).max(1) > 8]
            if len(behind) >= 30:  # too few to tell, behind a dot or a dash
                colours, counts = np.unique(behind, axis=0, return_counts=True)
                ground = colours[counts.argmax()]
                shown = opacity * ink + (1 - opacity) * ground
                found.append((contrast(as_hex(shown), as_hex(ground)), least, piece["text"]))
    return found


def too_faint(found: list[tuple[float, float, str]]) -> list[str]:
    return sorted({f"{ratio:.2f} {text[:40]!r}" for ratio, least, text in found if ratio < least})


def tour(page: Page, experiments: list[str]) -> Iterator[str]:
    """Visits each view, and gives its name."""
    for experiment in experiments:
        choose(page, experiment)
        for name in TOUR[experiment]:
            button(page, name).last.click()
            page.mouse.move(0, 0)
            page.wait_for_timeout(1000)
            yield f"{experiment} {name}"
            if page.get_by_role("dialog").count():
                page.keyboard.press("Escape")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--experiments", nargs="+", choices=list(TOUR), default=list(TOUR))
    parser.add_argument("--pictures", type=Path, help="a folder to keep a picture of each view in")
    options = parser.parse_args()
    everything = []
    with served() as (browser, url):
        for theme in ("default", "dark"):
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            seconds_until_ready(page, f"{url}?theme={theme}")
            watch_text(page)
            for number, view in enumerate(tour(page, options.experiments)):
                everything += (found := measured(page))
                if faint := too_faint(found):
                    print(theme, view, *faint, sep="\n    ", flush=True)
                if options.pictures:
                    page.screenshot(path=options.pictures / f"{theme}-{number:02}.png")
            page.close()
    print(f"{len(everything):,} texts and borders measured, {len(too_faint(everything))} too faint")
    sys.exit(bool(too_faint(everything)))


if __name__ == "__main__":
    main()
