"""Rule sets whose later rules read inputs that are derived from earlier ones."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace

import numpy as np

from dfuzzy.rules import text
from dfuzzy.rules.rule_set import Input, RuleSet

_PARTS_SHOWN = 4


@dataclass(frozen=True)
class Derived(ABC):
    """A number that conditions read by `name`, like a column. Its fields are its JSON."""

    name: str

    @abstractmethod
    def definition(self, full: bool) -> str:
        """The right-hand side of "name = ...". Unless `full`, long ones are cut short."""


@dataclass(frozen=True)
class Decision(Derived):
    """Entry `output` of softmax(constant + scale × Σ firing × effect), over the rules listed."""

    layer: int
    label: str
    output: int
    rules: tuple[str, ...]
    constant: tuple[float, ...]
    scale: tuple[float, ...]
    kind: str = field(default="decision", init=False)

    def definition(self, full: bool) -> str:
        words = f"the probability of {self.label} after layer {self.layer} ({_span(self.rules)})"
        if not full:
            return words
        constant, scale = (", ".join(f"{x:.3g}" for x in xs) for xs in (self.constant, self.scale))
        return f"{words}, from the class scores ({constant}) + ({scale}) × their effects"


@dataclass(frozen=True)
class Shifted(Derived):
    """`input` + Σ weights × the derived inputs named in `by`."""

    input: Input
    by: tuple[str, ...]
    weights: tuple[float, ...]
    kind: str = field(default="shifted", init=False)

    def definition(self, full: bool) -> str:
        parts = [
            f"{'-' if self.weights[k] < 0 else '+'} {abs(self.weights[k]):.3g} × {self.by[k]}"
            for k in np.argsort(-np.abs(self.weights), kind="stable")
        ]
        return " ".join([str(self.input), *_cut(parts, full, "+ ")])


@dataclass(frozen=True)
class Similarity(Derived):
    """exp(-mean of ((input - row) / spread)² / 2), over the rule set's `inputs`."""

    row: tuple[float, ...]
    cells: tuple[str, ...]
    kind: str = field(default="similarity", init=False)

    def definition(self, full: bool) -> str:
        return f"the similarity to the stored row ({', '.join(_cut(list(self.cells), full))})"


@dataclass(frozen=True)
class LayerOutput(Derived):
    """Σ firing × effect / Σ firing, over the rules listed."""

    rules: tuple[str, ...]
    kind: str = field(default="layer_output", init=False)

    def definition(self, full: bool) -> str:
        return f"the mean THEN-part of {_span(self.rules)}, weighted by firing strength"


@dataclass(frozen=True, eq=False, repr=False)
class LayeredRuleSet(RuleSet):
    """`derived` is in an order in which it can be computed. `notes` ends with its definitions."""

    derived: tuple[Derived, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        short = self._definitions(full=False)
        object.__setattr__(self, "notes", (*(n for n in self.notes if n not in short), *short))

    def _definitions(self, full: bool) -> tuple[str, ...]:
        return tuple(f"{item.name} = {item.definition(full)}" for item in self.derived)

    def to_text(self, full: bool = False) -> str:
        general = self.notes[: len(self.notes) - len(self.derived)]
        worded = replace(self, notes=general + self._definitions(full), derived=())
        return text.rule_set_text(worded, full)


def unused_name(name: str, taken: set[str]) -> str:
    """`name`, with primes if a column already has it. It is added to `taken`."""
    while name in taken:
        name += "'"
    taken.add(name)
    return name


def _span(ids: tuple[str, ...]) -> str:
    return f"{ids[0]} to {ids[-1]}" if len(ids) > 1 else "".join(ids) or "no rules"


def _cut(parts: list[str], full: bool, joiner: str = "") -> list[str]:
    hidden = len(parts) - _PARTS_SHOWN
    return parts if full or hidden < 2 else [*parts[:_PARTS_SHOWN], f"{joiner}{hidden} more"]
