import signal
import subprocess
import sys
import types

import pytest
from typer.testing import CliRunner

import gradiator as gr
from gradiator.backends.wgpu import adapters
from gradiator_app.cli import app


def gradiator(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)


def test_version():
    assert gradiator("--version").stdout == f"Gradiator {gr.__version__}\n"


def test_train_reports_the_scores_of_the_same_run_made_in_python(device):
    experiment = gr.Experiment.load("penguins")
    run = experiment.start(device)
    run.step(40)
    result = gradiator("train", "penguins", "--steps", 40, "--device", device)
    assert result.exit_code == 0
    for words in ("40/40", "Finished at batch 40", f"{run.evaluate()['loss']:.4g}", "75 parameters"):
        assert words in result.stdout


def test_steps_may_outlast_the_epochs():
    assert "Finished at batch 300" in gradiator("train", "penguins", "--steps", 300).stdout


def test_a_file_without_validation_or_classes_whose_title_looks_like_markup(tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        'title = "[/b] [red]hot :fire:"\nepochs = 2\ndata = {source = "curve", validation = 0}'
    )
    result = gradiator("train", path)
    assert result.exit_code == 0
    assert result.stdout.startswith("[/b] [red]hot :fire:\n")
    assert "Finished at batch 20" in result.stdout
    assert "accuracy" not in result.stdout


def test_a_title_that_the_terminal_cannot_show(tmp_path):
    (path := tmp_path / "mine.toml").write_text('title = "Zoë"\ndata = {source = "xor"}', encoding="utf-8")
    result = CliRunner(charset="ascii").invoke(app, ["train", str(path)], catch_exceptions=False)
    assert result.stdout.startswith("Zo\\xeb\n")
    assert "Finished" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["train", "[/red]"], "'[/red]' is neither a preset nor a file"),
        (["train", "spiral", "--device", "cuda"], "auto, wgpu, numpy"),
        (["train", "spiral", "--steps", "0"], "--steps"),
        (["--port", "70000"], "--port"),
        (["--port", "8000", "train", "spiral"], "only to the dashboard"),
    ],
)
def test_bad_input_is_explained(arguments, words):
    result = gradiator(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_an_impossible_stack_is_explained(tmp_path):
    (path := tmp_path / "mine.toml").write_text('[[layers]]\nkind = "dense"')
    result = gradiator("train", path)
    assert result.exit_code == 2
    assert "Layer 1 (Dense)" in result.stderr


def test_divergence_fails_with_advice(tmp_path):
    (path := tmp_path / "mine.toml").write_text('data = {source = "curve"}\noptimizer = {kind = "SGD", lr = 1000}')
    result = gradiator("train", path)
    assert result.exit_code == 1
    assert "learning rate" in result.stderr
    assert "Finished" not in result.stdout


def test_ctrl_c_stops_with_a_summary_and_panel_is_never_loaded():
    script = """
import signal, sys
import gradiator as gr
from gradiator_app.cli import app

def play_and_tell(trainer, play=gr.Trainer.play):
    play(trainer)
    print("playing; panel" if "panel" in sys.modules else "playing", flush=True)

gr.Trainer.play = play_and_tell
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
app(["train", "spiral", "--steps", "10000000", "--device", "numpy"])
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            announcement = next(line for line in process.stdout if line.startswith(b"playing"))
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (announcement, process.returncode, errors) == (b"playing\n", 130, b"")
    assert b"Stopped at batch" in output


@pytest.mark.parametrize(
    ("kinds", "verdict"),
    [([], "found no adapter"), (["software"], "only a software adapter"), (["discrete GPU"], "auto uses wgpu")],
)
def test_devices(monkeypatch, kinds, verdict):
    found = [adapters.Adapter("Card [x]", kind, "Vulkan", "1.0", None) for kind in kinds]
    monkeypatch.setattr(adapters, "list_adapters", lambda: found)
    output = " ".join(gradiator("devices").stdout.split())
    assert verdict in output
    assert ("Card [x]" in output) == bool(kinds)
    assert ("mesa-vulkan-drivers" in output) == (kinds != ["discrete GPU"])


def test_no_command_serves_the_dashboard(monkeypatch):
    calls = []

    def serve(port, open_browser):
        if port == 81:
            raise OSError("Port 81 cannot be used.")
        calls.append((port, open_browser))

    monkeypatch.setitem(sys.modules, "gradiator_app.server", types.SimpleNamespace(serve=serve))
    assert [gradiator().exit_code, gradiator("--port", 8123, "--no-browser").exit_code] == [0, 0]
    assert calls == [(None, True), (8123, False)]
    refused = gradiator("--port", 81)
    assert (refused.exit_code, refused.stderr) == (2, "Error: Port 81 cannot be used.\n")
