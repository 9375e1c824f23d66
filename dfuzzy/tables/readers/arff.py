"""WEKA's ARFF (dense, sparse and relational) and KEEL's dialect of it.

No maintained library reads all of these forms, hence this parser.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dfuzzy.errors import InputError
from dfuzzy.tables.columns.spelling import as_strings, flags, tidy, unescape
from dfuzzy.tables.files import File
from dfuzzy.tables.limits import check_columns, check_dense_size, check_whole_file, read_line
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.readers.source import Cells, Piece, Source, block_rows, fresh_name, ready

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_CELL = re.compile(rf"""\s*+({_QUOTED}|(?!['"])(?:[^,\t ]| (?!%))*+)[ ]*+(,|\t[\s,]*+|$|(?=%))""")
_SPARSE_CELL = re.compile(rf"""\s*+([0-9]{{1,9}})\s++({_QUOTED}|(?!['"])[^,]*+)\s*+(?:,|$)""")
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.*)", re.IGNORECASE)
_WEIGHT = re.compile(r",\s*+\{([^{},\s]++)\}$")
_MISSING = ("?", "<null>", "")
_TYPES = {"numeric": "number", "real": "number", "integer": "number"}
_TYPES |= {"string": "string", "date": "date", "relational": "bag"}

Line = tuple[int, str]
Row = list[str | None]


@dataclass
class Attribute:
    name: str
    kind: str
    values: Row = field(default_factory=list)
    inner: list["Attribute"] = field(default_factory=list)


@dataclass
class Header:
    attributes: list[Attribute] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[Attribute]:
        """The attributes, with a bag's own in its place."""
        return [column for a in self.attributes for column in a.inner or [a]]


class _Malformed(Exception):
    """A fault in one line, whose number the caller adds."""


def read_arff(file: File, options: ReadOptions, expected: Collection[str]) -> Source:
    header, lines = read_sections(file, options.encoding)
    return arff_source(header, lines, file.label, check_values=True)


def read_sections(file: File, encoding: str) -> tuple[Header, list[Line]]:
    lines, size = [], 0
    with file.text(encoding) as text:
        check_whole_file(file.filesystem.size(file.path) or 0, file.label)
        for number, line in enumerate(iter(partial(read_line, text, file.label), ""), start=1):
            size += len(line)
            check_whole_file(size, file.label)
            if (line := line.strip()) and line[0] != "%":
                lines.append((number, line))
    header = Header()
    scopes = [header.attributes]
    for index, (number, line) in enumerate(lines):
        if line.lower().split()[0] == "@data" and header.attributes and len(scopes) == 1:
            check_dense_size(len(lines) - index - 1, len(header.columns), file.label)
            return header, lines[index + 1 :]
        try:
            _declare(line, header, scopes)
        except _Malformed as error:
            raise InputError(f"{file.label}, row {number}: {error}. Correct that line.") from None
        check_columns(len(scopes[-1]), file.label)
    raise InputError(f"{file.label} has no @data section: it is empty or cut short. Copy it again.")


def _declare(line: str, header: Header, scopes: list[list[Attribute]]) -> None:
    keyword, *rest = line.split(maxsplit=1)
    keyword = keyword.lower().removesuffix("s")
    if keyword in ("@input", "@output"):
        names = [tidy(name).strip("'\"") for name in "".join(rest).split(",")]
        (header.inputs if keyword == "@input" else header.outputs).extend(filter(None, names))
    elif keyword == "@end" and len(scopes) > 1 and scopes[-1]:
        scopes.pop()
    elif found := _ATTRIBUTE.fullmatch(line):
        attribute = _attribute(tidy(_unquote(found[1]) or "?"), found[2])
        if attribute.kind == "bag" and any(a.kind == "bag" for a in header.attributes):
            raise _Malformed("only one relational attribute is supported")
        scopes[-1].append(attribute)
        if attribute.kind == "bag":
            scopes.append(attribute.inner)
    elif keyword != "@relation":
        raise _Malformed(f"{line[:40]!r} does not belong here in an ARFF or KEEL header")


def _attribute(name: str, declaration: str) -> Attribute:
    if declaration.startswith("{") and "}" in declaration:
        return Attribute(name, "nominal", _split(declaration[1 : declaration.rindex("}")]))
    word = re.split(r"[\s\[%]", declaration, maxsplit=1)[0].lower()
    if word not in _TYPES:
        raise _Malformed(f"the attribute {name!r} has the unknown type {declaration[:40]!r}")
    return Attribute(name, _TYPES[word])


def _unquote(token: str) -> str | None:
    token = token.strip()
    if token[:1] not in ("'", '"'):
        return None if token in _MISSING else token
    return unescape(token[1:-1])


def _split(line: str) -> Row:
    if "'" not in line and '"' not in line and "\t" not in line:
        return [None if (cell := token.strip()) in _MISSING else cell for token in line.split(",")]
    cells, position = [], 0
    while found := _CELL.match(line, position):
        cells.append(_unquote(found[1]))
        if not found[2]:
            return cells
        position = found.end()
    raise _Malformed(f"a quote is not closed properly at {line[position : position + 30]!r}")


def _split_row(line: str, attributes: Sequence[Attribute], zeros: Row) -> Row:
    if not line.startswith("{"):
        cells = _split(line if "'" in line or '"' in line else line.partition(" %")[0])
        if len(cells) == len(attributes) + 1 and line.endswith(","):
            cells.pop()
        if len(cells) != len(attributes):
            raise _Malformed(f"there are {len(cells)} values for {len(attributes)} attributes")
        return cells
    if not line.endswith("}"):
        raise _Malformed("a sparse row does not end with }")
    cells, position, inside = zeros.copy(), 0, line[1:-1].strip()
    while position < len(inside):
        found = _SPARSE_CELL.match(inside, position)
        if not found or int(found[1]) >= len(cells):
            raise _Malformed(f"{inside[position : position + 30]!r} is no attribute's entry")
        cells[int(found[1])], position = _unquote(found[2]), found.end()
    return cells


def _zeros(attributes: Sequence[Attribute]) -> Row:
    """What a sparse row leaves out: 0, or the first of the declared values."""
    return [a.values[0] if a.values else "0" if a.kind == "number" else None for a in attributes]


def parse_rows(header: Header, lines: Iterable[Line], label: str) -> Iterator[tuple[int, Row]]:
    """Yield each instance's line number, and its cells followed by its weight."""
    attributes, zeros = header.attributes, _zeros(header.attributes)
    at = next((j for j, attribute in enumerate(attributes) if attribute.inner), None)
    inner_zeros = [] if at is None else _zeros(attributes[at].inner)
    for number, line in lines:
        weight = _WEIGHT.search(line[-64:]) if line.endswith("}") else None
        try:
            cells = _split_row(line[: -len(weight[0])] if weight else line, attributes, zeros)
            cells.append(weight[1] if weight else "1")
            if at is None:
                yield number, cells
                continue
            instances = [text.strip() for text in (cells[at] or "").split("\n") if text.strip()]
            if not instances:
                raise _Malformed("the bag has no instances")
            for instance in instances:
                inner = _split_row(instance, attributes[at].inner, inner_zeros)
                yield number, cells[:at] + inner + cells[at + 1 :]
        except _Malformed as error:
            raise InputError(
                f"{label}, row {number}: {error}. Correct that row; if it is the last, the file "
                "may be cut short."
            ) from None


def arff_source(header: Header, lines: list[Line], label: str, check_values: bool) -> Source:
    columns = header.columns
    names = [column.name for column in columns]
    outer = [attribute.name for attribute in header.attributes if not attribute.inner]
    classes = [name for name in outer if name.lower() == "class"]
    targets = header.outputs or classes or outer[-1:]
    roles = {"target": targets[-1]} if targets and targets[-1] in names else {}
    if any(line.endswith("}") and _WEIGHT.search(line[-64:]) for _, line in lines):
        columns = [*columns, Attribute(fresh_name("weight", names), "number")]
        roles["weight"] = columns[-1].name
    line_name, unused = None, [name for name in header.outputs if name in names]
    if len(outer) < len(header.attributes):
        has_id = not header.attributes[0].inner and outer[0] != roles.get("target")
        line_name = None if has_id else fresh_name("bag", names)
        roles["bags"] = line_name or outer[0]
        # WEKA weighs each bag that it builds by its size, which says nothing of its importance.
        unused += [roles.pop("weight")] if "weight" in roles else []
    types = {c.name: pa.float64() if c.kind == "number" else pa.string() for c in columns}
    for column in columns:
        if column.kind == "date":
            types.pop(column.name, None)
    extra = {line_name: pa.int64()} if line_name else {}
    pieces = partial(_pieces, header, columns, lines, label, line_name, check_values)
    all_names = (*(column.name for column in columns), *extra)
    return Source(label, all_names, pieces, types=types | extra, roles=roles, unused=(*unused,))


def _pieces(
    header: Header,
    columns: Sequence[Attribute],
    lines: list[Line],
    label: str,
    line_name: str | None,
    check_values: bool,
) -> Iterator[Piece]:
    step = block_rows(len(columns))
    for start in range(0, len(lines), step):
        numbers, rows = zip(*parse_rows(header, lines[start : start + step], label), strict=True)
        texts = map(as_strings, zip(*rows, strict=True))
        arrays = dict(zip((column.name for column in columns), texts, strict=False))
        if line_name:
            arrays[line_name] = pa.array(numbers)
        cells = Cells(label, np.array(numbers), arrays)
        for column in columns:
            if check_values and column.kind == "nominal":
                _check_declared(cells, column)
        yield ready(cells)


def _check_declared(cells: Cells, column: Attribute) -> None:
    texts = cells.column(column.name)
    unknown = ~flags(pc.is_in(texts, as_strings([*column.values, None])))
    if unknown.any():
        row = int(unknown.argmax())
        problem = f"{texts[row].as_py()!r} is not among the declared values. Correct or declare it."
        raise cells.error(row, column.name, problem)
