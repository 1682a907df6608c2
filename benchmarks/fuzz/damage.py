"""Ways to spoil a file. Most keep its syntax and checksums valid, so that the damage reaches what lies behind them."""

from __future__ import annotations

import base64
import copy
import hashlib
import io
import json
import tomllib
import zipfile
import zlib
from collections.abc import Callable, Iterator
from random import Random
from typing import Any

import numpy as np
import safetensors.numpy
import tomli_w

from gradiator.data.downloads import NEEDED
from gradiator.training.files.parts import KINDS

CANARY = "canary"  # nothing may ever open, import or look up a name that holds this

NUMBERS = [
    0,
    1,
    -1,
    2,
    3,
    7,
    255,
    4096,
    10**5,
    10**7,
    10**9,
    2**31,
    2**64,
    10**400,
    0.5,
    2.0,
    -0.0,
    1e-300,
    1e30,
    1e300,
]
NUMBERS += [float("nan"), float("inf")]
TEXTS = ["", " ", "x" * 5000, "\0", "\x1b[2J", "\ud800", "<script>", "__class__", "0.forward", "batch", "loss", "dead"]
TEXTS += [f"../{CANARY}", f"/{CANARY}.toml", f"C:\\{CANARY}.csv", f"http://{CANARY}.invalid/", f"{CANARY}.run"]
TEXTS += ["own data", "own text", "points", "bpe", "float16", "dynamic", "SGD", "mnist", "addition", *NEEDED]
OTHERS = [None, True, False, [], {}, [[]], [1, 2], ["x"], {"own": 1}, json.loads("[" * 200 + "]" * 200)]
TYPES = ["f2", "f4", "f8", "i1", "i4", "i8", "u1", "?"]


def spoil_bytes(content: bytes, random: Random) -> bytes:
    start = random.randrange(len(content))
    if random.random() < 0.3:  # a zip's directory is at its end
        start = max(len(content) - 1 - random.randrange(1000), 0)
    end = start + random.choice([1, 1, 2, 4, 50])
    middle = random.choice([b"", b"\xff" * (end - start), random.randbytes(end - start), content[start:end] * 30])
    return content[:start] + (middle + content[end:] if random.random() < 0.9 else b"")


def places_in(tree: Any) -> Iterator[tuple[Any, Any]]:
    """Only the first few of a long list, which would otherwise draw all the damage."""
    for key in (
        list(tree)[:40] if isinstance(tree, dict) else range(min(len(tree), 6)) if isinstance(tree, list) else ()
    ):
        yield tree, key
        yield from places_in(tree[key])


def spoil_tree(tree: Any, random: Random, donors: Any = ()) -> Any:
    """Change a few values, types, keys or counts. Values and whole settings are also taken from `donors`."""
    root = [copy.deepcopy(tree)]
    for _ in range(random.choice([1, 1, 1, 1, 2, 3])):
        places = list(places_in(root))
        (parent, key), (other, other_key) = random.choice(places), random.choice([*places, *places_in(donors)])
        old, borrowed, draw = parent[key], copy.deepcopy(other[other_key]), random.random()
        if draw < 0.08 and parent is not root:
            del parent[key]
        elif draw < 0.2 and isinstance(parent, dict):
            parent[random.choice([str(other_key), str(other_key), random.choice(TEXTS)])] = borrowed
        elif draw < 0.42:
            namesakes = [each[name] for each, name in (*places, *places_in(donors)) if name == key]
            parent[key] = copy.deepcopy(random.choice([borrowed, *namesakes * 2]))
        elif draw < 0.55:
            parent[key] = copy.deepcopy(random.choice([*NUMBERS, *TEXTS, *OTHERS, *OTHERS]))
        else:
            parent[key] = _alike(old, random)
    return root[0]


def _alike(old: Any, random: Random) -> Any:
    """Another value of the same type, which gets past the check of types."""
    if isinstance(old, bool):
        return not old
    if old is None or isinstance(old, int | float):
        return random.choice(NUMBERS if not old or random.random() < 0.5 else [old + 1, old - 1, old * 20, old * 1000])
    if isinstance(old, list):
        return random.choice([old[::-1], old[1:], old * 2, old * (3000 if len(repr(old)) < 1000 else 3)])
    if isinstance(old, dict):
        return {"kind": random.choice(list(KINDS)), "arguments": {}} if "arguments" in old else {}
    if isinstance(old, str) and old.startswith('{"'):  # a tokenizer
        return json.dumps(spoil_tree(json.loads(old), random)) if old.endswith("}") and len(old) > 1000 else old[1:]
    return random.choice(list(KINDS) if old in KINDS else TEXTS)


