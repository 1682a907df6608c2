"""Telling a preset from an edited copy of it."""

import functools

from gradiator import Experiment


@functools.cache
def presets() -> dict[str, Experiment]:
    return {name: Experiment.load(name) for name in Experiment.presets()}


def preset_name(experiment: Experiment | None) -> str:
    """The name of the preset that has exactly these settings, or ""."""
    settings = experiment.to_dict() if experiment else None
    return next((name for name, preset in presets().items() if preset.to_dict() == settings), "")


def description_of(experiment: Experiment | None) -> str:
    """A preset's description may be untrue of an edited copy."""
    if experiment is None:
        return ""
    is_borrowed = any(experiment.title == preset.title for preset in presets().values())
    return "" if is_borrowed and not preset_name(experiment) else str(experiment.description)
