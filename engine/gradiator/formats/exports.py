"""Taking a run elsewhere. The suffix picks the format."""

from __future__ import annotations

import contextlib
import importlib.util
import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from gradiator.formats import pytorch, tables, weights
from gradiator.training.files.drafts import replacing
from gradiator.training.files.errors import FileError
from gradiator.training.run import Run

SCRIPT, SCRIPT_ARRAYS = ".py", ".arrays.npz"


class Format(NamedTuple):
    title: str
    content: Callable[[Run], bytes]


def _onnx(run: Run) -> bytes:
    if importlib.util.find_spec("onnx") is None:
        raise FileError("Exporting to ONNX needs an extra package. Install it with: pip install 'gradiator[onnx]'")
    from gradiator.formats.onnx_model import to_onnx

    return to_onnx(run)


def _toml(run: Run) -> bytes:
    if run.experiment is None:
        raise FileError("This run was built in Python, so it has no experiment to write as TOML.")
    return tables.to_toml(run.experiment)


def _zipped_script(run: Run) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(f"train{SCRIPT}", pytorch.script(run))
        archive.writestr(f"train{SCRIPT_ARRAYS}", pytorch.arrays(run))
    return content.getvalue()


FORMATS = {
    ".safetensors": Format("Weights for PyTorch", weights.to_safetensors),
    ".onnx": Format("ONNX model", _onnx),
    SCRIPT: Format("PyTorch script", pytorch.script),
    ".zip": Format("PyTorch script with its data and weights", _zipped_script),
    ".toml": Format("Experiment", _toml),
    ".csv": Format("History", tables.history_csv),
}


def exported(run: Run, suffix: str) -> bytes:
    """The content of one file. A ".py" needs a second one beside it, so offer ".zip" for a download."""
    with run.lock:
        return FORMATS[_known(suffix)].content(run)


def paths_for(path: str | Path) -> list[Path]:
    """The files that exporting to this path writes."""
    path = Path(path).expanduser()
    return [path, path.with_suffix(SCRIPT_ARRAYS)] if _known(path.suffix) == SCRIPT else [path]


def export(run: Run, target: str | Path | IO[bytes], suffix: str = "") -> list[Path]:
    """Write the run, as it is at its present batch, all or nothing. A file object needs a `suffix`, such as ".onnx"."""
    if not isinstance(run, Run):
        raise TypeError(f"export(run, path) needs a Run, not a {type(run).__name__}.")
    if not isinstance(target, str | Path):
        if _known(suffix) == SCRIPT:
            raise FileError('The script needs a second file for its data. Give a path, or the suffix ".zip".')
        target.write(exported(run, suffix))
        return []
    paths = paths_for(target)
    with run.lock:
        contents = [exported(run, paths[0].suffix), *(pytorch.arrays(run) for _ in paths[1:])]
    with contextlib.ExitStack() as drafts:
        for path, content in zip(paths, contents, strict=True):
            drafts.enter_context(replacing(path)).write(content)
    return paths


def _known(suffix: str) -> str:
    if suffix.lower() not in FORMATS:
        raise FileError(f"There is no export for the suffix {suffix!r}. Choose one of: {', '.join(FORMATS)}.")
    return suffix.lower()
