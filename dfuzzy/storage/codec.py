"""Fitted state as JSON plus arrays.

Reading follows type annotations, so a file can only fill in classes that the code names.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from dfuzzy.errors import InputError

_SCALARS = (bool, int, float, str, type(None))


def encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Return plain JSON data, moving numeric arrays into `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"$objects": encode(value.tolist(), arrays)}
        name = next((name for name, known in arrays.items() if known is value), str(len(arrays)))
        arrays[name] = value
        return {"$array": name}
    if is_dataclass(value) or hasattr(value, "_fields"):
        cls: Any = type(value)
        members = {name: encode(getattr(value, name), arrays) for name in _hints(cls)}
        return {"$class": cls.__name__, **members}
    if isinstance(value, Mapping):
        return {"$items": [[encode(k, arrays), encode(v, arrays)] for k, v in value.items()]}
    if isinstance(value, tuple):
        return {"$tuple": [encode(item, arrays) for item in value]}
    if isinstance(value, list):
        return [encode(item, arrays) for item in value]
    raise InputError(
        f"A {type(value).__name__} cannot be saved in a model file. "
        "Use numbers or text for labels and parameters."
    )


def decode(data: Any, expected: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """Rebuild a value of the `expected` type. Data that do not fit raise TypeError or KeyError."""
    if isinstance(data, dict) and "$class" in data:
        cls = {option.__name__: option for option in _classes(expected)}[data["$class"]]
        given = {name: value for name, value in data.items() if name != "$class"}
        return cls(**{name: decode(v, _hints(cls)[name], arrays) for name, v in given.items()})
    if isinstance(data, list):
        hint = _arguments(expected, list)
        value: Any = [decode(item, hint[0] if hint else Any, arrays) for item in data]
    elif not isinstance(data, dict):
        value = data
    elif "$tuple" in data:
        items, hints = data["$tuple"], _arguments(expected, tuple) or (Any, ...)
        hints = (hints[0],) * len(items) if hints[-1] is ... else hints
        value = tuple(decode(item, hint, arrays) for item, hint in zip(items, hints, strict=True))
    elif "$items" in data:
        key, item = _arguments(expected, dict) or (Any, Any)
        value = {decode(k, key, arrays): decode(v, item, arrays) for k, v in data["$items"]}
    elif "$objects" in data:
        value = np.array(decode(data["$objects"], Any, arrays), dtype=object)
    else:
        value = float(data["$float"]) if "$float" in data else arrays[data["$array"]]
    if not any(_is_instance(value, option) for option in _options(expected)):
        raise TypeError(f"expected {expected}, found {type(value).__name__}")
    return value


@cache
def _hints(cls: Any) -> dict[str, Any]:
    names = [item.name for item in fields(cls)] if is_dataclass(cls) else cls._fields
    hints = get_type_hints(cls)
    return {name: hints[name] for name in names}


def _options(expected: Any) -> tuple[Any, ...]:
    return get_args(expected) if get_origin(expected) in (Union, UnionType) else (expected,)


def _classes(expected: Any) -> Iterator[type]:
    """The records that an annotation admits: those it names, and their subclasses in dfuzzy."""
    for option in _options(expected):
        if isinstance(option, type) and option.__module__.startswith("dfuzzy."):
            if is_dataclass(option) or hasattr(option, "_fields"):
                yield option
            subclasses: list[type] = type.__subclasses__(option)
            for subclass in subclasses:
                yield from _classes(subclass)


def _arguments(expected: Any, container: type) -> tuple[Any, ...]:
    for option in _options(expected):
        origin = get_origin(option)
        if isinstance(origin, type) and issubclass(container, origin):
            return get_args(option)
    return ()


def _is_instance(value: Any, option: Any) -> bool:
    if get_origin(option) is Literal:
        return value in get_args(option)
    if option is float:
        return isinstance(value, int | float)
    return option is Any or isinstance(value, get_origin(option) or option)
