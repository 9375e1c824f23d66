"""Delimited text, cut into runs of whole rows that are parsed independently.

Arrow's reader takes a run in which every line is one regular row. Any other run (empty rows,
quoted line breaks, ragged rows, runs of spaces) goes through `csv`, which can name the line.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dfuzzy.errors import InputError
from dfuzzy.tables.columns.spelling import CATEGORY_GAPS, as_strings, flags
from dfuzzy.tables.files import File
from dfuzzy.tables.limits import MAX_COLUMNS, MAX_LINE_CHARACTERS, check_columns, long_line_error
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.readers.layout import (
    HEAD_ROWS,
    Layout,
    Record,
    check_last_row,
    find_layout,
    is_value,
)
from dfuzzy.tables.readers.quoting import Quoting, has_single_quotes, with_double_quotes
from dfuzzy.tables.readers.source import Cells, Piece, Source, Wanted

RUN_CHARACTERS = 2**22

_DECODED_AT_ONCE = 2**16  # little enough to stay in the cache
_HEAD_CHARACTERS = 2**20
_SEPARATORS = (",", "\t", ";", "|", " ")
_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
_LINES_TO_JUDGE = 100
_MOST_LINES_IN_A_CELL = 10_000


def read_delimited(file: File, options: ReadOptions, expected: Collection[str]) -> Source:
    with file.text(options.encoding) as text:
        lines = _head_lines(text, options.skip_rows or 0, file.label)
    if lines and "\0" in lines[0]:
        raise file.encoding_error(options.encoding)
    skip, separator = options.skip_rows or 0, options.separator
    if lines and (told := re.fullmatch(r'"?sep=([ -~\t])"?\n', lines[0])):
        lines, skip, separator = lines[1:], skip + 1, separator or told[1]
    single = separator in (None, ",") and has_single_quotes(lines)
    separator = separator or _find_separator([*map(with_double_quotes, lines)] if single else lines)
    single = single and separator == ","
    has_labels = (options.target, options.bags, options.group) != (None, None, None)
    quoting = Quoting.of(lines, separator, single, has_labels)
    lines = _split_lines(quoting.standard("".join(lines).encode()))
    records = list(_records(lines, separator, skip + 1, file.label, is_whole=False))
    is_from_r = all(line.startswith('"') for line in lines[:2])
    layout = find_layout(records, options, expected, file.label, is_from_r)
    dialect = _Dialect(file.label, separator, layout, quoting)
    pieces = partial(_runs, file, options.encoding, dialect)
    return Source(
        file.label,
        layout.names,
        pieces,
        named=layout.named,
        unused=layout.unused,
        notes=layout.notes,
        separator=separator,
    )


def read_line(text: IO[str], label: str) -> str:
    line = text.readline(MAX_LINE_CHARACTERS + 1)
    if len(line) > MAX_LINE_CHARACTERS:
        raise long_line_error(label)
    return line


def _skip_lines(text: IO[str], n_lines: int, label: str) -> None:
    for _ in range(n_lines):
        if not read_line(text, label):
            return


def _head_lines(text: IO[str], skip: int, label: str) -> list[str]:
    _skip_lines(text, skip, label)
    lines: list[str] = []
    size = 0
    while len(lines) < HEAD_ROWS and (size < _HEAD_CHARACTERS or len(lines) < 4):
        if not (line := read_line(text, label)):
            break
        lines.append(line)
        size += len(line)
        if len(line) > _HEAD_CHARACTERS // 8:
            n_marks = max(map(line.count, _SEPARATORS[:-1])) or len(line.split(None, MAX_COLUMNS))
            check_columns(n_marks, label)
    return lines


def _split_lines(run: bytes) -> list[str]:
    return io.StringIO(run.decode(), newline="\n").readlines()


def _reader(lines: Sequence[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(lines: Sequence[str]) -> str:
    """The one between quoted names, or else the one that gives equal rows and numbers."""
    if lines and (between := re.match(r'"[^"]*"([,\t;| ]) *"', lines[0])):
        return between[1]
    scores, lines = {}, [line for line in lines if not line.startswith("# ")] or lines
    for separator in _SEPARATORS:
        try:
            rows = list(islice(filter(None, _reader(lines, separator)), _LINES_TO_JUDGE))
        except csv.Error:
            continue
        widths = Counter(map(len, reversed(rows))).most_common(1)
        if not widths or widths[0][0] == 1:
            continue
        is_header_short = len(rows) > 2 and len(rows[0]) == widths[0][0] - 1 > 1
        regular = (widths[0][1] + is_header_short) / len(rows)
        cells = [cell for row in rows for cell in row[:50]]
        clean = sum(is_value(cell) and cell[-1] != "," for cell in cells) / len(cells)
        if separator != " " or regular == 1 or (regular > 0.8 and clean > 0):
            scores[separator] = regular + clean + {",": 0, " ": -0.5}.get(separator, 0.01)
    if scores:
        return max(scores, key=scores.__getitem__)
    return "\t" if "," in "".join(lines) and not any('"' in line for line in lines) else ","


def _records(
    lines: Sequence[str], separator: str, first_line: int, label: str, is_whole: bool = True
) -> Iterator[Record]:
    """The rows that are not empty. Unless `is_whole`, the last may be cut inside its quotes."""
    reader, done = _reader(lines, separator), 0
    try:
        for cells in reader:
            end = reader.line_num  # type: ignore[attr-defined]
            # A quote that never closes would swallow the rows after it.
            if is_whole and (end > done + 1 or end == len(lines)):
                _check_quotes(lines[done:end], separator)
            if any(map(str.strip, cells)):
                yield Record(first_line + done, first_line + end - 1, cells)
            done = end
    except csv.Error as error:
        raise InputError(
            f"{label}, row {first_line + done}: a quote is not closed, or a cell is too long "
            f"({error}). Correct that row; the file may be cut short."
        ) from None


def _check_quotes(lines: Sequence[str], separator: str) -> None:
    padding = re.compile(rf'" +(?=[{re.escape(separator)}\n]|$)')
    lines = lines if separator == " " else [padding.sub('"', line) for line in lines]
    list(_reader(lines, separator, strict=True))


@dataclass(frozen=True)
class _Dialect:
    label: str
    separator: str
    layout: Layout
    quoting: Quoting


def _runs(file: File, encoding: str, dialect: _Dialect) -> Iterator[Piece]:
    with file.text(encoding) as text:
        _skip_lines(text, dialect.layout.skip, file.label)
        # Each column costs a little in each run, so a wide table gets longer runs.
        size = RUN_CHARACTERS * min(1 + len(dialect.layout.names) // 1024, 8)
        line, run = dialect.layout.skip + 1, _read_run(text, size, b"", file.label)
        while run:
            end = _end_of_rows(run)
            following = _read_run(text, size, run[end:], file.label)
            n_lines = _count(run, b"\n") - run.count(b"\n", end)
            yield partial(_parse, run[:end], line, n_lines, not following.strip(), dialect)
            line, run = line + n_lines, following


def _read_run(text: IO[str], size: int, left_over: bytes, label: str) -> bytes:
    step = min(size, _DECODED_AT_ONCE)
    parts = [text.read(step).encode() for _ in range(size // step)]
    return b"".join([left_over, *parts, read_line(text, label).encode()])


def _count(run: bytes, character: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(run, np.uint8) == ord(character)))


def _end_of_rows(run: bytes) -> int:
    """Leave a row that is still inside its quotes for the next run."""
    if b'"' not in run or _count(run, b'"') % 2 == 0:
        return len(run)
    end, n_quotes = len(run), 0
    for _ in range(_MOST_LINES_IN_A_CELL):
        start = run.rfind(b"\n", 0, end - 1) + 1
        n_quotes += run.count(b'"', start, end)
        if not start:
            break
        if n_quotes % 2:
            return start
        end = start
    return len(run)


def _parse(
    run: bytes, line: int, n_lines: int, is_last: bool, dialect: _Dialect, wanted: Wanted
) -> Cells:
    run = dialect.quoting.standard(run)
    if is_last:
        _check_last_cell(run, line + n_lines, dialect)
        run = run.rstrip(b"\n") + b"\n"
        n_lines = run.count(b"\n")
    last = run[run.rfind(b"\n", 0, len(run) - 1) + 1 :]
    has_padded_quotes = b'"' in run and _pads_quotes(run, dialect.separator)
    if dialect.separator != " " and not has_padded_quotes and last.count(b'"') % 2 == 0:
        for numbers in dict.fromkeys([wanted.numbers, frozenset[str]()]):
            table = _parse_regular(run, dialect, wanted._replace(numbers=numbers))
            if table is not None and table.num_rows == n_lines:
                if is_last:
                    for record in _records([last.decode()], dialect.separator, 1, dialect.label):
                        check_last_row(_named(record, dialect), line + n_lines - 1, dialect.label)
                columns = dict(zip(wanted.names, table.columns, strict=False))
                return Cells(dialect.label, range(line, line + n_lines), columns, is_text=True)
    return _parse_irregular(run, line, is_last, dialect, wanted)


def _check_last_cell(run: bytes, line: int, dialect: _Dialect) -> None:
    """A file that was cut inside its last cell ends in the first letters of a common value."""
    separator = dialect.separator.encode()
    ending = run[max(run.rfind(separator), 0) :]
    if b"\n" in ending or not re.search(rb"[A-Za-z]", ending) or ending + b"\n" in run:
        return
    longer = Counter(re.findall(re.escape(ending) + rb"[\w .-]+\n", run)).most_common(1)
    if longer and longer[0][1] >= 5:
        raise InputError(
            f"{dialect.label}, row {line}: the file ends in {ending[1:].decode()!r}, which looks "
            "cut short. Copy it again, or end that row with a line break if it is whole."
        )


def _pads_quotes(run: bytes, separator: str) -> bool:
    """Arrow would take the quotes in `a, "b"` for a part of the cell."""
    starts = (separator, " ", "\n")
    return run.startswith(b" ") or (b' "' in run and any(f'{s} "'.encode() in run for s in starts))


def _named(record: Record, dialect: _Dialect) -> list[str]:
    return record.cells[: len(dialect.layout.names)]


def _parse_regular(run: bytes, dialect: _Dialect, wanted: Wanted) -> pa.Table | None:
    layout = dialect.layout
    key = {name: str(j) for j, name in enumerate(layout.names)}
    spare = [str(j) for j in range(len(layout.names), layout.n_fields)]
    types = {key[n]: pa.float64() if n in wanted.numbers else _CODED_TEXT for n in wanted.names}
    types |= dict.fromkeys(spare, _CODED_TEXT)
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(run),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(run) + 1, column_names=[*key.values(), *spare]
            ),
            pyarrow.csv.ParseOptions(delimiter=dialect.separator, newlines_in_values=b'"' in run),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                include_columns=list(types),
                null_values=sorted(CATEGORY_GAPS),
                decimal_point=wanted.decimal,
            ),
        )
    except pa.ArrowInvalid:
        return None
    is_empty = np.ones(table.num_rows, bool)
    for column in sorted(table.columns, key=lambda column: column.type == _CODED_TEXT):
        if is_empty.any():
            is_empty &= _blanks(column)
    empty_row = rb'\n[ \t"%b]*\n' % re.escape(dialect.separator.encode())
    if is_empty.any() and re.search(empty_row, b"\n" + run):
        return None
    return table if all(_blanks(table[j]).all() for j in spare) else None


def _blanks(column: pa.ChunkedArray) -> np.ndarray:
    cells = column.combine_chunks()
    if cells.type != _CODED_TEXT:
        return flags(cells.is_null())
    return flags(pc.equal(pc.utf8_trim_whitespace(cells.dictionary), ""))[cells.indices.to_numpy()]


def _parse_irregular(
    run: bytes, line: int, is_last: bool, dialect: _Dialect, wanted: Wanted
) -> Cells:
    records = list(_records(_split_lines(run), dialect.separator, line, dialect.label))
    if is_last and records:
        check_last_row(_named(records[-1], dialect), records[-1].line, dialect.label)
    return as_cells(records, dialect.layout, wanted, dialect.label)


def as_cells(records: Sequence[Record], layout: Layout, wanted: Wanted, label: str) -> Cells:
    """Turn rows of text into columns, and refuse a ragged row."""
    width = len(layout.names)
    for line, _, cells in records:
        if len(cells) != width and (len(cells) < width or any(map(str.strip, cells[width:]))):
            raise InputError(
                f"{label}, row {line}: there are {len(cells)} cells where the table has {width} "
                f"columns (the row begins {cells[0][:30]!r}). Correct or delete that row; if it "
                "is the last, the file may be cut short."
            )
    position = {name: j for j, name in enumerate(layout.names)}
    columns = list(zip(*(record.cells for record in records), strict=False)) or [()] * width
    chosen = {name: as_strings(columns[position[name]]) for name in wanted.names}
    return Cells(label, np.array([record.line for record in records]), chosen, is_text=True)
