"""A LoRA's adapters without their base: as safetensors, or as Doppler's JSON manifest.

Both hold "LAYER.lora_a" as [in, rank] and "LAYER.lora_b" as [rank, out], where LAYER is the name in the base.
"""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from gradiator import nn
from gradiator.graph import FLOAT, Array
from gradiator.training.files.archive import FileError, replacing, understanding
from gradiator.val import Val

SAFETENSORS, MANIFEST = ".safetensors", ".json"


def save_adapters(model: nn.Module, path: str | Path, *, base_name: str = "", description: str = "") -> None:
    """The suffix picks the format."""
    if not isinstance(model, nn.LoRA):
        raise TypeError(f"Only an nn.LoRA has adapters to save, and this is a {type(model).__name__}.")
    path, base_name = Path(path), base_name or type(model.model).__name__
    tensors = {name: np.ascontiguousarray(each.numpy()) for name, each in _tensors(model).items()}
    if _format_of(path) == SAFETENSORS:
        about = {"rank": str(model.rank), "alpha": str(model.alpha), "baseModel": base_name, "description": description}
        content = safetensors.numpy.save(tensors, about)
    else:
        content = json.dumps(_manifest(model, tensors, path.stem, base_name, description), indent=1).encode()
    with replacing(path) as file:
        file.write(content)


def load_adapters(base: nn.Module, path: str | Path) -> nn.LoRA:
    """A copy of `base` with the file's adapters attached."""
    path = Path(path)
    with understanding(str(path), "LoRA adapters for this model"):
        about, arrays = _read_safetensors(path) if _format_of(path) == SAFETENSORS else _read_manifest(path)
        # Others write "lora_A".
        arrays = {re.sub(r"lora_[AB]$", lambda end: end[0].lower(), name): each for name, each in arrays.items()}
        rank, layers = int(about["rank"]), dict.fromkeys(name.rpartition(".")[0] for name in arrays)
        if not arrays or not all(rank in each.shape and np.isfinite(each).all() for each in arrays.values()):
            raise ValueError(f"it needs tensors of rank {rank} that hold only finite numbers")
        model = nn.LoRA(base, rank, float(about["alpha"]), list(layers))
        own = _tensors(model)
        for name in {**own, **arrays}:
            there, here = (found[name].shape if name in found else "absent" for found in (arrays, own))
            if there != here:
                raise ValueError(f"{name} is {there} in the file and {here} in the model")
            own[name].assign(arrays[name].astype(FLOAT))
    return model


def _format_of(path: Path) -> str:
    if path.suffix.lower() not in (SAFETENSORS, MANIFEST):
        raise FileError(f"{path.name} must end in {SAFETENSORS}, or in {MANIFEST} for Doppler's manifest.")
    return path.suffix.lower()


def _tensors(model: nn.LoRA) -> dict[str, Val]:
    adapters = model.adapters.items()
    return {f"{name}.{half}": getattr(each, half) for name, each in adapters for half in ("lora_a", "lora_b")}


def _manifest(model: nn.LoRA, tensors: Mapping[str, Array], name: str, base: str, description: str) -> dict[str, Any]:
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
        "weightsSize": sum(each.nbytes for each in tensors.values()),
        "tensors": [
            {"name": key, "shape": each.shape, "dtype": "f32", "base64": base64.b64encode(each.tobytes()).decode()}
            for key, each in tensors.items()
        ],
    }


def _read_manifest(path: Path) -> tuple[Mapping[str, Any], dict[str, Array]]:
    manifest, arrays = json.loads(path.read_bytes()), {}
    for tensor in manifest["tensors"]:
        if tensor.get("dtype", "f32") != "f32":
            raise ValueError(f"{tensor['name']} is {tensor['dtype']}, and only f32 can be read")
        numbers = tensor["data"] if "data" in tensor else np.frombuffer(base64.b64decode(tensor["base64"]), "<f4")
        arrays[tensor["name"]] = np.array(numbers, FLOAT).reshape(tensor["shape"])
    return manifest, arrays


def _read_safetensors(path: Path) -> tuple[Mapping[str, Any], dict[str, Array]]:
    arrays = safetensors.numpy.load(path.read_bytes())
    with safetensors.safe_open(path, "numpy") as file:
        return file.metadata() or {}, arrays
