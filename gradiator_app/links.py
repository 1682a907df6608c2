"""An experiment's settings and seed as a piece of an address. It holds nothing of any run."""

import base64
import json
import zlib

from gradiator import Experiment
from gradiator.data.plain import from_json
from gradiator.training.spec import ExperimentError
from gradiator.training.text_spec import OWN
from gradiator.training.toml_files import MOST_FILE_BYTES

LONGEST_LINK = 6000  # proxies commonly refuse a request line of over 8 KiB


def to_link(experiment: Experiment) -> str:
    if experiment.data.source == OWN:
        raise ExperimentError("A link cannot carry your own text. Save the run as a file.")
    packed = zlib.compress(json.dumps(experiment.to_dict(), separators=(",", ":")).encode())
    link = base64.urlsafe_b64encode(packed).decode().rstrip("=")
    if len(link) > LONGEST_LINK:
        raise ExperimentError("This experiment is too large for a link. Save it as a file.")
    return link


def from_link(text: str) -> Experiment:
    unpacker = zlib.decompressobj()  # its checksum shows any change, and it can stop at a size
    try:
        content = unpacker.decompress(base64.urlsafe_b64decode(text + "=="), MOST_FILE_BYTES)
        if not unpacker.eof:
            raise ValueError("it does not end")
        settings = from_json(content)
    except ValueError, zlib.error:
        raise ExperimentError("It is cut short or was altered. Ask for it again, and copy all of it.") from None
    experiment = Experiment.from_dict(settings)
    experiment.check_downloaded()
    return experiment
