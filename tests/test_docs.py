"""The manual is true: its Python and its commands run, its TOML loads, and what it points to exists.

Every page is found by itself. A page's Python blocks run in order as one script, in an empty folder.
"""

import functools
import re
import shlex
import tomllib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import typer.main
from typer.testing import CliRunner

import gradiator as gr
from gradiator import Val, nn, optim
from gradiator.data import downloads
from gradiator.nn import functional as F
from gradiator.training import layer_specs
from gradiator.training.files import parts
from gradiator_app import cli
from gradiator_app.lessons.lesson import Lesson
from gradiator_app.lessons.playing import play, rehearse
from gradiator_app.views.tabs import Tabs
from gradiator_app.workbench import Workbench

ROOT = Path(__file__).parents[1]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
LANGUAGES = ("python", "toml", "sh", "text", "json", "nginx", "caddy")  # only the first three are run
SHORTENED = {  # added to each command that is run; the page's Python may have written the same files
    "train": ["--overwrite", "--steps", "2"],
    "sweep": ["--overwrite", "--steps", "2", "--seeds", "1", "--workers", "1"],
    "export": ["--overwrite"],
}
NEEDS_A_NETWORK = {"--scheduler", "shakespeare"}


class Page(NamedTuple):
    path: Path
    text: str

    def blocks(self, language):
        return [match for match in FENCE.finditer(self.text) if match[2] == language]

    @property
    def prose(self):
        return FENCE.sub("", self.text)

    @property
    def quotes(self):
        """Whatever stands in single backticks."""
        return [quote.replace("\n", " ") for quote in re.findall(r"`([^`]+)`", self.prose)]

    @property
    def lines(self):
        """Anything that may be a command."""
        scripts = "".join(block[3] for block in self.blocks("sh"))
        return [*scripts.replace("\\\n", "").splitlines(), *self.quotes]

    @property
    def commands(self):
        """The arguments of each call of `gradiator`."""
        calls = (re.fullmatch(r"(?:\w+=\S+ )*(?:uv run (?:--\S+ )*)?gradiator( .*)?", line) for line in self.lines)
        return [shlex.split(call[1] or "", comments=True) for call in calls if call]

    @property
    def anchors(self):
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    def run(self):
        names = {"__name__": __name__}
        for block in self.blocks("python"):
            above = "\n" * self.text.count("\n", 0, block.start(3))  # so that a traceback names the page's own line
            exec(compile(above + re.sub(f"(?m)^{block[1]}", "", block[3]), str(self.path), "exec"), names)
        return names


@functools.cache
def page_at(path):
    return Page(path, path.read_text(encoding="utf-8"))


PAGES = [page_at(path) for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("**/*.md")))]
PYTHON, EXTENDING = (page_at(ROOT / "docs" / name) for name in ("python.md", "extending.md"))


def each_page(where=lambda page: True):
    chosen = [page for page in PAGES if where(page)]
    assert chosen
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.path.name)


def is_quick(arguments):
    if arguments in (["devices"], ["--version"]):
        return True
    is_usage = any(word.strip("[].").isupper() for word in arguments)
    return len(arguments) > 1 and arguments[0] in SHORTENED and not is_usage and NEEDS_A_NETWORK.isdisjoint(arguments)


def spelled_out(arguments):
    """A line of usage, such as `[--port N] PRESET|FILE [OPTIONS]`, as one call that it allows."""
    words = [word.strip("[]") for word in arguments if word not in ("[OPTIONS]", "...", "…", "&")]
    return ["1" if word == "N" else word.partition("|")[0] for word in words]


@pytest.fixture(autouse=True)
def empty_folder_and_no_network(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(downloads, "fetch", lambda name, *_, **__: pytest.fail(f"An example downloads {name}."))


@each_page(lambda page: page.blocks("python") or any(map(is_quick, page.commands)))
def test_the_python_and_then_the_quick_commands_run(page):
    page.run()
    gr.Experiment.load("penguins").start("numpy").save("run.gradiator")  # the reader's own, as the pages call it
    for arguments in filter(is_quick, page.commands):
        result = CliRunner().invoke(cli.app, [*arguments, *SHORTENED.get(arguments[0], [])])
        assert result.exit_code == 0, (arguments, result.output, result.exception)


@each_page(lambda page: page.commands)
def test_every_command_parses(page):
    program = typer.main.get_command(cli.app)
    for command in (program, *program.commands.values()):
        command.callback = lambda **_: None
    for arguments in page.commands:
        program.main(spelled_out(arguments), "gradiator", standalone_mode=False)


@each_page(lambda page: page.blocks("toml"))
def test_every_experiment_and_lesson_loads(page):
    for block in page.blocks("toml"):
        settings = tomllib.loads(block[3])
        if "stages" in settings:
            rehearse(Lesson.read(block[3].encode()))
        else:  # an experiment, or that part of a lesson
            run = gr.Experiment.from_dict(settings.get("experiment", settings)).start("numpy")
            run.step()
            assert np.isfinite(run.history["loss"][0])


@each_page()
def test_what_a_page_points_to_exists(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.prose):
        name, _, anchor = target.partition("#")
        path = (page.path.parent / name).resolve() if name else page.path
        assert path.exists(), target
        assert not anchor or anchor in page_at(path).anchors, target
    for line in page.lines:
        if re.fullmatch(r"\w+/[\w/]*\w\.(py|wgsl|js|css|ipynb)", line):
            assert any((ROOT / folder / line).exists() for folder in (".", "engine/gradiator", "gradiator_app")), line
        if module := re.search(r"python -m ((?:benchmarks|scripts)(?:\.[a-z_]+)+)", line):
            path = ROOT.joinpath(*module[1].split("."))
            assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), line
        if targets := re.match(r"make ([a-z -]+)", line):
            rules = re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(encoding="utf-8"), re.MULTILINE)
            assert set(targets[1].split()) <= set(rules), line


