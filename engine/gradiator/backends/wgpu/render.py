"""Pass 7: fill in the templates in shaders/ for one dispatch."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

import jinja2

from gradiator.backends.wgpu import products
from gradiator.backends.wgpu.access import FROM_WORD, TO_WORD, ChainAccess
from gradiator.backends.wgpu.chains import Chain
from gradiator.backends.wgpu.index import ZERO, Index, Indices, every_index, trusted, unflatten, variable
from gradiator.backends.wgpu.layout import SCRATCH, Layout
from gradiator.backends.wgpu.limits import MOST_WORKGROUPS
from gradiator.backends.wgpu.loops import Fold, Tensor, choose, within
from gradiator.backends.wgpu.scope import Scope
from gradiator.backends.wgpu.spreading import Spread, stride
from gradiator.backends.wgpu.stages import Stage


@dataclass(frozen=True)
class Shader:
    source: str
    grid: tuple[int, int]
    shared_words: int
    description: str


@functools.cache
def _templates() -> jinja2.Environment:
    folder = resources.files("gradiator.shaders")
    loader = jinja2.FunctionLoader(lambda name: (folder / name).read_text(encoding="utf-8"))
    templates = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["block"] = lambda lines, depth: f"\n{'    ' * depth}".join(lines)
    return templates


def render(
    chains: list[Chain],
    layout: Layout,
    kept: set[Tensor],
    bindings: Mapping[tuple[int, int], int],
    first: bool,
    last: bool,
) -> Shader:
    """`first` and `last` say where in the step this dispatch comes."""
    threads = max((products.THREADS if chain.is_tiled else chain.threads for chain in chains), default=1)
    kernels, groups = [], 0
    for chain in chains:
        access = ChainAccess(chain, layout, kept, bindings)
        kernel = _tiled(chain.stages[0], access) if chain.is_tiled else _chain(chain, layout, access, threads)
        written = "".join(f" → {write.name}" for stage in chain.stages for write in stage.writes)
        kernels.append({**kernel, "start": groups, "description": kernel["description"] + written})
        groups += kernel["groups"]
    down = math.ceil(max(groups, 1) / MOST_WORKGROUPS)
    grid = (math.ceil(max(groups, 1) / down), down)
    shared = {
        name: max((kernel.get(name, 0) for kernel in kernels), default=0) for name in ("row", "partials", "tiles")
    }
    source = (
        _templates()
        .get_template("dispatch.wgsl")
        .render(
            kernels=kernels,
            threads=threads,
            across=grid[0],
            bindings=len(bindings),
            counters=f"arena{bindings[SCRATCH, 0]}" if layout.counts_steps else "",
            first=first,
            last=last,
            shared=shared,
        )
    )
    source = _with_functions(source)
    parts = [f"\n    {kernel['groups']} × {kernel['description']}" for kernel in kernels]
    return Shader(source, grid, sum(shared.values()), f"{groups} workgroups of {threads} threads{''.join(parts)}")


@functools.cache
def _functions() -> dict[str, str]:
    """Each function in functions.wgsl with the comment above it, by name. One uses only those before it."""
    text = (resources.files("gradiator.shaders") / "functions.wgsl").read_text(encoding="utf-8")
    found = re.finditer(r"^(?://.*\n)*fn (\w+)(?:.*}$|(?:.*\n)+?}$)", text, re.MULTILINE)
    return {match[1]: match[0] for match in found}


def _with_functions(source: str) -> str:
    """Add the functions that the source calls, and those that they call in turn."""
    for name, definition in reversed(_functions().items()):
        if f"{name}(" in source:
            source += f"\n\n{definition}"
    return source


def _chain(chain: Chain, layout: Layout, access: ChainAccess, threads: int) -> dict[str, Any]:
    local = layout.local[chain]
    phases: list[dict[str, Any]] = []
    for stages in local.phases:
        spreads = {stage: chain.spreaders[stage].best(chain.rows, threads) for stage in stages}
        passed_on = [member for stage in stages for member in stage.members if member in local.passed_on]
        phases.append({
            "stages": [_stage(stage, spread, chain.rows, threads, access) for stage, spread in spreads.items()],
            "through_workgroup": any(member in local.offsets for member in passed_on),
            "through_storage": any(member not in local.offsets for member in passed_on),
        })  # fmt: skip
    rendered = [stage for phase in phases for stage in phase["stages"]]
    return {
        "template": "chain.wgsl",
        "phases": phases,
        "groups": rendered[0]["groups"],
        "row": local.words,
        "partials": max((threads * len(stage["totals"]) for stage in rendered if stage["lanes"] > 1), default=0),
        "description": ", ".join(stage["title"] for stage in rendered),
    }


def _stage(stage: Stage, spread: Spread, rows: int | None, threads: int, access: ChainAccess) -> dict[str, Any]:
    """An item is a block of elements. `at_once` items fit in the workgroup, each with its lanes."""
    shape, fold = stage.members[0].shape, stage.fold
    blocks = tuple(size // by for size, by in zip(shape, spread.block, strict=True))
    count, at_once = math.prod(blocks), threads // spread.lanes
    groups, items = (rows, count // rows) if rows else (math.ceil(count / at_once), min(at_once, count))
    item = trusted(variable("group", groups) * items + variable("item", items), count)
    corner = unflatten(item, blocks)
    elements = {
        _in_block(corner, offset, blocks, spread): f"total{n}" for n, offset in enumerate(every_index(spread.block))
    }
    bounds = []  # needed only where threads are left over
    if items % at_once:
        bounds.append(f"item < {items}u")
    if groups * items > count:
        bounds.append(f"group * {items}u + item < {count}u")
    scope = Scope(access)
    context = {
        "title": _describe(stage, spread),
        "groups": groups,
        "items": items,
        "at_once": at_once,
        "rounds": math.ceil(items / at_once),
        "in_range": " && ".join(bounds),
        "lanes": spread.lanes,
        "lanes_adjacent": spread.lanes_adjacent,
        "totals": list(elements.values()),
        "fold": _loop(fold, spread, elements, scope) if fold else None,
    }
    return {**context, "finish": access.finish(stage, elements, scope.inner())}


def _in_block(corner: Indices, offset: Indices, blocks: tuple[int, ...], spread: Spread) -> Indices:
    """Along the last axis a block is spaced out, so that neighbouring threads read neighbouring words."""
    adjacent = [start * by + step for start, step, by in zip(corner, offset, spread.block, strict=True)]
    return (*adjacent[:-1], corner[-1] + offset[-1] * blocks[-1]) if corner else ()


def _loop(fold: Fold, spread: Spread, elements: Mapping[Indices, str], outer: Scope) -> dict[str, Any]:
    looped, written_out = fold.over[: spread.cut], fold.over[spread.cut :]
    trip, lane = variable("trip", spread.trips), variable("lane", spread.lanes)
    scope, updates = outer.inner(), []
    for nth in range(spread.unroll):
        position, inside = within((trip * spread.unroll + nth) * spread.lanes + lane, math.prod(looped))
        for tap in every_index(written_out):
            for at, total in elements.items():
                term = choose(inside, fold.term(at, (*unflatten(position, looped), *tap)), fold.combine.start)
                updates.append(f"{total} = {fold.combine.template.format(total, scope.value(term))};")
    return {
        "trips": spread.trips,
        "body": [*scope.lines, *updates],
        "start": fold.combine.start.template,
        "combine": fold.combine.template,
        "from_word": FROM_WORD[fold.dtype],
        "to_word": TO_WORD[fold.dtype],
    }


def _tiled(stage: Stage, access: ChainAccess) -> dict[str, Any]:
    product = stage.product
    assert product is not None
    batch, k = variable("batch", product.batches), variable("k", product.fold.length)
    sides = []
    for name, lines, tile in zip(("left", "right"), (product.rows, product.columns), product.tile, strict=True):
        scope = Scope(access)
        value = scope.value(product.factor(name == "left", batch, variable("line", lines), k))
        along_k = _runs_along_k(stage, product.row_axes if name == "left" else product.column_axes)
        sides.append(
            {
                "name": name,
                "lines": lines,
                "parts": tile // (4 * product.width),
                "in_range": _in_range(line=(lines, tile), k=(product.fold.length, product.depth)),
                "along_k": along_k,
                "body": scope.lines,
                "value": value,
            }
        )
    at = product.at(batch, variable("row", product.rows), variable("column", product.columns))
    return {
        "template": "tiled.wgsl",
        "groups": product.workgroups,
        "grid": product.grid,
        "length": product.fold.length,
        "sides": sides,
        "width": product.width,
        "depth": product.depth,
        "in_range": _in_range(row=(product.rows, product.tile[0]), column=(product.columns, product.tile[1])),
        "tiles": product.depth * sum(product.tile),
        "finish": access.finish(stage, {at: "total"}, Scope(access)),
        "description": f"{_describe(stage, None)} in tiles of {product.tile}",
    }


def _in_range(**variables: tuple[int, int]) -> str:
    """The condition that variables stay below their sizes, given the steps in which they go. Whole steps need none."""
    return " && ".join(f"{name} < {size}u" for name, (size, step) in variables.items() if size % step)


def _runs_along_k(stage: Stage, axes: tuple[int, ...]) -> bool:
    """Whether a matrix's neighbours in memory are along the sum, which decides how threads share its loads."""
    assert stage.fold is not None
    shape = tuple(size if axis in axes else 1 for axis, size in enumerate(stage.fold.shape))
    positions: list[Index] = [access.position for access in stage.accesses if access.reader is stage.fold]
    position = max((each for each in positions if stride(each, "i", shape)), key=lambda each: each.high, default=ZERO)
    return 0 < stride(position, "k", stage.fold.over) < stride(position, "i", shape)


def _describe(stage: Stage, spread: Spread | None) -> str:
    text = f"{stage.members[0].shape}"
    if stage.fold:
        text += f" folded over {stage.fold.over}"
    if spread and stage.fold:
        text += f" by {spread.lanes} lanes in blocks of {math.prod(spread.block)}"
    return text
