"""Models that the page takes from a browser's file, and the files that it gives back."""

import base64
import re

from gradiator import Experiment, Run
from gradiator.formats.exports import FORMATS, SCRIPT
from gradiator.formats.imports import read_network, read_weights
from gradiator.training.files.archive import FileError
from gradiator_app.runs.listed import ListedRun
from gradiator_app.runs.uploads import Upload
from gradiator_app.workbench import Workbench

NETWORK, WEIGHTS = ".json", ".safetensors"
# The script needs its arrays beside it, so the page offers the zip of both.
EXPORTS = {suffix: each.title for suffix, each in FORMATS.items() if suffix != SCRIPT}


def download(title: str, suffix: str, content: bytes) -> dict[str, str]:
    """A file as the browser is sent it."""
    name = re.sub(r"\W+", "-", title).strip("-")[:80] or "run"
    return {"name": name + suffix, "content": base64.b64encode(content).decode()}


def open_model(workbench: Workbench, upload: Upload) -> None:
    """A network starts a new run on the current data. Weights are an edit of the current run."""
    run, experiment = workbench.status.run, workbench.experiment
    if upload.name.lower().endswith(NETWORK):
        workbench.switch(lambda: _started(upload, experiment))
        return

    def announce(edited: Run) -> None:
        workbench.note = f"From batch {edited.edits[-1].batch:,} on, the run has the weights of {upload.name}."

    reading = workbench.desk.reader.submit(lambda: read_weights(upload.content, run.model, upload.name))
    workbench.when_done(reading, lambda weights: workbench.when_done(workbench.edit(weights=weights), announce))


def _started(upload: Upload, experiment: Experiment | None) -> ListedRun:
    network = read_network(upload.content, upload.name)
    if experiment is None:
        raise FileError(f"{upload.name} takes its data from an experiment. Choose one from the menu, then open it.")
    own = experiment.clone()
    own.title, own.description = upload.name[: -len(NETWORK)][:60], "A network from GradiatorJS."
    try:
        run = network.start(own)
    except ValueError as error:
        raise FileError(
            f"{upload.name} does not fit the data of “{experiment.title}”. {error} "
            "Choose the data that it was made for, then open it again."
        ) from error
    run.record_validation()
    return ListedRun(run).ready()
