"""Training in a terminal: a progress bar, a summary, and a saved run even after Ctrl-C."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

import gradiator as gr
from gradiator.data.dataset import EXACT
from gradiator.training.files import autosave
from gradiator.training.files.folders import check_writable
from gradiator.training.trainer import Status
from gradiator_app.console import BAD_INPUT, INTERRUPTED, TRAINING_FAILED, err, fail, out

SECONDS_TO_PAUSE = 0.7
SHARES = ("accuracy", EXACT, "agreement", "in order")  # terms that read best as percentages


def check_target(path: Path, may_replace: bool) -> None:
    """Find out now, and not after the training, that the run cannot be saved there."""
    if path.exists() and not path.is_file():
        fail(f"{path} is not a file. Give --out a name such as run.gradiator.", BAD_INPUT)
    if path.exists() and not may_replace:
        fail(f"{path} exists. Choose another name, go on with it by --resume, or pass --overwrite.", BAD_INPUT)
    try:
        check_writable(path.parent)
    except OSError as error:
        fail(f"Cannot save to {path}: {error.strerror}.", BAD_INPUT)


def train(run: gr.Run, end: Mapping[str, int], path: Path | None = None) -> None:
    """Train to the end, saving to `path` on the way. Any other outcome ends the command."""
    _introduce(run)
    run.autosave_path = path
    trainer = gr.Trainer(run, epochs=end.get("epochs"), batches=end.get("batches"), autosave=path is not None)
    try:
        _play(trainer)
    except KeyboardInterrupt:
        _leave(trainer, path)
    status = trainer.status
    if status.summary is not None:
        _print_summary(run, status.summary)
    autosave.flush()
    is_saved = path is None or _report_saving(run, run.autosave_path or path, trainer.status.save_error)
    if status.summary is None:
        fail(status.message, TRAINING_FAILED)
    if not is_saved:
        raise typer.Exit(TRAINING_FAILED)


def _introduce(run: gr.Run) -> None:
    trainable, frozen = run.parameter_counts
    size = f"{trainable:,} trainable and {frozen:,} frozen parameters" if frozen else f"{trainable:,} parameters"
    out.print(run.name, style="bold", soft_wrap=True)
    out.print(f"{run.data.name}, {size}, {run.loss_name} loss, on {run.backend.label}", soft_wrap=True)
    for note in run.data.notes:
        out.print(f"Note: {note}", soft_wrap=True)


def _play(trainer: gr.Trainer) -> None:
    scores = TextColumn("{task.description}", markup=False)
    with Progress(BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), scores, console=out) as progress:
        bar, resting = progress.add_task("", total=trainer.status.end, completed=trainer.status.batch), False
        trainer.save()
        trainer.play()
        while not resting:
            resting = trainer.wait(0.1)
            progress.update(bar, completed=trainer.status.batch, description=_recent_scores(trainer.status))


def _leave(trainer: gr.Trainer, path: Path | None) -> NoReturn:
    """Pause rather than stop, as stopping validates, which can take many seconds. Nor wait for a validation."""
    trainer.pause()
    has_paused = trainer.wait(SECONDS_TO_PAUSE)
    run = trainer.run if has_paused else trainer.run.last_snapshot()
    out.print(f"Stopped at batch {run.batch:,}.")
    if has_paused and path:
        autosave.flush()
        problem = trainer.status.save_error
    else:
        problem = _save(run, path)
    is_saved = run.autosave_path is None or _report_saving(run, run.autosave_path, problem)
    if is_saved and run.autosave_path:
        out.print("To go on, pass that file to: gradiator train --resume")
    code = INTERRUPTED if is_saved else TRAINING_FAILED
    if not has_paused:
        os._exit(code)  # Python must not be taken apart under a thread that is still computing
    raise typer.Exit(code)


def _save(run: gr.Run, path: Path | None) -> str:
    """Save there, or else in the user's data folder. Returns what went wrong, if anything did."""
    problems = [""]
    run.autosave_path = path
    autosave.Autosave(problems.append).save(run)
    autosave.flush()
    return problems[-1]


def _report_saving(run: gr.Run, path: Path, problem: str) -> bool:
    if not problem:
        out.print(f"Saved to {path}", soft_wrap=True)
        return True
    if path.parent != autosave.runs_folder() and not _save(run, None) and run.autosave_path:
        problem += f" The run was saved to {run.autosave_path} instead."
    err.print(f"Error: {problem}", style="red", soft_wrap=True)
    return False


def _recent_scores(status: Status) -> str:
    names = [name for name in ("loss", "accuracy", EXACT) if status.batch and name in status.history]
    return "  ".join(f"{name} {_written(name, status.history[name][-20:].mean(dtype=float))}" for name in names)


def _print_summary(run: gr.Run, summary: Mapping[str, float]) -> None:
    batches, epochs, seconds = summary["batches"], summary["epochs"], summary["seconds"]
    out.print(f"Finished at batch {batches:,} (epochs done: {epochs:,}) after {seconds:.2f} s of training.")
    table = Table("", "Training", "Validation", box=None, pad_edge=False)
    rows = {name: [summary.get(key) for key in (name, f"validation {name}")] for name in run.validation}
    if isinstance(run.data, gr.TextDataset):
        rows["perplexity"] = [None if loss is None or loss > 700 else math.exp(loss) for loss in rows["loss"]]
    for name, scores in rows.items():
        if scores != [None, None]:
            table.add_row(name, *("-" if score is None else _written(name, score) for score in scores))
    out.print(table)
    if isinstance(run.data, gr.TextDataset) and not run.data.corpus.has_pairs:
        sample = run.generate(temperature=0.8)
        # The model writes whatever it has read, and a terminal would obey a control character.
        out.print("\nA sample:\n" + "".join(each for each in sample if each.isprintable() or each in "\n\t") + "\n")


def _written(name: str, score: float) -> str:
    return f"{score:.1%}" if name in SHARES else f"{score:.4g}"
