"""Several files as one table, with their columns matched by name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from dfuzzy.errors import InputError
from dfuzzy.tables.columns.spelling import fold
from dfuzzy.tables.files import File
from dfuzzy.tables.readers.source import Cells, Piece, Source, Wanted

Constants = Mapping[str, Any]

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def partition_values(files: Sequence[File], root: File) -> list[Constants]:
    """The columns that folders named key=value stand for, as Spark and pandas write them."""
    base = re.split(r"[*?\[]", root.path)[0].rpartition("/")[0]
    if all(file.path.startswith(root.path) for file in files):
        base = root.path
    found: list[dict[str, Any]] = []
    for file in files:
        pairs = [name.partition("=") for name in file.path[len(base) :].split("/")[:-1]]
        found.append({unquote(key): unquote(value) for key, sign, value in pairs if key and sign})
    for key in dict.fromkeys(key for values in found for key in values):
        texts = [None if (text := v.get(key)) == _NO_VALUE else text for v in found]
        is_whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in filter(None, texts))
        for values, text in zip(found, texts, strict=True):
            values[key] = int(text) if is_whole and text else text
    return list(found)


def join_sources(sources: Sequence[Source], label: str, constants: Sequence[Constants]) -> Source:
    """`constants[i]` are further columns, which have one value throughout source i."""
    first = sources[0]
    names = dict.fromkeys(first.names)
    by_fold = {fold(name): name for name in reversed(first.names)}
    spellings, types = [], dict[str, pa.DataType]()
    for source in sources:
        if source.named != first.named or (not first.named and source.names != first.names):
            raise InputError(
                f"{source.label} and {first.label} differ in their header or number of columns, "
                "so their columns cannot be matched. Give each file the same header."
            )
        own = {n if n in names else by_fold.setdefault(fold(n), n): n for n in source.names}
        names |= dict.fromkeys(own)
        spellings.append(own)
        for name in own:
            if own[name] in source.types:
                types[name] = _wider(types.get(name), source.types[own[name]])
    added = {key: pa.array([c[key] for c in constants]) for key in constants[0] if key not in names}
    values = [{key: column[i] for key, column in added.items()} for i in range(len(sources))]
    is_sized = all(source.sizes is not None for source in sources)
    return replace(
        first,
        label=label,
        names=(*names, *added),
        pieces=partial(_pieces, sources, spellings, values),
        sizes=tuple(n for source in sources for n in source.sizes or ()) if is_sized else None,
        types=types | {key: column.type for key, column in added.items()},
        unused=tuple(dict.fromkeys(name for source in sources for name in source.unused)),
        notes=tuple(dict.fromkeys(note for source in sources for note in source.notes)),
        saved=(replace(first.saved[0], missing=()), None),
        locations=tuple(location for source in sources for location in source.locations),
    )


def _wider(known: pa.DataType | None, new: pa.DataType) -> pa.DataType:
    if known is None or known in (new, pa.null()):
        return new
    numbers = [pa.types.is_integer(t) or pa.types.is_floating(t) for t in (known, new)]
    if all(pa.types.is_integer(t) for t in (known, new)):
        return pa.int64()
    # Beside numbers, text must be numbers too: it is refused cell by cell if it is not.
    return pa.float64() if any(numbers) and new != pa.null() else known


def _pieces(
    sources: Sequence[Source], spellings: Sequence[Mapping[str, str]], values: Sequence[Constants]
) -> Iterator[Piece]:
    for source, spelling, constants in zip(sources, spellings, values, strict=True):
        for piece in source.pieces():
            yield partial(_read_renamed, piece, source.label, spelling, constants)


def _read_renamed(
    piece: Piece, label: str, spelling: Mapping[str, str], constants: Constants, wanted: Wanted
) -> Cells:
    for name in wanted.names:
        if name not in spelling and name not in constants:
            raise InputError(
                f"{label} lacks the column {name!r}, which another file has. Add it there, or "
                "leave it out with --drop."
            )
    names = {spelling[name]: name for name in wanted.names if name in spelling}
    numbers = frozenset(own for own, name in names.items() if name in wanted.numbers)
    cells = piece(Wanted(tuple(names), numbers, wanted.decimal))
    columns = {
        name: cells.column(own)
        for own, name in names.items()
        if own != name or own not in cells.matrix_positions
    }
    columns |= {name: pa.repeat(value, len(cells)) for name, value in constants.items()}
    return replace(cells, columns=columns)
