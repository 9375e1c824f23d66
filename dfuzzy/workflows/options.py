"""How an option is declared, once, for the command line and for pipeline files."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from types import NoneType, UnionType
from typing import Any, Literal, Self, dataclass_transform, get_args, get_origin

from dfuzzy.errors import InputError, suggest
from dfuzzy.workflows.values import split_names

Use = Literal["read", "written", "base"]  # a base is a folder that other paths start from

_KIND_NAMES = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    tuple: "a list",
    dict: "a table of NAME = VALUE",
}


@dataclass(frozen=True)
class Option:
    """`file` marks a path that the step reads or writes. `parse` reads a table's values."""

    help: str
    default: Any = MISSING
    metavar: str | None = None
    positional: bool = False
    choices: tuple[str, ...] = ()
    least: float | None = None
    file: Use | None = None
    parse: Callable[[Any], Any] | None = None
    name: str = ""
    kind: type = str
    item_kind: type = str
    group: str = ""

    @property
    def key(self) -> str:
        return self.name.replace("_", "-")

    @property
    def placeholder(self) -> str:
        """What stands for the value in help."""
        usual = "FILE" if self.file else {int: "N", dict: "NAME=VALUE"}.get(self.kind)
        return self.metavar or (None if self.positional else usual) or self.name.upper()

    @property
    def required(self) -> bool:
        return self.default is MISSING

    def accept(self, value: Any) -> Any:
        """The value as the settings hold it."""
        if self.kind is tuple:
            if isinstance(value, str):
                value = [value] if self.file else split_names(value)
            items = value if isinstance(value, list | tuple) else [value]
            return tuple(self._single(item, self.item_kind) for item in items)
        value = self._single(value, self.kind)
        if self.kind is dict and (parse := self.parse):
            return {name: parse(v) for name, v in value.items()}
        return value

    def _single(self, value: Any, kind: type) -> Any:
        if kind in (str, float) and type(value) in (int, float):
            value = kind(value)
        is_of_kind = type(value) is kind
        if not is_of_kind or (kind is float and not math.isfinite(value)):
            raise InputError(f"{self.key} must be {_KIND_NAMES[kind]}, not {value!r}.")
        if self.choices and value not in self.choices:
            raise InputError(
                f"{self.key} must be one of {', '.join(self.choices)}, not {value!r}."
                + suggest(value, self.choices)
            )
        if self.least is not None and value < self.least:
            raise InputError(f"{self.key} must be at least {self.least:g}, not {value:g}.")
        if self.file and not value:
            raise InputError(f"{self.key} is empty. Give a path.")
        return os.path.expanduser(value) if self.file else value


def option(help: str, *, default: Any = MISSING, **details: Any) -> Any:
    """Declare a field of `Settings`. Without a default it is required; see `Option` for details."""
    metadata = {"option": Option(help, default, **details)}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(option,))
class Settings:
    """Subclasses are frozen dataclasses of `option`s, and share options by inheritance.

    A field is a str, int, float, bool, tuple or dict, perhaps `| None`. The class keyword `group`
    gives its options a heading in the help.
    """

    def __init_subclass__(cls, group: str = "") -> None:
        for declared in fields(dataclass(frozen=True, kw_only=True)(cls)):  # type: ignore[arg-type]
            if not declared.metadata["option"].name:
                kinds = _kinds(declared.type)
                named = replace(declared.metadata["option"], name=declared.name, **kinds)
                declared.metadata = {"option": replace(named, group=group)}  # type: ignore[assignment]

    @classmethod
    def options(cls) -> list[Option]:
        return [declared.metadata["option"] for declared in fields(cls)]  # type: ignore[arg-type]

    @classmethod
    def build(cls, given: Mapping[str, Any]) -> Self:
        """Check names, types and combinations, without touching any file."""
        options = {option.key: option for option in cls.options()}
        values: dict[str, Any] = {}
        for key, value in given.items():
            option = options.get(key.replace("_", "-"))
            if option is None:
                hint = suggest(key, options) or f" The keys are {', '.join(options)}."
                raise InputError(f"There is no key {key!r}.{hint}")
            if option.name in values:
                raise InputError(f"{option.key} is given twice. Keep one.")
            values[option.name] = option.accept(value)
        for option in options.values():
            if option.required and option.name not in values:
                raise InputError(f"{option.key} is missing: {option.help}.")
        settings = cls(**values)
        for ancestor in reversed(cls.__mro__):
            if "check" in vars(ancestor):
                ancestor.check(settings)  # type: ignore[attr-defined]
        return settings

    def check(self) -> None:
        """Refuse options that do not go together. The check of every base class runs too."""

    def at_most_one(self, *names: str) -> None:
        given = [name.replace("_", "-") for name in names if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"Give {given[0]} or {given[1]}, not both.")

    def paths(self, use: Use) -> list[str]:
        values = (getattr(self, option.name) for option in self.options() if option.file == use)
        return [path for v in values for path in (v if isinstance(v, tuple) else [v]) if path]


def _kinds(hint: Any) -> dict[str, type]:
    if isinstance(hint, UnionType):
        hint = next(member for member in get_args(hint) if member is not NoneType)
    item = get_args(hint)[0] if get_origin(hint) is tuple else str
    return {"kind": get_origin(hint) or hint, "item_kind": get_origin(item) or item}
