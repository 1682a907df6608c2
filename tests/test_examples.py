"""Every example runs, and shows what it says it does."""

import json
import re
import runpy
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pytest

import gradiator_app.server  # before IPython is mocked, since Panel looks for it
from gradiator_app.runs.registry import RELEASE_AFTER_SECONDS, registry

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: SimpleNamespace(**runpy.run_path(str(EXAMPLES / name)))


def test_a_penalty_shrinks_the_weights(example):
    ran = example("own_objective.py")
    assert ran.penalised.history["size"][-1] < ran.plain.history["size"][-1] / 2


def test_a_fork_shares_only_the_past(example):
    ran = example("rewind_and_fork.py")
    assert np.array_equal(ran.run.history["loss"][:100], ran.slower.history["loss"][:100])
    assert ran.run.evaluate()["loss"] < ran.slower.evaluate()["loss"]


def test_exported_weights_come_back(example):
    ran = example("export.py")
    assert np.array_equal(ran.model[0].weight.numpy(), ran.run.model[0].weight.numpy())


def test_a_script_serves_until_ctrl_c_and_then_goes_on(monkeypatch):
    monkeypatch.setenv("BROWSER", "true")
    with subprocess.Popen([sys.executable, EXAMPLES / "own_model.py"], stdout=subprocess.PIPE, text=True) as script:
        try:
            url = re.search(r"http://localhost\S+", script.stdout.readline())[0]
            with pytest.raises(HTTPError, match="403"):
                urlopen(Request(url, headers={"Host": "example.org"}))
            assert script.poll() is None
            script.send_signal(signal.SIGINT)
            assert "After 0 batches" in script.communicate(timeout=60)[0]
        finally:
            script.kill()


def test_the_notebook_shows_its_run_inline_and_again(monkeypatch):
    shown, names = [], {}
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None)))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=lambda data, raw: shown.append(data)))
    for cell in json.loads((EXAMPLES / "tour.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    page = names["page"]
    assert len(shown) == 2
    assert all(f'<iframe src="{page.url}"' in each["text/html"] for each in shown)
    registry.look_after(page._desk.last_watched + 2 * RELEASE_AFTER_SECONDS)  # no file could bring its class back
    desk, _ = registry.find(page.url.partition("run=")[2])
    assert desk.trainer.wait(30)
    assert (desk.trainer.run, desk.trainer.status.batch) == (names["run"], 200)
    with pytest.raises(TypeError, match="needs a Run"):
        gradiator_app.show(names["model"])
    registry.close()


def test_importing_the_app_leaves_panel_alone():
    subprocess.run([sys.executable, "-c", "import gradiator_app, sys; assert 'panel' not in sys.modules"], check=True)
