"""Kills real training processes at random moments, during saves too, and checks what their files hold.

python -m benchmarks.crashes [--kills 50] [--interrupts 8] [--seed 0]
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

import gradiator as gr
from gradiator.training.files import autosave

MOST_SECONDS_LOST, MOST_SECONDS_TO_EXIT = 10, 2
PATIENCE = 120
LARGEST = ["char-gpt", "addition", "autoencoder", "triplet", "mnist-cnn", "fashion-cnn"]
# A list is a dashboard with a desk for each preset, at full speed. A name is `gradiator train NAME --out FILE`.
SCENES = {"class": ["spiral"] * 25, "largest": LARGEST, "terminal": "spiral", "terminal gpt": "char-gpt"}
PROGRESS = "progress.jsonl"


@dataclass
class Ending:
    was_writing: bool  # a half-written file was left
    seconds_lost: float  # by the run that lost most
    seconds_to_exit: float
    files: list[Path]
    problems: list[str]


def end_a_process(scene: str, home: Path, how: str, after: float, saves_every: float | None = None) -> Ending:
    """`how` is "kill", "kill in a write" or "Ctrl-C", and comes that long `after` every run has begun to train."""
    command = [sys.executable, "-m", "benchmarks.crashes", "--be", scene]
    command += ["--saves-every", str(saves_every)] if saves_every else []
    environment, root = os.environ | {"GRADIATOR_HOME": str(home)}, Path(__file__).parents[1]
    with subprocess.Popen(command, env=environment, cwd=root, stdout=subprocess.DEVNULL) as process:
        try:
            _wait_for(lambda: _progress(home), process, pause=0.05)
            time.sleep(after)
            if how == "kill in a write":
                _wait_for(lambda: _found(home, "*.gradiator"), process, pause=0.01)  # so there is something to ruin
                _wait_for(lambda: _is_frozen_in_a_write(process, home), process, pause=0.0003)
            ended = time.time()
            process.send_signal(signal.SIGINT) if how == "Ctrl-C" else process.kill()
            process.wait(PATIENCE)
            seconds_to_exit = time.time() - ended
        finally:
            process.kill()
    return _examined(home, ended, seconds_to_exit, how == "Ctrl-C")


def _wait_for(condition, process: subprocess.Popen, pause: float) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"The training process ended or stalled (exit code {process.poll()}).")
        time.sleep(pause)


def _found(home: Path, pattern: str) -> list[Path]:
    return [*home.glob(pattern), *autosave.runs_folder(home).glob(pattern)]


def _is_frozen_in_a_write(process: subprocess.Popen, home: Path) -> bool:
    """A write takes milliseconds, so the process is suspended to be sure that one is still under way."""
    if not _found(home, "*.part"):
        return False
    (handle := psutil.Process(process.pid)).suspend()
    time.sleep(0.05)
    if not (is_writing := bool(_found(home, "*.part"))):
        handle.resume()
    return is_writing


def _progress(home: Path) -> list[tuple[float, list[tuple[str | None, int]]]]:
    """Each moment that the process noted, with every run's file and batch then."""
    lines = (home / PROGRESS).read_text().split("\n")[:-1] if (home / PROGRESS).exists() else []
    return [json.loads(line) for line in lines]


def _examined(home: Path, ended: float, seconds_to_exit: float, was_asked: bool) -> Ending:
    progress, files, saved, problems = _progress(home), _found(home, "*.gradiator"), {}, []
    for path in files:
        try:
            run = gr.Run.load(path, "numpy")
            saved[str(path)] = run.batch
            run.step(1)
        except gr.FileError as error:
            problems.append(str(error))
    lost = []
    for number, (file, reached) in enumerate(progress[-1][1]):
        batch = saved.get(file, 0)
        last_safe = max((moment for moment, runs in progress if runs[number][1] <= batch), default=progress[0][0])
        lost.append(ended - last_safe if batch < reached else 0)
    if max(lost) > (0 if was_asked else MOST_SECONDS_LOST):
        problems.append(f"{max(lost):.1f} s of training were lost.")
    return Ending(bool(_found(home, "*.part")), max(lost), seconds_to_exit, files, problems)


def be(scene: str) -> None:
    """The process that gets killed: the product as it is, with a thread that notes how far its runs have come."""
    from gradiator_app.cli import app

    home, presets, trainers = Path(os.environ["GRADIATOR_HOME"]), SCENES[scene], []
    play, count = gr.Trainer.play, 1 if isinstance(presets, str) else len(presets)
    gr.Trainer.play = lambda trainer: (trainers.append(trainer), play(trainer))

    def note_progress() -> None:
        with (home / PROGRESS).open("w") as log:
            while True:
                time.sleep(0.1)
                runs = [(each.run.autosave_path, each.run.batch) for each in trainers]
                if len(runs) == count and all(batch for _, batch in runs):
                    print(json.dumps([time.time(), runs], default=str), file=log, flush=True)

    threading.Thread(target=note_progress, daemon=True).start()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    if isinstance(presets, str):
        app(["train", presets, "--steps", "10000000", "--device", "numpy", "--out", str(home / "out.gradiator")])
    else:
        _serve(presets)


def _serve(presets: list[str]) -> None:
    from gradiator_app import server
    from gradiator_app.runs.desk import Desk
    from gradiator_app.runs.listed import ListedRun
    from gradiator_app.runs.registry import registry

    def start_training() -> None:
        desks = [Desk(ListedRun.started(gr.Experiment.load(name), speed=None)) for name in presets]
        for desk in desks:
            desk.keeps_training = True
            registry.keep(desk)
            desk.trainer.set_end()
            desk.trainer.play()

    server.webbrowser.open = lambda _: start_training()  # in the place of people who press Play
    server.serve(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--interrupts", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--be", choices=SCENES, help=argparse.SUPPRESS)
    parser.add_argument("--saves-every", type=float, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.be:
        autosave.SECONDS_BETWEEN_SAVES = options.saves_every or autosave.SECONDS_BETWEEN_SAVES
        return be(options.be)

    chance, kills, interrupts = random.Random(options.seed), [], []
    for number in range(options.kills + options.interrupts):
        scene = list(SCENES)[number % len(SCENES)]
        how = "Ctrl-C" if number >= options.kills else chance.choice(["kill", "kill in a write"])
        after = chance.uniform(3, 14)
        with tempfile.TemporaryDirectory() as home:
            ending = end_a_process(scene, Path(home), how, after)
        (interrupts if how == "Ctrl-C" else kills).append(ending)
        figures = f"{len(ending.files):2} files, lost {ending.seconds_lost:3.1f} s, exit {ending.seconds_to_exit:.2f} s"
        print(f"{scene:13}{how:16} after {after:4.1f} s: {figures}", *ending.problems, flush=True)

    lost = max((each.seconds_lost for each in kills), default=0)
    slowest = max((each.seconds_to_exit for each in interrupts), default=0)
    writing, files = sum(each.was_writing for each in kills), sum(len(each.files) for each in kills)
    print(f"{len(kills)} kills, {writing} of them inside a write: {files} files, at most {lost:.1f} s lost.")
    print(f"{len(interrupts)} times Ctrl-C: the slowest exit took {slowest:.2f} s.")
    problems = sum(len(each.problems) for each in kills + interrupts)
    return sys.exit(f"{problems} problems, or a slow exit." if problems or slowest > MOST_SECONDS_TO_EXIT else 0)


if __name__ == "__main__":
    main()
