"""The browser's halves of the Predictions tab. Each draws its `content`, and reports what the user does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import param

from gradiator import Dataset
from gradiator_app.theme import SHRINK
from gradiator_app.widgets import Control, static

FILL: dict[str, Any] = {"sizing_mode": "stretch_both", "styles": SHRINK}


class Part(Control):
    content = param.Dict(default={})

    _stylesheets: ClassVar[list[Any]] = [*Control._stylesheets, static("predictions.css")]

    def __init__(self, on_message: Callable[[Any], object] = lambda _: None, **params: Any) -> None:
        super().__init__(**FILL | {"align": "start"} | params)
        self._on_message = on_message

    def receive(self, data: Any) -> None:
        self._on_message(data)


def _script(name: str) -> str:
    return static("dom.js") + static("pointer.js") + static(name)


class Matrix(Part):
    _esm = _script("confusion.js")


class Gallery(Part):
    _esm = _script("gallery.js")


class Pad(Part):
    saliency = param.Dict(default={})

    _esm = _script("pad.js")


class Plane(Part):
    _esm = _script("plane.js")


def class_names(data: Dataset, count: int) -> list[str]:
    return [*data.class_names[:count], *map(str, range(len(data.class_names), count))]


def is_images(data: Dataset) -> bool:
    return len(data.input_shape) == 3


def moment(batch: int) -> str:
    return f"After batch {batch:,}" if batch else "Before the first batch"
