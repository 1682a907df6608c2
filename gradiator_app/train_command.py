"""`gradiator train`."""

import math
from pathlib import Path
from typing import Annotated

import typer

import gradiator as gr
from gradiator.backends import DEVICES
from gradiator.data.loading import READERS
from gradiator.training.presets import PRESETS
from gradiator.training.training_specs import MOST_BATCHES
from gradiator_app import terminal
from gradiator_app.console import BAD_INPUT, fail, out


def train(
    source: Annotated[
        str | None, typer.Argument(metavar="[PRESET|FILE]", help=f"{', '.join(PRESETS)}, or a TOML file.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, max=MOST_BATCHES, help="End at this batch, in place of the epochs.")
    ] = None,
    device: Annotated[str, typer.Option(help=f"One of: {', '.join(DEVICES)}.")] = "auto",
    data: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help=f"Built-in data, a folder, or a {', '.join(READERS)} file.")
    ] = None,
    column: Annotated[str | None, typer.Option("--target", help="The column of a table to predict.")] = None,
    inputs: Annotated[list[str] | None, typer.Option("--input", help="A column to learn from; repeat it.")] = None,
    without: Annotated[list[str] | None, typer.Option(help="A column to leave out; repeat it.")] = None,
    categories: Annotated[list[str] | None, typer.Option(help="A column whose numbers are categories.")] = None,
    task: Annotated[str | None, typer.Option(help="For a table: classification or regression.")] = None,
    decimal: Annotated[str | None, typer.Option(help="A table's decimal mark: point or comma.")] = None,
    test: Annotated[float | None, typer.Option(help="The share of your data to keep for a last test.")] = None,
    base: Annotated[Path | None, typer.Option(help="A saved run to take as the base, teacher or first stage.")] = None,
    target: Annotated[Path | None, typer.Option("--out", help="Keep saving the run to this .gradiator file.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let --out replace a file.")] = False,
    resume: Annotated[Path | None, typer.Option(help="Go on with a saved run, and save it back or to --out.")] = None,
) -> None:
    """Train a preset or an experiment file, or go on with a saved run, without a browser."""
    table = {"target": column, "task": task, "decimal": decimal}
    columns = {"inputs": inputs, "without": without, "categories": categories}
    if resume and (source or data or base or test or any((table | columns).values())):
        fail("--resume goes on with a run as it was saved, so it takes no preset, --data or --base.", BAD_INPUT)
    if source and Path(source).suffix.lower() in READERS:
        fail(f"{source} is data. Name a preset to train on it, as in: gradiator train penguins --data FILE", BAD_INPUT)
    if target := target or resume:
        terminal.check_target(target, overwrite or (resume is not None and resume.resolve() == target.resolve()))
    try:
        if resume:
            run, end = _resumed(resume, steps, device)
        elif source:
            experiment = gr.Experiment.load(source, data, test=test, **table, **columns)
            experiment.batches = steps or experiment.batches
            if base:
                experiment.build_on(gr.Run.load(base, device))
            run, end = _started(experiment, device), experiment.end()
        else:
            fail(f"Name a preset or a TOML file, or pass --resume. The presets are: {', '.join(PRESETS)}.", BAD_INPUT)
    except (ValueError, gr.DeviceError) as error:
        fail(str(error), BAD_INPUT)
    terminal.train(run, end, target)
    if run.data.size("test"):
        scores = ", ".join(f"{name} {score:.4g}" for name, score in run.evaluate("test").items())
        out.print(f"On the {run.data.size('test'):,} test samples: {scores}.")


def _resumed(path: Path, steps: int | None, device: str) -> tuple[gr.Run, dict[str, int]]:
    """A saved run at its last batch, and where it is to end."""
    run = gr.Run.load(path, device)
    run.seek(run.tip)
    run.breakpoints = []  # there is no one here to look at them
    if run.experiment and steps:
        run.experiment.batches = steps
    if not (end := {"batches": steps} if steps else run.experiment.end() if run.experiment else {}):
        fail(f"{path} was built in Python and has no end of its own. Give it one with --steps.", BAD_INPUT)
    if run.batch >= end.get("batches", math.inf) or run.epoch >= end.get("epochs", math.inf):
        fail(f"{path} is at batch {run.batch:,} already. To go further, give --steps a higher number.", BAD_INPUT)
    return run, end


def _started(experiment: gr.Experiment, device: str) -> gr.Run:
    if problem := experiment.problem():
        fail(problem, BAD_INPUT)
    if (first := experiment.prerequisite()) is None:
        return experiment.start(device)
    out.print(f"{experiment.title} builds on another run, which comes first.\n", soft_wrap=True)
    base = _started(first, device)
    terminal.train(base, first.end())
    out.print()
    return experiment.start(device, base)
