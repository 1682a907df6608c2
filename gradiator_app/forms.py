"""Forms whose labels, bounds and help come from the declarations of a `Spec`.

A whole form is one component of native inputs, as a Material widget for each field would take seconds to mount.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import param

from gradiator.training.spec import Spec
from gradiator_app.components import script, styles
from gradiator_app.widgets import Control

# What an empty box means, by how the setting's help ends. With any other ending it is "auto".
EMPTY_MEANS = {"never.": "off", "all.": "all"}


class Field(NamedTuple):
    """A menu if it has options, a tick box if its value is a bool, and otherwise a number or text."""

    key: str
    label: str
    hint: str
    value: str | bool
    options: Sequence[tuple[str, str]] = ()  # each value, and its text
    low: float | None = None
    high: float | None = None
    step: float | None = None
    empty: str = ""  # what an empty box means, if it may be empty
    error: str = ""
    is_text: bool = False


def field_of(spec: Spec, name: str, key: str, values: Mapping[str, Any] | None = None) -> Field:
    """It shows `values[key]` if they are given, and otherwise the spec's own value."""
    declared, value = type(spec).param[name], values[key] if values else getattr(spec, name)
    field = Field(key, declared.label or name, declared.doc or "", value)
    if isinstance(declared, param.Selector):
        return field._replace(options=[(each, text) for text, each in declared.get_range().items()])
    if isinstance(declared, param.Number) and declared.bounds:
        low, high = declared.bounds
        empty = next((word for ending, word in EMPTY_MEANS.items() if field.hint.endswith(ending)), "auto")
        text = "" if value is None else str(value).removesuffix(".0")
        return field._replace(value=text, low=low, high=high, step=declared.step, empty=empty * declared.allow_None)
    return field._replace(is_text=isinstance(declared, param.String))


def whole_number(field: Field, typed: object) -> int:
    """What was typed in a field, if that is a whole number within the field's bounds."""
    low, high = field.low or 0, 2**31 if field.high is None else field.high
    if isinstance(typed, int | float) and low <= typed <= high and typed == int(typed):
        return int(typed)
    raise ValueError(f"Type a whole number from {low:,} {'up' if field.high is None else f'to {high:,}'}.")


class Editor(Control):
    """Sends {key, value} when the user has finished changing an input."""

    answered = param.Integer(doc="Counts those messages, so that an input whose edit changed nothing is put back.")

    _stylesheets: ClassVar[list[Any]] = styles("forms")

    def __init__(self, on_edit: Callable[[str, Any], object], **params: Any) -> None:
        super().__init__(**{"align": "start"} | params)
        self._on_edit = on_edit

    def receive(self, data: Any) -> None:
        self._on_edit(data["key"], data["value"])
        self.answered += 1


class Form(Editor):
    fields = param.List()

    _esm = script("fields", "form")

    def receive(self, data: Any) -> None:
        if any(each["key"] == data["key"] for each in self.fields):  # another run may have taken the input away
            super().receive(data)

    def draw(self, fields: Sequence[Field]) -> None:
        self.fields = [each._asdict() for each in fields]
