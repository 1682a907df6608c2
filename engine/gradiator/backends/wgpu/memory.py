"""Named arrays in GPU buffers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gradiator.backends.base import JOINED, Arrays
from gradiator.backends.wgpu.arenas import Allocator, Place
from gradiator.backends.wgpu.gpu import Gpu, Span, from_words, to_words
from gradiator.backends.wgpu.limits import WORD
from gradiator.graph import BYTE, Array, DType, Shape


class WgpuMemory:
    """An array larger than one binding, such as a big dataset, is cut into pieces. Kernels can only read those."""

    def __init__(self, gpu: Gpu, forms: Mapping[str, tuple[Shape, DType]], joined: Sequence[str] = ()) -> None:
        self.gpu, self._forms = gpu, forms
        allocator = Allocator(most := gpu.limits.binding_words)

        def place(name: str) -> tuple[Place, ...]:
            shape, dtype = forms[name]
            words = math.ceil(math.prod(shape) / WORD) if dtype == BYTE else math.prod(shape)
            sizes = [min(words - start, most) for start in range(0, words, most)]
            return tuple(allocator.take(size)._replace(words=size) for size in sizes)

        self.places = {name: place(name) for name in joined}
        self.joined_size = sum(allocator.sizes)
        if joined:
            self.places[JOINED] = tuple(Place(arena, 0, size) for arena, size in enumerate(allocator.sizes))
        self.places |= {name: place(name) for name in forms if name not in self.places}
        self.buffers = [gpu.buffer(size) for size in allocator.sizes]
        self.nbytes = sum(allocator.sizes) * WORD

    def write(self, arrays: Mapping[str, Array]) -> None:
        for name, array in arrays.items():
            words = to_words(np.asarray(array, self._forms[name][1]))
            for place in self.places[name]:
                self.gpu.write(self.buffers[place.arena], place.offset, words[: place.words])
                words = words[place.words :]

    def read(self, names: Iterable[str]) -> Callable[[], Arrays]:
        wanted = {name: self.places[name] for name in names}
        places = [place for pieces in wanted.values() for place in pieces]
        # One copy of each arena's stretch is far quicker than a copy of each array.
        starts = {place.arena: place.offset for place in sorted(places, reverse=True)}
        ends = {place.arena: place.offset + place.words for place in sorted(places)}
        encoder = self.gpu.device.create_command_encoder
        copies = {
            arena: self.gpu.submit(encoder(), [Span(self.buffers[arena], start, ends[arena] - start)])
            for arena, start in starts.items()
        }

        def array(name: str) -> Array:
            shape, dtype = self._forms[name]
            pieces = [copies[arena]()[0][offset - starts[arena] :][:words] for arena, offset, words in wanted[name]]
            words = pieces[0] if len(pieces) == 1 else np.concatenate([np.empty(0, np.uint32), *pieces])
            return (
                words.view(BYTE)[: math.prod(shape)].reshape(shape)
                if dtype == BYTE
                else from_words(words, shape, dtype)
            )

        return lambda: {name: array(name) for name in wanted}


class DeviceArray(WgpuMemory):
    """The numbers of one Val that was computed node by node."""

    NAME = "value"

    def __init__(self, gpu: Gpu, shape: Shape, dtype: DType) -> None:
        super().__init__(gpu, {self.NAME: (shape, dtype)})

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.read([self.NAME])()[self.NAME], dtype)
