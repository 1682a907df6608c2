"""Models from elsewhere. Each function takes a path, bytes or a binary file, and goes by its content."""

from __future__ import annotations

import contextlib
import io
from pathlib import Path
from typing import IO

from gradiator import nn
from gradiator.formats import gradiatorjs, weights
from gradiator.graph import Array, Shape
from gradiator.training.files import tensors
from gradiator.training.files.errors import FileError, understanding

type Source = str | Path | bytes | IO[bytes]


def load_model(
    source: Source, model: nn.Module | None = None, *, input_shape: Shape | None = None, name: str = "The file"
) -> nn.Module:
    """A GradiatorJS model or visualizer network or, given `model`, that model with the weights of a safetensors file.

    `input_shape` is that of one sample. It sizes a visualizer's network, which by default takes 1×28×28 images.
    """
    if model is None:
        return read_network(source, name).model(input_shape)
    model.load_state_dict(read_weights(source, model, name))
    return model


def read_network(source: Source, name: str = "The file") -> gradiatorjs.Network:
    """A GradiatorJS file, as layers and weights for an Experiment."""
    name = _name_of(source, name)
    with understanding(name, "a GradiatorJS model or network"):
        content = read_source(source, name, gradiatorjs.MOST_BYTES)
        if tensors.is_safetensors(content):
            raise FileError(f"{name} holds weights but no layers. Build the model, and call load_model(path, model).")
        return gradiatorjs.parse(content)


def read_weights(source: Source, model: nn.Module, name: str = "The file") -> dict[str, Array]:
    """A safetensors file, checked against a model that is left as it is. Pass the result to run.edit(weights=...)."""
    name = _name_of(source, name)
    with understanding(name, "safetensors weights for this model"):
        content = read_source(source, name, weights.MOST_BYTES)
        return weights.fitted(tensors.parse(content), model)


def _name_of(source: Source, otherwise: str) -> str:
    return str(source) if isinstance(source, str | Path) else otherwise


def read_source(source: Source, name: str, most: int) -> bytes:
    with contextlib.ExitStack() as opened:
        if isinstance(source, str | Path):
            source = opened.enter_context(Path(source).expanduser().open("rb"))
        if not isinstance(source, bytes) and source.seekable():
            start = source.tell()
            _check_size(source.seek(0, io.SEEK_END) - start, name, most)
            source.seek(start)
        content = source if isinstance(source, bytes) else source.read(most + 1)
    _check_size(len(content), name, most)
    if not content:
        raise FileError(f"{name} is empty.")
    if content.startswith((b"PK\3\4", b"\x80")) and not tensors.is_safetensors(content):
        raise FileError(
            f"{name} is a zip or a pickle. Open a .gradiator file with Run.load. What torch.save writes can run code, "
            "so it is never opened: save the weights with safetensors.torch.save_model(model, path)."
        )
    return content


def _check_size(size: int, name: str, most: int) -> None:
    if size > most:
        raise FileError(f"{name} is too large: the limit for this kind of file is {most // 2**20:,} MiB.")
