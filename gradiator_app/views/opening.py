"""The files that were chosen together under Open: runs, a model or its weights, a lesson or an experiment."""

import base64
from collections.abc import Callable, Sequence

from gradiator.training.files.archive import FileError
from gradiator_app.runs import models
from gradiator_app.runs.listed import LONGEST_NAME, ListedRun, printable
from gradiator_app.runs.uploads import Upload
from gradiator_app.workbench import Workbench


class Opening:
    """Takes the files a chunk at a time, and acts on them once the last has come."""

    def __init__(self, workbench: Workbench, answer: Callable[[str], None], show_compare: Callable[[], object]) -> None:
        self._workbench, self._answer, self._show_compare = workbench, answer, show_compare
        self._upload: Upload | None = None
        self._opened: list[ListedRun] = []
        self._refusals: list[str] = []
        self._model_files: list[Upload] = []
        self._toml: Upload | None = None
        self.on_toml: Callable[[str, bytes], object] = lambda name, content: None

    def take_chunk(self, name: str, size: int, start: int, content: str) -> None:
        """The browser waits for each answer, so the server holds one file of its at a time."""
        try:
            if start == 0 or self._upload is None:
                self._upload = Upload(name, size, self._workbench.person)
            self._upload.add(base64.b64decode(content))
        except FileError as error:
            self._upload = None
            return self._file_done(str(error))
        if self._upload.received < self._upload.size:
            return self._answer("more")
        upload, desk, self._upload = self._upload, self._workbench.desk, None
        if upload.name.lower().endswith((models.NETWORK, models.WEIGHTS)):
            self._model_files = [*self._model_files[:1], upload]  # a second is enough to know that there are too many
            return self._file_done([])
        if upload.name.lower().endswith(".toml"):
            self._toml = upload
            return self._file_done([])

        def read() -> list[ListedRun] | str:
            try:
                return upload.open_on(desk)
            except Exception as error:  # whatever is wrong with one file, the others must still open
                return str(error) if isinstance(error, ValueError) else f"{upload.name} could not be opened: {error!r}"

        return self._workbench.when_done(desk.reader.submit(read), self._file_done)

    def _file_done(self, runs_or_refusal: list[ListedRun] | str) -> None:
        if isinstance(runs_or_refusal, str):
            self._refusals.append(runs_or_refusal)
        else:
            self._opened += runs_or_refusal
        self._answer("next file")

    def finish(self, unreadable: Sequence[str] = ()) -> None:
        opened, refusals, self._opened, self._refusals = self._opened, self._refusals, [], []
        refusals += [f"The browser could not read {printable(name, LONGEST_NAME)}." for name in unreadable]
        model_files, self._model_files = self._model_files, []
        if len(model_files) + bool(opened) > 1:
            refusals.append("A model or its weights change the current run, so open one such file, by itself.")
        elif model_files:
            models.open_model(self._workbench, model_files[0])
        if len(opened) == 1 and not refusals:
            self._workbench.switch(opened[0].ready)
        self._workbench.problem = "\n".join(refusals)
        if toml := self._toml:
            self._toml = None
            self.on_toml(toml.name, toml.content)
        if opened:
            self._workbench.desk.changed()  # only now, as drawing the table after each file would be slow
            self._show_compare()
