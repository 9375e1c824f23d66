"""A rule set as a table in a notebook."""

from html import escape
from typing import TYPE_CHECKING

from dfuzzy.rules import text

if TYPE_CHECKING:
    from dfuzzy.rules.rule_set import RuleSet

_RULES_SHOWN = 100
# Notebooks would otherwise typeset what stands between two dollar signs.
_NO_MATH = "tex2jax_ignore mathjax_ignore"


def rule_set_html(rules: "RuleSet") -> str:
    lines = [_line("th", "id", "if", "then", "covers")]
    for rule in rules.rules[:_RULES_SHOWN]:
        words = text.premise(rule, full=False), text.conclusion(rule, rules, full=False)
        lines.append(_line("td", rule.id, *words, f"{rule.coverage:.1%}"))
    remarks = text.closing_lines(rules, full=False)
    if len(rules) > _RULES_SHOWN:
        remarks.insert(0, f"{len(rules) - _RULES_SHOWN:,} more rules: see to_frame().")
    table = f"<table>{''.join(lines)}</table>" if len(rules) else "<p>No rules.</p>"
    below = "<br>".join(escape(remark) for remark in remarks if remark)
    return f'<div class="{_NO_MATH}">{table}<p>{below}</p></div>'


def _line(tag: str, *cells: str) -> str:
    written = (f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{''.join(written)}</tr>"
