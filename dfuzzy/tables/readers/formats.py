"""One way into every format: `open_source` turns a path into named columns."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace

from dfuzzy.blocks import map_in_threads
from dfuzzy.errors import InputError
from dfuzzy.tables.columns.spelling import fold
from dfuzzy.tables.files import File, find_files
from dfuzzy.tables.options import FORMATS, ReadOptions
from dfuzzy.tables.readers.arff import read_arff
from dfuzzy.tables.readers.arrays import read_npy
from dfuzzy.tables.readers.delimited import read_delimited
from dfuzzy.tables.readers.excel import read_excel
from dfuzzy.tables.readers.folders import join_sources, partition_values
from dfuzzy.tables.readers.keel import are_partitions, read_keel, read_partitions
from dfuzzy.tables.readers.matlab import read_matlab
from dfuzzy.tables.readers.parquet import read_parquet
from dfuzzy.tables.readers.source import Source
from dfuzzy.tables.readers.stores import read_store_or_zarr
from dfuzzy.tables.readers.svmlight import read_svmlight

_READERS: dict[str, Callable[[File, ReadOptions, Collection[str]], Source]] = {
    "text": read_delimited,
    "parquet": read_parquet,
    "zarr": read_store_or_zarr,
    "npy": read_npy,
    "excel": read_excel,
    "arff": read_arff,
    "keel": read_keel,
    "matlab": read_matlab,
}
_EXTENSIONS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv"], "text"),
    **dict.fromkeys([".parquet", ".pq", ".parq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], "excel"),
    **dict.fromkeys([".svm", ".svmlight", ".libsvm"], "svmlight"),
    ".zarr": "zarr",
    ".npy": "npy",
    ".arff": "arff",
    ".mat": "matlab",
}
# Several formats use these, so the first lines decide.
_SHARED_EXTENSIONS = {"", ".dat", ".data", ".txt", ".scale"}
_SHARED_EXTENSIONS |= {".train", ".test", ".trn", ".tst", ".t"}
_SVMLIGHT_LINE = re.compile(r"[+-]?[0-9.]+([ \t]+(qid|[0-9]+):[0-9eE.+-]+)+\s*(#.*)?")
_NOTES = re.compile(r"(readme|licen[cs]e|index$)", re.IGNORECASE)


def open_source(root: File, options: ReadOptions, expected: Collection[str]) -> Source:
    """`expected` are folded names of columns that the caller will ask for."""
    found = find_files(root)
    files = found if found == [root] else _data_files(found, options)
    formats = {options.format or _format_of(file, options.encoding) for file in files}
    if len(formats) > 1:
        raise InputError(
            f"{root.label} holds files of several formats ({', '.join(sorted(formats))}). "
            f"Choose some with a pattern such as '*{files[0].extension}'."
        )
    source = _read_files(files, formats.pop(), root, options, expected)
    if skipped := sorted(file.name for file in set(found).difference(files)):
        note = f"Skipped as not data: {', '.join(skipped[:5])}{' ...' * (len(skipped) > 5)}."
        source = replace(source, notes=(*source.notes, note))
    return source


def _read_files(
    files: list[File], kind: str, root: File, options: ReadOptions, expected: Collection[str]
) -> Source:
    if kind == "svmlight":
        return read_svmlight(files, root.label, options.encoding, expected)
    if kind == "keel" and are_partitions(files):
        return read_partitions(files, root.label, options)
    read = _READERS[kind]
    first = read(files[0], options, expected)
    if files == [root]:
        return first
    if len(files) > 1 and kind in ("matlab", "arff") and first.roles.get("bags") == "bag":
        raise InputError(f"The files in {root.label} number their bags alike. Give one of them.")
    expected = {*expected, *map(fold, first.names if first.named else ())}
    others = map_in_threads(lambda file: read(file, options, expected), files[1:])
    return join_sources([first, *others], root.label, partition_values(files, root))


def _data_files(files: list[File], options: ReadOptions) -> list[File]:
    files = [file for file in files if not _NOTES.match(file.name)] or files
    known = [file for file in files if file.extension in {*_EXTENSIONS, *_SHARED_EXTENSIONS}]
    of_format = [file for file in known if _EXTENSIONS.get(file.extension) == options.format]
    return (of_format if options.format else known) or files


def _format_of(file: File, encoding: str) -> str:
    if not file.filesystem.isfile(file.path):
        return "zarr"
    if file.extension in _EXTENSIONS:
        return _EXTENSIONS[file.extension]
    if file.extension in (".tif", ".tiff", ".png", ".jpg", ".jpeg"):
        raise InputError(f"{file.label} is an image, not a table. Use dfuzzy.segment in Python.")
    if file.extension not in _SHARED_EXTENSIONS:
        raise InputError(
            f"{file.label}: the extension {file.extension!r} is not known. Name the format with "
            f"--format ({', '.join(FORMATS)}), or save the table as CSV or Parquet."
        )
    with file.opened("data") as stream:
        if stream.read(4) == b"PAR1":
            return "parquet"
    with file.text(encoding) as text:
        lines = [line.strip() for line in text.read(2**16).split("\n")]
    lines = [line for line in lines if line and line[0] not in "%#"]
    if lines and lines[0].lower().startswith(("@relation", "@attribute")):
        return "keel" if file.extension == ".dat" else "arff"
    filled = [line for line in lines if ":" in line][:1]
    is_sparse = filled and _SVMLIGHT_LINE.fullmatch(" ".join(filled[0].split()[:20]))
    return "svmlight" if is_sparse else "text"
