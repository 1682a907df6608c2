"""`gradiator sweep`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table

import gradiator as gr
from gradiator.backends import DEVICES
from gradiator.formats.tables import sweep_csv
from gradiator.training.files.archive import replacing
from gradiator.training.sweeps.grid import parse_values
from gradiator.training.sweeps.sweep import Sweep
from gradiator.training.training_specs import MOST_BATCHES
from gradiator_app.console import BAD_INPUT, INTERRUPTED, TRAINING_FAILED, err, fail, out, refuse_to_replace


def sweep(
    source: Annotated[str, typer.Argument(metavar="PRESET|FILE", help="A preset, or a TOML file.")],
    settings: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME=VALUES]...", help="Such as lr=0.1,0.01 layers.1.units=8,32.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="How many seeds to train each combination with.")] = 3,
    steps: Annotated[int | None, typer.Option(min=1, max=MOST_BATCHES, help="End each run at this batch.")] = None,
    device: Annotated[str, typer.Option(help=f"One of: {', '.join(DEVICES)}.")] = "auto",
    data: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="Other data: built in, or a file.")] = None,
    column: Annotated[str | None, typer.Option("--target", help="The column of a table to predict.")] = None,
    folder: Annotated[Path | None, typer.Option(help="Where to keep the runs, in place of the data folder.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=256, help="How many processes train at once.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Train on this Dask cluster.")] = None,
    sort: Annotated[str | None, typer.Option(metavar="COLUMN", help="A setting or a score to sort by.")] = None,
    target: Annotated[Path | None, typer.Option("--out", help="Also write the table to this CSV file.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let --out replace a file.")] = False,
    show_runs: Annotated[bool, typer.Option("--runs", help="List each run with its file.")] = False,
) -> None:
    """Train every combination of some settings with several seeds. Run it again to do only what is missing."""
    if target:
        refuse_to_replace(target, overwrite)
    try:
        experiment, grid = gr.Experiment.load(source, data, target=column), _grid(settings or [])
        places: dict[str, Any] = {"folder": folder, "workers": workers, "scheduler": scheduler}
        running = gr.sweep(experiment, grid, seeds, steps=steps, device=device, wait=False, **places)
        was_interrupted = _watch(running)
        _report(running, show_runs)
        _print_table(running.results.cells(sort))
        if target and not was_interrupted:
            with replacing(target) as file:
                file.write(sweep_csv(running.results, sort))
            out.print(f"Wrote {target}", soft_wrap=True)
    except (ValueError, gr.DeviceError) as error:
        fail(str(error), BAD_INPUT)
    if any(member.path is None for member in running.members):
        err.print("Some runs are missing. The same command trains only those.")
        raise typer.Exit(INTERRUPTED if was_interrupted else TRAINING_FAILED)


def _grid(settings: list[str]) -> dict[str, list[Any]]:
    grid = {}
    for setting in settings:
        name, equals, values = (part.strip() for part in setting.partition("="))
        if not equals or name in grid:
            raise ValueError(f"Give each setting once, as in lr=0.1,0.01, unlike {setting!r}.")
        grid[name] = parse_values(values)
    return grid


def _watch(running: Sweep) -> bool:
    """Returns whether Ctrl-C ended it."""
    with Progress(BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=out) as progress:
        bar, is_over = progress.add_task("", total=len(running.members)), False
        try:
            while not is_over:
                is_over = running.wait(0.1)
                progress.update(bar, completed=running.results.done)
        except KeyboardInterrupt:
            running.cancel()
            running.wait()
    return not is_over


def _report(running: Sweep, show_runs: bool) -> None:
    kept = [member for member in running.members if member.path]
    reused = sum(member.reused for member in kept)
    out.print(f"{len(kept) - reused} trained and {reused} found from before, in {running.folder}", soft_wrap=True)
    for member in running.members:
        if member.outcome == "failed":
            err.print(f"Failed with {member.label}: {member.message}", style="red", soft_wrap=True)
        elif show_runs and member.path:
            out.print(f"{member.label}: {member.outcome}, {member.path}", soft_wrap=True)


def _print_table(cells: list[list[str]]) -> None:
    table = Table(*cells[0], box=None, pad_edge=False)
    for row in cells[1:]:
        table.add_row(*row)
    # Rich would cut numbers short to fit a narrow terminal.
    width = sum(max(map(len, column)) + 2 for column in zip(*cells, strict=True))
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)
