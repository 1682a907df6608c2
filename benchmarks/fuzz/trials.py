"""One trial: spoil a file, open it as the page would, go on to use it, and judge whatever was raised."""

from __future__ import annotations

import contextlib
import dis
import functools
import io
import json
import sys
import tempfile
import time
import tomllib
import traceback
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import msgspec

import gradiator as gr
from benchmarks.fuzz import damage, samples
from gradiator.backends.base import DeviceError
from gradiator.formats.imports import read_network, read_weights
from gradiator.formats.tables import history_csv, to_toml
from gradiator.training.views.health import health_of
from gradiator_app import links
from gradiator_app.lessons import answers, playing
from gradiator_app.lessons.classroom import read_toml
from gradiator_app.runs import comparison
from gradiator_app.runs.listed import ListedRun

ACCEPTED, REFUSED = "accepted", "refused"
OWN_ERRORS = (gr.FileError, gr.ExperimentError, gr.DataError, gr.ShapeError, gr.Diverged, DeviceError)
LOCATED_ERRORS = (json.JSONDecodeError, tomllib.TOMLDecodeError, msgspec.ValidationError)  # these name the place
LONGEST_MESSAGE = 2000
BATCHES_A_STAGE, SECONDS_A_LESSON = 8, 10

# What the page does next


def _use(run: gr.Run) -> None:
    comparison.results(run), comparison.settings(run), run.summary(), health_of(run)
    for batch in (min(run.tip, 10), 0):
        run.seek(batch)
        run.step(1)
    run.fork(lr=0.01).step(1)
    gr.save_runs(file := io.BytesIO(), [run])
    try:
        gr.open_runs(file.getvalue())
    except gr.FileError as error:
        raise AssertionError("A run was saved that cannot be opened again.") from error


def _start(experiment: gr.Experiment) -> None:
    experiment.describe_layers(), to_toml(experiment)
    if problem := experiment.problem():
        raise gr.ExperimentError(problem)
    (experiment.prerequisite() or experiment).start("numpy").step(1)


def _open_run(content: bytes) -> None:
    for saved in gr.open_runs(content, most_bytes=2**28).runs[:3]:
        comparison.results(saved), comparison.settings(saved), answers.rows_of(saved.tags), history_csv(saved)
        run = saved.resume("numpy")
        ListedRun(run).ready()
        _use(run)
        if run.experiment:
            run.experiment.problem()  # as the sidebar does


def _open_toml(content: bytes) -> None:
    opened = read_toml("file.toml", content)
    if isinstance(opened, gr.Experiment):
        return _start(opened)
    deadline, made = time.perf_counter() + SECONDS_A_LESSON, {}
    for index, stage in enumerate(opened.stages):
        stage.train_to, stage.rewind = (each and min(each, BATCHES_A_STAGE) for each in (stage.train_to, stage.rewind))
        run = made[opened.maker_of(index)] = playing.run_for(opened, index, made, "numpy", deadline)
        playing.carry_out(stage, run, deadline)
    return None


def _open_network(content: bytes) -> None:
    network = read_network(content)
    network.start(gr.Experiment.from_dict({"batch_size": 2}), "numpy").step(1)


def _open_weights(content: bytes) -> None:
    model = samples.small_model()
    run = gr.Run(model, gr.load_dataset("moons", samples=20), gr.optim.SGD(model.parameters(), 0.1), device="numpy")
    run.edit(weights=read_weights(content, model)).step(1)


def _open_adapters(suffix: str, content: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"adapters{suffix}")).write_bytes(content)
        gr.load_adapters(samples.small_model(), path).merged()


class Reader(NamedTuple):
    samples: Callable[[], list[bytes]]
    spoil: Callable[[bytes, Random], bytes]
    open: Callable[[bytes], object]


