"""The keys and types of a run file's JSON. Everything is checked against these before it is used."""

from typing import Annotated, Any, NotRequired, TypedDict

from msgspec import Meta

MOST_RUNS, MOST_EDITS = 2000, 20_000
FEW = Meta(max_length=1000)

type Count = Annotated[int, Meta(ge=0, lt=2**31)]
type Member = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\.safetensors\Z")]  # so it cannot be a path
type Part = dict[str, Any]  # see parts.py
type Number = int | float
type Option = bool | Number | str | list[Number] | None


class Settings(TypedDict):
    optimizer: str | Part
    groups: Annotated[list[tuple[tuple[str, ...], dict[str, Option]]], Meta(min_length=1)]
    batch_size: Annotated[int, Meta(ge=1, lt=2**31)]
    seed: Count
    shuffle: bool
    schedule: Part | None
    clip: Number | None
    frozen: frozenset[str]
    layer_settings: dict[str, float]
    silenced: dict[str, tuple[bool, ...]]
    precision: str
    loss_scale: float | str | None
    cohorts: tuple[tuple[str, ...], ...]


class Snapshot(TypedDict):
    position: tuple[Count, Count, Count]
    arrays: Member


class Edit(TypedDict):
    batch: Count
    description: str
    settings: Settings
    arrays: Member
    forgotten: tuple[str, ...]


class Breakpoint(TypedDict):
    watch: str
    above: NotRequired[Number | None]
    below: NotRequired[Number | None]
    at: NotRequired[Number | None]
    rises: NotRequired[Count | None]
    layer: NotRequired[str | None]
    met_at: NotRequired[Count | None]


# The rest of its keys are for the dataset's own `restored`.
Data = TypedDict("Data", {"arrays": Member, "built in": tuple[str, Number, Count] | None})

Entry = TypedDict(
    "Entry",
    {
        "name": str,
        "tags": dict[str, Any],
        "batch": Count,
        "described": dict[str, str],
        "experiment": dict[str, Any] | None,
        "fingerprint": dict[str, str],
        "exact from": Count,
        "validate every": Count | None,
        "snapshot budget": Number,
        "breakpoints": Annotated[list[Breakpoint], FEW],
        "model": Part,
        "in eval mode": frozenset[str],
        "objective": Part | None,
        "loss": Part | str | None,
        "metrics": Annotated[dict[str, Part], FEW],
        "data": dict[str, Any],
        "terms": Annotated[list[str], FEW],
        "history": Member,
        "validation": Member,
        "health": NotRequired[Member],
        "settings": Settings,
        "origin": Snapshot,
        "snapshots": Annotated[list[Snapshot], FEW],
        "edits": Annotated[list[Edit], Meta(max_length=MOST_EDITS)],
    },
)


class Contents(TypedDict):
    author: str
    notes: str
    saved: float
    runs: Annotated[list[Entry], Meta(max_length=MOST_RUNS)]