@each_page(lambda page: "```" in page.text)
def test_no_block_escapes_these_tests(page):
    assert "```" not in page.prose
    assert {block[2] for block in FENCE.finditer(page.text)} <= set(LANGUAGES)


def names_under(heading, column):
    """The names in one column of the first table under a heading of the Python reference."""
    table = re.search(rf"^## {heading}\n.*?\n\|-[-|]*\n(.*?)\n\n", PYTHON.prose, re.DOTALL | re.MULTILINE)[1]
    cells = " ".join(re.split(r"(?<!\\)\|", row)[column + 1] for row in table.splitlines())
    quoted = re.sub(r"\(.*?\)|\[.*?\]", "", " ".join(re.findall(r"`(.*?)`", cells)))
    return set(re.findall(r"[A-Za-z][\w.]*", quoted))


def test_the_python_reference_lists_what_there_is():
    assert names_under("Layers and losses", 1) == set(nn.__all__) - {"functional", "init"}
    assert names_under("Layers and losses", 2) == set(F.__all__)
    for heading, column, owner in (
        ("Val", 1, Val),
        ("Optimizers", 0, optim),
        ("Run", 0, gr.Run),
        ("Trainer", 0, gr.Trainer),
    ):
        names = names_under(heading, column) - {"None"}
        assert len(names) > 3
        for name in names:
            assert hasattr(gr, name[3:]) if name.startswith("gr.") else hasattr(owner, name), name
    manual = " ".join(page.text for page in PAGES)
    assert [name for name in gr.__all__ if name not in manual and name != "__version__"] == []


# The examples of extending.md, put where that page says to put them


@pytest.fixture
def added():
    return EXTENDING.run()


def test_the_new_ops_train_compiled_and_explain_themselves(added, device):
    class Model(nn.Linear):
        def forward(self, x):
            return added["arctan"](added["Softsign"]()(super().forward(x)))

    model = Model(2, 2)
    run = gr.Run(model, gr.load_dataset("moons"), optim.SGD(model.parameters()), device=device)
    nodes = run.explain()
    bent, turned = (next(node for node in nodes if node.name.endswith(name)) for name in ("softsign", "arctan"))
    assert np.allclose(turned.value, np.arctan(bent.value), atol=1e-4)
    assert np.allclose(bent.local_derivative(0), (1 + abs(bent.inputs[0].value)) ** -2, atol=1e-5)
    why = nodes.why("weight", (0, 1))
    assert why.gradient == pytest.approx(why.measured, abs=1e-4)


def test_the_new_layer_comes_from_an_experiment_and_back_from_a_file(added, monkeypatch):
    monkeypatch.setitem(layer_specs.LAYER_KINDS, "scale", added["ScaleSpec"])
    monkeypatch.setitem(parts.KINDS, "nn.Scale", added["Scale"])  # which is made from nn.__all__
    layers = [{"kind": "scale", "start": 2}, {"kind": "dense", "units": "auto", "activation": "none"}]
    experiment = gr.Experiment.from_dict({"data": {"source": "moons"}, "layers": layers})
    run = experiment.start("numpy")
    assert run.model[0].weight.tolist() == [2, 2]
    assert [report.parameters for report in experiment.describe_layers()] == [2, 6]
    for trained in (run, added["run"]):
        trained.step(2)
        trained.save("scaled.gradiator")
        assert gr.Run.load("scaled.gradiator", trained.backend).evaluate() == trained.evaluate()


def test_the_new_view_draws_in_its_tab(added):
    trainer = gr.Trainer(added["run"])
    [slot] = Tabs(Workbench(trainer), [added["LargestView"]]).visible()
    slot.ask()
    trainer.ask(lambda _: None).result(30)
    slot.draw()
    assert not slot.failure.visible, slot.failure.text
    assert [name for name, _ in slot.view.table.rows] == list(added["model"].state_dict())


def test_the_new_lesson_says_what_happens():
    [block] = EXTENDING.blocks("toml")
    one, eight = (run.evaluate("train")["accuracy"] for run in play(Lesson.read(block[3].encode()), "numpy"))
    assert one <= 0.75
    assert eight > 0.95
