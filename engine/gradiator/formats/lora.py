"""A LoRA's adapters without their base: as safetensors, or as Doppler's JSON manifest.

Both hold "LAYER.lora_a" as [in, rank] and "LAYER.lora_b" as [rank, out], where LAYER is the name in the base.
"""

from __future__ import annotations

import base64
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from gradiator import nn
from gradiator.data import plain
from gradiator.data.plain import shown
from gradiator.formats.imports import read_source
from gradiator.formats.weights import MOST_BYTES
from gradiator.graph import FLOAT, Array
from gradiator.training.files import tensors
from gradiator.training.files.drafts import replacing
from gradiator.training.files.errors import FileError, understanding
from gradiator.training.files.schema import Count
from gradiator.val import Val

SAFETENSORS, MANIFEST = ".safetensors", ".json"


def save_adapters(model: nn.Module, path: str | Path, *, base_name: str = "", description: str = "") -> None:
    """The suffix picks the format."""
    if not isinstance(model, nn.LoRA):
        raise TypeError(f"Only an nn.LoRA has adapters to save, and this is a {type(model).__name__}.")
    path, base_name = Path(path), base_name or type(model.model).__name__
    arrays = {name: np.ascontiguousarray(each.numpy()) for name, each in _tensors(model).items()}
    if _format_of(path) == SAFETENSORS:
        about = {"rank": str(model.rank), "alpha": str(model.alpha), "baseModel": base_name, "description": description}
        content = safetensors.numpy.save(arrays, about)
    else:
        content = json.dumps(_manifest(model, arrays, path.stem, base_name, description), indent=1).encode()
    with replacing(path) as file:
        file.write(content)


def load_adapters(base: nn.Module, path: str | Path) -> nn.LoRA:
    """A copy of `base` with the file's adapters attached."""
    path = Path(path)
    with understanding(str(path), "LoRA adapters for this model"):
        read = _read_safetensors if _format_of(path) == SAFETENSORS else _read_manifest
        rank, alpha, stored = read(read_source(path, str(path), MOST_BYTES))
        arrays = _checked(stored, rank)
        layers = dict.fromkeys(name.rpartition(".")[0] for name in arrays)
        most_weights = sum(each.size for each in arrays.values()) + sum(each.numel() for each in base.parameters())
        with nn.init.placeholders(most_weights):
            model = nn.LoRA(base, rank, alpha, list(layers))
        own = _tensors(model)
        for name in {**own, **arrays}:
            there, here = (found[name].shape if name in found else "absent" for found in (arrays, own))
            if there != here:
                raise ValueError(f"{name[:100]} is {there} in the file and {here} in the model")
            own[name].assign(arrays[name])
    return model


def _checked(stored: Mapping[str, Array], rank: int) -> dict[str, Array]:
    """As float32, and under our names: others write "lora_A"."""
    names = [re.sub(r"(?<=lora_)[AB]$", lambda end: end[0].lower(), name) for name in stored]
    with np.errstate(over="ignore", invalid="ignore"):
        arrays = [each.astype(FLOAT) for each in stored.values()]
    if not arrays or not all(each.size and rank in each.shape and np.isfinite(each).all() for each in arrays):
        raise ValueError(f"it needs tensors of rank {rank} that hold only finite numbers")
    return dict(zip(names, arrays, strict=True))


def _format_of(path: Path) -> str:
    if path.suffix.lower() not in (SAFETENSORS, MANIFEST):
        raise FileError(f"{path.name} must end in {SAFETENSORS}, or in {MANIFEST} for Doppler's manifest.")
    return path.suffix.lower()


def _tensors(model: nn.LoRA) -> dict[str, Val]:
    adapters = model.adapters.items()
    return {f"{name}.{half}": getattr(each, half) for name, each in adapters for half in ("lora_a", "lora_b")}


def _manifest(model: nn.LoRA, arrays: Mapping[str, Array], name: str, base: str, description: str) -> dict[str, Any]:
    return {
        "id": re.sub(r"[^A-Za-z0-9_-]", "-", name),
        "name": name,
        "version": "1.0.0",
        "description": description,
        "baseModel": base,
        "rank": model.rank,
        "alpha": model.alpha,
        "targetModules": list(model.targets or model.adapters),
        "metadata": {},
        "checksumAlgorithm": "sha256",
        "weightsFormat": "json",
        "weightsSize": sum(each.nbytes for each in arrays.values()),
        "tensors": [
            {"name": key, "shape": each.shape, "dtype": "f32", "base64": base64.b64encode(each.tobytes()).decode()}
            for key, each in arrays.items()
        ],
    }


@dataclass(frozen=True)
class _Tensor:
    name: str
    shape: tuple[Count, Count]
    dtype: str = "f32"
    data: list[float] | None = None
    base64: bytes = b""

    def array(self) -> Array:
        if self.dtype != "f32":
            raise ValueError(f"{shown(self.name)} is {shown(self.dtype)}, and only f32 can be read")
        given = len(self.base64) / FLOAT.itemsize if self.data is None else len(self.data)
        if given != math.prod(self.shape):
            raise ValueError(f"{shown(self.name)} has shape {self.shape}, but holds {given:g} numbers")
        return (np.frombuffer(self.base64, "<f4") if self.data is None else np.array(self.data)).reshape(self.shape)


@dataclass(frozen=True)
class _Adapters:
    tensors: list[_Tensor]
    rank: int
    alpha: float


def _read_manifest(content: bytes) -> tuple[int, float, dict[str, Array]]:
    if plain.parsed_bytes(content) > MOST_BYTES:
        raise ValueError("it holds too many numbers for JSON. Save it as safetensors")
    manifest: _Adapters = plain.checked(plain.from_json(content), _Adapters)
    return manifest.rank, manifest.alpha, {tensor.name: tensor.array() for tensor in manifest.tensors}


def _read_safetensors(content: bytes) -> tuple[int, float, dict[str, Array]]:
    arrays = tensors.parse(content)
    about = plain.from_json(tensors.header_of(content)).get("__metadata__") or {}
    try:
        return int(about["rank"]), float(about["alpha"]), arrays
    except (KeyError, ValueError):
        raise ValueError("its metadata needs a whole number as rank, and a number as alpha") from None
