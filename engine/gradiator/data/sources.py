"""`File`: a name and its bytes, whether they came from a disk, a zip or a browser."""

from __future__ import annotations

import contextlib
import io
import unicodedata
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gradiator.data import limits, zips
from gradiator.data.dataset import DataError


@dataclass(frozen=True)
class File:
    name: str  # only ever shown, or matched against patterns
    content: bytes = field(repr=False)

    @staticmethod
    def at(path: Path) -> File:
        try:
            limits.check(path.stat().st_size, limits.MOST_FILE_BYTES, path.name, "bytes")
            with path.open("rb") as file:
                return File(path.name, file.read(limits.MOST_FILE_BYTES))
        except OSError as error:
            raise DataError(f"Could not read {path}: {error.strerror}.") from None

    def text(self) -> str:
        import charset_normalizer  # slow to load

        encodings = ["utf_8", "utf_16", "cp1252"]
        decoded = charset_normalizer.from_bytes(self.content, cp_isolation=encodings, threshold=1).best()
        if decoded is None:
            raise DataError(f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
        # However it was saved, "é" is to be one character, and so is the end of a line.
        text = unicodedata.normalize("NFC", str(decoded).replace("\r\n", "\n").replace("\r", "\n"))
        if "\0" in text:
            line = text.count("\n", 0, text.index("\0")) + 1
            raise DataError(f"{self.name} is not text: line {line} holds a NUL character. Save it as plain text.")
        return text

    def unzipped(self) -> zipfile.ZipFile:
        """With `zips.unpacked`, no member gives more bytes than the zip declares."""
        limits.check(zips.entries_in(self.content), limits.MOST_FILES, self.name, "files")
        archive = zipfile.ZipFile(io.BytesIO(self.content))
        zips.check_compression(archive)
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()), self.name)
        return archive


@contextlib.contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Libraries raise errors of every type on a damaged file. This makes them one, which names the file."""
    try:
        yield
    except DataError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise DataError(f"{name} could not be read as {kind} ({cause}). Save it again.") from None
