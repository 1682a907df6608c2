"""The container: a zip of JSON and safetensors, with a version and checksums, written all or nothing."""

from __future__ import annotations

import contextlib
import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import safetensors.numpy

from gradiator.data import plain, zips
from gradiator.graph import Array
from gradiator.training.files import tensors
from gradiator.training.files.drafts import replacing
from gradiator.training.files.errors import FileError, understanding
from gradiator.version import __version__

__all__ = ["FileError", "replacing", "understanding"]

FORMAT = 1
SUFFIX = ".gradiator"
MANIFEST, CONTENTS = "manifest.json", "contents.json"
DATA_FOLDER = "data"  # next to autosaved runs, which share it

MOST_BYTES = 2 * 2**30  # packed or unpacked
MOST_JSON_BYTES = 16 * 2**20
MOST_MEMBERS = 10_000
FREELY_UNPACKED_BYTES, MOST_GROWTH = 16 * 2**20, 20  # beyond the first, a file may take so many times its size


@dataclass(frozen=True)
class Manifest:
    format: int
    sha256: str = ""  # a later format may do without


class Packed(NamedTuple):
    """Arrays as safetensors, named by their checksum, so that runs which share them store them once."""

    name: str
    content: bytes

    @staticmethod
    def of(arrays: Mapping[str, Array]) -> Packed:
        content = safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})
        return Packed(f"{hashlib.sha256(content).hexdigest()}.safetensors", content)


def write_archive(target: Path | IO[bytes], contents: Mapping[str, Any], members: Mapping[str, bytes]) -> None:
    text = json.dumps(contents, indent=1, allow_nan=False).encode()
    if len(text) > MOST_JSON_BYTES or len(members) + 2 > MOST_MEMBERS:
        raise FileError("These are too many runs or edits for one file. Nothing was written.")
    if sum(map(len, members.values())) > 0.99 * MOST_BYTES:
        raise FileError(f"This is too much for one file, which holds {MOST_BYTES // 2**30} GiB. Nothing was written.")
    manifest = {"format": FORMAT, "written by": f"Gradiator {__version__}", "sha256": hashlib.sha256(text).hexdigest()}
    opened = replacing(target) if isinstance(target, Path) else contextlib.nullcontext(target)
    with opened as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in {MANIFEST: json.dumps(manifest).encode(), CONTENTS: text, **members}.items():
            archive.writestr(name, content)


class Archive:
    """`beside` is a folder that may hold arrays which the zip itself leaves out.

    `nbytes` counts the memory of all that has been read, which is refused before it passes `most_bytes`.
    """

    def __init__(self, file: IO[bytes], name: str, beside: Path | None, most_bytes: int) -> None:
        self.name, self._beside, self.nbytes = name, beside, 0
        size = file.seek(0, io.SEEK_END)
        if size > MOST_BYTES:
            raise FileError(f"{name} is too large: a run file is at most {MOST_BYTES // 2**30} GiB.")
        self._most_bytes = most_bytes
        self._room = min(most_bytes, max(FREELY_UNPACKED_BYTES, MOST_GROWTH * size))
        self._zip = self._opened(file, size)
        self._members = {member.filename: member for member in self._zip.infolist()}
        self._check_room(sum(member.file_size for member in self._members.values()))
        if MANIFEST not in self._members:
            raise FileError(f"{name} is a zip, but not a Gradiator run file: it has no {MANIFEST}.")
        manifest: Manifest = plain.checked(self._json(MANIFEST), Manifest, "manifest")
        if manifest.format > FORMAT:
            raise FileError(
                f"{name} is from a newer Gradiator: it has format {manifest.format}, and version {__version__} "
                f"reads up to format {FORMAT}. Update Gradiator to open it."
            )
        self.contents = self._json(CONTENTS, manifest.sha256)
        self._arrays: dict[str, tensors.Tensors] = {}

    def arrays(self, member: str, is_shared: bool = True) -> tensors.Tensors:
        """Arrays that each run will copy for itself count each time that they are asked for."""
        if member not in self._arrays:
            if self._beside and member not in self._members and (path := self._beside / member).exists():
                self._room = min(self._most_bytes, self._room + MOST_GROWTH * path.stat().st_size)
                self._hold(path.stat().st_size)
                content = path.read_bytes()
            else:
                content = self._read(member, MOST_BYTES)
            self._checked(member, content, member.removesuffix(".safetensors"))
            self._hold(plain.parsed_bytes(tensors.header_of(content)))
            self._arrays[member] = tensors.parse(content)
        elif not is_shared:
            self._hold(sum(each.nbytes + plain.BYTES_A_VALUE for each in self._arrays[member].values()))
        return self._arrays[member]

    def _opened(self, file: IO[bytes], size: int) -> zipfile.ZipFile:
        too_many = FileError(f"{self.name} is too large: it has more than {MOST_MEMBERS:,} parts.")
        if isinstance(file, io.BytesIO) and zips.entries_in(file.getvalue()) > 2 * MOST_MEMBERS:
            raise too_many
        file.seek(0)
        is_zip = file.read(2) == b"PK"
        try:
            archive = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
            cause = "is cut short or damaged. Copy or download it again" if is_zip else "is not a Gradiator run file"
            raise FileError(f"{self.name} {cause if size else 'is empty'}.") from None
        if len(archive.infolist()) > MOST_MEMBERS:
            raise too_many
        zips.check_compression(archive)
        return archive

    def _check_room(self, nbytes: int) -> None:
        if nbytes > self._room:
            raise FileError(
                f"{self.name} is too large: unpacked, it takes at least {nbytes / 2**20:,.1f} MiB, "
                f"and there is room for {max(self._room, 0) / 2**20:,.1f} MiB."
            )

    def _hold(self, nbytes: int) -> None:
        self.nbytes += nbytes
        self._check_room(self.nbytes)

    def _json(self, member: str, checksum: str | None = None) -> Any:
        content = self._read(member, MOST_JSON_BYTES)
        if checksum is not None:
            self._checked(member, content, checksum)
        self._hold(plain.parsed_bytes(content))
        return plain.from_json(content, f"its {member}")

    def _read(self, member: str, most: int) -> bytes:
        if member not in self._members:
            raise FileError(f"{self.name} was altered after it was saved: its part {member} is missing.")
        if (size := self._members[member].file_size) > most:
            raise FileError(f"{self.name} is too large: its {member} is over {most // 2**20} MiB.")
        self._hold(size)
        try:
            return zips.unpacked(self._zip, self._members[member])
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError):
            raise FileError(f"{self.name} is damaged or was altered: its part {member} cannot be unpacked.") from None

    def _checked(self, member: str, content: bytes, checksum: str) -> None:
        if hashlib.sha256(content).hexdigest() != checksum:
            raise FileError(f"{self.name} was altered after it was saved: the checksum of {member} does not match.")
