import signal
import subprocess
import sys
import types

import pytest
from typer.testing import CliRunner

import gradiator as gr
from gradiator.backends.wgpu import adapters
from gradiator_app import terminal
from gradiator_app.cli import app


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIATOR_HOME", str(tmp_path / "home"))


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
        (["train"], "Name a preset"),
        (["train", "spiral", "--resume", "a.gradiator"], "takes no preset"),
        (["train", "--resume", "absent.gradiator"], "Could not open absent.gradiator"),
        (["train", "char-gpt", "--data", "absent.txt"], "Could not read absent.txt"),
        (["train", "char-gpt", "--data", "book.pdf"], "a file that ends in .csv"),
        (["--port", "70000"], "--port"),
        (["--port", "8000", "train", "spiral"], "only to the dashboard"),
    ],
)
def test_bad_input_is_explained(arguments, words):
    result = gradiator(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


def test_a_table_trains_with_its_report_and_a_last_test(tmp_path):
    (path := tmp_path / "a.csv").write_text("kind;x;z\n" + "".join(f"{'ab'[n > 9]};{n},5;?\n" for n in range(20)))
    result = gradiator("train", "mnist-cnn", "--data", path, "--target", "kind", "--without", "z", "--test", "0.2")
    assert result.exit_code == 0
    assert "Left out 'z', as asked." in result.stdout and "On the 4 test samples: loss" in result.stdout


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


@pytest.mark.parametrize(("busy", "out"), [(False, False), (False, True), (True, True)])
def test_ctrl_c_saves_even_while_the_trainer_is_busy_and_panel_is_never_loaded(tmp_path, busy, out):
    script = """
import signal, sys, threading
import gradiator as gr
from gradiator_app.cli import app

def play_and_tell(trainer, play=gr.Trainer.play):
    trainer.step(5)
    trainer.wait()
    if sys.argv[1] == "True":  # as in a validation that never ends
        trainer.ask(lambda run: run.lock.acquire() and threading.Event().wait())
    play(trainer)
    print("playing; panel" if "panel" in sys.modules else "playing", flush=True)

gr.Trainer.play = play_and_tell
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
app(["train", "spiral", "--steps", "10000000", "--device", "numpy", *sys.argv[2:]])
"""
    command = [sys.executable, "-c", script, str(busy), *["--out", str(tmp_path / "a.gradiator")] * out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            announcement = next(line for line in process.stdout if line.startswith(b"playing"))
            process.send_signal(signal.SIGINT)
            output, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (announcement, process.returncode, errors) == (b"playing\n", 130, b"")
    [path] = tmp_path.rglob("*.gradiator")
    saved = gr.Run.load(path)
    assert saved.batch >= 5 and (path.parent == tmp_path) == out
    assert f"Stopped at batch {saved.batch:,}.\nSaved to {path}" in output.decode()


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


def test_data_in_the_place_of_an_experiment_is_pointed_to_its_option():
    refused = gradiator("train", "marks.csv")
    assert refused.exit_code == 2 and "--data FILE" in refused.stderr


def test_no_command_serves_the_dashboard(monkeypatch):
    calls = []

    def serve(port, open_browser, lesson, sharing):
        if port == 81:
            raise OSError("Port 81 cannot be used.")
        calls.append((port, open_browser))

    monkeypatch.setitem(sys.modules, "gradiator_app.server", types.SimpleNamespace(serve=serve))
    assert [gradiator().exit_code, gradiator("--port", 8123, "--no-browser").exit_code] == [0, 0]
    assert calls == [(None, True), (8123, False)]
    refused = gradiator("--port", 81)
    assert (refused.exit_code, refused.stderr) == (2, "Error: Port 81 cannot be used.\n")


def test_out_then_resume_gives_the_bits_of_one_run(tmp_path):
    (settings := tmp_path / "mine.toml").write_text('data = {source = "xor"}')
    path, copy = tmp_path / "a.gradiator", tmp_path / "b.gradiator"
    assert f"Saved to {path}" in gradiator("train", settings, "--steps", 7, "--out", path, "--device", "numpy").stdout
    assert "at batch 7 already" in gradiator("train", "--resume", path).stderr
    assert gradiator("train", "--resume", path, "--steps", 12, "--device", "numpy").exit_code == 0
    assert gradiator("train", "--resume", path, "--steps", 20, "--device", "numpy", "--out", copy).exit_code == 0
    whole = gr.Experiment.load(settings).start("numpy")
    whole.step(20)
    assert gr.Run.load(path).batch == 12
    assert gr.Run.load(copy).history["loss"].tolist() == whole.history["loss"].tolist()


def test_resume_goes_from_the_last_batch_to_the_experiments_end(tmp_path):
    run = gr.Experiment.load("penguins").start("numpy")
    run.break_when("loss", below=0.2)
    run.step(10)
    run.seek(4)
    run.save(path := tmp_path / "a.gradiator")
    assert "Finished at batch 270" in gradiator("train", "--resume", path).stdout


def test_out_is_checked_before_training_and_replaces_a_file_only_if_asked(tmp_path):
    (path := tmp_path / "a.gradiator").write_text("precious")
    for target, words in [(path, "--overwrite"), (tmp_path, "not a file"), (tmp_path / "no" / "a", "Cannot save")]:
        result = gradiator("train", "spiral", "--out", target)
        assert (result.exit_code, result.stdout) == (2, "") and words in result.stderr
    assert "not a Gradiator run file" in gradiator("train", "--resume", path).stderr
    assert path.read_text() == "precious"
    assert gradiator("train", "spiral", "--steps", 3, "--out", path, "--overwrite").exit_code == 0
    assert gr.Run.load(path).batch == 3


def test_a_failed_save_is_an_error_and_the_run_is_kept_elsewhere(tmp_path, monkeypatch):
    (folder := tmp_path / "stick").mkdir()
    monkeypatch.setattr(terminal, "_introduce", lambda run: folder.rmdir())
    result = gradiator("train", "spiral", "--steps", 5, "--out", folder / "a.gradiator")
    [kept] = (tmp_path / "home" / "runs").glob("*.gradiator")
    assert result.exit_code == 1 and "Could not save" in result.stderr and str(kept) in result.stderr
    assert gr.Run.load(kept).batch == 5


def test_own_text_is_trained_on_and_then_fine_tuned(tmp_path):
    (text := tmp_path / "mine.txt").write_text("the cat sat on the \x1b[2J mat.\n" * 30)
    (pairs := tmp_path / "mine.jsonl").write_text('{"prompt": "the cat", "completion": "sat!"}\n' * 5)
    base = tmp_path / "base.gradiator"
    first = gradiator("train", "char-gpt", "--data", text, "--steps", 2, "--out", base)
    assert first.exit_code == 0 and "perplexity" in first.stdout and "\x1b" not in first.stdout
    text.unlink()
    second = gradiator("train", "lora", "--base", base, "--data", pairs, "--steps", 2)
    assert second.exit_code == 0 and "comes first" not in second.stdout
    for words in ("6,144 trainable and", "no token for '!'", "exact"):
        assert words in second.stdout
    assert "takes no base" in gradiator("train", "spiral", "--base", base).stderr
    assert "needs a language model" in gradiator("train", "spiral", "--data", pairs).stderr


def test_a_teacher_is_trained_first_in_plain_view(tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        'task = {kind = "distillation", teacher = "penguins"}\ndata = {source = "penguins"}'
    )
    output = gradiator("train", path, "--steps", 5).stdout
    order = [output.index(words) for words in ("Teacher", "Finished at batch 270", "75 frozen", "Finished at batch 5")]
    assert order == sorted(order)
