"""Scored samples as the gallery shows them: pictures with a verdict, or rows of features."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from gradiator import Dataset
from gradiator.graph import BYTE, Array
from gradiator.training.views.predictions import Predictions
from gradiator_app.predictions.parts import is_images
from gradiator_app.wording import class_names
from gradiator_app.workbench import number

MOST_SAMPLES, MOST_FEATURES, LARGEST_PICTURE = 40, 6, 96


def gallery(scores: Predictions, data: Dataset, cell: tuple[int, int] | None) -> dict[str, Any]:
    """The worst mistakes, or the samples in one (true, predicted) cell of the confusion matrix."""
    found = scores.worst(cell)
    places = found[:MOST_SAMPLES]
    rows = scores.rows[places]
    inputs = data.columns(scores.split)["inputs"][rows]
    shown = f"the worst {len(places)} of {len(found):,}" if len(places) < len(found) else f"{len(found)} in all"
    if scores.probabilities is None:
        title, headings, verdicts = "Largest errors", ["true", "predicted", "off by"], _quantities(scores, places)
        wrong = [True] * len(places)
    else:
        names = class_names(data, scores.probabilities.shape[1])
        title = "Worst mistakes" if cell is None else f"True {names[cell[0]]}, predicted {names[cell[1]]}"
        headings, wrong = ["true", "predicted", "probability"], (scores.true != scores.predicted)[places].tolist()
        verdicts = [
            [names[scores.true[at]], names[scores.predicted[at]], f"{scores.probabilities[at].max():.0%}"]
            for at in places
        ]
    samples = [
        {"row": int(row), "verdict": verdict, "wrong": is_wrong}
        | ({"picture": picture(each)} if is_images(data) else {"features": _short(each.reshape(-1)[:MOST_FEATURES])})
        for row, each, verdict, is_wrong in zip(rows, inputs, verdicts, wrong, strict=True)
    ]
    count = 0 if is_images(data) else int(np.prod(data.input_shape))
    features = (data.feature_names or [f"input {at}" for at in range(min(count, MOST_FEATURES))])[:MOST_FEATURES]
    return {
        "title": title,
        "note": shown + f" · {MOST_FEATURES} of {count:,} features" * (count > MOST_FEATURES),
        "features": list(features),
        "headings": headings,
        "samples": samples,
        "opened": cell is not None,
    }


def picture(image: Array) -> str:
    """An image of shape (channels, rows, columns), as an address that holds its PNG."""
    if image.dtype != BYTE:
        image = np.round(255 * (image - image.min()) / (np.ptp(image) or 1)).astype(BYTE)
    small = Image.fromarray(image.transpose(1, 2, 0) if len(image) == 3 else image[0])
    small.thumbnail((LARGEST_PICTURE, LARGEST_PICTURE))
    small.save(file := io.BytesIO(), "png", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def _quantities(scores: Predictions, places: Array) -> list[list[str]]:
    """Of several outputs, the first is written; the error is their mean."""
    more = ", …" * (scores.true.shape[1] > 1)
    columns = (_short(each[places]) for each in (scores.true[:, 0], scores.predicted[:, 0], scores.errors))
    return [[true + more, predicted + more, error] for true, predicted, error in zip(*columns, strict=True)]


def _short(values: Array) -> list[str]:
    is_tiny = np.abs(values).max(initial=0) < 0.01
    return [
        (number(each) if is_tiny or abs(each) >= 10 else f"{each:.3f}").replace("-", "−") for each in values.tolist()
    ]
