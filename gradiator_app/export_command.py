"""`gradiator export`."""

from pathlib import Path
from typing import Annotated

import typer

import gradiator as gr
from gradiator.formats import exports
from gradiator.training.files.archive import SUFFIX
from gradiator_app.console import BAD_INPUT, fail, out, refuse_to_replace


def export(
    source: Annotated[
        str, typer.Argument(metavar="RUN|PRESET|FILE", help=f"A {SUFFIX} file, or an untrained preset or TOML file.")
    ],
    targets: Annotated[
        list[Path], typer.Argument(metavar="OUT...", help=f"Each ends in {', '.join(exports.FORMATS)}.")
    ],
    batch: Annotated[int | None, typer.Option(min=0, help="Rewind to this batch first.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")] = False,
) -> None:
    """Write a run's weights, ONNX model, PyTorch script, experiment or history."""
    try:
        for path in (each for target in targets for each in exports.paths_for(target)):
            refuse_to_replace(path, overwrite)
        is_run = source.lower().endswith(SUFFIX)
        run = gr.Run.load(source) if is_run else gr.Experiment.load(source).start()
        if batch is not None:
            run.seek(batch)
        for target in targets:
            for path in gr.export(run, target):
                out.print(f"Wrote {path}", soft_wrap=True)
    except (ValueError, gr.DeviceError) as error:
        fail(str(error), BAD_INPUT)
