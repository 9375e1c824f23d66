"""KEEL's conventions: bags named by the first attribute, and ready-made partitions as folds."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby

from dfuzzy.errors import InputError
from dfuzzy.tables.files import File
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.readers.arff import Header, Line, arff_source, parse_rows, read_sections
from dfuzzy.tables.readers.folders import join_sources
from dfuzzy.tables.readers.source import Source, fresh_name

_PARTITION = re.compile(r"(?P<scheme>.*?)(?P<fold>[0-9]+)(?P<part>tra|tst)\.dat", re.IGNORECASE)
_BAG_NAME = re.compile(r"(^|[\W_])(id|name)$|bag|molecule", re.IGNORECASE)


def read_keel(file: File, options: ReadOptions, expected: Collection[str]) -> Source:
    return _keel_source(*read_sections(file, options.encoding), file.label)


def _keel_source(header: Header, lines: list[Line], label: str) -> Source:
    # KEEL's own files do not always declare their nominal values as the rows spell them.
    source = arff_source(header, lines, label, check_values=False)
    # They may also leave a type after a name in @inputs.
    inputs = {form for name in header.inputs for form in (name, name.rpartition(" ")[0])}
    if inputs:
        source = replace(source, unused=tuple(n for n in source.names if n not in inputs))
    if "bags" not in source.roles and _holds_bags(header, lines, source):
        source = replace(source, roles={**source.roles, "bags": source.names[0]})
    return source


def _holds_bags(header: Header, lines: list[Line], source: Source) -> bool:
    """The format has no mark for bags: they are runs of rows with one id and one label."""
    first = header.attributes[0]
    if first.kind == "number" or not _BAG_NAME.search(first.name) or "target" not in source.roles:
        return False
    target = source.names.index(source.roles["target"])
    pairs = [(row[0], row[target]) for _, row in parse_rows(header, lines, source.label)]
    runs = [bag for (bag, _), _ in groupby(pairs)]
    return target > 0 and len(set(runs)) == len(runs) < len(pairs)


def are_partitions(files: Sequence[File]) -> bool:
    parts = [_PARTITION.match(file.name) for file in files]
    return {found["part"].lower() for found in parts if found} == {"tra", "tst"}


def read_partitions(files: Sequence[File], label: str, options: ReadOptions) -> Source:
    """The test files hold each row once; a further column says which one it came from."""
    found = [(match, file) for file in files if (match := _PARTITION.match(file.name))]
    schemes = sorted({match["scheme"] for match, _ in found})
    if len(schemes) > 1:
        raise InputError(
            f"{label} holds several sets of partitions. Choose one with a pattern such as "
            f"'{schemes[0]}*.dat'."
        )
    parts = {(int(m["fold"]), m["part"].lower()): file for m, file in found}
    folds = sorted({fold for fold, _ in parts})
    for fold in folds:
        if (fold, "tra") not in parts or (fold, "tst") not in parts:
            raise InputError(f"{label}: partition {fold} lacks its tra or its tst file. Add it.")
    tests = [read_sections(parts[fold, "tst"], options.encoding) for fold in folds]
    everything = _tally([line for _, lines in tests for line in lines])
    for fold, (_, lines) in zip(folds, tests, strict=True):
        training = parts[fold, "tra"]
        if _tally(read_sections(training, options.encoding)[1] + lines) != everything:
            raise InputError(
                f"{training.label} is not the rows of the other test files, so these partitions "
                "are not folds. Add the missing ones, or train on a tra file and evaluate on its "
                "tst file."
            )
    labels = [parts[fold, "tst"].label for fold in folds]
    sources = [_keel_source(*test, name) for test, name in zip(tests, labels, strict=True)]
    name = fresh_name("fold", sources[0].names)
    joined = join_sources(sources, label, [{name: index} for index in range(len(folds))])
    note = f"The {len(folds)} test partitions were joined, and serve as folds."
    return replace(joined, roles={**joined.roles, "fold": name}, n_folds=len(folds), notes=(note,))


def _tally(lines: list[Line]) -> Counter[str]:
    return Counter(line.replace(" ", "") for _, line in lines)
