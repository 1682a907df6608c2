"""The `gradiator` command."""

from __future__ import annotations

import io
import sys
from collections.abc import Mapping
from typing import Annotated, NoReturn

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

import gradiator as gr
from gradiator.backends import DEVICES, get_backend
from gradiator.training.experiment import PRESETS
from gradiator.training.trainer import Status
from gradiator.training.training_specs import MOST_BATCHES

TRAINING_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130  # exit codes

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
# Titles and file names come from users, so nothing printed is read as markup.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


@app.callback(invoke_without_command=True)
def dashboard(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="The port to serve the dashboard on.")] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Serve without opening a browser.")] = False,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """A debugger for neural-network training. With no command, it opens the dashboard."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a title may hold letters that the terminal lacks
    if version:
        out.print(f"Gradiator {gr.__version__}")
        raise typer.Exit
    if context.invoked_subcommand and (port or no_browser):
        _fail(f"--port and --no-browser apply only to the dashboard, not to {context.invoked_subcommand}.", BAD_INPUT)
    if context.invoked_subcommand is None:
        from gradiator_app.server import serve  # Panel takes seconds to load, and only the dashboard needs it

        try:
            serve(port=port, open_browser=not no_browser)
        except OSError as error:
            _fail(str(error), BAD_INPUT)


@app.command()
def train(
    source: Annotated[str, typer.Argument(metavar="PRESET|FILE", help=f"{', '.join(PRESETS)}, or a TOML file.")],
    steps: Annotated[
        int | None, typer.Option(min=1, max=MOST_BATCHES, help="Train this many batches, in place of the epochs.")
    ] = None,
    device: Annotated[str, typer.Option(help=f"One of: {', '.join(DEVICES)}.")] = "auto",
) -> None:
    """Train a preset or an experiment file, without a browser."""
    try:
        experiment = gr.Experiment.load(source)
        experiment.batches = steps or experiment.batches
        run = experiment.start(device)
    except (ValueError, gr.DeviceError) as error:
        _fail(str(error), BAD_INPUT)
    parameters = sum(report.parameters for report in experiment.describe_layers())
    out.print(run.name, style="bold", soft_wrap=True)
    out.print(f"{run.data.name}, {parameters:,} parameters, {run.loss_name} loss, on {run.backend.label}")

    status = _play(experiment.trainer(run, speed=None))
    if status.summary is None:
        _fail(status.message, TRAINING_FAILED)
    _print_summary(status.state, status.summary)
    if status.state == "stopped":
        raise typer.Exit(INTERRUPTED)


@app.command()
def devices() -> None:
    """List the devices that can train."""
    from gradiator.backends.wgpu.adapters import HOW_TO_GET_AN_ADAPTER, list_adapters  # wgpu is slow to load

    adapters = list_adapters()
    table = Table("Device", "Name", "Kind", "API", "Driver", box=None, pad_edge=False)
    for rank, adapter in enumerate(adapters):
        table.add_row("(unused)" if rank else "wgpu", adapter.name, adapter.kind, adapter.api, adapter.driver)
    table.add_row("numpy", get_backend("numpy").label, "CPU")
    out.print(table)
    if any(adapter.is_hardware for adapter in adapters):
        out.print("\nauto uses wgpu.")
    else:
        reason = "only a software adapter, which is far slower" if adapters else "no adapter"
        out.print(f"\nauto uses numpy, since wgpu found {reason}. {HOW_TO_GET_AN_ADAPTER}")


def _play(trainer: gr.Trainer) -> Status:
    """Train to the end behind a progress bar. Ctrl-C stops the run between two batches."""
    scores = TextColumn("{task.description}", markup=False)
    with Progress(BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), scores, console=out) as progress:
        bar, resting = progress.add_task("", total=trainer.status.end), False
        try:
            trainer.play()
            while not resting:
                resting = trainer.wait(0.1)
                progress.update(bar, completed=trainer.status.batch, description=_recent_scores(trainer.status))
        except KeyboardInterrupt:
            trainer.stop()
            trainer.wait()
            progress.update(bar, completed=trainer.status.batch)
    return trainer.status


def _recent_scores(status: Status) -> str:
    names = [name for name in ("loss", "accuracy") if status.batch and name in status.history]
    return "  ".join(f"{name} {_written(name, status.history[name][-20:].mean(dtype=float))}" for name in names)


def _print_summary(state: str, summary: Mapping[str, float]) -> None:
    batches, epochs, seconds = summary["batches"], summary["epochs"], summary["seconds"]
    out.print(f"{state.capitalize()} at batch {batches:,} (epochs done: {epochs:,}) after {seconds:.2f} s of training.")
    table = Table("", "Training", "Validation", box=None, pad_edge=False)
    for name in ("loss", "accuracy"):
        scores = [summary.get(key) for key in (name, f"validation {name}")]
        if scores != [None, None]:
            table.add_row(name, *("-" if score is None else _written(name, score) for score in scores))
    out.print(table)


def _written(name: str, score: float) -> str:
    return f"{score:.1%}" if name == "accuracy" else f"{score:.4g}"


def _fail(message: str, code: int) -> NoReturn:
    err.print(f"Error: {message}", style="red", soft_wrap=True)
    raise typer.Exit(code)
