"""Titled pictures that the browser draws from plain data. Each function describes one; see panels.js."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from gradiator.graph import Array
from gradiator_app.components import script, styles
from gradiator_app.predictions.parts import Part

type Picture = dict[str, Any]


class Panels(Part):
    _esm = script("numbers", "panels")
    _stylesheets: ClassVar[list[Any]] = styles("predictions", "panels")

    def draw(self, *columns: tuple[float, Sequence[Picture]]) -> None:
        """Each column is its share of the width, and its pictures from top to bottom."""
        self.content = {"columns": [{"width": width, "panels": list(pictures)} for width, pictures in columns]}


def panel(kind: str, title: str, hint: str, note: str = "", height: float = 1, **content: Any) -> Picture:
    return {"kind": kind, "title": title, "hint": hint, "note": note, "height": height, **content}


def plain(values: Array, digits: int = 4) -> Any:
    """As lists of short, finite numbers, which JSON can hold."""
    return np.nan_to_num(values.astype(np.float32)).astype(float).round(digits).tolist()


def axis(title: str, low: float, high: float) -> dict[str, Any]:
    return {"title": title, "low": low, "high": high}
