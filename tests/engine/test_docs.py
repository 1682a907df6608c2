"""The examples in the docs run, and their own assertions hold."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def run_examples(page):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    exec(compile("\n".join(blocks), page, "exec"), names)
    return names


def test_the_python_reference_runs():
    assert run_examples("python.md")["trainer"].state == "finished"


def test_the_readme_and_the_architecture_run():
    assert run_examples("../README.md")["faster"].batch == 500
    assert callable(run_examples("architecture.md")["largest_gradients"])


def test_the_time_travel_page_runs():
    assert run_examples("time-travel.md")["faster"].batch == 90


def test_the_files_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples("files.md")["run"].batch == 200


@pytest.mark.parametrize(("name", "last_run"), [("language-models.md", "run"), ("objectives.md", "second")])
def test_a_guide_runs(name, last_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples(name)[last_run].batch > 100


@pytest.mark.parametrize(("name", "batch"), [("formats.md", 10), ("sweeps.md", 40), ("data.md", 200)])
def test_a_page_on_taking_runs_elsewhere_runs(name, batch, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_examples(name)["run"].batch == batch
