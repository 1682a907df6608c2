"""The Data section's Upload button, and its dialog: choose a file, see what becomes of it, and start a run."""

import base64
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, ClassVar

import param

from gradiator import Experiment
from gradiator.data.full import FULL
from gradiator.data.loading import READERS, Contents, read_bytes
from gradiator.data.preparation import usual_target
from gradiator.data.table import Table
from gradiator.training.files.archive import FileError
from gradiator_app import own_data
from gradiator_app.components import Dialogs, script, styles
from gradiator_app.runs.uploads import Upload
from gradiator_app.workbench import Workbench

Outcome = tuple[str | Contents | None, Experiment | None, dict[str, Any]]


class DataUpload(Dialogs):
    """The browser sends the file itself, and never names a path."""

    suffixes = param.List(list(READERS))
    downloads = param.Dict(dict(FULL))

    _esm = script("numbers", "dialog", "chunks", "data_upload")
    _stylesheets: ClassVar[list[Any]] = styles("runs", "data_upload")

    def __init__(self, workbench: Workbench) -> None:
        actions: dict[str, Callable[..., None]] = {
            "chunk": self._take_chunk,
            "download": self._download,
            "choose": self._choose,
            "start": self._start,
            "close": self._forget,
        }
        super().__init__(actions, align="start")
        self._workbench = workbench
        self._forget()

    def _forget(self) -> None:
        self._job: Future[Outcome] | None = None
        self._upload: Upload | None = None
        self._data: str | Contents | None = None
        self._experiment: Experiment | None = None

    def _take_chunk(self, name: str, size: int, start: int, content: str) -> None:
        try:
            if start == 0:
                self._forget()
                self._upload = Upload(name, size, self._workbench.person, "gr.load_dataset")
            if (upload := self._upload) is None:  # the dialog was closed meanwhile
                return None
            upload.add(base64.b64decode(content))
        except FileError as error:
            self._forget()
            return self.answer("show", problem=str(error))
        if upload.received < upload.size:
            return self.answer("more")
        self._upload = None
        return self._prepare(lambda: read_bytes(str(name), upload.content), {})

    def _download(self, name: str) -> None:
        if name in FULL:
            self._prepare(lambda: name, {})

    def _choose(self, choices: dict[str, Any]) -> None:
        if (data := self._data) is not None:
            self._prepare(lambda: data, choices)

    def _start(self) -> None:
        if self._experiment:
            self._workbench.start(self._experiment)
        self._forget()

    def _prepare(self, read: Callable[[], str | Contents], choices: dict[str, Any]) -> None:
        def show(outcome: Outcome) -> None:
            if self._job is job:  # and not one that a later choice has overtaken
                self._data, self._experiment, shown = outcome
                self.answer("show", **shown)

        self._experiment = None
        self._job = job = self._workbench.desk.preparer.submit(lambda: _outcome(read, choices))
        self._workbench.when_done(job, show)


def _outcome(read: Callable[[], str | Contents], choices: dict[str, Any]) -> Outcome:
    data, experiment, shown = None, None, {}
    try:
        data = read()
        experiment = own_data.experiment_on(data, choices)
        shown = own_data.report(experiment.dataset()) | {"problem": experiment.problem()}
    except Exception as error:  # whatever is wrong, the dialog must not be left waiting
        shown = {"problem": str(error) if isinstance(error, ValueError) else f"The data could not be read: {error!r}"}
    if isinstance(data, Table) and data.columns:
        shown |= {
            "table": own_data.preview(data, experiment.dataset() if experiment else None),
            "target": usual_target(data),
        }
    if data is not None and (experiment or "table" in shown):
        shown["name"] = FULL[data] if isinstance(data, str) else data.name
        shown["takes_test"] = bool("table" in shown or (experiment and "test" in experiment.data.applicable()))
    return data, None if shown["problem"] else experiment, shown
