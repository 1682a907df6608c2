"""The container: a zip of JSON and safetensors, with a version and checksums, written all or nothing."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import io
import json
import os
import secrets
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from gradiator.graph import Array
from gradiator.version import __version__

FORMAT = 1
SUFFIX = ".gradiator"
MANIFEST, CONTENTS = "manifest.json", "contents.json"
DATA_FOLDER = "data"  # next to autosaved runs, which share it

MOST_BYTES = 2 * 2**30  # packed or unpacked
MOST_JSON_BYTES = 16 * 2**20
MOST_MEMBERS = 10_000
FREELY_UNPACKED_BYTES = 64 * 2**20  # beyond this, a file may unpack to at most 20 times its size


class FileError(ValueError):
    """A run file cannot be read or written. The message says why."""


class Packed(NamedTuple):
    """Arrays as safetensors, named by their checksum, so that runs which share them store them once."""

    name: str
    content: bytes

    @staticmethod
    def of(arrays: Mapping[str, Array]) -> Packed:
        content = safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})
        return Packed(f"{hashlib.sha256(content).hexdigest()}.safetensors", content)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once all of it is on the disk."""
    draft = path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        cause = "the disk is full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else error.strerror
        raise FileError(f"Could not save {path}: {cause}. Any earlier file of that name is unchanged.") from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_archive(target: Path | IO[bytes], contents: Mapping[str, Any], members: Mapping[str, bytes]) -> None:
    text = json.dumps(contents, indent=1, allow_nan=False).encode()
    if (
        len(text) > MOST_JSON_BYTES
        or len(members) + 2 > MOST_MEMBERS
        or sum(map(len, members.values())) > 0.99 * MOST_BYTES
    ):
        raise FileError(f"This is too much for one file, which holds {MOST_BYTES // 2**30} GiB. Nothing was written.")
    manifest = {"format": FORMAT, "written by": f"Gradiator {__version__}", "sha256": hashlib.sha256(text).hexdigest()}
    opened = replacing(target) if isinstance(target, Path) else contextlib.nullcontext(target)
    with opened as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in {MANIFEST: json.dumps(manifest).encode(), CONTENTS: text, **members}.items():
            archive.writestr(name, content)


class Archive:
    """`beside` is a folder that may hold arrays which the zip itself leaves out."""

    def __init__(self, file: IO[bytes], name: str, beside: Path | None) -> None:
        self.name, self._beside = name, beside
        size = file.seek(0, io.SEEK_END)
        if size > MOST_BYTES:
            raise FileError(f"{name} is too large: a run file is at most {MOST_BYTES // 2**30} GiB.")
        file.seek(0)
        is_zip = file.read(2) == b"PK"
        try:
            self._zip = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
            cause = "is cut short or damaged. Copy or download it again" if is_zip else "is not a Gradiator run file"
            raise FileError(f"{name} {cause if size else 'is empty'}.") from None
        members = self._zip.infolist()
        unpacked = sum(member.file_size for member in members)
        if len(members) > MOST_MEMBERS or unpacked > min(MOST_BYTES, max(FREELY_UNPACKED_BYTES, 20 * size)):
            raise FileError(
                f"{name} is too large: it would unpack to {len(members):,} parts and {unpacked / 2**20:,.0f} MiB."
            )
        if MANIFEST not in self._zip.namelist():
            raise FileError(f"{name} is a zip, but not a Gradiator run file: it has no {MANIFEST}.")
        manifest = json.loads(self._read(MANIFEST, MOST_JSON_BYTES))
        if manifest["format"] > FORMAT:
            raise FileError(
                f"{name} is from a newer Gradiator: it has format {manifest['format']}, and version {__version__} "
                f"reads up to format {FORMAT}. Update Gradiator to open it."
            )
        self.contents = json.loads(self._checked(CONTENTS, self._read(CONTENTS, MOST_JSON_BYTES), manifest["sha256"]))
        self._arrays: dict[str, dict[str, Array]] = {}

    def arrays(self, member: str) -> dict[str, Array]:
        if member not in self._arrays:
            checksum = bytes.fromhex(member.removesuffix(".safetensors")).hex()  # so it cannot be a path
            if self._beside and member not in self._zip.namelist() and (self._beside / member).exists():
                content = (self._beside / member).read_bytes()
            else:
                content = self._read(member, MOST_BYTES)
            self._arrays[member] = safetensors.numpy.load(self._checked(member, content, checksum))
        return self._arrays[member]

    def _read(self, member: str, most: int) -> bytes:
        if member not in self._zip.namelist():
            raise FileError(f"{self.name} was altered after it was saved: its part {member} is missing.")
        if (size := self._zip.getinfo(member).file_size) > most:
            raise FileError(f"{self.name} is too large: its {member} is over {most // 2**20} MiB.")
        try:
            with self._zip.open(member) as part:
                return part.read(size)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise FileError(f"{self.name} is damaged or was altered: {error}.") from None

    def _checked(self, member: str, content: bytes, checksum: str) -> bytes:
        if hashlib.sha256(content).hexdigest() != checksum:
            raise FileError(f"{self.name} was altered after it was saved: the checksum of {member} does not match.")
        return content


@contextlib.contextmanager
def understanding(name: str, wanted: str = "a valid run") -> Iterator[None]:
    """Checksums only show that a file is as its writer left it. Whatever else is wrong with it ends up here."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"Could not open {name}: {error.strerror}.") from error
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RecursionError,
        safetensors.SafetensorError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)[:300].rstrip(".")
        raise FileError(f"{name} does not hold {wanted}: {cause}.") from error
