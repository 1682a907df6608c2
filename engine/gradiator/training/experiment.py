"""`Experiment`: all that it takes to start a run, as settings that a form, a file or a link can hold."""

from __future__ import annotations

import copy
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, Self

from gradiator import nn
from gradiator.backends.base import Backend
from gradiator.data import downloads
from gradiator.data.builtin import DATASETS
from gradiator.data.corpus import TEXTS, Corpus
from gradiator.data.dataset import DataError, Dataset
from gradiator.data.loading import NAMES, Contents, read_file
from gradiator.data.plain import shown
from gradiator.data.table import Table
from gradiator.data.text import TextDataset
from gradiator.data.wording import tidy
from gradiator.ops.random import seeded
from gradiator.training import fitting, fixed_weights, stack
from gradiator.training.batches import batches_in
from gradiator.training.experiment_spec import LOSS_SCALES, ExperimentSpec
from gradiator.training.file_spec import FOR_TABLES, OWN_DATA, FileSpec
from gradiator.training.layer_specs import Place
from gradiator.training.objectives import BINARY, CROSS_ENTROPY
from gradiator.training.presets import DEFAULT_PRESET, GROUPS, PRESETS
from gradiator.training.run import Run
from gradiator.training.spec import ExperimentError
from gradiator.training.stack import LayerReport
from gradiator.training.task_specs import Base, FineTuneSpec
from gradiator.training.text_spec import TextSpec
from gradiator.training.toml_files import content_of, parsed
from gradiator.training.trainer import Trainer
from gradiator.training.training_specs import DataSpec