def spoil_json(content: bytes, random: Random, donors: Any = ()) -> bytes:
    if random.random() < 0.15:
        return spoil_bytes(content, random)
    return json.dumps(spoil_tree(json.loads(content), random, donors)).encode()


def spoil_toml(content: bytes, random: Random, donors: Any = ()) -> bytes:
    if random.random() > 0.15:
        try:
            return tomli_w.dumps(spoil_tree(tomllib.loads(content.decode()), random, donors)).encode()
        except (TypeError, AttributeError, ValueError, RecursionError):
            pass  # TOML cannot hold what was drawn
    return spoil_bytes(content, random)


def spoil_link(content: bytes, random: Random, donors: Any = ()) -> bytes:
    link = base64.urlsafe_b64encode(zlib.compress(spoil_json(content, random, donors))).rstrip(b"=")
    return spoil_bytes(link, random) if random.random() < 0.1 else link


def spoil_tensors(content: bytes, random: Random) -> bytes:
    length, draw = int.from_bytes(content[:8], "little"), random.random()
    header, arrays = content[8 : 8 + length], safetensors.numpy.load(content)
    if draw < 0.1:
        return spoil_bytes(content, random)
    if draw < 0.3 or not arrays:
        header = spoil_json(header, random)
        return len(header).to_bytes(8, "little") + header + content[8 + length :]
    name = random.choice(sorted(arrays))
    array, rows = arrays[name], random.choice([0, 1, 2, 50_000])
    changes: list[Callable[[], object]] = [
        lambda: arrays.pop(name),
        lambda: arrays.update({random.choice([name + "2", "batch", "loss", "model/x", "optimizer/x/step"]): array}),
        lambda: arrays.update({name: array.astype(random.choice(TYPES))}),
        lambda: arrays.update({name: random.choice([array.T, array[None], array.ravel(), np.zeros((), array.dtype)])}),
        lambda: arrays.update({name: np.flip(array)}),
        lambda: arrays.update({name: (array * 0.0 + random.choice([-1, 0, 1e9, 1e38, np.nan])).astype(array.dtype)}),
        lambda: arrays.update({name: np.resize(array, (min(rows, 100), *array.shape[1:]))}),
        lambda: arrays.update({key: np.resize(each, rows) for key, each in arrays.items() if each.ndim == 1}),
    ]
    with np.errstate(all="ignore"):
        random.choice(changes)()
    metadata = json.loads(header).get("__metadata__")
    return safetensors.numpy.save({key: np.asarray(each, order="C") for key, each in arrays.items()}, metadata)


def members_of(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def signed(members: dict[str, bytes]) -> dict[str, bytes]:
    """With every checksum made to match again."""
    contents, renamed = members["contents.json"], {}
    for name, content in members.items():
        if name.endswith(".safetensors"):
            renamed[new := f"{hashlib.sha256(content).hexdigest()}.safetensors"] = content
            contents = contents.replace(name.encode(), new.encode())
    manifest = json.dumps({"format": 1, "sha256": hashlib.sha256(contents).hexdigest()}).encode()
    return {"manifest.json": manifest, "contents.json": contents, **renamed}


def zipped(members: dict[str, bytes], compression: int = zipfile.ZIP_STORED) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return file.getvalue()


def spoil_run(content: bytes, random: Random, donors: Any = ()) -> bytes:
    members, draw = members_of(content), random.random()
    compression = random.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
    if draw < 0.08:
        return spoil_bytes(zipped(members, compression), random)
    if draw < 0.1:
        return zipped(members | {"manifest.json": spoil_json(members["manifest.json"], random)})
    if draw < 0.35:
        name = random.choice([name for name in members if name.endswith(".safetensors")])
        members[name] = spoil_tensors(members[name], random)
    else:
        members["contents.json"] = spoil_json(members["contents.json"], random, donors)
    return zipped(signed(members), compression)
