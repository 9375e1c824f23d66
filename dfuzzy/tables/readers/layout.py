"""Where a table begins among the first rows of a text file or sheet, and if it has a header."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfuzzy.errors import InputError
from dfuzzy.tables.columns.spelling import NUMBER_GAPS, as_strings, fold, tidy
from dfuzzy.tables.limits import check_columns
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.readers.source import Cells, Piece, Source, Wanted, fresh_name, numbered

HEAD_ROWS = 1000

_VALUE = re.compile(r"[+\-−]?[.,]?\d[\d.,:/\-+ '\xa0eETZ]*|[+-]?(?i:inf|infinity)")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe|gesamt", re.IGNORECASE)
_ID_NAME = re.compile(r"(^|[\W_])(id|name|no|nr|index|row)$", re.IGNORECASE)
_FRACTION = re.compile(r"-?\d*[.,]\d+")
_COLUMNS_TO_JUDGE = 200


class Record(NamedTuple):
    """A row that is not empty, from its first line to its last, counting from 1."""

    line: int
    last_line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    """`skip` lines precede the data. Rows have `n_fields` cells, of which the last may be blank."""

    names: tuple[str, ...]
    named: bool
    skip: int
    n_fields: int
    unused: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def source(self, label: str, pieces: Callable[[], Iterable[Piece]]) -> Source:
        return Source(
            label, self.names, pieces, named=self.named, unused=self.unused, notes=self.notes
        )

    def cells(self, records: Sequence[Record], label: str, wanted: Wanted) -> Cells:
        """Turn rows of text into columns, and refuse a ragged row."""
        width = len(self.names)
        for line, _, cells in records:
            if len(cells) != width and (len(cells) < width or any(map(str.strip, cells[width:]))):
                raise InputError(
                    f"{label}, row {line}: there are {len(cells)} cells where the table has "
                    f"{width} columns (the row begins {cells[0][:30]!r}). Correct or delete that "
                    "row; if it is the last, the file may be cut short."
                )
        texts = zip(*(record.cells for record in records), strict=False)
        columns = dict(zip(self.names, texts, strict=False))
        chosen = {name: as_strings(columns.get(name, ())) for name in wanted.names}
        return Cells(label, np.array([record.line for record in records]), chosen, is_text=True)

    def check_ending(self, records: Sequence[Record], label: str) -> None:
        for line, _, cells in records[-1:]:
            first, *others = [c.strip() for c in cells[: len(self.names)] if c.strip()] or [""]
            has_blanks = len(others) + 1 < min(len(cells), len(self.names))
            if has_blanks and _TOTAL.fullmatch(first) and all(map(is_value, others)):
                raise InputError(f"{label}, row {line}: this is a row of totals. Delete it.")


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, and so not like a name."""
    return bool(_VALUE.fullmatch(cell.strip()))


def find_layout(
    records: Sequence[Record],
    options: ReadOptions,
    expected: Collection[str],
    label: str,
    is_from_r: bool = False,
) -> Layout:
    """`expected` are folded names that a header would hold. R quotes its header and row names."""
    if not records:
        raise InputError(f"{label} is empty. Export or copy it again.")
    n_fields = Counter(len(record.cells) for record in reversed(records)).most_common(1)[0][0]
    check_columns(n_fields, label)
    records = [_join_comment_mark(record, n_fields) for record in records]
    if options.header is not False and _has_row_names(records, n_fields, expected, is_from_r):
        names, unused = _name_columns(["", *records[0].cells], [r.cells for r in records[1:]])
        note = "The header is one name short, so the first column was taken for row names."
        return Layout(names, True, records[0].last_line, n_fields, unused, (note,))
    start = 0 if options.skip_rows is not None else _count_titles(records, n_fields)
    titles, (first, *body) = records[:start], records[start:]
    rows = [record.cells for record in body]
    named = options.header
    if named is None:
        named = _is_header(first, rows, expected, label)
    if not named and titles and all(_is_row_with_gaps(title, n_fields) for title in titles):
        titles, first = [], titles[0]
    if not named and not all(title.cells[0].startswith(("#", "%")) for title in titles):
        raise InputError(
            f"{label}: row {titles[-1].line} has other columns than row {first.line}, which is no "
            f"header. If the table begins at row {first.line}, give --skip-rows {first.line - 1}. "
            "Otherwise correct the row, or give --separator or --skip-rows 0."
        )
    notes = (f"Rows above row {first.line} were skipped as a title.",) if titles else ()
    widths = [_filled_width(cells) for cells in rows if len(cells) == len(first.cells)]
    width = max([_filled_width(first.cells), *widths])
    if not named:
        return Layout(numbered(width), False, first.line - 1, n_fields, (), notes)
    names, unused = _name_columns(first.cells[:width], rows)
    return Layout(names, True, first.last_line, max(n_fields, width), unused, notes)


def _has_row_names(
    records: Sequence[Record], n_fields: int, expected: Collection[str], is_from_r: bool
) -> bool:
    """R's write.table gives the column of row names no place in the header.

    Without R's quotes, the short row could also be a title, or a header that lacks its last name.
    """
    header, *rows = (record.cells for record in records)
    if not rows or len(header) != n_fields - 1 or n_fields < 3 or _is_comment(records[0]):
        return False
    first = [cell.strip() for cell in rows[0]]
    votes = {_vote(first, rows[1:], j) for j in _columns_to_judge(len(first))}
    is_title = "name" in votes or any(fold(c) in expected and not is_value(c) for c in first)
    if is_title or not _holds_ids(rows, 0) or not any(cells[-1].strip() for cells in rows):
        return False
    if is_from_r and first[0].isdigit():
        return True
    names_the_ids = _ID_NAME.search(header[0].strip()) and not _holds_ids(rows, 1)
    is_data_below = "value" in votes or ("repeated" in votes and "new" not in votes)
    return is_data_below and not names_the_ids and not any(map(_is_value_or_gap, header))


