"""The browser's halves of the Predictions tab. Each draws its `content`, and reports what the user does."""

from collections.abc import Callable
from typing import Any, ClassVar

import param

from gradiator import Dataset
from gradiator_app.components import Component, script, styles
from gradiator_app.theme import SHRINK

FILL: dict[str, Any] = {"sizing_mode": "stretch_both", "styles": SHRINK}


class Part(Component):
    _stylesheets: ClassVar[list[Any]] = styles("predictions")

    def __init__(self, *on_message: Callable[[Any], object], **params: Any) -> None:
        super().__init__(*on_message, **FILL | params)


class Matrix(Part):
    _esm = script("confusion")


class Gallery(Part):
    _esm = script("gallery")


class Pad(Part):
    saliency = param.Dict(default={})

    _esm = script("numbers", "pointer", "pad")


class Plane(Part):
    _esm = script("numbers", "pointer", "plane")


def is_images(data: Dataset) -> bool:
    return len(data.input_shape) == 3
