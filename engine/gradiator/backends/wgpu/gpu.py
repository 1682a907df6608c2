"""The few things Gradiator asks of a wgpu device: buffers, pipelines, and copies back to the host."""

from __future__ import annotations

import functools
import itertools
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Concatenate, NamedTuple

import numpy as np
import wgpu
from wgpu.backends.wgpu_native._ffi import lib

from gradiator.backends.base import DeviceError, DeviceLost
from gradiator.backends.sizes import Ledger, in_words
from gradiator.backends.wgpu.adapters import Adapter
from gradiator.backends.wgpu.limits import WORD, Limits
from gradiator.cache import Recent
from gradiator.graph import BOOL, BYTE, Array, DType, Shape

STORAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST
STAGING = wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST
COPIES_IN_FLIGHT = 8
LARGEST_SPARE_STAGING = 2**24  # bytes; smaller buffers for reading back are kept for reuse
SMALLER = 'Use less data, a smaller batch or model, or device="numpy".'


class Span(NamedTuple):
    buffer: Any
    offset: int  # in words
    words: int


@dataclass
class Copy:
    """Spans on their way to the host."""

    staging: Any
    ends: list[int]
    spans: list[Array] | None = None


def to_words(array: Array) -> Array:
    flat = np.ascontiguousarray(array).reshape(-1)
    if array.dtype == BYTE:
        flat = np.pad(flat, (0, -flat.size % WORD)) if flat.size % WORD else flat
    return flat.astype(np.uint32) if array.dtype == BOOL else flat.view(np.uint32)


def from_words(words: Array, shape: Shape, dtype: DType) -> Array:
    """For results, in which a byte has a word to itself."""
    return (words.astype(dtype) if dtype in (BOOL, BYTE) else words.view(dtype)).reshape(shape)