def _holds_ids(rows: Sequence[list[str]], j: int) -> bool:
    ids = {cells[j].strip() for cells in rows if j < len(cells)}
    return len(ids) == len(rows) and not any(map(_FRACTION.fullmatch, ids))


def _is_row_with_gaps(record: Record, n_fields: int) -> bool:
    return len(record.cells) == n_fields and _filled_width(record.cells) > 1


def _is_comment(record: Record) -> bool:
    return record.cells[0].startswith(("# ", "% ")) or (
        record.cells[0] in ("#", "%") and len(record.cells) == 1
    )


def _join_comment_mark(record: Record, n_fields: int) -> Record:
    """NumPy writes "# " before a header, which among spaces would be a cell of its own."""
    if record.cells[0] != "#" or len(record.cells) in (1, n_fields):
        return record
    return record._replace(cells=[f"# {record.cells[1]}", *record.cells[2:]])


def _filled_width(cells: Sequence[str]) -> int:
    return next((j + 1 for j in reversed(range(len(cells))) if cells[j].strip()), 0)


def _count_titles(records: Sequence[Record], n_fields: int) -> int:
    """A title has few cells. A spreadsheet pads it with blanks to the table's width."""
    filled = [sum(bool(cell.strip()) for cell in record.cells) for record in records]
    usual = sorted(filled)[len(filled) // 2]
    for index, record in enumerate(records):
        is_last_comment = index + 1 == len(records) or not _is_comment(records[index + 1])
        if _is_comment(record) and not (is_last_comment and len(record.cells) == n_fields):
            continue
        is_wide = len(record.cells) >= min(n_fields, usual) or 4 * filled[index] > 3 * n_fields
        is_index_header = n_fields == 2 and not record.cells[0].strip()
        is_data = len(record.cells) == n_fields and all(map(_is_value_or_gap, record.cells))
        if is_wide and (2 * filled[index] > usual or is_index_header or is_data):
            return index
    return 0


def _is_value_or_gap(cell: str) -> bool:
    return is_value(cell) or cell.strip().lower() in NUMBER_GAPS


def _is_header(
    first: Record, rows: Sequence[list[str]], expected: Collection[str], label: str
) -> bool:
    cells = [cell.strip() for cell in first.cells]
    if any(fold(cell) in expected and not is_value(cell) for cell in cells):
        return True
    if not rows:
        return not any(map(is_value, cells))
    votes = Counter(_vote(cells, rows, j) for j in _columns_to_judge(len(cells)))
    if _counts_columns(cells) and (votes["new"] or votes["name"] or _is_no_chance(cells, rows[0])):
        return True
    if votes["name"] and (votes["name"] >= votes["value"] or votes["new"] > votes["repeated"]):
        return True
    if not votes["name"] and not votes["value"]:
        return votes["repeated"] == 0 or votes["new"] > votes["repeated"]
    if not votes["name"] and (votes["repeated"] or not votes["new"]):
        return False
    raise InputError(
        f"{label}: row {first.line} could be column names or data. Give --header or --no-header."
    )


def _columns_to_judge(n_columns: int) -> list[int]:
    edge = _COLUMNS_TO_JUDGE // 2
    return [j for j in range(n_columns) if j < edge or j >= n_columns - edge]


def _vote(cells: Sequence[str], rows: Sequence[list[str]], j: int) -> str:
    """What the first cell of a column is, beside those below it."""
    below = Counter(row[j].strip() for row in rows if j < len(row))
    below = Counter({text: n for text, n in below.items() if text.lower() not in NUMBER_GAPS})
    if not below or cells[j].lower() in NUMBER_GAPS:
        return "unknown"
    if 2 * sum(n for text, n in below.items() if is_value(text)) > below.total():
        return "value" if is_value(cells[j]) else "name"
    if cells[j] in below:
        return "repeated"
    return "new" if min(below.values()) > 1 and below.total() >= 10 * len(below) else "unknown"


def _counts_columns(cells: Sequence[str]) -> bool:
    """Whether the row reads 0, 1, 2, ..., as pandas names the columns of an array."""
    numbers = [cell for cell in cells if is_value(cell)]
    return len(numbers) > 1 and numbers == [str(j) for j in range(len(numbers))]


def _is_no_chance(cells: Sequence[str], following: Sequence[str]) -> bool:
    """Data may begin with 0, 1 too, but hardly with a long count, above fractions, or an index."""
    if not cells[0] and following[0].strip() == "0":
        return True
    below = [cell for name, cell in zip(cells, following, strict=False) if is_value(name)]
    return len(below) > 4 or not any(cell.strip().isdigit() for cell in below)


def _name_columns(
    header: Sequence[str], rows: Sequence[list[str]]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A column without a name is unused if it is empty, or leads the row as an index does."""
    names = [tidy(cell) for cell in header]
    names[0] = re.sub(r"^# (?=\S+$)", "", names[0])
    unused = [name for name in names if re.fullmatch(r"Unnamed: 0(\.\d+)*", name)]
    n_index = next((j for j, name in enumerate(names) if name), 1)
    for j in [j for j, name in enumerate(names) if not name]:
        names[j] = fresh_name(f"x{j}", names)
        if j < n_index or not any(row[j].strip() for row in rows if j < len(row)):
            unused.append(names[j])
    return tuple(names), tuple(unused)
