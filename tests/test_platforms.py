"""What macOS and Windows do differently, imitated here."""

import _thread
import os
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import threadpoolctl

import gradiator as gr
from gradiator.backends.numpy.backend import NumpyBackend
from gradiator.backends.wgpu import adapters
from gradiator.training.files.folders import check_writable


@pytest.mark.parametrize("timeout", [None, 3600])
def test_waiting_for_a_trainer_hears_a_ctrl_c_that_wakes_no_lock(timeout):
    trainer, gave_up = gr.Trainer(gr.Experiment.load("spiral").start("numpy")), threading.Event()
    trainer.set_speed(1)
    trainer.play()
    rescue = threading.Timer(20, lambda: (gave_up.set(), trainer.pause()))
    rescue.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, _thread.interrupt_main).start()  # like Windows, it only sets a flag
            trainer.wait(timeout)
    finally:
        rescue.cancel()
        trainer.pause()
    assert not gave_up.is_set()
    assert trainer.wait(30)


def test_a_folder_that_refuses_files_is_asked_once(tmp_path, monkeypatch):
    check_writable(tmp_path)
    assert not list(tmp_path.iterdir())
    asked = []

    def refuse(path, *_):
        asked.append(path)
        raise PermissionError

    with monkeypatch.context() as patched, pytest.raises(PermissionError):
        patched.setattr(os, "name", "nt")
        patched.setattr(os, "open", refuse)
        check_writable(tmp_path)
    assert len(asked) == 1


def test_a_run_trains_on_a_blas_whose_threads_cannot_be_set(monkeypatch):
    """Such as Apple's Accelerate."""
    none = threadpoolctl.ThreadpoolController().select(user_api="no such library")
    monkeypatch.setattr(threadpoolctl.ThreadpoolController, "select", lambda *_, **__: none)
    run = gr.Experiment.load("spiral").start(NumpyBackend())
    run.step(3)
    assert (run.batch, run.fingerprint["threads"]) == (3, "")


def test_a_gpu_comes_before_windows_software_adapter_and_always_names_a_driver(monkeypatch):
    infos = [("Microsoft Basic Render Driver", "CPU", "D3D12"), ("Some GPU", "IntegratedGPU", "D3D12")]
    keys = ("device", "adapter_type", "backend_type")
    handles = [SimpleNamespace(info=dict(zip(keys, info, strict=True), description="")) for info in infos]
    monkeypatch.setattr(adapters.wgpu.gpu, "enumerate_adapters_sync", lambda: handles)
    best, other = adapters.list_adapters.__wrapped__()
    assert (best.name, best.is_hardware, other.is_hardware) == ("Some GPU", True, False)
    assert best.driver


def test_the_command_line_needs_no_utf8_from_the_system(tmp_path):
    """Our own code opens no text in the system's encoding, and prints whatever the terminal can take."""
    Path(tmp_path, "θ.toml").write_bytes('title = "θ → 0"\r\nbatches = 2\r\n[data]\r\nsource = "penguins"\r\n'.encode())
    script = (
        "import warnings; warnings.filterwarnings('error', category=EncodingWarning, module='gradiator')\n"
        "from gradiator_app.cli import app\n"
        "app(['train', 'θ.toml', '--device', 'numpy', '--out', 'θ.gradiator'], standalone_mode=False)\n"
        "app(['export', 'θ.gradiator', 'a.py', 'a.toml', 'a.csv'])"
    )
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONWARNDEFAULTENCODING": "1"}
    printed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True)
    assert printed.returncode == 0, printed.stderr.decode("cp1252")
    assert rb"\u03b8 \u2192 0" in printed.stdout
    assert "θ → 0" in (tmp_path / "a.toml").read_text(encoding="utf-8")
