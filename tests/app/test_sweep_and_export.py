import pytest
import safetensors.numpy
from typer.testing import CliRunner

import gradiator as gr
from gradiator_app.cli import app


def gradiator(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_sweep_prints_its_table_and_its_runs_can_be_exported(tmp_path):
    result = gradiator("sweep penguins lr=0,0.05 --seeds 2 --steps 9 --device numpy --workers 1 --folder f --out t.csv")
    assert result.exit_code == 0 and "4 trained and 0 found" in result.stdout
    assert result.stdout.count("finished 2 of 2") == 2
    assert [line.split(",")[0] for line in (tmp_path / "t.csv").read_text("utf-8-sig").splitlines()] == [
        "lr",
        "0.05",
        "0",
    ]

    saved = next((tmp_path / "f").glob("*.gradiator"))
    assert gradiator(f"export f/{saved.name} w.safetensors e.toml --batch 0").exit_code == 0
    start = gr.Experiment.load("e.toml").build_model().state_dict()
    assert (safetensors.numpy.load_file("w.safetensors")["0.weight"] == start["0.weight"]).all()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("sweep penguins lr", "as in lr=0.1,0.01"),
        ("sweep penguins lr=fast", "Learning rate must be a number"),
        ("sweep penguins --out a.arrays.npz", "exists"),
        ("export penguins a.py", "a.arrays.npz exists"),
        ("export penguins a.pt", "no export for the suffix"),
        ("export none.gradiator a.csv", "Could not open"),
    ],
)
def test_bad_input_is_refused(command, words, tmp_path):
    (tmp_path / "a.arrays.npz").write_text("mine")
    result = gradiator(command)
    assert result.exit_code == 2 and words in result.stderr
    assert (tmp_path / "a.arrays.npz").read_text() == "mine"
