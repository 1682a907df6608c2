"""The contrast of the page as Chromium paints it, in every view and both themes, against WCAG AA.

python -m benchmarks.contrast [--stops spiral follower ...] [--themes dark] [--pictures FOLDER]

Each piece of text, on a canvas too, is held against the commonest colour of the screen behind it.
"""

import argparse
import io
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.page import button, choose, seconds_until_ready
from benchmarks.server import GRADIATOR, started
from gradiator_app.theme import contrast
from gradiator_app.widgets import static

LEAST = {"written": 4.5, "borders": 3.0}
THEMES = {"light": "default", "dark": "dark"}  # by the browser's names, and the page's
SHARED = ("--share", "--address", "127.0.0.1", "--no-browser")
# The buttons to press in turn, in the teacher's experiments and on the pages that a student may get.
TOUR = {
    "spiral": [
        *("+Epoch", "Their gradients", "Inside a batch", "Next", "Backward", "Update", "Why?"),
        *("Preview", "Gradients", "Predictions", "Make a dataset", "Reset", "Step", "Compare", "Details of Spiral"),
        *("Sweep", "Edit a layer", "Breakpoints", "Settings", "Share", "Save", "Open", "Upload…", "Stop", "Network"),
    ],
    "follower": ["Network", "Inside a batch", "Gradients", "Predictions"],
    "refusal": [],
    "penguins": ["+Epoch", "Network", "One sample", "Predictions", "Mistakes", "Inside a batch", "Graph", "Next"],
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


def press_each(page: Page, names: Sequence[str]) -> Iterator[str]:
    for name in names:
        button(page, name).last.click()
        page.mouse.move(0, 0)
        page.wait_for_timeout(1000)
        yield name
        if page.get_by_role("dialog").count():
            page.keyboard.press("Escape")


def tour(page: Page, theme: str, stop: str, teachers_link: str, class_link: str) -> Iterator[str]:
    """Visits each view of one stop, and gives its name."""
    if stop == "refusal":
        page.goto(class_link.partition("?")[0])
        watch_text(page)
        yield "page"
        return
    seconds_until_ready(page, f"{class_link if stop == 'follower' else teachers_link}&theme={theme}")
    watch_text(page)
    if stop != "follower":
        choose(page, stop)
    yield from press_each(page, TOUR[stop])


def views(theme: str, stops: Sequence[str]) -> Iterator[tuple[Page, str]]:
    """The page at each view of these stops, on a new server."""
    with started(*GRADIATOR, *SHARED) as (server, teachers_link), sync_playwright() as playwright:
        class_link = server.stdout.readline().split()[-1]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for stop in stops:
            page = browser.new_page(viewport={"width": 1366, "height": 768}, color_scheme=theme)
            for number, view in enumerate(tour(page, THEMES[theme], stop, teachers_link, class_link)):
                yield page, f"{theme} {stop} {number:02} {view}"
            page.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stops", nargs="+", choices=list(TOUR), default=list(TOUR))
    parser.add_argument("--themes", nargs="+", choices=list(THEMES), default=list(THEMES))
    parser.add_argument("--pictures", type=Path, help="a folder to keep a picture of each view in")
    options = parser.parse_args()
    everything = []
    for theme in options.themes:
        for page, view in views(theme, options.stops):
            everything += (found := measured(page))
            if faint := too_faint(found):
                print(view, *faint, sep="\n    ", flush=True)
            if options.pictures:
                page.screenshot(path=options.pictures / (re.sub(r"\W+", "-", view) + ".png"))
    print(f"{len(everything):,} texts and borders measured, {len(too_faint(everything))} too faint")
    sys.exit(bool(too_faint(everything)))


if __name__ == "__main__":
    main()
