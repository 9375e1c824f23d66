"""Which rules fire for which rows, and what they then say."""

from typing import Any, NamedTuple

import numpy as np

from dfuzzy.kernels.reasons import list_positive
from dfuzzy.rules import Rule, RuleSet


class Fired(NamedTuple):
    """In entry e, the rule in column `rules[e]` of `firing` fires for the row `rows[e]`.

    Where a rule has no fixed effect, `answers[e]` holds its probabilities for that row.
    """

    rows: np.ndarray
    rules: np.ndarray
    strengths: np.ndarray
    answers: np.ndarray | None = None

    @classmethod
    def of(cls, firing: np.ndarray) -> "Fired":
        size = np.count_nonzero(firing > 0) + 1
        rows, rules, strengths = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size)
        if firing.flags.c_contiguous:
            n = list_positive(firing, rows, rules, strengths)
        else:
            n = list_positive(firing.T, rules, rows, strengths)
        return cls(rows[:n], rules[:n], strengths[:n])


def fired_rules(model: Any, codes: np.ndarray) -> Fired:
    """A model may list them itself: its `trace(codes)` gives them and the probabilities."""
    return model.trace(codes)[0] if hasattr(model, "trace") else Fired.of(model.firing(codes))


def in_firing_order(model: Any, rules: RuleSet) -> tuple[Rule, ...]:
    """The rules in the order of the columns of `model.firing`."""
    by_id = {rule.id: rule for rule in rules}
    ids = getattr(model, "ids", None) or [f"R{k + 1}" for k in range(len(rules))]
    return tuple(by_id[name] for name in ids)
