"""A desk on the disk: a list of the files that hold its runs, so that its address still leads to them later."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from gradiator import Experiment
from gradiator.training.files.archive import SUFFIX, FileError, replacing, understanding
from gradiator.training.files.autosave import runs_folder
from gradiator.training.files.reading import RunFile, open_runs
from gradiator_app.runs.colours import RUN_COLOURS
from gradiator_app.runs.desk import Desk, folder_of
from gradiator_app.runs.listed import ListedRun
from gradiator_app.sharing.people import Person

INDEX = "desk.json"
WORDS = ("author", "notes", "opened_as")


def index_of(desk: Desk) -> dict[str, Any] | None:
    """None while there is nothing to come back to."""
    current, runs = desk.current, [listed for listed in desk.runs if listed.autosave_path or listed.file]
    if not (runs or desk.revision or desk.progress):
        return None
    experiment = desk.trainer.run.experiment
    return {
        "runs": [_entry(listed, desk) for listed in runs],
        "current": runs.index(current) if current in runs else None,
        "experiment": experiment.to_dict() if experiment else None,  # all there is to an untouched run
        "keeps training": desk.keeps_training,
        "progress": desk.progress,
    }


def write(desk: Desk, index: Mapping[str, Any]) -> None:
    write_into(desk, INDEX, json.dumps(index, indent=1).encode())


def write_into(desk: Desk, name: str, content: bytes) -> Path:
    try:
        desk.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"Could not save in {desk.folder}: {error.strerror}.") from error
    with replacing(desk.folder / name) as file:
        file.write(content)
    return desk.folder / name


def restore(secret: str, person: Person, in_use: Collection[Path]) -> tuple[Desk, list[str]] | None:
    """The desk as it was last saved, and what could not be brought back. Files `in_use` are opened as copies."""
    folder, problems = folder_of(secret, person), []
    if not (folder / INDEX).exists():
        return None
    with understanding("The list of runs at this address"):
        index = json.loads((folder / INDEX).read_bytes())
        files: dict[Path, RunFile] = {}
        runs, current = [], None
        for number, entry in enumerate(index["runs"]):
            path = (folder if entry["uploaded"] else runs_folder(person.folder)) / Path(entry["file"]).name
            try:
                files[path] = files.get(path) or open_runs(path)
                runs.append(_listed(entry, path, files[path], not entry["uploaded"] and path not in in_use))
                if number == index["current"]:
                    is_slow = files[path].runs[runs[-1].place].is_text
                    current = ListedRun.standing_in_for(runs[-1]) if is_slow else runs[-1].ready()
            except FileError as error:
                problems.append(f"{entry['name']}: {error}")
        desk = Desk(current or _started(index["experiment"], problems), secret, person)
        desk.runs, desk.keeps_training = tuple(runs), bool(index["keeps training"])
        desk.progress = dict(index.get("progress", {}))
        if desk.current not in runs:
            desk.add(desk.current)
        for path in set(folder.glob(f"*{SUFFIX}")) - {folder / entry["file"] for entry in index["runs"]}:
            path.unlink()  # an upload whose runs have all trained on, into files of their own
    return desk, problems


def _started(settings: Mapping[str, Any] | None, problems: list[str]) -> ListedRun:
    try:
        return ListedRun.opening(Experiment.from_dict(settings) if settings else Experiment.load())
    except ValueError as error:  # which must not hide the desk's other runs
        problems.append(f"The last experiment could not start again. {error}")
        return ListedRun.started(Experiment.load())


def _entry(listed: ListedRun, desk: Desk) -> dict[str, Any]:
    path = listed.autosave_path or listed.file
    assert path
    uploaded = path.parent == desk.folder
    place = {"file": path.name, "uploaded": uploaded, "place": listed.place if uploaded else 0}
    return place | {name: getattr(listed, name) for name in ("name", "colour", "hidden", *WORDS)}


def _listed(entry: Mapping[str, Any], path: Path, file: RunFile, saves_to_file: bool) -> ListedRun:
    listed = ListedRun(file.runs[entry["place"]], file=path, place=entry["place"], saves_to_file=saves_to_file)
    listed.source.name, listed.hidden = str(entry["name"]), bool(entry["hidden"])
    listed.unpacked = file.nbytes // len(file.runs)
    listed.colour = entry["colour"] % len(RUN_COLOURS)
    listed.author, listed.notes, listed.opened_as = (str(entry[name]) for name in WORDS)
    return listed
