"""The sidebar's section for starting a new run from the weights of this one, and for taking adapters away."""

import tempfile
from pathlib import Path
from typing import Any

import param

from gradiator import Experiment, Run, nn
from gradiator.data.text import TextDataset
from gradiator.formats.lora import MANIFEST, SAFETENSORS, save_adapters
from gradiator.training.spec import ExperimentError
from gradiator.training.task_specs import DistillationSpec, FineTuneSpec, LanguageSpec, SupervisedSpec
from gradiator.training.tasks import Student
from gradiator.training.text_spec import OWN
from gradiator_app.components import Component, script
from gradiator_app.draft import Draft
from gradiator_app.forms import Field, Form, field_of
from gradiator_app.runs.models import download
from gradiator_app.views.section import WIDE, Section
from gradiator_app.widgets import Button

TUNABLE = (SupervisedSpec, LanguageSpec, FineTuneSpec, DistillationSpec)
METHODS = (("lora", "LoRA adapters"), ("whole", "Every weight"), ("part", "All but frozen layers"))
FROZEN = "freeze "  # followed by a layer's name


class FileButton(Component):
    label = param.String()

    _esm = script("saving", "file_button")


class FineTuneSection(Section):
    title = "Fine-tune this run"
    starts_folded = True

    def __init__(self, draft: Draft) -> None:
        self.form = Form(self.edit, **WIDE)
        self.start = Button(
            lambda: self._start(self._method, self._source),
            label="Start fine-tuning",
            icon="call_split",
            hint="Start a new run from the weights at this batch. This run stays in Compare.",
            look="quiet accent",
            align="start",
        )
        merge = Button(
            lambda: self._start("whole", self.draft.workbench.experiment.data.source),  # type: ignore[union-attr]
            label="Merge the adapters",
            icon="merge",
            hint="Add them into the base's weights, as a new run that gives the same outputs.",
            look="quiet small",
            align="start",
        )
        self.adapters = [
            self._download(SAFETENSORS, "safetensors"),
            self._download(MANIFEST, "Doppler manifest"),
            merge,
        ]
        self._recipe: object = None
        self._method, self._source, self._frozen, self._lora = "lora", "", set[str](), FineTuneSpec()
        self._refusals: dict[str, str] = {}
        super().__init__(draft, self.form, self.start, *self.adapters)

    def draw(self) -> None:
        run, experiment = self.draft.workbench.status.run, self.draft.workbench.experiment
        self.layout.visible = experiment is not None and isinstance(experiment.task, TUNABLE)
        if experiment is None or not self.layout.visible:
            return
        if run.recipe is not self._recipe:
            self._recipe, self._source, self._frozen = run.recipe, experiment.data.source, set()
        source = field_of(experiment.data, "source", "source")
        options = [each for each in source.options if each[0] != OWN or source.value == OWN]
        fields = [
            source._replace(
                label="New data", hint="What the new run learns from.", value=self._source, options=options
            ),
            Field(
                "method", "What learns", "Small corrections beside the weights, or the weights.", self._method, METHODS
            ),
        ]
        if self._method == "lora":
            fields += [field_of(self._lora, name, name)._replace(label=f"LoRA {name}") for name in ("rank", "alpha")]
        elif self._method == "part":
            hint = "Keep the weights of {} as they are."
            fields += [
                Field(FROZEN + name, f"Freeze {name}", hint.format(name), name in self._frozen)
                for name in groups_of(run)
            ]
        self.form.draw([each._replace(error=self._refusals.get(each.key, "")) for each in fields])
        for button in self.adapters:
            button.visible = isinstance(run.model, nn.LoRA)

    def edit(self, path: str, value: Any) -> None:
        self._refusals = {}
        if path == "source":
            self._source = value
        elif path == "method":
            self._method = value
        elif path.startswith(FROZEN):
            (self._frozen.add if value else self._frozen.discard)(path.removeprefix(FROZEN))
        else:
            try:
                self._lora.change(path, value)
            except ExperimentError as error:
                self._refusals = {path: str(error)}
        self.draw()

    def _start(self, method: str, source: str) -> None:
        workbench, task = self.draft.workbench, self._lora.clone()
        run, frozen = workbench.status.run, sorted(self._frozen) if method == "part" else []
        if frozen and len(frozen) == len(groups_of(run)):
            return workbench.report("With every layer frozen nothing could learn. Untick one.")
        task.param.update(method="lora" if method == "lora" else "weights", freeze=", ".join(frozen))
        return workbench.start(fine_tuning(run, task, source), base=run)

    def _download(self, suffix: str, name: str) -> FileButton:
        def pack(run: Run) -> dict[str, str]:
            run.update_model()
            with tempfile.TemporaryDirectory() as folder:
                save_adapters(run.model, path := Path(folder, f"adapters{suffix}"), description=run.name)
                return download("adapters", suffix, path.read_bytes())

        def send(_: object) -> None:
            workbench = self.draft.workbench
            workbench.when_done(workbench.trainer.ask(pack), button.hand_over)

        hint = "Download the adapters at this batch, without their base."
        button = FileButton(send, label=f"Adapters as {name}", hint=hint, look="quiet small")
        return button


def fine_tuning(run: Run, task: FineTuneSpec, source: str) -> Experiment:
    """The run's own experiment, for new data and with the run as its base."""
    assert run.experiment
    experiment = run.experiment.clone()
    task.base = "char-gpt" if isinstance(run.data, TextDataset) else "mnist-cnn"  # the run stands in for it
    experiment.data.change("source", source)
    experiment.param.update(
        task=task,
        title=f"Fine-tuning of {run.name.removeprefix('Fine-tuning of ')}"[:100],
        description=f"It starts from the weights of that run at batch {run.batch:,}.",
    )
    return experiment


def groups_of(run: Run) -> list[str]:
    """The parts that can be frozen: each layer with weights, or each whole block of a stack of blocks."""
    model = run.recipe.model
    model = model.student if isinstance(model, Student) else model.base if isinstance(model, nn.LoRA) else model
    paths = [name.split(".") for name, _ in model.named_parameters()]
    return list(dict.fromkeys(".".join(path[: 2 if len(path) > 2 and path[1].isdigit() else 1]) for path in paths))
