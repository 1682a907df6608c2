"""The nodes of a step's forward pass and loss, in the order a person would work through them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gradiator.graph import Constant, Input, inputs_first
from gradiator.training.measures import owner_of
from gradiator.training.step import CAPTURED, Step
from gradiator.val import Val

PAGE_ELEMENTS = 8_000_000  # numbers fetched at a time, so that a large model's values never all sit in memory


@dataclass(frozen=True)
class Entry:
    """A node, and the keys under which its numbers are fetched."""

    traced: Val
    name: str
    kind: str  # "batch", "parameter", "buffer", "constant" or "op"
    layer: str
    inputs: tuple[int, ...]  # positions in the outline
    value: str
    grad: str | None
    passed_back: dict[int, str]


class Outline:
    def __init__(self, step: Step) -> None:
        loss, stops = step.terms["loss"], {stop.node: stop for stop in step.walk}
        parameters = dict(step.recipe.model.named_parameters())
        given = {each: (key, "batch") for key, each in step.batch.items()}
        for name, each in step.weights.items():
            given[each] = (name, "parameter" if name in parameters or each.requires_grad else "buffer")

        def inputs_of(node: Val) -> Sequence[Val]:
            return () if node in given else node.inputs

        # Ops in the order the code ran them, with each weight or constant just before its first use.
        ops = sorted((node for node in inputs_first([loss], inputs_of) if inputs_of(node)), key=lambda n: n.made_at)
        ordered = inputs_first([*ops, loss], inputs_of)
        places = {node: place for place, node in enumerate(ordered)}
        self._keys: dict[Val, str] = {}
        self._uses = Counter([*step.batch, *step.weights, "loss"])
        marked = step.layers_and_captures.items()
        self._captured = {each: name.removeprefix(CAPTURED) for name, each in marked if name.startswith(CAPTURED)}
        self.entries: list[Entry] = []
        for node in ordered:
            name, kind = given.get(node) or self._named(node, is_loss=node is loss)
            stop = stops.get(node)
            self.entries.append(
                Entry(
                    traced=node,
                    name=name,
                    kind=kind,
                    layer=owner_of(name) if kind in ("parameter", "buffer") else node.path,
                    inputs=tuple(places[source] for source in inputs_of(node)),
                    value=self._key(node),
                    grad=self._key(stop.grad) if stop else None,
                    passed_back={place: self._key(each) for place, each in stop.passed_back.items()} if stop else {},
                )
            )
        # What the step writes, by name in the state, and some numbers about the update.
        self.results = {name: self._key(each) for name, each in step.updates.items()}
        self.results["grad_norm"] = self._key(step.grad_norm)
        self.results["clipping"] = self._key(Val(1.0) if step.clipping is None else step.clipping)
        self.results |= {f"lr/{group}": self._key(options["lr"]) for group, options in enumerate(step.options)}
        self.pages = _paged(self._keys)

    def _key(self, traced: Val) -> str:
        return self._keys.setdefault(traced, str(len(self._keys)))

    def _named(self, node: Val, is_loss: bool) -> tuple[str, str]:
        kind = "constant" if isinstance(node.op, Constant | Input) else "op"
        if is_loss:
            return "loss", kind
        name = self._captured.get(node) or (f"{node.path}: {node.op.name}" if kind == "op" else node.op.name)
        self._uses[name] += 1
        return (name if self._uses[name] == 1 else f"{name} #{self._uses[name]}"), kind


def _paged(keys: dict[Val, str]) -> list[dict[str, Val]]:
    pages: list[dict[str, Val]] = [{}]
    room = PAGE_ELEMENTS
    for traced, key in keys.items():
        if traced.numel() > room and pages[-1]:
            pages.append({})
            room = PAGE_ELEMENTS
        pages[-1][key] = traced
        room -= traced.numel()
    return pages


@dataclass(frozen=True)
class Page:
    """The view that fetches one page of an outline's numbers."""

    number: int

    def __call__(self, step: Step) -> dict[str, Val]:
        return Outline(step).pages[self.number]
