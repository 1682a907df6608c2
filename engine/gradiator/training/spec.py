"""`Spec`: a group of settings whose names, bounds and help are declared once, as `param` parameters.

Widgets are made from those declarations. So are the checks on plain data, which may come from anyone's file.
"""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import param

from gradiator.data.plain import shown

_UNPRINTABLE = r"\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff"


class ExperimentError(ValueError):
    """An experiment cannot be read or started. The message names the setting or the layer at fault."""


class Spec(param.Parameterized):
    words_for_none: ClassVar[Mapping[str, str]] = {}  # TOML has no way to write None

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)  # type: ignore[no-untyped-call]

    @classmethod
    def fields(cls) -> list[str]:
        """The names of all the settings, in the order they are declared."""
        return [name for name in cls.param if name != "name"]

    def applicable(self) -> list[str]:
        """The settings that have an effect, given the present choices."""
        return self.fields()

    def clone(self) -> Self:
        """An independent copy, which none of this one's watchers follow."""
        return type(self)(**{name: _cloned(getattr(self, name)) for name in self.fields()})

    def to_dict(self) -> dict[str, Any]:
        """The applicable settings as plain data, ready for JSON."""
        return {name: _plain(getattr(self, name)) for name in self.applicable()}

    @classmethod
    def from_dict(cls, plain: Any, where: str = "") -> Self:
        """Missing settings get their defaults. `where` goes before their names in messages."""
        spec = cls()
        for name, value in as_table(plain, where).items():
            if name not in cls.fields():
                raise ExperimentError(f"{where}{shown(name)} is not a setting. {_advice(name, cls.fields())}")
            spec._read(name, value, f"{where}{name}")
        for name in plain:
            if name not in spec.applicable() and getattr(spec, name) != cls.param[name].default:
                raise ExperimentError(f"{where}{name} has no effect on {shown(spec._choice(name))}. Remove it.")
        return spec

    def _choice(self, idle: str) -> Any:
        """The choice that leaves a setting without effect."""
        return getattr(self, self.applicable()[0])

    def change(self, name: str, value: Any) -> None:
        """Set one setting from a form. If the value is refused, the error calls the setting by its label."""
        self._read(name, value, type(self).param[name].label or name)

    def _read(self, name: str, value: Any, where: str) -> None:
        declared = type(self).param[name]
        word = self.words_for_none.get(name)
        if isinstance(part := getattr(self, name), Spec):
            value = part.from_dict(value, f"{where}.")
        elif isinstance(declared, param.Selector):
            value = one_of(declared.objects, value, where)
        elif word and value == word:
            value = None
        try:
            if isinstance(value, bool) and isinstance(declared, param.Number):
                raise ValueError("Python counts True as a number, but no one who writes it means 1")
            setattr(self, name, value)
        except (ValueError, TypeError, OverflowError):
            allowed = _allowed(declared) + (f", or {word!r}" if word else "")
            raise ExperimentError(f"{where} must be {allowed}, not {shown(value)}.") from None


class Text(param.String):  # type: ignore[type-arg]
    """A string of limited length, without the control characters that a terminal would obey."""

    __slots__ = ["longest"]

    def __init__(self, default: str, *, longest: int, label: str, doc: str) -> None:
        self.longest = longest
        super().__init__(default=default, regex=rf"\A[^{_UNPRINTABLE}]{{0,{longest}}}\Z", label=label, doc=doc)


def as_table(plain: Any, where: str) -> Mapping[str, Any]:
    if not isinstance(plain, Mapping):
        what = where.rstrip(".: ") or "An experiment"
        raise ExperimentError(f"{what} must be a table of settings, not {shown(plain)}.")
    return plain


def of_kind[Kind: "Spec"](kinds: Mapping[str, type[Kind]], plain: Any, where: str = "") -> Kind:
    """A spec of the class that the table's "kind" names."""
    settings = dict(as_table(plain, where))
    if "kind" not in settings:
        raise ExperimentError(f"{where}kind is missing. Choose from: {', '.join(kinds)}.")
    return kinds[one_of(kinds, settings.pop("kind"), f"{where}kind")].from_dict(settings, where)


def one_of(choices: Iterable[str], value: Any, where: str) -> str:
    """The choice that `value` names, in upper or lower case."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if not isinstance(value, str) or value.lower() not in by_lower_case:
        raise ExperimentError(f"{where} cannot be {shown(value)}. {_advice(value, list(by_lower_case.values()))}")
    return by_lower_case[value.lower()]


def _advice(wrong: Any, choices: list[str]) -> str:
    if not choices:
        return "There are none for this kind."
    close = difflib.get_close_matches(wrong[:40], choices, n=1) if isinstance(wrong, str) else []
    return (f"Did you mean {close[0]!r}? " if close else "") + f"Choose from: {', '.join(choices)}."


def _allowed(declared: Any) -> str:
    if isinstance(declared, Text):
        return f"text of at most {declared.longest:,} printable characters"
    if isinstance(declared, param.Boolean):
        return "true or false"
    (low, high), (from_low, to_high) = declared.bounds, declared.inclusive_bounds
    kind = "a whole number" if isinstance(declared, param.Integer) else "a number"
    if from_low and to_high:
        return f"{kind} from {low:,} to {high:,}"
    return f"{kind}, {'at least' if from_low else 'above'} {low:,} and {'at most' if to_high else 'below'} {high:,}"


def _cloned(value: Any) -> Any:
    if isinstance(value, list):
        return [_cloned(each) for each in value]
    return value.clone() if isinstance(value, Spec) else value


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.to_dict() if isinstance(value, Spec) else value
