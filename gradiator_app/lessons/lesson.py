"""`Lesson`: a TOML file of text, an experiment and stages. It may come from anyone, so every field is checked."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

import param

from gradiator import Experiment
from gradiator.data.plain import checked, shown
from gradiator.training import fixed_weights
from gradiator.training.spec import ExperimentError, Spec, Text, as_table, one_of
from gradiator.training.toml_files import content_of, parsed
from gradiator.training.training_specs import MOST_BATCHES
from gradiator_app.lessons import SHIPPED

INSIDE = "Inside a batch"
VIEWS = ("Network", INSIDE, "Gradients", "Predictions", "Compare", "Sweep", "Text", "Latents", "Teacher")
CONTROLS = ("Reset", "Back", "Play", "Step", "+Epoch", "Stop", "Speed", "Settings", "Curves")
NAMES = str | int | list[str | int]
CONDITIONS = {"watch": str, "above": float, "below": float, "at": int, "rises": int, "layer": str}
# The types that `Run.edit` takes. The optimizer's options are checked by the optimizer.
CHANGES = {
    **dict.fromkeys(["lr", "clip"], float),
    **dict.fromkeys(["freeze", "unfreeze", "reinitialize"], NAMES),
    **dict.fromkeys(["optimizer", "precision", "schedule"], str),
    "batch_size": int,
    "reset_optimizer": bool,
    "loss_scale": float | str,
    "dropout": float | dict[str, float],
    "silence": dict[str, int | list[int]],
    "set_weight": tuple[str, int | list[int], float],
    "weights": dict[str, Any],
}
MOST_STAGES = 40


def _batch(doc: str, lowest: int) -> Any:
    return param.Integer(default=None, bounds=(lowest, MOST_BATCHES), allow_None=True, doc=doc)


class Stage(Spec):
    """One page of a lesson. Its button does whatever is set from `experiment` on, in the order declared here."""

    title = Text("", longest=100, label="Title", doc="The stage's heading.")
    text = Text("", longest=4000, label="Text", doc="What to read before pressing the button.")
    question = Text("", longest=500, label="Question", doc="Its typed answer is saved with the runs.")
    button = Text("Show me", longest=40, label="Button", doc="The words on the button.")
    outcome = Text("", longest=4000, label="Outcome", doc="Shown once the button has done its work.")

    experiment = param.Dict(default=None, doc="Starts a new run: the lesson's experiment, with these settings instead.")
    rewind = _batch("The batch to go to.", 0)
    fork = param.Dict(default=None, doc="Forks the last run that was started, with these keywords of `Run.edit`.")
    run = Text("", longest=100, label="Run", doc="The name of the new run or fork.")
    stop_when = param.Dict(default=None, doc="A breakpoint, as arguments of `Run.break_when`.")
    train_to = _batch("Trains until this many batches are done.", 1)

    alone = param.Boolean(doc="Takes the other runs off the curves.")
    log = param.Boolean(doc="Draws the loss on a logarithmic scale.")
    view: param.Selector[str] = param.Selector(default="", objects=["", *VIEWS], doc="The tab to open.")
    mode: param.Selector[str] = param.Selector(default="graph", objects=["graph", "blackboard", "why", "preview"])
    hide_results = param.Boolean(doc="Whether the blackboard's results wait to be revealed.")
    weight = Text("", longest=100, label="Weight", doc='The weight that the mode "why" is about.')

    @property
    def moves_the_run(self) -> bool:
        return any(each is not None for each in (self.experiment, self.rewind, self.fork, self.train_to))

    @property
    def has_button(self) -> bool:
        return self.moves_the_run or bool(self.view or self.outcome or self.stop_when)

    def _read(self, name: str, value: Any, where: str) -> None:
        if name in ("experiment", "fork", "stop_when"):
            setattr(self, name, dict(as_table(value, where)))
        elif name == "view":
            self.view = one_of(VIEWS, value, where)
        else:
            super()._read(name, value, where)

    def check(self, views: list[str]) -> None:
        condition = self.stop_when or {}
        for name, value in condition.items():
            if name not in CONDITIONS:
                raise ExperimentError(f"stop_when has no setting {shown(name)}. Choose from: {', '.join(CONDITIONS)}.")
            checked(value, CONDITIONS[name], f"stop_when: {name}")
        for name, value in (self.fork or {}).items():
            checked(value, CHANGES.get(name, bool | float | list[float]), f"fork: {name[:100]}")
        fixed_weights.read((self.fork or {}).get("weights", {}), "fork: weights")
        faults = {
            "title is missing.": not self.title,
            "fork cannot go with experiment. Give each a stage of its own.": None not in (self.fork, self.experiment),
            'stop_when.watch must name what to watch, such as "loss".': self.stop_when is not None
            and not isinstance(condition.get("watch"), str),
            f"view is {self.view!r}, which the lesson's views leave out.": self.view not in ("", *views),
            f'mode, hide_results and weight need view = "{INSIDE}".': self.view != INSIDE
            and (self.mode != "graph" or self.hide_results or self.weight),
            "train_to must be above rewind.": self.train_to and self.train_to <= (self.rewind or 0),
        }
        if fault := next((text for text, holds in faults.items() if holds), ""):
            raise ExperimentError(fault)


def is_lesson(content: bytes) -> bool:
    """As opposed to an experiment, which is TOML too."""
    return not parsed(content, "a lesson or an experiment").keys().isdisjoint({*Lesson.fields()} - {"title"})


class Lesson(Spec):
    title = Text("", longest=100, label="Title", doc="The lesson's name in the menu and in handed-in files.")
    text = Text("", longest=2000, label="Text", doc="What the lesson is about; it stands above the first stage.")
    views = param.List(default=list(VIEWS), doc="The tabs that show.")
    controls = param.List(default=list(CONTROLS), doc="The controls that show.")
    experiment = param.Dict(default={}, doc="The settings of an experiment file.")
    stages: param.List[list[Stage]] = param.List(default=[], doc="Its pages, in order.")

    source = ""  # the file as it was written, comments and all

    @classmethod
    def load(cls, source: str | Path) -> Self:
        """A shipped lesson, or a file. Never pass text from a page or a link: it could name any file."""
        content = content_of(source, "gradiator_app.lessons", SHIPPED, "lesson")
        with blaming(str(source)):
            return cls.read(content)

    @classmethod
    def read(cls, content: bytes) -> Self:
        """What only a real run can show to be wrong is left to `playing.rehearse`."""
        lesson = cls.from_dict(parsed(content, "a lesson"))
        lesson.source = content.decode("utf-8-sig")
        if not lesson.stages:
            raise ExperimentError("stages is missing. A lesson needs at least one, under [[stages]].")
        if not lesson.title:
            raise ExperimentError("title is missing.")
        with blaming("experiment"):
            Experiment.from_dict(lesson.experiment)
        if lesson.stages[0].fork is not None:
            raise ExperimentError("stage 1: fork needs an earlier stage, whose run it can fork.")
        for index, stage in enumerate(lesson.stages):
            with blaming(f"stage {index + 1}"):
                stage.check(lesson.views)
                if stage.run and lesson.maker_of(index) != index:
                    raise ExperimentError("run names a new run, so it needs experiment or fork.")
            with blaming(f"stage {index + 1}: experiment"):
                lesson.experiment_of(index)
        return lesson

    def _read(self, name: str, value: Any, where: str) -> None:
        if name == "experiment":
            self.experiment = dict(as_table(value, where))
        elif name not in ("views", "controls", "stages"):
            super()._read(name, value, where)
        elif not isinstance(value, list) or len(value) > MOST_STAGES:
            raise ExperimentError(f"{where} must be a list of at most {MOST_STAGES} entries, not {shown(value)}.")
        elif name == "stages":
            self.stages = [Stage.from_dict(each, f"stage {number}: ") for number, each in enumerate(value, 1)]
        elif name == "views" and not value:
            raise ExperimentError(f"views cannot be empty. Choose from: {', '.join(VIEWS)}.")
        else:
            choices = VIEWS if name == "views" else CONTROLS
            setattr(self, name, [one_of(choices, each, f"An entry of {name}") for each in value])

    # Stages are counted from 0 here, and from 1 wherever a person reads.

    def starter_of(self, index: int) -> int:
        """The last stage, up to this one, that starts an experiment."""
        return max(at for at in range(index + 1) if at == 0 or self.stages[at].experiment is not None)

    def maker_of(self, index: int) -> int:
        """The stage that makes the run which this one works on."""
        return max([self.starter_of(index), *(at for at in range(index + 1) if self.stages[at].fork is not None)])

    def experiment_of(self, index: int) -> Experiment:
        starter = self.stages[self.starter_of(index)]
        named: Mapping[str, str] = {"title": starter.run} if starter.run else {}
        return Experiment.from_dict({"title": self.title, **self.experiment, **(starter.experiment or {}), **named})


@contextlib.contextmanager
def blaming(field: str) -> Iterator[None]:
    """Puts a field's name before whatever is wrong with it. `Run` refuses a value with any of these errors."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise ExperimentError(f"{field}: {error}") from None
