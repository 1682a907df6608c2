"""What never changes in a run or its forks: the model's code, the data and the objective, and their traces."""

from __future__ import annotations

import contextlib
import pickle
import random
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from gradiator import modes, tracing
from gradiator.cache import Recent
from gradiator.data.dataset import Dataset, Split
from gradiator.graph import INT, Array, DType, Graph, Shape
from gradiator.nn.module import Module
from gradiator.optim.optimizers import Optimizer
from gradiator.training.objectives import Objective, Score
from gradiator.training.state import Settings
from gradiator.training.step import BATCH, WHOLE_MODEL, Step, View, train
from gradiator.val import Val

type Numbers = dict[tuple[type, str, str], str]  # by class, attribute and layer

OBJECTIVE = "(objective)"  # how the names of an objective's own parameters start


class Rows(NamedTuple):
    """A batch of rows of the dataset, whose numbers are fed to each step."""

    split: Split
    size: int


class Given(NamedTuple):
    """A batch whose arrays are fed whole, as (key, shape, dtype)."""

    arrays: tuple[tuple[str, Shape, DType], ...]


class Recipe:
    def __init__(
        self,
        model: Module,
        data: Dataset,
        objective: Objective,
        metrics: Mapping[str, Score],
        optimizer: Optimizer,
    ) -> None:
        self.model, self.data, self.objective, self.metrics = model, data, objective, dict(metrics)
        self.layers = _layers_of(model)
        self.layer_shapes: dict[str, Shape] = {}
        self.compiling_since: float | None = None  # by time.perf_counter, while a program is being compiled
        self._term_names: list[str] = []
        # A single layer put in eval mode, such as a frozen BatchNorm, stays so. A whole model left in it does not.
        self._trains = {id(layer): layer.training or not model.training for layer in self.layers.values()}
        self._numbers_traced = self._plain_numbers()
        self.weights = weights_of(model)
        own = set(self.weights.values())
        if own.isdisjoint(optimizer.parameters()):
            raise ValueError("The optimizer holds none of this model's parameters. Give it model.parameters().")
        # An objective may have parameters of its own, such as a learnt temperature.
        extra = [parameter for parameter in optimizer.parameters() if parameter not in own]
        self.weights |= {f"{OBJECTIVE}.{number}": parameter for number, parameter in enumerate(extra)}
        self._graphs: Recent[Hashable, Graph] = Recent(64)
        self._findings: Recent[Hashable, Any] = Recent(8)
        self.lock = threading.RLock()  # forks on different threads share the model

    @property
    def layers_in_eval_mode(self) -> list[str]:
        return [name for name, layer in self.layers.items() if not self._trains[id(layer)]]

    @property
    def parameter_names(self) -> list[str]:
        """Those of `weights` that are no buffers."""
        buffers = dict(self.model.named_buffers())
        return [name for name in self.weights if name not in buffers]

    def full_batch(self, settings: Settings) -> Rows:
        return Rows("train", min(settings.batch_size, len(self.data)))

    def check(self, settings: Settings) -> list[str]:
        """Trace a step, so that a fault shows now and not in the middle of a run. Returns its terms' names."""
        batch = self.full_batch(settings)
        with self.lock:
            noise = _outside_noise()
            self.graph(train, settings, batch, True)
            if not self._term_names:
                noise_later = _outside_noise()
                with self._attributes_kept(), self.step(settings, batch, True) as step:
                    terms = list(step.terms)
                    self.layer_shapes = {name: output.shape for name, output in step.layers.items()}
                # Traces can agree by luck, as with `if random() < 0.1`. One change alone may be another thread's.
                if noise != noise_later != _outside_noise():
                    raise _not_repeatable("it drew from `random` or `np.random`")
                self._term_names = terms
        return self._term_names

    def require_unchanged(self, settings: Settings) -> None:
        """Refuse to replay a step that no longer matches the model, as after `model.temperature = 2`."""
        with self.lock:
            if changed := _first_changed(self._numbers_traced, numbers := self._plain_numbers()):
                batch = self.full_batch(settings)
                recorded = self.graph(train, settings, batch, True)
                if tracing.first_difference(recorded, self._trace_twice(train, settings, batch, True)):
                    raise tracing.TraceError(
                        f"{changed} after Run traced the step, so training would not follow it. Put it back, and "
                        "work the number out from gr.batch_number(), or keep it in an nn.Buffer and use run.edit()."
                    )
                self._numbers_traced = numbers

    def write(self, weights: Mapping[str, Array], settings: Settings, model: Module) -> None:
        """Put a run's weights into the model, or into a copy of it."""
        with self.lock:
            targets = self.weights if model is self.model else dict(model.named_state())
            for name, array in weights.items():
                if name in targets:
                    targets[name].assign(array)
            layers = self.layers if model is self.model else _layers_of(model)
            for key, value in settings.layer_settings.items():
                name, _, attribute = key.rpartition(".")
                setattr(layers[name], attribute, value)

    def graph(self, view: View, settings: Settings, batch: Rows | Given, training: bool) -> Graph:
        """The view as a graph, traced twice so that Python which changes from call to call is caught."""
        with self.lock:
            key = (view, settings.structure, batch, training)
            return self._graphs.get(key, lambda: self._trace_twice(view, settings, batch, training))

    def traced[Result](self, read: Callable[[Step], Result], settings: Settings, batch: Rows) -> Result:
        """What `read` finds out from a traced training step, where there are shapes but no numbers."""

        def trace() -> Result:
            with self._attributes_kept(), self.step(settings, batch, True) as step:
                return read(step)

        with self.lock:
            found: Result = self._findings.get((read, settings.structure, batch), trace)
            return found

    @contextlib.contextmanager
    def step(self, settings: Settings, batch: Rows | Given, training: bool) -> Iterator[Step]:
        with (
            self.lock,
            tracing.Trace() as trace,
            modes.holding(modes.training, training),
            modes.holding(modes.grad_enabled, True),
        ):
            trace.training = {layer: training and trains for layer, trains in self._trains.items()}
            with tracing.inside(BATCH):
                columns = self._batch(trace, batch)
            yield Step(self, settings, trace, columns)

    def _trace_twice(self, view: View, settings: Settings, batch: Rows | Given, training: bool) -> Graph:
        graphs, numbers = [], []
        with self._attributes_kept():
            for _ in range(2):
                with self.step(settings, batch, training) as step:
                    graphs.append(step.trace.graph(view(step), step.updates if view is train else {}))
                numbers.append(self._plain_numbers())
        if difference := _first_changed(*numbers) or tracing.first_difference(*graphs):
            raise _not_repeatable(difference)
        return graphs[0]

    def _batch(self, trace: tracing.Trace, batch: Rows | Given) -> dict[str, Val]:
        if isinstance(batch, Given):
            return {key: trace.input(f"given/{key}", shape, dtype, fed=True) for key, shape, dtype in batch.arrays}
        stored = self.data.columns(batch.split)
        columns = {key: trace.input(f"{batch.split}/{key}", each.shape, each.dtype) for key, each in stored.items()}
        picked = self.data.batch(columns, trace.input("rows", (batch.size,), INT, fed=True))
        trace.contents |= {picked[key]: values for key, values in self.data.contents.items() if key in picked}
        return picked

    def _plain_numbers(self) -> Numbers:
        """What the layers and the objective hold outside Vals, which a trace takes to be fixed."""
        numbers: Numbers = {}
        for name, owner in {**self.layers, "the objective": self.objective}.items():
            members = owner.members() if isinstance(owner, Module) else getattr(owner, "__dict__", {}).items()
            for attribute, value in members:
                if isinstance(value, np.random.Generator):
                    numbers[type(owner), attribute, name] = repr(value.bit_generator.state)
                elif isinstance(value, int | float | np.number):
                    numbers[type(owner), attribute, name] = repr(value)
        return numbers

    @contextlib.contextmanager
    def _attributes_kept(self) -> Iterator[None]:
        """Undo whatever forward() stores on its modules, which would be Vals without numbers."""
        before = [(module, dict(vars(module))) for module in self.layers.values()]
        try:
            yield
        finally:
            for module, attributes in before:
                vars(module).update(attributes)
                for added in vars(module).keys() - attributes.keys():
                    delattr(module, added)


def weights_of(model: Module) -> dict[str, Val]:
    """Parameters and buffers. One that is shared is under the first of its names."""
    return dict([*model.named_parameters(), *model.named_buffers()])


def _first_changed(before: Numbers, after: Numbers) -> str | None:
    changed = (key for key, number in before.items() if after.get(key) != number)
    return next((f"{kind.__name__}.{attribute} in {name} changed" for kind, attribute, name in changed), None)


def _outside_noise() -> object:
    return random.getstate(), pickle.dumps(np.random.get_state())


def _not_repeatable(difference: str) -> tracing.TraceError:
    return tracing.TraceError(
        f"The step was different when Run traced it a second time: {difference}. It is recorded once "
        "and replayed, so its Python must do the same on every call. For random numbers use gr.rand "
        "or gr.randn; for the step count, gr.batch_number(); for anything kept between steps, an nn.Buffer."
    )


def _layers_of(model: Module) -> dict[str, Module]:
    return {name or WHOLE_MODEL: module for name, module in model.named_modules()}
