"""Excel sheets. Their cells are read as the text that a CSV export would hold."""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import date, time
from functools import partial
from typing import Any

from dfuzzy.errors import InputError, suggest
from dfuzzy.tables.columns.spelling import fold
from dfuzzy.tables.files import File
from dfuzzy.tables.limits import check_whole_file
from dfuzzy.tables.options import ReadOptions
from dfuzzy.tables.readers.layout import HEAD_ROWS, Record, find_layout
from dfuzzy.tables.readers.source import Source, listed

_MAX_CELLS = 20_000_000
# Excel's built-in date formats for East Asia and Thailand, which openpyxl takes for numbers.
_LOCAL_DATE_FORMATS = {*range(27, 37), *range(50, 59), *range(71, 82)}

Sheets = dict[str, Iterator[list[str]]]


def read_excel(file: File, options: ReadOptions, expected: Collection[str]) -> Source:
    content = file.whole("an Excel file")
    with file.reading("an Excel file"), warnings.catch_warnings(action="ignore"):
        is_old = not zipfile.is_zipfile(content) and file.extension == ".xls"
        # Numbers are spelt with the mark that they will be read with.
        mark = options.decimal or "."
        sheets = _xls_sheets(content, mark) if is_old else _xlsx_sheets(content, mark, file.label)
        name, records = _choose_sheet(sheets, options, expected, file.label)
    layout = find_layout(records[:HEAD_ROWS], options, expected, file.label)
    rows = [record for record in records if record.line > layout.skip]
    layout.check_ending(rows, file.label)
    source = layout.source(file.label, listed([partial(layout.cells, rows, file.label)]))
    return replace(source, notes=source.notes + (f"Sheet {name!r} was read.",) * (len(sheets) > 1))


def _choose_sheet(
    sheets: Sheets, options: ReadOptions, expected: Collection[str], label: str
) -> tuple[str, list[Record]]:
    names = [name for name in sheets if not options.sheet or fold(name) == fold(options.sheet)]
    if not names:
        hint = suggest(options.sheet or "", sheets) or f" It has {', '.join(map(repr, sheets))}."
        raise InputError(f"{label} has no sheet {options.sheet!r}.{hint}")
    read = {name: _records(sheets[name], options.skip_rows or 0, label) for name in names}
    tables = [name for name in names if len(read[name]) > 1 and len(read[name][0].cells) > 1]
    tables = [name for name in tables if _mentions(read[name], expected)] or tables
    if len(tables) > 1:
        raise InputError(
            f"{label} has tables on the sheets {', '.join(map(repr, tables))}. "
            "Choose one with --sheet."
        )
    name = tables[0] if tables else max(names, key=lambda name: len(read[name]))
    return name, read[name]


def _mentions(records: list[Record], expected: Collection[str]) -> bool:
    return any(fold(cell) in expected for record in records[:20] for cell in record.cells)


def _records(rows: Iterable[list[str]], skip: int, label: str) -> list[Record]:
    """The rows that are not empty, padded to one width and without the empty left margin."""
    records, width = [], 0
    for line, cells in enumerate(rows, start=1):
        while cells and not cells[-1].strip():
            cells.pop()
        if cells and line > skip:
            records.append(Record(line, line, cells))
            width = max(width, len(cells))
        if len(records) * width > _MAX_CELLS:
            raise InputError(
                f"{label} has more than {_MAX_CELLS:,} cells on a sheet, which is the limit. "
                "Save it as CSV, which is streamed."
            )
    margin = min((next(j for j, c in enumerate(r.cells) if c.strip()) for r in records), default=0)
    return [r._replace(cells=r.cells[margin:] + [""] * (width - len(r.cells))) for r in records]


def _xlsx_sheets(content: io.BytesIO, decimal: str, label: str) -> Sheets:
    import openpyxl

    check_whole_file(sum(part.file_size for part in zipfile.ZipFile(content).infolist()), label)
    book = openpyxl.load_workbook(content, read_only=True, data_only=True)
    formulas = openpyxl.load_workbook(content, read_only=True)
    return {s.title: _xlsx_rows(s, formulas[s.title], decimal) for s in book.worksheets}


def _xlsx_rows(sheet: Any, formulas: Any, decimal: str) -> Iterator[list[str]]:
    from openpyxl.cell.read_only import EMPTY_CELL
    from openpyxl.utils.datetime import from_excel

    def text(cell: Any) -> str:
        if cell.data_type == "n" and cell.style_array.numFmtId in _LOCAL_DATE_FORMATS:
            return _as_text(from_excel(cell.value, sheet.parent.epoch))
        return _as_text(cell.value, cell.number_format, decimal)

    # Some programs record a wrong size, at which the reader would stop.
    sheet.reset_dimensions()
    formulas.reset_dimensions()
    formula_rows = enumerate(formulas.iter_rows())
    for index, row in enumerate(sheet.iter_rows()):
        if any(c.value is None and c is not EMPTY_CELL and c.data_type == "n" for c in row):
            written = next(found for number, found in formula_rows if number == index)
            for j, cell in enumerate(written):
                if cell.data_type == "f" and row[j].value is None and row[j].data_type == "n":
                    raise InputError(
                        f"Cell {cell.coordinate} of sheet {sheet.title!r} is a formula without a "
                        "saved result. Open the file in a spreadsheet and save it again."
                    )
        yield ["" if cell.value is None else text(cell) for cell in row]


def _xls_sheets(content: io.BytesIO, decimal: str) -> Sheets:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=content.getvalue(), logfile=io.StringIO(), formatting_info=True
    )

    def text(cell: Any) -> str:
        if cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return _as_text(moment.time() if cell.value < 1 else moment)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_NUMBER:
            shown = book.format_map.get(book.xf_list[cell.xf_index].format_key)
            return _as_text(cell.value, shown and shown.format_str, decimal)
        return _as_text(bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value)

    return {s.name: (list(map(text, row)) for row in s.get_rows()) for s in book.sheets()}


def _as_text(value: Any, number_format: str | None = None, decimal: str = ".") -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if abs(value) < 1e15 and value == int(value):
        # The format 000 is how a sheet keeps a code such as 007.
        padded = re.fullmatch("0+", number_format or "")
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    return repr(value).replace(".", decimal)
