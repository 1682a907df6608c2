"""`Module`: a piece of a network that owns weights and other modules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from gradiator import modes, tracing
from gradiator.backends import get_backend
from gradiator.graph import Array, ShapeError
from gradiator.val import LEAF, Val


class Parameter(Val):
    """A Val that training changes."""

    def __init__(self, data: Any, requires_grad: bool = True) -> None:
        super().__init__(np.asarray(data, np.float32), requires_grad)


class Buffer(Val):
    """A Val that is saved with the model but has no gradient, such as a running mean."""


class Module:
    """Subclass it, keep layers and Parameters as attributes (or in lists and dicts), and write `forward`."""

    editable: ClassVar[tuple[str, ...]] = ()  # number attributes that can be changed in the middle of a run
    _training = True

    forward: Callable[..., Any]

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        inputs = tuple(Val(each) if isinstance(each, np.ndarray) else each for each in inputs)
        trace = tracing.current()
        name = trace.layer_names.get(id(self), "") if trace else ""
        try:
            if not (trace and name):
                return self.forward(*inputs, **options)
            with tracing.inside(name):
                output = self.forward(*inputs, **options)
                return trace.on_layer(name, output) if isinstance(output, Val) else output
        except ShapeError as error:
            _name_layer(error, self)
            raise

    def setting(self, name: str) -> Val | float:
        """An `editable` attribute. In a Run it is an input of the program, so editing it compiles nothing."""
        trace = tracing.current()
        plain: float = getattr(self, name)
        return trace.settings.get((id(self), name), plain) if trace else plain

    # The tree of modules

    def members(self) -> Iterator[tuple[str, Any]]:
        """Every attribute, with lists and dicts opened up."""
        return _opened(vars(self).items())

    def named_children(self) -> Iterator[tuple[str, Module]]:
        return ((name, member) for name, member in self.members() if isinstance(member, Module))

    def children(self) -> Iterator[Module]:
        return (child for _, child in self.named_children())

    def named_modules(self) -> Iterator[tuple[str, Module]]:
        return _once_each(self._tree(""))

    def modules(self) -> Iterator[Module]:
        return (module for _, module in self.named_modules())

    def _tree(self, path: str) -> Iterator[tuple[str, Module]]:
        yield path, self
        for name, child in self.named_children():
            yield from child._tree(_joined(path, name))

    def named_state(self) -> Iterator[tuple[str, Val]]:
        """Parameters and buffers. One that is shared appears under each of its names."""
        for path, module in self._tree(""):
            for name, member in module.members():
                if isinstance(member, Buffer) or _is_parameter(member):
                    yield _joined(path, name), member

    def named_parameters(self) -> Iterator[tuple[str, Val]]:
        return _once_each((name, each) for name, each in self.named_state() if _is_parameter(each))

    def parameters(self) -> Iterator[Val]:
        return (parameter for _, parameter in self.named_parameters())

    def named_buffers(self) -> Iterator[tuple[str, Val]]:
        return _once_each((name, each) for name, each in self.named_state() if not _is_parameter(each))

    def register_buffer(self, name: str, data: Any) -> None:
        setattr(self, name, Buffer(data))

    # Weights

    def state_dict(self) -> dict[str, Array]:
        return {name: each.numpy() for name, each in self.named_state()}

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> None:
        """Nothing is changed unless everything fits."""
        own = dict(self.named_state())
        missing, unexpected = sorted(own.keys() - state_dict.keys()), sorted(state_dict.keys() - own.keys())
        if strict and (missing or unexpected):
            raise ValueError(f"These weights are for another model. Missing: {missing}. Unexpected: {unexpected}.")
        loaded = {name: Val(array) for name, array in state_dict.items() if name in own}
        for name, new in loaded.items():
            if new.shape != own[name].shape:
                raise ShapeError(f"{name} has shape {own[name].shape} in the model, but {new.shape} was given.")
        for name, new in loaded.items():
            own[name].assign(new)

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = None

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in list(self.parameters()):
            parameter.requires_grad = requires_grad
        return self

    def to(self, device: str) -> Self:
        for _, each in self.named_state():
            each.backend = None if device == "auto" else get_backend(device)
        return self

    # Training or evaluating

    @property
    def training(self) -> bool:
        """A Run sets the mode of its own model's layers. Any other module, such as a teacher, keeps its own."""
        own = self._training and modes.training.get() is not False
        trace = tracing.current()
        return trace.training.get(id(self), own) if trace else own

    def train(self, mode: bool = True) -> Self:
        trace = tracing.current()
        for module in self.modules():
            if trace:
                trace.training[id(module)] = mode
            else:
                module._training = mode
        return self

    def eval(self) -> Self:
        return self.train(False)

    def extra_repr(self) -> str:
        return ""

    def __repr__(self) -> str:
        lines = [f"({name}): {child!r}".replace("\n", "\n  ") for name, child in self.named_children()]
        inside = "".join(f"\n  {line}" for line in lines) + "\n" if lines else ""
        return f"{type(self).__name__}({self.extra_repr()}{inside})"


class ModuleList(Module):
    """Modules named by their position."""

    def __init__(self, modules: Iterable[Module] = ()) -> None:
        self.layers: list[Module] = []
        for module in modules:
            self.append(module)

    def append(self, module: Module) -> Self:
        if not isinstance(module, Module):
            raise TypeError(f"{type(self).__name__} holds layers such as nn.ReLU(), not {module!r}.")
        self.layers.append(module)
        return self

    def members(self) -> Iterator[tuple[str, Any]]:
        return ((name.removeprefix("layers."), member) for name, member in super().members())

    def __len__(self) -> int:
        return len(self.layers)

    def __iter__(self) -> Iterator[Module]:
        return iter(self.layers)

    def __getitem__(self, index: int | slice) -> Any:
        return ModuleList(self.layers[index]) if isinstance(index, slice) else self.layers[index]


class Sequential(ModuleList):
    """Each layer's output is the next one's input."""

    def __init__(self, *layers: Module) -> None:
        super().__init__(layers)

    def forward(self, x: Val) -> Val:
        for layer in self.layers:
            x = layer(x)
        return x

    def __getitem__(self, index: int | slice) -> Any:
        return Sequential(*self.layers[index]) if isinstance(index, slice) else self.layers[index]


def _is_parameter(member: Any) -> bool:
    return isinstance(member, Parameter) or (isinstance(member, Val) and member.op is LEAF and member.requires_grad)


def _joined(path: str, name: object) -> str:
    return f"{path}.{name}" if path else str(name)


def _opened(items: Iterable[tuple[Any, Any]], path: str = "") -> Iterator[tuple[str, Any]]:
    for name, member in items:
        if isinstance(member, list | tuple | dict):
            yield from _opened(member.items() if isinstance(member, dict) else enumerate(member), _joined(path, name))
        else:
            yield _joined(path, name), member


def _once_each(named: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    seen: set[int] = set()
    for name, member in named:
        if id(member) not in seen:
            seen.add(id(member))
            yield name, member


def _name_layer(error: ShapeError, module: Module) -> None:
    """The innermost module is the one at fault; those around it know it by a longer and longer name."""
    culprit: Module = vars(error).setdefault("culprit", module)
    name = next((path for path, each in module.named_modules() if each is culprit), "")
    description = f"{type(culprit).__name__}({culprit.extra_repr()})"
    if name or not error.layer:
        error.layer = f"layer {name}, {description}" if name else description
