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


IDX_FILES = [f"{split}-{part}-ubyte.gz" for split in ("train", "t10k") for part in ("images-idx3", "labels-idx1")]


def _idx_files(folder: str, base: str, *md5s: str) -> dict[str, Download]:
    return {f"{folder}/{file}": Download(base + file, f"md5:{md5}") for file, md5 in zip(IDX_FILES, md5s, strict=True)}


# By the name that each is kept under.
DOWNLOADS = {
    "tinyshakespeare.txt": Download(
        "https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt",
        "sha256:86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed",
    ),
    "cifar-10-binary.tar.gz": Download(
        "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
        "sha256:c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
    ),
    **_idx_files(
        "mnist",
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    ),
    **_idx_files(
        "fashion-mnist",
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    ),
}
# The files that each dataset is made from.
NEEDED = {
    "shakespeare": ["tinyshakespeare.txt"],
    "cifar-10": ["cifar-10-binary.tar.gz"],
    **{f"{family}-full": [f"{family}/{file}" for file in IDX_FILES] for family in ("mnist", "fashion-mnist")},
}


def home() -> Path:
    """The folder for all that Gradiator keeps between sessions."""
    return Path(os.environ.get("GRADIATOR_HOME") or platformdirs.user_data_dir("gradiator", appauthor=False))


def check_present(dataset: str) -> None:
    """Only a person's own choice starts a download, and never a file or a link that they open."""
    if not all((home() / "downloads" / name).exists() for name in NEEDED.get(dataset, ())):
        raise DataError(
            f"It needs the dataset {dataset}, which is not downloaded yet. Choose that dataset on the page, "
            f'or call gr.load_dataset("{dataset}"), and then open this again.'
        )


def fetch(name: str) -> Path:
    """Where a file of DOWNLOADS lies, once it has been downloaded if need be. A terminal shows the progress."""
    import pooch  # slow to load, and seldom needed

    (url, checksum), path = DOWNLOADS[name], home() / "downloads" / name
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=SECONDS_TO_ANSWER)
    try:
        return Path(pooch.retrieve(url, checksum, path.name, path.parent, downloader=downloader))
    except OSError as error:  # the errors of a connection are OSErrors too
        cause = error.strerror or "the server could not be reached, or refused"
    except ValueError:
        cause = "what arrived has the wrong checksum"
    damaged = " The copy that is there now has the wrong checksum." * path.exists()
    raise DataError(f"Could not download {name}: {cause}. Get it from {url} and save it as {path}.{damaged}")
