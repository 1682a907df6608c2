"""An experiment's settings and seed as a piece of an address. It holds nothing of any run."""

from __future__ import annotations

import base64
import json
import zlib

from gradiator import Experiment
from gradiator.training.experiment import MOST_FILE_BYTES
from gradiator.training.spec import ExperimentError


def to_link(experiment: Experiment) -> str:
    packed = zlib.compress(json.dumps(experiment.to_dict(), separators=(",", ":")).encode())
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def from_link(text: str) -> Experiment:
    unpacker = zlib.decompressobj()  # its checksum shows any change, and it can stop at a size
    try:
        content = unpacker.decompress(base64.urlsafe_b64decode(text + "=="), MOST_FILE_BYTES)
        if not unpacker.eof:
            raise ValueError("it does not end")
        settings = json.loads(content)
    except (ValueError, zlib.error, RecursionError):
        raise ExperimentError("It is cut short or was altered. Ask for it again, and copy all of it.") from None
    return Experiment.from_dict(settings)
