"""Reading safetensors: the length of a JSON header as 8 bytes, the header, and then the numbers."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors

from gradiator.data.plain import shown
from gradiator.graph import Array

MOST_HEADER_BYTES = 4 * 2**20
MOST_AXES = 32
TYPES = {
    "F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I64": "<i8", "I32": "<i4", "I16": "<i2", "I8": "i1",
    "U8": "u1", "BOOL": "?",
}  # fmt: skip


class Tensors(dict[str, Array]):
    def __missing__(self, name: str) -> Array:
        raise ValueError(f"it lacks the array {shown(name)}")


def is_safetensors(content: bytes) -> bool:
    """No text starts with a small number as 8 bytes."""
    return content[4:9] == b"\0\0\0\0{"


def header_of(content: bytes) -> bytes:
    if not is_safetensors(content):
        raise ValueError("it is another kind of file")
    if (length := int.from_bytes(content[:8], "little")) > MOST_HEADER_BYTES:
        raise ValueError(f"its list of tensors is longer than {MOST_HEADER_BYTES // 2**20} MiB, which is the limit")
    return content[8 : 8 + length]


def parse(content: bytes) -> Tensors:
    header_of(content)
    try:
        tensors = safetensors.deserialize(content)  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError:
        raise ValueError("its list of tensors is damaged, or does not match the numbers that follow it") from None
    return Tensors({name: _array(name, tensor) for name, tensor in sorted(tensors)})


def _array(name: str, tensor: Mapping[str, Any]) -> Array:
    if tensor["dtype"] not in TYPES:
        raise ValueError(f"{shown(name)} is {tensor['dtype']}, and the types that can be read are {', '.join(TYPES)}")
    shape = tensor["shape"]
    if len(shape) > MOST_AXES or math.prod(filter(None, shape)) > 2**40:  # with an axis of 0, any shape has no bytes
        raise ValueError(f"{shown(name)} has the impossible shape {shown(shape)}")
    array = np.frombuffer(tensor["data"], TYPES[tensor["dtype"]])
    if tensor["dtype"] == "BF16":  # the upper half of a float32; NumPy has no such type
        array = (array.astype(np.uint32) << 16).view(np.float32)
    return array.reshape(shape)
