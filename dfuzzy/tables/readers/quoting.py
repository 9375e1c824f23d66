"""The quotes of Weka's and R's text files, rewritten as those of standard CSV."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from dfuzzy.tables.columns.spelling import unescape

_SINGLE_QUOTED = re.compile(r"(?<![^,\n])'((?:[^'\\\n]|\\.)*+)'(?![^,\n])")
_DOUBLE_QUOTED = re.compile(r'"[^"]*+(?:"|$)')
_BARE_WORDS = {"NA", "NaN", "TRUE", "FALSE", "Inf", "e", "E"}


def has_single_quotes(lines: Sequence[str]) -> bool:
    head = "".join(lines)
    return '"' not in head.replace('\\"', "") and bool(_SINGLE_QUOTED.search(head))


def with_double_quotes(text: str) -> str:
    return _SINGLE_QUOTED.sub(lambda cell: '"' + unescape(cell[1]).replace('"', '""') + '"', text)


@dataclass(frozen=True)
class Quoting:
    """Weka has `single` quotes, and R's write.table a `backslash` before a quote inside a cell.

    R quotes all text, so there a `bare_na` is a missing cell even among labels.
    """

    separator: str
    single: bool
    backslash: bool
    bare_na: bool

    @classmethod
    def of(cls, lines: Sequence[str], separator: str, single: bool, has_labels: bool) -> Self:
        head = "".join(lines)
        if single or not head.startswith('"'):
            return cls(separator, single, False, False)
        backslash = bool(re.search(rf'\\"[^"\n{re.escape(separator)}]', head))
        bare = _DOUBLE_QUOTED.sub(" ", head.replace('\\"', '""') if backslash else head)
        quotes_all_text = set(re.findall(r"[^\W\d]+", bare)) <= _BARE_WORDS
        return cls(separator, False, backslash, has_labels and quotes_all_text)

    def standard(self, rows: bytes) -> bytes:
        if self.single:
            return with_double_quotes(rows.decode()).encode()
        if self.backslash:
            rows = rows.replace(b'\\"', b'""')
        if not self.bare_na or b"NA" not in rows:
            return rows
        parts, edge = rows.split(b'"'), re.escape(self.separator.encode())
        bare = re.sub(rb"NA(?![^%b\n])(?<![^%b\n]NA)" % (edge, edge), b"?", b'"'.join(parts[::2]))
        parts[::2] = bare.split(b'"')
        return b'"'.join(parts)
