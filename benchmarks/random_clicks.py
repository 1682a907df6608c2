"""Random clicks, keys and edits in Chromium against a real server. None may raise, on either side.

python -m benchmarks.random_clicks [--actions 2000] [--seed 0] [--start spiral] [--verbose]

A fault is anything that the server logs or the console reports, a view that could not be drawn, a failed run, or
an error that reaches a notice without being one of Gradiator's own refusals.

The seed fixes the choices. What is there to choose from also depends on how far training has come.
"""

import argparse
import builtins
import collections
import contextlib
import random
import re
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Error, Page

from benchmarks.page import choose, served
from gradiator_app.widgets import static

READY = "document.documentElement.dataset.frame > 0"
SIZES = [(1366, 768), (1920, 1080), (1024, 640), (700, 900), (400, 300)]
KEYS = ["Space", "Enter", "Escape", "Home", "End", "PageUp", "PageDown", "p", "[", "]", "+", "-"]
KEYS += [f"{held}Arrow{way}" for held in ("", "Shift+") for way in ("Left", "Right", "Up", "Down")]
USUAL = ["0", "1", "2", "3", "5", "8", "17", "40", "0.5", "0.1", "0.01", "1, 2", "0.1, 0.01"]
ODD = ["", " ", "-1", "-0", "1e-40", "1e30", "1e999", "2147483648", "99999", "1.5", "e", "nan", "1,,", "0.weight[9,9]"]
ODD += ["<b>x</b>", "$$x$$ @y {z}", "\\n\\", "漢字 🙂", "long " * 60]
TABLE = "size,colour,kind\n" + "".join(f"{n / 7},{'ab'[n % 2]},{'xyz'[n % 3]}\n" for n in range(40))
PYTHON_ERRORS = [name for name in dir(builtins) if name.endswith("Error")]
FAILURES = ["could not be (drawn|saved|exported)", "(The run|Autosave) failed", "Traceback", "NoneType", "undefined"]
ON_THE_PAGE = re.compile("|".join([*FAILURES, *PYTHON_ERRORS, r"\[object "]))

# What can be seen and is not covered, each with its middle, and the notices and half-made texts on the page.
SURVEY = f"""() => {{
    {static("focus.js")}
    const all = descendants(document.body)
    const things = all.filter((each) => each.matches(`${{CONTROLS}}, [role=button], [data-picture] canvas`))
    const targets = things.flatMap((each) => {{
        const {{ x, y, width, height }} = each.getBoundingClientRect()
        if (!width || !height || each.disabled || !each.checkVisibility()) return []
        const top = each.getRootNode().elementFromPoint(x + width / 2, y + height / 2)
        if (!each.contains(top)) return []
        const isField = each.matches("textarea, input:not([type=checkbox], [type=radio], [type=range])")
        const isArea = each.matches(".bk-events, [data-picture], canvas, [role=slider], [type=range]")
        const kind = each.matches("select") ? "menu" : isField ? "field" : isArea ? "area" : "button"
        return [{{ each, kind, name: nameOf(each).slice(0, 40), x, y, width, height, options: each.length ?? 0 }}]
    }})
    window.surveyed = targets.map(({{ each }}) => each)
    const isBroken = (each) => !each.children.length && /undefined|\\[object /.test(each.textContent)
    const words = all.filter((each) => each.matches("[role=alert]") || isBroken(each)).map((each) => each.textContent)
    return [targets.map(({{ each, ...rest }}, place) => ({{ ...rest, place }})), words]
}}"""
PICK = """([place, option]) => {
    surveyed[place].selectedIndex = option
    surveyed[place].dispatchEvent(new Event("change", { bubbles: true }))
}"""