@functools.cache
def _donors() -> list[Any]:
    """Settings to graft on, so that a file gets some that its sample lacks."""
    return [[json.loads(each) for each in samples.links()[start : start + 6]] for start in (0, 6, 12)]


def _grafting(spoil: Callable[[bytes, Random, Any], bytes]) -> Callable[[bytes, Random], bytes]:
    return lambda content, random: spoil(content, random, random.choice(random.choice(_donors())))


READERS = {
    "run": Reader(samples.runs, _grafting(damage.spoil_run), _open_run),
    "experiment": Reader(samples.experiments, _grafting(damage.spoil_toml), _open_toml),
    "lesson": Reader(samples.lessons, _grafting(damage.spoil_toml), _open_toml),
    "link": Reader(
        samples.links, _grafting(damage.spoil_link), lambda link: _start(links.from_link(link.decode("latin-1")))
    ),
    "gradiatorjs": Reader(samples.networks, damage.spoil_json, _open_network),
    "safetensors": Reader(samples.weights, damage.spoil_tensors, _open_weights),
    **{
        f"lora{suffix}": Reader(
            functools.partial(samples.adapters, suffix), spoil, functools.partial(_open_adapters, suffix)
        )
        for suffix, spoil in ((".json", damage.spoil_json), (".safetensors", damage.spoil_tensors))
    },
}

# Judging


def spoilt(reader: str, seed: int) -> bytes:
    random = Random(f"{reader} {seed}")
    return READERS[reader].spoil(random.choice(READERS[reader].samples()), random)


def verdict(reader: str, content: bytes) -> str:
    """ACCEPTED, REFUSED with a clear error, or else what went wrong."""
    with sealed() as breaches, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # NumPy's, of overflow in a run that diverges
        try:
            READERS[reader].open(content)
            outcome = ACCEPTED
        except Exception as error:
            outcome = _unclear(error) or REFUSED
    return f"reached outside: {breaches[0]}" if breaches else outcome


def _unclear(error: BaseException) -> str:
    """A clear error is of our own type, and repeats none that Python or a library raised."""
    if not isinstance(error, OWN_ERRORS):
        return f"bare {_described(error)}"
    if len(str(error)) > LONGEST_MESSAGE:
        return f"endless {_described(error)}"
    cause: BaseException | None = error
    while cause := cause.__cause__ or cause.__context__:
        is_repeated = str(cause) and str(cause)[:40].rstrip(".") in str(error)
        if isinstance(cause, LOCATED_ERRORS):
            break
        if is_repeated and not _was_meant(cause):
            return f"wrapped {_described(cause)}"
    return ""


def _was_meant(error: BaseException) -> bool:
    """Whether a `raise` of Gradiator's own made it."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None or not last.tb_frame.f_globals["__name__"].startswith("gradiator"):
        return False
    return last.tb_frame.f_code.co_code[last.tb_lasti] == dis.opmap["RAISE_VARARGS"]


def _described(error: BaseException) -> str:
    frames = [each for each in traceback.extract_tb(error.__traceback__) if "gradiator" in each.filename]
    place = f"{Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else "the fuzzer"
    return f"{type(error).__name__} at {place}: {ascii(str(error))[:160]}"


_watching: list[list[str]] = []


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if _watching and event.startswith(("open", "import", "exec", "os.", "socket.", "subprocess.")):
        is_named = any(isinstance(each, str | Path) and damage.CANARY in str(each) for each in arguments)
        if is_named or event.startswith(("socket.", "subprocess.Popen")):
            _watching[-1].append(f"{event} {arguments!r:.200}")
            raise PermissionError(event)


@functools.cache
def _add_audit_hook() -> None:
    sys.addaudithook(_audit)


@contextlib.contextmanager
def sealed() -> Iterator[list[str]]:
    """Stops and notes any use of the network, and of a path or a module that the file named."""
    _add_audit_hook()
    _watching.append([])
    try:
        yield _watching[-1]
    finally:
        _watching.pop()
