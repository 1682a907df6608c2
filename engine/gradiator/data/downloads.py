"""Files that are too large to come with Gradiator. Each is fetched once, checked, and kept."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import NamedTuple

import platformdirs

from gradiator.data.dataset import DataError

SECONDS_TO_ANSWER = 15


class Download(NamedTuple):
    url: str
    checksum: str  # "sha256:…" or "md5:…"


# By the name that each is kept under.
DOWNLOADS = {
    "tinyshakespeare.txt": Download(
        "https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt",
        "sha256:86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
    ),
}


def home() -> Path:
    """The folder for all that Gradiator keeps between sessions."""
    return Path(os.environ.get("GRADIATOR_HOME") or platformdirs.user_data_dir("gradiator", appauthor=False))


def fetch(name: str) -> Path:
    """Where a file of DOWNLOADS lies, once it has been downloaded if need be. A terminal shows the progress."""
    import pooch  # slow to load, and seldom needed

    (url, checksum), path = DOWNLOADS[name], home() / "downloads" / name
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=SECONDS_TO_ANSWER)
    try:
        return Path(pooch.retrieve(url, checksum, name, path.parent, downloader=downloader))
    except OSError as error:  # the errors of a connection are OSErrors too
        cause = error.strerror or "the server could not be reached, or refused"
    except ValueError:
        cause = "what arrived has the wrong checksum"
    damaged = " The copy that is there now has the wrong checksum." * path.exists()
    raise DataError(f"Could not download {name}: {cause}. Get it from {url} and save it as {path}.{damaged}")