class Monkey:
    """Uses a page at random. It favours controls that it has seldom used, and so finds its way into every corner."""

    def __init__(self, page: Page, seed: int, folder: Path, avoid: tuple[str, ...] = ()) -> None:
        self.page, self.random, self.faults = page, random.Random(seed), list[str]()
        self.avoid = avoid  # the names of controls to leave alone
        self.used = collections.Counter[str]()
        self.notices = set[str]()
        self.files = [folder / "table.csv"]  # to upload; downloads join them
        self.files[0].write_text(TABLE)
        self._downloads, self._choosers, self._folder = [], [], folder
        page.on("download", lambda download: self._downloads.append(download))
        page.on("filechooser", lambda chooser: self._choosers.append(chooser))

    def look(self) -> list[dict]:
        """Read the page's notices, and return what there is to use."""
        targets, words = self.page.evaluate(SURVEY)
        self.faults += [text for text in set(words) - self.notices if ON_THE_PAGE.search(text)]
        self.notices.update(words)
        return [each for each in targets if each["name"] not in self.avoid]

    def act(self, may_reload: bool = True) -> str:
        """Do one thing, and say what."""
        self._handle_files()
        targets = self.look()
        chances = {self._use: 80 * bool(targets), self._press: 12, self._scroll: 4, self._wait: 2, self._resize: 1}
        chances[self._reload] = 0.4 * may_reload
        [action] = self.random.choices(list(chances), list(chances.values()))
        return action(targets)

    def _use(self, targets) -> str:
        names = [re.sub(r"\d+", "", each["name"]) for each in targets]
        # Each of a hundred like cells is as dull as all of them together, and a menu holds many things to try.
        weights = [
            (1 + each["options"] / 4) / names.count(name) / (1 + self.used[name])
            for each, name in zip(targets, names, strict=True)
        ]
        [(target, name)] = self.random.choices(list(zip(targets, names, strict=True)), weights)
        self.used[name] += 1
        use = {"menu": self._pick, "field": self._type, "area": self._point, "button": self._click}[target["kind"]]
        return f"{target['name']}: {use(target)}"

    def _click(self, target) -> str:
        count = self.random.choice([1, 1, 1, 1, 2])
        self.page.mouse.click(target["x"] + target["width"] / 2, target["y"] + target["height"] / 2, click_count=count)
        return f"{count} click"

    def _pick(self, target) -> str:
        option = self.random.randrange(max(target["options"], 1))
        self.page.evaluate(PICK, [target["place"], option])
        return f"option {option}"

    def _type(self, target) -> str:
        text = self.random.choice(self.random.choice([USUAL, ODD]))
        self._click(target)
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.press("Delete")
        self.page.keyboard.insert_text(text)
        self.page.keyboard.press(self.random.choice(["Enter", "Tab"]))
        return f"typed {text[:20]!r}"

    def _point(self, target) -> str:
        mouse, gesture = self.page.mouse, self.random.choice(["hover", "tap", "tap", "double tap", "drag", "wheel"])
        mouse.move(*self._somewhere(target))
        if gesture == "wheel":
            mouse.wheel(0, self.random.randint(-900, 900))
        for _ in range({"tap": 1, "double tap": 2, "drag": 1}.get(gesture, 0)):
            mouse.down()
            if gesture == "drag":
                mouse.move(*self._somewhere(target, beyond=0.2), steps=4)
            mouse.up()
        return gesture

    def _somewhere(self, box, beyond: float = 0.0) -> tuple[float, float]:
        across, down = (self.random.uniform(-beyond, 1 + beyond) for _ in range(2))
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def _press(self, targets) -> str:
        keys = self.random.choices(KEYS, k=self.random.randint(1, 4))
        if targets and self.random.random() < 0.6:  # as if the keyboard had led there
            pictures = [each for each in targets if each["kind"] == "area"]
            target = self.random.choice(self.random.choice([pictures or targets, targets]))
            self.page.evaluate("place => surveyed[place].focus()", target["place"])
            keys = ["Shift+Tab", "Tab", *keys]
        for key in keys:
            self.page.keyboard.press(key)
        return " ".join(keys)

    def _scroll(self, targets) -> str:
        if targets:
            self.page.mouse.move(*self._somewhere(self.random.choice(targets)))
        self.page.mouse.wheel(0, self.random.choice([-400, 400]))
        return "scrolled"

    def _wait(self, targets) -> str:
        self.page.wait_for_timeout(300)
        return "waited"

    def _resize(self, targets) -> str:
        width, height = self.random.choices(SIZES, [8, 4, 2, 1, 1])[0]
        self.page.set_viewport_size({"width": width, "height": height})
        return f"resized to {width}x{height}"

    def _reload(self, targets) -> str:
        self.page.set_viewport_size(dict(zip(("width", "height"), SIZES[0], strict=True)))
        self.page.reload()
        self.page.wait_for_function(READY)
        return "reloaded"

    def _handle_files(self) -> None:
        """A file that is asked for is any of those at hand, whether or not it suits."""
        while self._downloads:
            download = self._downloads.pop()
            self.files.append(self._folder / f"{len(self.files)}-{download.suggested_filename[-60:]}")
            download.save_as(self.files[-1])
        while self._choosers:
            with contextlib.suppress(Error):  # its dialog has been closed
                self._choosers.pop().set_files(self.random.choice(self.files), timeout=2000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--start", default="spiral", help="the experiment to begin with")
    parser.add_argument("--verbose", action="store_true", help="print every action and notice")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        (log := Path(folder, "server.log")).touch()
        command = f"from benchmarks.strict_server import serve; serve({str(log)!r})"
        with served("-c", command) as (browser, url), log.open() as logged:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            monkey, done, told, began = Monkey(page, options.seed, Path(folder)), [], 0, time.perf_counter()
            page.on("console", lambda said: said.type == "error" and monkey.faults.append(f"Console: {said.text}"))
            page.on("pageerror", lambda error: monkey.faults.append(f"Page: {error}\n{error.stack}"))
            page.goto(url)
            page.wait_for_function(READY)
            choose(page, options.start)
            for number in range(1, options.actions + 1):
                done.append(f"{number:5} {monkey.act()}")
                if number == options.actions:
                    page.wait_for_timeout(2000)
                    monkey.look()
                monkey.faults += [f"Server: {text}"] if (text := logged.read()) else []
                if options.verbose or monkey.faults[told:]:
                    print(*done[-1 if options.verbose else -6 :], *monkey.faults[told:], sep="\n", flush=True)
                told = len(monkey.faults)
    if options.verbose:
        print(*(f"Notice: {text}" for text in sorted(monkey.notices) if text), sep="\n")
    seconds = time.perf_counter() - began
    print(f"{options.actions} actions on {len(monkey.used)} kinds of control in {seconds:.0f} s: {told} faults")
    sys.exit(bool(told))


if __name__ == "__main__":
    main()
