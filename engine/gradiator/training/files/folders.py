"""Finding out, before any training, whether its results can be kept."""

from __future__ import annotations

import secrets
from pathlib import Path


def check_writable(folder: Path) -> None:
    """Raises the OSError that saving there would. On Windows, `tempfile` answers a refusal by trying 2³¹ names."""
    probe = folder / f".{secrets.token_hex(8)}.part"
    probe.touch(exist_ok=False)
    probe.unlink()
