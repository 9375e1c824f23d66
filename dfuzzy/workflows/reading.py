"""The options of `open_dataset`, as options of every step that takes data."""

from collections.abc import Sequence
from dataclasses import Field, fields
from typing import Any, get_args, get_origin

from dfuzzy.tables.options import ColumnName, ReadOptions
from dfuzzy.workflows.options import Settings, option


def _hint(source: Field[Any]) -> Any:
    if get_origin(source.type) is Sequence:
        return tuple[str, ...]
    kinds = get_args(source.type) or (source.type,)
    return next(kind for kind in (str, bool, int, float) if kind in kinds) | None


def _option(source: Field[Any]) -> Any:
    text = source.metadata["help"].removesuffix(".")
    metavars = {ColumnName | None: "COL", Sequence[ColumnName]: "COL,..."}
    metavar = metavars.get(source.type)  # type: ignore[call-overload]
    return option(text[0].lower() + text[1:], default=source.default, metavar=metavar)


_ReadFields: Any = type(
    "ReadFields",
    (Settings,),
    {source.name: _option(source) for source in fields(ReadOptions)}
    | {"__annotations__": {source.name: _hint(source) for source in fields(ReadOptions)}},
    group="reading the data",
)


class Reading(_ReadFields):
    """Has each field of `ReadOptions`, so that those are declared in one place."""

    def check(self) -> None:
        ReadOptions.of(self.read_options())

    def read_options(self) -> dict[str, Any]:
        """The keywords for `open_dataset`: those that differ from their defaults."""
        values = ((source, getattr(self, source.name)) for source in fields(ReadOptions))
        return {source.name: value for source, value in values if value != source.default}