class Experiment(ExperimentSpec):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._trained: tuple[dict[str, Any], Base] | None = None  # a base, with the settings that it stands in for

    def clone(self) -> Self:
        clone = super().clone()
        clone._trained = self._trained
        return clone

    # Reading

    @classmethod
    def presets(cls) -> dict[str, str]:
        """The title of each preset, by its name."""
        return {name: cls.load(name).title for name in PRESETS}

    @classmethod
    def groups(cls) -> dict[str, tuple[str, ...]]:
        """The names of the presets, under the headings of a menu."""
        return dict(GROUPS)

    @classmethod
    def load(cls, source: str | Path = DEFAULT_PRESET, data: str | Path | None = None, **settings: Any) -> Self:
        """A preset or a TOML file, on its own data or on other `data`: a built-in name, a file or a folder.

        `settings` are those of the data, such as a table's `target`. A preset's layers are fitted to the data.
        Never pass text from a page or a link: it could name any file.
        """
        experiment = cls.read(content_of(source, "gradiator.training.presets", PRESETS, "preset"), str(source))
        contents = None if data is None else str(data) if data in NAMES else read_file(data)
        if contents is not None:
            experiment.take_data(contents)
        for name, value in settings.items():
            if value is None:
                continue
            if name in FOR_TABLES and not isinstance(contents, Table):
                raise ExperimentError(f"Only a table has a setting {name!r}. Give one with --data, or as data=.")
            if name not in experiment.data.applicable():
                raise ExperimentError(f"This data has no setting {shown(name)}.")
            experiment.data.change(name, value)
        if contents is not None and source in PRESETS and not isinstance(experiment.data, TextSpec):
            fitting.fit_layers(experiment, [])
        return experiment

    @classmethod
    def read(cls, content: bytes, name: str) -> Self:
        """From the bytes of a TOML file. Its name is the title, unless it has one, and opens nothing."""
        try:
            return cls.from_dict({"title": tidy(PurePath(name).stem), **parsed(content)})
        except ExperimentError as error:
            raise ExperimentError(f"{name}: {error}") from None

    def take_data(self, data: str | Contents) -> None:
        """Learn from a built-in set, or from what was read from a file. Settings that still apply are kept."""
        is_text = isinstance(data, Corpus) or data in TEXTS
        kind = TextSpec if is_text else DataSpec if data in DATASETS else FileSpec
        spec = self.data if isinstance(self.data, kind) else kind()
        if isinstance(spec, DataSpec) and isinstance(self.data, DataSpec):
            spec.validation = self.data.validation
        if isinstance(data, str):
            spec.source = data
        else:
            spec.hold(data)  # type: ignore[union-attr, arg-type]
        name = data if isinstance(data, str) else tidy(data.name)
        self.param.update(data=spec, title=f"{self.title}, on {name}"[:100], description="")

    def check_downloaded(self) -> None:
        """For settings from someone else, which must not make this machine fetch anything."""
        first = self.prerequisite()
        for data in [self.data, *([first.data] if first else [])]:
            if not (isinstance(data, TextSpec) and data.is_held):
                downloads.check_present(data.source)

    # Checking

    def dataset(self) -> Dataset:
        if isinstance(self.data, TextSpec) and isinstance(self.task, FineTuneSpec):
            old = self.base_data()
            return self.data.load(like=old if isinstance(old, TextDataset) else None)
        return self.data.load()

    def describe_layers(self) -> list[LayerReport]:
        """Each layer's output shape, parameter count and problem, from shapes alone."""
        if "layers" not in self.task.uses:
            return [LayerReport()] * len(self.layers)
        place, classes = self._entrance(), 0 if self.task.outputs() else self.dataset().classes
        reports = stack.describe(self.layers, place)
        if reports and not reports[-1].problem and (shape := reports[-1].shape):
            says_yes_or_no = classes == 2 and shape == (1,) and "loss" in self.task.uses and self.loss != CROSS_ENTROPY
            if shape != (place.outputs,) and not says_yes_or_no:
                each_for = "one number for each class" if classes == place.outputs else "the number to predict"
                each_for = "the latent size" if self.task.outputs() else each_for
                reports[-1] = replace(reports[-1], problem=stack.wrong_ending(shape, place.outputs, each_for))
        return reports

    def problem(self) -> str:
        """Why the experiment cannot start, or "" if it can."""
        try:
            if "layers" in self.task.uses and isinstance(self.data, TextSpec):
                return f"{self.dataset().name} is text, which needs a language model, such as the preset char-gpt."
            if problem := self.task.problem(self) or self._problem_in_layers():
                return problem
        except DataError as error:
            return str(error)
        first = self.prerequisite()
        return f"{first.title} cannot be trained first. {problem}" if first and (problem := first.problem()) else ""

    def _problem_in_layers(self) -> str:
        reports = self.describe_layers()
        for number, (layer, report) in enumerate(zip(self.layers, reports, strict=True), 1):
            if report.problem:
                return f"Layer {number} ({layer.title}): {report.problem}"
        if "layers" in self.task.uses and not any(report.parameters for report in reports):
            return "The model has no weights to learn. Add a Dense layer."
        return self.weights_problem()

    def weights_problem(self) -> str:
        """Why the fixed weights do not suit the layers, or "" if they do or the layers cannot be built."""
        if "weights" not in self.applicable() or any(report.problem for report in self.describe_layers()):
            return ""
        with nn.init.placeholders():
            return fixed_weights.misfit(self.weights, self._drawn_stack())

    def _entrance(self) -> Place:
        data = self.dataset()
        is_binary = "loss" in self.task.uses and self.loss == BINARY and data.classes == 2
        outputs = self.task.outputs() or (1 if is_binary else data.classes or data.train["labels"][0].size)
        return Place(data.input_shape, outputs, min(self.batch_size, len(data)), self.init)

    # Building on another run

    def prerequisite(self) -> Experiment | None:
        """The base, teacher or first stage that has yet to be trained. Pass its run to `start` as `base`."""
        return None if self._base() else self.task.first(self)

    def build_on(self, base: Run) -> None:
        """Take a run, as it is now, in the place of the prerequisite, for as long as that one's settings stay."""
        with base.lock:
            base.update_model()
            with base.recipe.lock:
                self._keep(Base(copy.deepcopy(base.model), base.data))

    def base_data(self) -> Dataset:
        """What the prerequisite has learnt from, or will."""
        base = self._base()
        return base.data if base else (self.task.first(self) or self).dataset()

    def remember(self, run: Run) -> None:
        """Take back from a loaded run what settings do not hold: its own data and its base."""
        if isinstance(self.data, TextSpec) and isinstance(run.data, TextDataset):
            self.data.hold(run.data.corpus, self.data.source)
        if isinstance(self.data, FileSpec) and self.data.source == OWN_DATA:
            self.data.hold_prepared(run.data)
        if self.task.first(self):
            model = copy.deepcopy(run.model)
            model.load_state_dict(run.timeline.origin.weights, strict=False)
            self._keep(Base(self.task.base_in(model), run.data))

    def _keep(self, base: Base) -> None:
        if (first := self.task.first(self)) is None:
            raise ExperimentError(f"{self.title} starts from nothing, so it takes no base.")
        self._trained = first.to_dict(), base

    def _base(self) -> Base | None:
        first = self.task.first(self) if self._trained else None
        return self._trained[1] if first and self._trained and self._trained[0] == first.to_dict() else None

    # Starting

    def build_stack(self) -> nn.Sequential:
        """The layers as one flat Sequential, in which an activation is a module of its own."""
        model = self._drawn_stack()
        model.load_state_dict(fixed_weights.arrays(self.weights), strict=False)
        return model

    def _drawn_stack(self) -> nn.Sequential:
        modules, place = [], self._entrance()
        for layer in self.layers:
            modules += layer.modules(place)
            place = replace(place, shape=layer.output_shape(place))
        return nn.Sequential(*modules)

    def build_model(self, device: str | Backend = "auto") -> nn.Module:
        """The seed fixes its weights. A prerequisite is trained first, on that device."""
        if problem := self.problem():
            raise ExperimentError(problem)
        if first := self.prerequisite():
            run = first.start(device)
            run.validate_every = 0
            run.step(first.total_batches())
            self.build_on(run)
        with seeded(self.seed):
            return self.task.model(self, self._base())

    def total_batches(self) -> int:
        return self.batches or self.epochs * batches_in(len(self.dataset()), self.batch_size)

    def end(self) -> dict[str, int]:
        """Where training ends, as arguments for `Trainer` and `Trainer.set_end`."""
        return {"batches": self.batches} if self.batches else {"epochs": self.epochs}

    def start(self, device: str | Backend = "auto", base: Run | None = None) -> Run:
        """A new run at batch 0. Later changes to this experiment do not reach it."""
        own = self.clone()
        if base is not None:
            own.build_on(base)
        model = own.build_model(device)
        run = Run(
            model,
            own.dataset(),
            own.optimizer.build(model.parameters()),
            own.batch_size,
            own.seed,
            device=device,
            schedule=own.schedule.build(own.total_batches()),
            clip=own.optimizer.clip,
            precision=own.precision,
            loss_scale=LOSS_SCALES[own.loss_scale],
            validate_every=own.validate_every,
            name=own.title,
            **own.task.scoring(own),
        )
        run.experiment = own
        return run

    def trainer(self, run: Run, **options: Any) -> Trainer:
        """A Trainer with this experiment's end and speed. Pass speed=None for no limit."""
        return Trainer(run, **{**self.end(), "speed": self.speed, **options})
