"""What an adapter allows a kernel to use."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

WORD = 4  # bytes; every element on the device is a 32-bit word, except pixels, which are packed four to one
MOST_WORKGROUPS = 65_535  # along one axis of a dispatch

# All that WebGPU promises, and all that some laptops give.
WEBGPU_DEFAULTS = {
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroup-storage-size": 16_384,
    "max-compute-workgroups-per-dimension": MOST_WORKGROUPS,
    "max-storage-buffers-per-shader-stage": 8,
    "max-storage-buffer-binding-size": 128 * 2**20,
    "max-buffer-size": 256 * 2**20,
}


@dataclass(frozen=True)
class Limits:
    threads: int  # in a workgroup
    shared_words: int  # of workgroup memory
    binding_words: int
    bindings: int

    @staticmethod
    def of(limits: Mapping[str, int]) -> Limits:
        threads = min(limits["max-compute-invocations-per-workgroup"], limits["max-compute-workgroup-size-x"])
        binding = min(limits["max-storage-buffer-binding-size"], limits["max-buffer-size"], 2**30)
        return Limits(
            threads=1024 if threads >= 1024 else 256,
            shared_words=limits["max-compute-workgroup-storage-size"] // WORD,
            binding_words=binding // WORD,
            bindings=limits["max-storage-buffers-per-shader-stage"],
        )
