"""The header's Share, Save and Open buttons, and their dialogs."""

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
from gradiator_app.components import Dialogs, script, styles
from gradiator_app.runs import models
from gradiator_app.runs.listed import LONGEST_NAME, LONGEST_NOTES, ListedRun, note_plan, printable
from gradiator_app.runs.registry import registry
from gradiator_app.views.opening import Opening
from gradiator_app.workbench import Workbench


class FileButtons(Dialogs):
    _esm = script("numbers", "dialog", "saving", "chunks", "files")
    _stylesheets: ClassVar[list[Any]] = styles("runs")

    def __init__(self, workbench: Workbench, show_compare: Callable[[], object]) -> None:
        opening = Opening(workbench, self.answer, show_compare)
        actions: dict[str, Callable[..., None]] = {
            "share": self._offer_link,
            "choose runs": self._offer_runs,
            "save": self._save,
            "export": self._export,
            "choose recent": self._offer_recent,
            "continue": self._continue,
            "chunk": opening.take_chunk,
            "sent": opening.finish,
        }
        super().__init__(actions)
        self._workbench, self.opening = workbench, opening
        self._recent: list[autosave.Recent] = []  # the browser picks one by its place, and never names a path

    def _offer_link(self) -> None:
        workbench = self._workbench
        link, obstacle = "", "This run was built in Python, so a link cannot describe it. Save it as a file."
        try:
            link = links.to_link(workbench.experiment) if workbench.experiment else ""
        except ExperimentError as error:
            obstacle = str(error)
        edited = bool(workbench.status.run.edits)
        self.answer("share", link=link, obstacle=obstacle, edited=edited, classLink=workbench.class_link)

    # Saving

    def _offer_runs(self) -> None:
        desk = self._workbench.desk
        runs = [
            {"key": each.key, "name": each.name, "batches": each.source.tip, "current": each is desk.current}
            for each in desk.runs
        ]
        longest = {"author": LONGEST_NAME, "notes": LONGEST_NOTES}
        self.answer("choose runs", runs=runs, longest=longest, exports=list(models.EXPORTS.items()))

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

        self._workbench.when_done(self._workbench.desk.starter.submit(pack), self._hand_over)

    def _export(self, suffix: str) -> None:
        run = self._workbench.status.run

        def pack() -> dict[str, str]:
            try:
                return models.download(run.name, suffix, exported(run, suffix))
            except Exception as error:
                raise FileError(f"The run could not be exported as {printable(suffix, 20)}. {error}") from error

        self._workbench.when_done(self._workbench.desk.reader.submit(pack), self._hand_over)

    def _hand_over(self, file: dict[str, str]) -> None:
        self.answer("download", **file)

    # Recent runs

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
            self.answer("choose recent", runs=runs)

        desk = self._workbench.desk
        self._workbench.when_done(desk.reader.submit(lambda: autosave.recent_runs(within=desk.person.folder)), offer)

    def _continue(self, place: int) -> None:
        continue_recent(self._workbench, self._recent[place])


def continue_recent(workbench: Workbench, recent: autosave.Recent) -> None:
    """Make an autosaved run current. It goes on in its own file, unless another desk has taken that since."""
    listed = next((each for each in workbench.desk.runs if each.autosave_path == recent.path), None)
    is_free = recent.path not in registry.holders()
    workbench.switch(listed.ready if listed else lambda: ListedRun.autosaved(recent.path, is_free))
