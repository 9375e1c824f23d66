"""Paragraphs and tables as plain text, Markdown or LaTeX. Every string stays text."""

import re
from collections.abc import Sequence

Table = Sequence[Sequence[str]]  # the first row is the header
Part = str | Table

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after \\ they would be read as its options
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&#$!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


class Best(str):
    """A cell that is shown in bold."""


def as_text(parts: Sequence[Part]) -> str:
    return "\n\n".join(_one_line(p) if isinstance(p, str) else _text_table(p) for p in parts)


def as_markdown(parts: Sequence[Part]) -> str:
    return "\n\n".join(_markdown(p) if isinstance(p, str) else _markdown_table(p) for p in parts)


def as_latex(parts: Sequence[Part]) -> str:
    """A fragment that needs no package."""
    return "\n\n".join(_latex(p) if isinstance(p, str) else _latex_table(p) for p in parts)


def _one_line(text: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in text)


def _text_table(table: Table) -> str:
    rows = [[_one_line(cell) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    )


def _markdown(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", _one_line(text))
    escaped = escaped.replace(r"\<", "&lt;")  # not every renderer knows this backslash escape
    return f"**{escaped}**" if isinstance(text, Best) else escaped


def _markdown_table(table: Table) -> str:
    rows = [list(map(_markdown, row)) for row in table]
    rows.insert(1, ["---"] + ["---:"] * (len(rows[0]) - 1))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _latex(text: str) -> str:
    escaped = _one_line(text).translate(_LATEX)
    return f"\\textbf{{{escaped}}}" if isinstance(text, Best) else escaped


def _latex_table(table: Table) -> str:
    header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in table)
    start = f"\\begin{{tabular}}{{l{'r' * (len(table[0]) - 1)}}}"
    return "\n".join([start, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"])
