"""Reading a zip that anyone may have made, in no more memory than its directory declares."""

from __future__ import annotations

import zipfile


def entries_in(content: bytes) -> int:
    """At least as many as its directory lists, counted without the time and memory that opening it takes."""
    return content.count(b"PK\1\2")


def unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """`ZipFile.read` cuts a member to its declared size only after it has unpacked all of it."""
    with archive.open(member) as part:
        return part.read(member.file_size)


def check_compression(archive: zipfile.ZipFile) -> None:
    """Python cannot stop bzip2 or LZMA at a size, and a kilobyte of them can hold gigabytes."""
    if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in archive.infolist()):
        raise ValueError("it is compressed in an unusual way, and only Deflate can be read")
    if any(each.flag_bits & 1 for each in archive.infolist()):
        raise ValueError("it is locked with a password")
