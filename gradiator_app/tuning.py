"""A run's training settings under the sidebar's names, such as "optimizer.lr", and back again as an edit."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from gradiator import Experiment, Run, nn
from gradiator.optim.optimizers import OPTIMIZERS
from gradiator.optim.schedules import SCHEDULES, Constant
from gradiator.training.experiment_spec import LOSS_SCALES
from gradiator.training.layer_specs import Dropout
from gradiator.training.spec import Spec
from gradiator.training.state import Settings
from gradiator.training.training_specs import OptimizerSpec, ScheduleSpec

type Values = Mapping[str, Any]

OWN = "your own"  # an optimizer or a schedule that was written in Python
DROPOUT = "dropout "  # followed by a layer's name
ENDS = ("epochs", "batches")
PLAIN = ("batch_size", "precision", "loss_scale")  # settings of the experiment itself
_PARTS: dict[str, type[Spec]] = {"optimizer": OptimizerSpec, "schedule": ScheduleSpec}
DEFAULTS: Values = {
    f"{part}.{name}": spec.param[name].default for part, spec in _PARTS.items() for name in spec.fields()
}
_KEPT_BY_A_NEW_OPTIMIZER = ("optimizer.lr", "optimizer.weight_decay", "optimizer.decay_vectors")


def is_tunable(path: str) -> bool:
    """Whether a run can take a change of this setting and go on."""
    return path in (*DEFAULTS, *ENDS, *PLAIN) or path.startswith(DROPOUT)


def declaration(path: str) -> tuple[Spec, str]:
    """A blank spec that knows the setting's label and bounds, and the setting's name in it."""
    if path.startswith(DROPOUT):
        return Dropout(), "p"
    part, _, name = path.rpartition(".")
    return _PARTS.get(part, Experiment)(), name


def find(experiment: Experiment, path: str) -> tuple[Spec, str]:
    part, _, name = path.rpartition(".")
    return getattr(experiment, part) if part else experiment, name


def read(run: Run, settings: Settings) -> dict[str, Any]:
    """With several groups of parameters, the options are the first group's."""
    options = dict(settings.groups[0].options)
    if isinstance(betas := options.get("betas"), tuple | list) and len(betas) == 2:
        options["beta1"], options["beta2"] = betas
    options |= {"kind": _name_of(settings.optimizer, OPTIMIZERS), "clip": settings.clip}
    schedule = settings.schedule or Constant()
    kind = _name_of(schedule, SCHEDULES)
    shape = {"kind": kind} | ({} if kind == OWN else vars(schedule))
    dropouts = [name for name, layer in run.recipe.layers.items() if isinstance(layer, nn.Dropout)]
    return {
        **{f"optimizer.{name}": options[name] for name in OptimizerSpec.fields() if name in options},
        **{f"schedule.{name}": value for name, value in shape.items()},
        **{DROPOUT + name: settings.layer_settings[f"{name}.p"] for name in dropouts},
        "batch_size": settings.batch_size,
        "precision": settings.precision,
        "loss_scale": str(settings.loss_scale or "off").removesuffix(".0"),
    }


def has_effect(path: str, present: Values, wanted: Values) -> bool:
    """False for an option of an optimizer or a schedule that is not the chosen one."""
    if path not in DEFAULTS:
        return True
    part, _, name = path.partition(".")
    kind = wanted[f"{part}.kind"]
    return path in present if kind == OWN else name in _PARTS[part](kind=kind).applicable()


def schedule_of(values: Values, end: int) -> Constant | None:
    if values["schedule.kind"] == OWN:
        return None
    kind = SCHEDULES[values["schedule.kind"]]
    options = {each.name: values[f"schedule.{each.name}"] for each in dataclasses.fields(kind)}
    return kind(**{name: end if value is None else value for name, value in options.items()})


def as_edit(present: Values, wanted: Values, end: int) -> dict[str, Any]:
    """The keywords for `Run.edit` that lead from one set of values to another. `end` is the run's last batch."""
    edit: dict[str, Any] = {}
    before = {**DEFAULTS, **present}
    if wanted["optimizer.kind"] != present["optimizer.kind"]:
        edit["optimizer"] = wanted["optimizer.kind"]
        options = [path for path in DEFAULTS if path.startswith("optimizer.") and path != "optimizer.clip"]
        before |= {path: DEFAULTS[path] for path in options if path not in _KEPT_BY_A_NEW_OPTIMIZER}
    if not wanted["optimizer.momentum"]:
        wanted = {**wanted, "optimizer.nesterov": False}  # with no momentum there is nothing to look ahead along
    for path, value in wanted.items():
        if path in (*ENDS, "optimizer.kind") or value == before[path] or not has_effect(path, present, wanted):
            continue
        if path.startswith(DROPOUT):
            edit.setdefault("dropout", {})[path.removeprefix(DROPOUT)] = value
        elif path.startswith("schedule."):
            edit["schedule"] = schedule_of(wanted, end)
        elif path == "loss_scale":
            edit[path] = LOSS_SCALES[value]
        elif path.startswith("optimizer.beta"):
            edit["betas"] = wanted["optimizer.beta1"], wanted["optimizer.beta2"]
        else:
            edit[path.removeprefix("optimizer.")] = value
    return edit


def _name_of(thing: object, kinds: Mapping[str, type]) -> str:
    return next((name for name, kind in kinds.items() if type(thing) is kind), OWN)