def _explained[**Arguments, Result](
    method: Callable[Concatenate[Gpu, Arguments], Result],
) -> Callable[Concatenate[Gpu, Arguments], Result]:
    """wgpu has no error of its own for a lost device, and only logs its callback. So after any error, ask."""

    @functools.wraps(method)
    def explained(gpu: Gpu, /, *args: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return method(gpu, *args, **options)
        except (wgpu.GPUError, RuntimeError) as error:
            gpu.check_alive()
            if isinstance(error, wgpu.GPUOutOfMemoryError):
                raise DeviceError(f"The GPU ran out of memory. {SMALLER}") from error
            raise

    return explained


class Gpu:
    """On a lost device, wgpu's submit, poll and read_mapped end the whole process, while its other calls raise.

    So each of the three follows straight after one of the others.
    """

    def __init__(self, adapter: Adapter, limits: Mapping[str, int] | None, ledger: Ledger) -> None:
        self.device = adapter.handle.request_device_sync(required_limits=dict(limits or {}))
        self.limits = Limits.of(self.device.limits)
        self.is_lost = False
        self._ledger = ledger
        self.lock = threading.RLock()  # a write and the submit that reads it must not be parted
        self._pipelines: Recent[str, Future[Any]] = Recent(4096)
        self._layouts = functools.cache(self._make_layouts)
        self._compilers = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "gradiator-compiler")
        self._spare_staging: defaultdict[int, list[Any]] = defaultdict(list)
        self._in_flight: list[Copy] = []

    def check_alive(self) -> None:
        try:
            self.device.create_command_encoder().finish()
        except wgpu.GPUError as error:
            self.is_lost = True
            raise DeviceLost from error

    def buffer(self, words: int) -> Any:
        buffer = self._buffer(max(words, 1) * WORD, STORAGE)
        self._ledger.add(buffer, buffer.size)
        return buffer

    @_explained
    def write(self, buffer: Any, offset: int, words: Array) -> None:
        if words.size:
            self.device.queue.write_buffer(buffer, offset * WORD, words)

    @_explained
    def pipelines(self, sources: Sequence[str], bindings: int) -> list[Any]:
        """Drivers take tens of milliseconds over each new shader, so they are compiled side by side."""

        def compiled(source: str) -> Any:
            module = self.device.create_shader_module(code=source)
            return self.device.create_compute_pipeline(layout=layout, compute={"module": module})

        with self.lock:
            layout = self._layouts(bindings)[1]
            jobs = [
                self._pipelines.get(each, functools.partial(self._compilers.submit, compiled, each)) for each in sources
            ]
        return [job.result() for job in jobs]

    @_explained
    def bind(self, buffers: Sequence[Any]) -> Any:
        entries = [{"binding": number, "resource": {"buffer": buffer}} for number, buffer in enumerate(buffers)]
        return self.device.create_bind_group(layout=self._layouts(len(buffers))[0], entries=entries)

    def dispatch(self, compute_pass: Any, dispatches: Sequence[tuple[Any, int, int]], times: int) -> None:
        """Encode each (pipeline, across, down), that many times over.

        A small step is bound by this loop, and wgpu's Python wrappers would take most of it, so it calls the C
        functions behind them. Those only record; mistakes are still reported when the encoder is finished.
        """
        set_pipeline, dispatch = lib.wgpuComputePassEncoderSetPipeline, lib.wgpuComputePassEncoderDispatchWorkgroups
        handle = compute_pass._internal
        for pipeline, across, down in [(pipeline._internal, *grid) for pipeline, *grid in dispatches] * times:
            set_pipeline(handle, pipeline)
            dispatch(handle, across, down, 1)

    @_explained
    def submit(self, encoder: Any, wanted: Sequence[Span] = (), in_turn: bool = False) -> Callable[[], list[Array]]:
        """Submit the commands, followed by a copy of the spans. Calling the result waits for the copy.

        Waiting for a copy waits for everything submitted so far, and holds up encoding meanwhile. So to overlap the
        host with the device, a submit `in_turn` is encoded first, then collects the earlier copies, and only then goes.
        """
        ends = [0, *itertools.accumulate(span.words for span in wanted)]
        with self.lock:
            copy = Copy(self._staging(ends[-1] * WORD), ends) if ends[-1] else None
            for (buffer, offset, words), start in zip(wanted, ends, strict=False):
                if copy and words:
                    encoder.copy_buffer_to_buffer(buffer, offset * WORD, copy.staging, start * WORD, words * WORD)
            commands = encoder.finish()
            if in_turn or len(self._in_flight) >= COPIES_IN_FLIGHT:
                self._collect()
            self.device.queue.submit([commands])
            if copy is None:
                return lambda: [np.empty(0, np.uint32) for _ in wanted]
            self._in_flight.append(copy)

        def wait() -> list[Array]:
            with self.lock:
                if copy.spans is None:
                    self._collect()
            if copy.spans is None:
                self.check_alive()
                raise DeviceError("Reading from the GPU was interrupted.")
            return copy.spans

        return wait

    @_explained
    def _collect(self) -> None:
        copies, self._in_flight = self._in_flight, []
        for promise in [copy.staging.map_async("READ", 0, copy.ends[-1] * WORD) for copy in copies]:
            promise.sync_wait()
        if copies:
            self.check_alive()
        for copy in copies:
            words = np.frombuffer(copy.staging.read_mapped(), np.uint32)
            copy.spans = [words[start:end] for start, end in itertools.pairwise(copy.ends)]
            copy.staging.unmap()
            if copy.staging.size <= LARGEST_SPARE_STAGING:
                self._spare_staging[copy.staging.size].append(copy.staging)

    def _staging(self, size: int) -> Any:
        if size <= LARGEST_SPARE_STAGING:
            size = max(1 << (size - 1).bit_length(), 2**16)
        spare = self._spare_staging.get(size)
        return spare.pop() if spare else self._buffer(size, STAGING)

    def _buffer(self, size: int, usage: int) -> Any:
        try:
            return self.device.create_buffer(size=size, usage=usage)
        except wgpu.GPUError as error:
            self.check_alive()
            raise DeviceError(f"The GPU has no room for another {in_words(size)}. {SMALLER}") from error

    def _make_layouts(self, bindings: int) -> tuple[Any, Any]:
        """Every kernel of a program has the same layout, so one bind group serves a whole pass."""
        entry = {"visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": "storage"}}
        group = self.device.create_bind_group_layout(entries=[{"binding": n, **entry} for n in range(bindings)])
        return group, self.device.create_pipeline_layout(bind_group_layouts=[group])
