"""Tensors are offsets into a few large buffers, because a kernel may bind only eight."""

from __future__ import annotations

import bisect
from typing import NamedTuple

from gradiator.backends.base import DeviceError
from gradiator.backends.wgpu.limits import WORD


class Place(NamedTuple):
    arena: int
    offset: int  # in words
    words: int


class Allocator:
    """First fit, in arenas of at most `capacity` words. `sizes` holds how much of each is ever used."""

    def __init__(self, capacity: int, alignment: int = 32) -> None:
        self.capacity = capacity
        self.sizes: list[int] = []
        self._alignment = alignment
        self._gaps: list[Place] = []

    def check(self, words: int) -> None:
        if words > self.capacity:
            raise DeviceError(
                f"A tensor of {words * WORD / 2**20:.0f} MiB is larger than the {self.capacity * WORD // 2**20} MiB "
                'that this GPU can address at once. Use a smaller batch or model, or device="numpy".'
            )

    def take(self, words: int) -> Place:
        self.check(words)
        words = min(-(-max(words, 1) // self._alignment) * self._alignment, self.capacity)
        gap = next((gap for gap in self._gaps if gap.words >= words), None)
        if gap is None:
            self._gaps.append(gap := Place(len(self.sizes), 0, self.capacity))
            self.sizes.append(0)
        where = self._gaps.index(gap)
        self._gaps[where : where + 1] = [Place(gap.arena, gap.offset + words, gap.words - words)] * (gap.words > words)
        self.sizes[gap.arena] = max(self.sizes[gap.arena], gap.offset + words)
        return Place(gap.arena, gap.offset, words)

    def fits_in_first_arena(self, words: int) -> bool:
        return (
            any(gap.arena == 0 and gap.words >= words for gap in self._gaps) if self.sizes else words <= self.capacity
        )

    def give_back(self, place: Place) -> None:
        bisect.insort(self._gaps, place)
        merged = self._gaps[:1]
        for gap in self._gaps[1:]:
            last = merged[-1]
            if (last.arena, last.offset + last.words) == (gap.arena, gap.offset):
                merged[-1] = last._replace(words=last.words + gap.words)
            else:
                merged.append(gap)
        self._gaps = merged
