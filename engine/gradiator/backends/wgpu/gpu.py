"""The few things Gradiator asks of a wgpu device: buffers, pipelines, and copies back to the host."""

from __future__ import annotations

import functools
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import wgpu

from gradiator.backends.base import DeviceError
from gradiator.backends.wgpu.adapters import Adapter
from gradiator.backends.wgpu.limits import WORD, Limits
from gradiator.cache import Recent
from gradiator.graph import BOOL, BYTE, Array, DType, Shape

STORAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST
STAGING = wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST
COPIES_IN_FLIGHT = 8
SMALL_STAGING = 2**16  # bytes; buffers of this size are kept for reuse


class Span(NamedTuple):
    buffer: Any
    offset: int  # in words
    words: int


def to_words(array: Array) -> Array:
    flat = np.ascontiguousarray(array).reshape(-1)
    if array.dtype == BYTE:
        flat = np.pad(flat, (0, -flat.size % WORD)) if flat.size % WORD else flat
    return flat.astype(np.uint32) if array.dtype == BOOL else flat.view(np.uint32)


def from_words(words: Array, shape: Shape, dtype: DType) -> Array:
    """For results, in which a byte has a word to itself."""
    return (words.astype(dtype) if dtype in (BOOL, BYTE) else words.view(dtype)).reshape(shape)


class Gpu:
    def __init__(self, adapter: Adapter, limits: Mapping[str, int] | None) -> None:
        self.device = adapter.handle.request_device_sync(required_limits=dict(limits or {}))
        self.limits = Limits.of(self.device.limits)
        self.lock = threading.RLock()  # a write and the submit that reads it must not be parted
        self._pipelines: Recent[str, Any] = Recent(4096)
        self._layouts = functools.cache(self._make_layouts)
        self._spare_staging: list[Any] = []
        self._in_flight: deque[Callable[[], list[Array]]] = deque()

    def buffer(self, words: int) -> Any:
        return self._buffer(max(words, 1) * WORD, STORAGE)

    def write(self, buffer: Any, offset: int, words: Array) -> None:
        if words.size:
            self.device.queue.write_buffer(buffer, offset * WORD, words)

    def pipeline(self, source: str, bindings: int) -> Any:
        def compiled() -> Any:
            module = self.device.create_shader_module(code=source)
            return self.device.create_compute_pipeline(layout=self._layouts(bindings)[1], compute={"module": module})

        with self.lock:
            return self._pipelines.get(source, compiled)

    def bind(self, buffers: Sequence[Any]) -> Any:
        entries = [{"binding": number, "resource": {"buffer": buffer}} for number, buffer in enumerate(buffers)]
        return self.device.create_bind_group(layout=self._layouts(len(buffers))[0], entries=entries)

    def submit(self, encoder: Any, wanted: Sequence[Span] = ()) -> Callable[[], list[Array]]:
        """Submit the commands, followed by a copy of the spans. Calling the result waits for the copy."""
        total = sum(span.words for span in wanted) * WORD
        if not total:
            self.device.queue.submit([encoder.finish()])
            return lambda: [np.empty(0, np.uint32) for _ in wanted]
        with self.lock:
            reusable = total <= SMALL_STAGING and self._spare_staging
            staging = self._spare_staging.pop() if reusable else self._buffer(max(total, SMALL_STAGING), STAGING)
            ends = np.cumsum([span.words for span in wanted]).tolist()
            for (buffer, offset, words), end in zip(wanted, ends, strict=True):
                if words:
                    encoder.copy_buffer_to_buffer(buffer, offset * WORD, staging, (end - words) * WORD, words * WORD)
            self.device.queue.submit([encoder.finish()])
            mapped = staging.map_async("READ", 0, total)
            copies: list[Array] = []

            def wait() -> list[Array]:
                with self.lock:
                    if wait in self._in_flight:
                        mapped.sync_wait()
                        copies.extend(np.split(np.frombuffer(staging.read_mapped(), np.uint32), ends[:-1]))
                        self._in_flight.remove(wait)
                        self._recycle(staging)
                return copies

            # wgpu calls back into a pending copy, so it is held on to even if nobody wants its result.
            self._in_flight.append(wait)
            if len(self._in_flight) > COPIES_IN_FLIGHT:
                self._in_flight[0]()
            return wait

    def _recycle(self, staging: Any) -> None:
        staging.unmap()
        if staging.size == SMALL_STAGING:
            self._spare_staging.append(staging)
        else:
            staging.destroy()

    def _buffer(self, size: int, usage: int) -> Any:
        try:
            return self.device.create_buffer(size=size, usage=usage)
        except wgpu.GPUError as error:
            raise DeviceError(
                f"The GPU has no room for another {size / 2**20:.0f} MiB. "
                'Use less data, a smaller batch or model, or device="numpy".'
            ) from error

    def _make_layouts(self, bindings: int) -> tuple[Any, Any]:
        """Every kernel of a program has the same layout, so one bind group serves a whole pass."""
        entry = {"visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": "storage"}}
        group = self.device.create_bind_group_layout(entries=[{"binding": n, **entry} for n in range(bindings)])
        return group, self.device.create_pipeline_layout(bind_group_layouts=[group])
