"""Delimited text, cut into runs of whole rows that are parsed independently.

Arrow's reader takes a run in which every line is one regular row. Any other run (empty rows,
quoted line breaks, ragged rows, runs of spaces) goes through `csv`, which can name the line.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dfuzzy.errors import InputError
from dfuzzy.tables.columns.spelling import CATEGORY_GAPS, flags
from dfuzzy.tables.files import File
from dfuzzy.tables.limits import MAX_COLUMNS, check_columns, read_line
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.readers.dialect import SEPARATORS, Dialect, find_dialect, split_cells
from dfuzzy.tables.readers.layout import HEAD_ROWS, Layout, Record, find_layout
from dfuzzy.tables.readers.source import Cells, Piece, Source, Wanted

RUN_CHARACTERS = 2**22

_DECODED_AT_ONCE = 2**16  # little enough to stay in the cache
_HEAD_CHARACTERS = 2**20
_CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
_MOST_LINES_IN_A_CELL = 10_000


def read_delimited(file: File, options: ReadOptions, expected: Collection[str]) -> Source:
    with file.text(options.encoding) as text:
        lines = _head_lines(text, options.skip_rows or 0, file.label)
    if lines and "\0" in lines[0]:
        raise file.encoding_error(options.encoding)
    skip, separator = options.skip_rows or 0, options.separator
    if lines and (told := re.fullmatch(r'"?sep=([ -~\t])"?\n', lines[0])):
        lines, skip, separator = lines[1:], skip + 1, separator or told[1]
    dialect = find_dialect(lines, separator)
    lines = _split_lines(dialect.standard("".join(lines).encode()))
    records = list(_records(lines, dialect.separator, skip + 1, file.label, is_whole=False))
    is_from_r = all(line.startswith('"') for line in lines[:2])
    layout = find_layout(records, options, expected, file.label, is_from_r)
    pieces = partial(_runs, file, options.encoding, _Parser(file.label, dialect, layout))
    source = layout.source(file.label, pieces)
    return replace(source, separator=dialect.separator, has_bare_na=dialect.bare_na)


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
            n_marks = max(map(line.count, SEPARATORS[:-1])) or len(line.split(None, MAX_COLUMNS))
            check_columns(n_marks, label)
    return lines


def _split_lines(run: bytes) -> list[str]:
    return io.StringIO(run.decode(), newline="\n").readlines()


def _records(
    lines: Sequence[str], separator: str, first_line: int, label: str, is_whole: bool = True
) -> Iterator[Record]:
    """The rows that are not empty. Unless `is_whole`, the last may be cut inside its quotes."""
    reader, done = split_cells(lines, separator), 0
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
    list(split_cells(lines, separator, strict=True))


def _runs(file: File, encoding: str, parser: "_Parser") -> Iterator[Piece]:
    with file.text(encoding) as text:
        _skip_lines(text, parser.layout.skip, file.label)
        # Each column costs a little in each run, so a wide table gets longer runs.
        size = RUN_CHARACTERS * min(1 + len(parser.layout.names) // 1024, 8)
        line, run = parser.layout.skip + 1, _read_run(text, size, b"", file.label)
        while run:
            end = _end_of_rows(run)
            following = _read_run(text, size, run[end:], file.label)
            n_lines = _count(run, b"\n") - run.count(b"\n", end)
            yield partial(parser.parse, run[:end], line, n_lines, not following.strip())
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


@dataclass(frozen=True)
class _Parser:
    label: str
    dialect: Dialect
    layout: Layout

    def parse(self, run: bytes, line: int, n_lines: int, is_last: bool, wanted: Wanted) -> Cells:
        run, separator = self.dialect.standard(run), self.dialect.separator
        if is_last:
            self._check_last_cell(run, line + n_lines)
            run = run.rstrip(b"\n") + b"\n"
            n_lines = run.count(b"\n")
        last = run[run.rfind(b"\n", 0, len(run) - 1) + 1 :]
        if separator != " " and not _pads_quotes(run, separator) and last.count(b'"') % 2 == 0:
            for numbers in dict.fromkeys([wanted.numbers, frozenset[str]()]):
                table = self._parse_regular(run, wanted._replace(numbers=numbers))
                if table is not None and table.num_rows == n_lines:
                    if is_last:
                        ending = _records(
                            [last.decode()], separator, line + n_lines - 1, self.label
                        )
                        self.layout.check_ending(list(ending), self.label)
                    columns = dict(zip(wanted.names, table.columns, strict=False))
                    return Cells(self.label, range(line, line + n_lines), columns, is_text=True)
        records = list(_records(_split_lines(run), separator, line, self.label))
        if is_last:
            self.layout.check_ending(records, self.label)
        return self.layout.cells(records, self.label, wanted)

    def _check_last_cell(self, run: bytes, line: int) -> None:
        """A file that was cut inside its last cell ends in the first letters of a common value."""
        ending = run[max(run.rfind(self.dialect.separator.encode()), 0) :]
        if b"\n" in ending or not re.search(rb"[A-Za-z]", ending) or ending + b"\n" in run:
            return
        longer = Counter(re.findall(re.escape(ending) + rb"[\w .-]+\n", run)).most_common(1)
        if longer and longer[0][1] >= 5:
            raise InputError(
                f"{self.label}, row {line}: the file ends in {ending[1:].decode()!r}, which "
                "looks cut short. Copy it again, or end that row with a line break if it is whole."
            )

    def _parse_regular(self, run: bytes, wanted: Wanted) -> pa.Table | None:
        layout, separator = self.layout, self.dialect.separator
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
                pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in run),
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
        empty_row = rb'\n[ \t"%b]*\n' % re.escape(separator.encode())
        if is_empty.any() and re.search(empty_row, b"\n" + run):
            return None
        return table if all(_blanks(table[j]).all() for j in spare) else None


def _pads_quotes(run: bytes, separator: str) -> bool:
    """Arrow would take the quotes in `a, "b"` for a part of the cell."""
    if b'"' not in run:
        return False
    starts = (separator, " ", "\n")
    return run.startswith(b" ") or (b' "' in run and any(f'{s} "'.encode() in run for s in starts))


def _blanks(column: pa.ChunkedArray) -> np.ndarray:
    cells = column.combine_chunks()
    if cells.type != _CODED_TEXT:
        return flags(cells.is_null())
    return flags(pc.equal(pc.utf8_trim_whitespace(cells.dictionary), ""))[cells.indices.to_numpy()]
