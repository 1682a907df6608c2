"""A language model is a classifier of the next token, so it needs no objective of its own: only a stricter score."""

from __future__ import annotations

from gradiator.nn.losses import IGNORED
from gradiator.val import Val


def exact_match(scores: Val, labels: Val) -> Val:
    """The share of rows with every counted token right: the answers that generating at temperature 0 gets right."""
    is_right = (scores.argmax(-1) == labels) | (labels == IGNORED)
    return is_right.all(-1).float().mean()
