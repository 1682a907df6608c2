"""Files that arrive from a browser, a chunk at a time. The browser's file names are only ever shown."""

import secrets

from gradiator.training.files.archive import MOST_BYTES, SUFFIX, FileError
from gradiator.training.files.reading import open_runs
from gradiator_app.runs import stored
from gradiator_app.runs.colours import RUN_COLOURS
from gradiator_app.runs.desk import Desk
from gradiator_app.runs.listed import LONGEST_NAME, LONGEST_NOTES, ListedRun, printable
from gradiator_app.runs.registry import registry
from gradiator_app.sharing.people import Person

MOST_FILE_BYTES, MOST_GUEST_BYTES = 256 * 2**20, 32 * 2**20
MOST_GUEST_UNPACKED = 256 * 2**20
MOST_DESK_BYTES = 2**30
MOST_RUNS = 300


class Upload:
    def __init__(self, name: object, size: int, person: Person, opener: str = "gr.open_runs") -> None:
        self.name, self.size = printable(name, LONGEST_NAME), size
        self._content = bytearray()
        if size > (most := MOST_GUEST_BYTES if person.is_guest else MOST_FILE_BYTES):
            raise FileError(
                f"{self.name} is too large: the page opens files of up to {most // 2**20} MiB. "
                f"Open it in Python, with {opener}."
            )

    @property
    def received(self) -> int:
        return len(self._content)

    @property
    def content(self) -> bytes:
        return bytes(self._content)

    def add(self, chunk: bytes) -> None:
        if self.received + len(chunk) > self.size:
            raise FileError(f"{self.name} grew while it was being sent. Open it again.")
        self._content += chunk

    def open_on(self, desk: Desk) -> list[ListedRun]:
        """Check the whole file, keep a copy with the desk, and list its runs. This is slow."""
        content = self.content
        file = open_runs(content, self.name, most_bytes=MOST_GUEST_UNPACKED if desk.person.is_guest else MOST_BYTES)
        held = sum(path.stat().st_size for path in desk.folder.glob(f"*{SUFFIX}"))
        if held + len(content) > MOST_DESK_BYTES or len(desk.runs) + len(file.runs) > MOST_RUNS:
            raise FileError(
                f"{self.name} does not fit: Compare holds {MOST_RUNS} runs and {MOST_DESK_BYTES // 2**30} GiB of "
                "opened files. Delete some runs, or open it in a new tab."
            )
        registry.check_room(desk.person, len(file.runs), file.nbytes)
        path = stored.write_into(desk, f"{secrets.token_hex(8)}{SUFFIX}", content)
        runs = [ListedRun(run, file=path, place=place, opened_as=self.name) for place, run in enumerate(file.runs)]
        for listed in runs:
            listed.unpacked = file.nbytes // len(runs)
            listed.source.name = printable(listed.name, LONGEST_NAME) or "Run"
            listed.author, listed.notes = printable(file.author, LONGEST_NAME), file.notes[:LONGEST_NOTES]
            # More curves than there are colours cannot be told apart.
            listed.hidden = sum(not each.hidden for each in desk.runs) >= len(RUN_COLOURS)
            desk.add(listed)
        return runs
