"""How a text file separates and quotes its cells, judged from its first lines.

Python's and DuckDB's sniffers misjudge files with a title, padding or decimal commas, and the
escape character of a CSV parser would eat the backslashes that R leaves as they are.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from dfuzzy.tables.columns.spelling import unescape
from dfuzzy.tables.readers.layout import is_value

SEPARATORS = (",", "\t", ";", "|", " ")

_LINES_TO_JUDGE = 100
_SINGLE_QUOTED = re.compile(r"(?<![^,\n])'((?:[^'\\\n]|\\.)*+)'(?![^,\n])")
_DOUBLE_QUOTED = re.compile(r'"[^"]*+(?:"|$)')
_BARE_WORDS = {"NA", "NaN", "TRUE", "FALSE", "Inf", "e", "E"}


@dataclass(frozen=True)
class Dialect:
    """Weka has `single` quotes, and R's write.table a `backslash` before a quote inside a cell.

    R quotes all text, so there a `bare_na` is a missing cell even among labels.
    """

    separator: str
    single: bool = False
    backslash: bool = False
    bare_na: bool = False

    def standard(self, rows: bytes) -> bytes:
        """The rows with the quotes of standard CSV."""
        if self.single:
            return _with_double_quotes(rows.decode()).encode()
        if self.backslash:
            rows = rows.replace(b'\\"', b'""')
        if not self.bare_na or b"NA" not in rows:
            return rows
        parts, edge = rows.split(b'"'), re.escape(self.separator.encode())
        bare = re.sub(rb"NA(?![^%b\n])(?<![^%b\n]NA)" % (edge, edge), b"?", b'"'.join(parts[::2]))
        parts[::2] = bare.split(b'"')
        return b'"'.join(parts)


def find_dialect(lines: Sequence[str], separator: str | None) -> Dialect:
    head = "".join(lines)
    if '"' not in head.replace('\\"', "") and _SINGLE_QUOTED.search(head):
        separator = separator or _find_separator([*map(_with_double_quotes, lines)])
        return Dialect(separator, single=separator == ",")
    separator = separator or _find_separator(lines)
    if not head.startswith('"'):
        return Dialect(separator)
    backslash = bool(re.search(rf'\\"[^"\n{re.escape(separator)}]', head))
    bare = _DOUBLE_QUOTED.sub(" ", head.replace('\\"', '""') if backslash else head)
    quotes_all_text = set(re.findall(r"[^\W\d]+", bare)) <= _BARE_WORDS
    return Dialect(separator, False, backslash, quotes_all_text)


def _with_double_quotes(text: str) -> str:
    return _SINGLE_QUOTED.sub(lambda cell: '"' + unescape(cell[1]).replace('"', '""') + '"', text)


def split_cells(lines: Sequence[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(lines: Sequence[str]) -> str:
    """The one between quoted names, or else the one that gives equal rows and numbers."""
    if lines and (between := re.match(r'"[^"]*"([,\t;| ]) *"', lines[0])):
        return between[1]
    scores, lines = {}, [line for line in lines if not line.startswith("# ")] or lines
    for separator in SEPARATORS:
        try:
            rows = list(islice(filter(None, split_cells(lines, separator)), _LINES_TO_JUDGE))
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
