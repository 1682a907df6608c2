"""A `Val` in a notebook: its numbers, and the graph that made it."""

from __future__ import annotations

from collections import Counter
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from gradiator.graph import inputs_first

if TYPE_CHECKING:
    from gradiator.val import Val

MOST_NODES, MOST_NUMBERS, MOST_LETTERS = 40, 200, 4000
WIDTH, HEIGHT, COLUMN, ROW = 124, 56, 156, 68  # of a box, and from one box to the next, in pixels


def as_html(root: Val) -> str:
    """Everything is drawn in the colour of the text, so it suits a light or a dark notebook."""
    with np.printoptions(threshold=MOST_NUMBERS):
        numbers = repr(root) + ("" if root.grad is None else f"\ngrad: {root.grad!r}")
    text = f"<pre>{escape(numbers[:MOST_LETTERS])}{'…' if len(numbers) > MOST_LETTERS else ''}</pre>"
    return text + _graph(root) if root.inputs else text


def _graph(root: Val) -> str:
    places = _places(root)
    arrows = [
        _arrow(places[source], place) for node, place in places.items() for source in node.inputs if source in places
    ]
    boxes = [_box(node, *place) for node, place in places.items()]
    width, height = max(x for x, _ in places.values()) + WIDTH + 1, max(y for _, y in places.values()) + HEIGHT + 1
    is_cut = any(source not in places for node in places for source in node.inputs)
    note = f"<p>Only the {MOST_NODES} nodes nearest to the result are drawn.</p>" if is_cut else ""
    return (
        f'<div style="overflow: auto"><svg width="{width}" height="{height}" style="max-width: none" role="img" '
        'aria-label="The graph of this Val" fill="currentColor" font-size="12" text-anchor="middle" '
        'font-family="sans-serif">'
        f"{''.join(arrows + boxes)}</svg></div>{note}"
    )


def _places(root: Val) -> dict[Val, tuple[int, int]]:
    """The top left corner of each box. The result is on the right, and every node is left of those that read it."""
    depths, nearest = {root: 0}, [root]
    for node in nearest:
        for source in node.inputs:
            if source not in depths and len(depths) < MOST_NODES:
                depths[source] = 0
                nearest.append(source)
    sources = {node: [each for each in node.inputs if each in depths] for node in nearest}
    for node in reversed(inputs_first([root], sources.__getitem__)):
        depths |= {each: max(depths[each], depths[node] + 1) for each in sources[node]}
    places, filled, deepest = {}, Counter[int](), max(depths.values())
    for node, depth in depths.items():
        places[node] = 1 + (deepest - depth) * COLUMN, 1 + filled[depth] * ROW
        filled[depth] += 1
    return places


def _arrow(start: tuple[int, int], end: tuple[int, int]) -> str:
    """One that skips a column runs in the gap below the boxes."""
    x, y, to_x, to_y = start[0] + WIDTH, start[1] + HEIGHT // 2, end[0], end[1] + HEIGHT // 2
    gap = COLUMN - WIDTH
    detour = f"l{gap - 8} {ROW // 2} H{to_x - gap}" if to_x - x > gap else ""
    line = f"M{x} {y} {detour} L{to_x - 8} {to_y} h8 m-5 -4 l5 4 l-5 4"
    return f'<path d="{line}" fill="none" stroke="currentColor" opacity="0.6"/>'


def _box(node: Val, x: int, y: int) -> str:
    lines = [node.op.name[:18], _brief(node), "" if node.grad is None else f"grad {_brief(node.grad)}"]
    texts = (
        f'<text x="{x + WIDTH // 2}" y="{y + 17 + 16 * row}" font-weight="{400 if row else 700}">{escape(line)}</text>'
        for row, line in enumerate(lines)
    )
    return (
        f'<g><title>{escape(getattr(node.op, "formula", ""))}</title><rect x="{x}" y="{y}" width="{WIDTH}" '
        f'height="{HEIGHT}" rx="8" fill-opacity="0.06" stroke="currentColor"/>{"".join(texts)}</g>'
    )


def _brief(node: Val) -> str:
    return f"{node.item():.4g}" if node.numel() == 1 and node.trace is None else str(list(node.shape))
