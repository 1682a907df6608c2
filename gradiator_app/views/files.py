"""The header's Share, Save and Open buttons, and their dialogs."""

from __future__ import annotations

import base64
import io
import time
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from gradiator.formats.exports import exported
from gradiator.training.files import autosave
from gradiator.training.files.archive import SUFFIX, FileError
from gradiator.training.files.writing import save_runs
from gradiator.training.spec import ExperimentError
from gradiator_app import links
from gradiator_app.runs import models
from gradiator_app.runs.listed import LONGEST_NAME, LONGEST_NOTES, ListedRun, note_plan, printable
from gradiator_app.runs.registry import registry
from gradiator_app.runs.uploads import Upload
from gradiator_app.widgets import Control, static
from gradiator_app.workbench import Workbench


class FileButtons(Control):
    """The browser sends {do, ...} and is answered with {do, ...}; see files.js."""

    _esm = static("dom.js") + static("chunks.js") + static("files.js")
    _stylesheets: ClassVar[list[Any]] = [static("widgets.css"), static("runs.css")]

    def __init__(self, workbench: Workbench, show_compare: Callable[[], object]) -> None:
        super().__init__()
        self._workbench, self._show_compare = workbench, show_compare
        self._recent: list[autosave.Recent] = []  # the browser picks one by its place, and never names a path
        self._upload: Upload | None = None
        self._opened: list[ListedRun] = []
        self._refusals: list[str] = []
        self._model_files: list[Upload] = []
        self._lesson: Upload | None = None
        self.on_lesson: Callable[[str, bytes], object] = lambda name, content: None  # for a .toml file

    def receive(self, data: Any) -> None:
        actions: dict[str, Callable[..., None]] = {
            "share": self._offer_link,
            "choose runs": self._offer_runs,
            "save": self._save,
            "export": self._export,
            "choose recent": self._offer_recent,
            "continue": self._continue,
            "chunk": self._take_chunk,
            "sent": self._finish_opening,
        }
        actions[data.pop("do")](**data)

    def _answer(self, action: str, **content: Any) -> None:
        self._send_msg({"do": action, **content})

    def _offer_link(self) -> None:
        workbench = self._workbench
        link, obstacle = "", "This run was built in Python, so a link cannot describe it. Save it as a file."
        try:
            link = links.to_link(workbench.experiment) if workbench.experiment else ""
        except ExperimentError as error:
            obstacle = str(error)
        edited = bool(workbench.status.run.edits)
        self._answer("share", link=link, obstacle=obstacle, edited=edited, classLink=workbench.class_link)

    # Saving

    def _offer_runs(self) -> None:
        desk = self._workbench.desk
        runs = [
            {"key": each.key, "name": each.name, "batches": each.source.tip, "current": each is desk.current}
            for each in desk.runs
        ]
        longest = {"author": LONGEST_NAME, "notes": LONGEST_NOTES}
        self._answer("choose runs", runs=runs, longest=longest, exports=list(models.EXPORTS.items()))

    def _save(self, keys: Sequence[str], author: str, notes: str) -> None:
        chosen = [listed for listed in self._workbench.desk.runs if listed.key in keys]
        author, notes = printable(author, LONGEST_NAME), notes[:LONGEST_NOTES]

        def pack() -> dict[str, str]:
            for listed in chosen:
                if listed.trainer:
                    note_plan(listed.resumed(), listed.trainer)
            file = io.BytesIO()
            save_runs(file, [listed.resumed() for listed in chosen], author=author, notes=notes)
            title = chosen[0].name if len(chosen) == 1 else f"{len(chosen)} runs"
            return models.download(f"{author} {title}", SUFFIX, file.getvalue())

        self._workbench.when_done(
            self._workbench.desk.starter.submit(pack), lambda file: self._answer("download", **file)
        )

    def _export(self, suffix: str) -> None:
        run = self._workbench.status.run

        def pack() -> dict[str, str]:
            try:
                return models.download(run.name, suffix, exported(run, suffix))
            except Exception as error:
                raise FileError(f"The run could not be exported as {printable(suffix, 20)}. {error}") from error

        self._workbench.when_done(
            self._workbench.desk.reader.submit(pack), lambda file: self._answer("download", **file)
        )

    # Opening

    def _offer_recent(self) -> None:
        def offer(recent: list[autosave.Recent]) -> None:
            self._recent, holders = recent, registry.holders()
            elsewhere = {path: desk.secret for path, desk in holders.items() if desk is not self._workbench.desk}
            runs = [
                {
                    "name": each.name,
                    "batch": each.batch,
                    "age": time.time() - each.saved,
                    "at": elsewhere.get(each.path),
                }
                for each in recent
            ]
            self._answer("choose recent", runs=runs)

        desk = self._workbench.desk
        self._workbench.when_done(desk.reader.submit(lambda: autosave.recent_runs(within=desk.person.folder)), offer)

    def _continue(self, place: int) -> None:
        continue_recent(self._workbench, self._recent[place])

    def _take_chunk(self, name: str, size: int, start: int, content: str) -> None:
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
            self._lesson = upload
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

    def _finish_opening(self, unreadable: Sequence[str] = ()) -> None:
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
        if lesson := self._lesson:
            self._lesson = None
            self.on_lesson(lesson.name, lesson.content)
        if opened:
            self._workbench.desk.changed()  # only now, as drawing the table after each file would be slow
            self._show_compare()


def continue_recent(workbench: Workbench, recent: autosave.Recent) -> None:
    """Make an autosaved run current. It goes on in its own file, unless another desk has taken that since."""
    listed = next((each for each in workbench.desk.runs if each.autosave_path == recent.path), None)
    is_free = recent.path not in registry.holders()
    workbench.switch(listed.ready if listed else lambda: ListedRun.autosaved(recent.path, is_free))
