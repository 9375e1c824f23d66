"""A fitted TSK system."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dfuzzy.blocks import reuse
from dfuzzy.errors import InputError
from dfuzzy.kernels.softmax import softmax
from dfuzzy.tables.sample import Sample
from dfuzzy.tsk.design import Design

_TILE_CELLS = 2**16


@dataclass(frozen=True, eq=False)
class RuleProfile:
    """Each rule's mean firing strength, and the share of rows below its centre in each input."""

    coverage: np.ndarray
    ranks: np.ndarray


def profile_rules(design: Design, sample: Sample) -> RuleProfile:
    inputs, shares = design.encoder.encode(sample.codes), sample.weight / sample.weight.sum()
    ranks = np.array([shares @ (inputs < centre) for centre in design.antecedents.centres])
    return RuleProfile(shares @ design.antecedents.firing(inputs), ranks)


@dataclass(frozen=True, eq=False)
class TSKSystem:
    """Scores are Σₖ fₖ(x) [1, x] consequents[k]; the shape is (n_rules, n_terms, n_outputs)."""

    design: Design
    consequents: np.ndarray
    C: float
    width: float
    profile: RuleProfile

    def __post_init__(self) -> None:
        if self.consequents.shape[:-1] != (len(self.design.antecedents), self.design.n_terms):
            raise InputError("The rules' IF-parts and THEN-parts do not fit together.")

    @cached_property
    def _by_rule(self) -> np.ndarray:
        return self.consequents.reshape(len(self.consequents), -1)

    def firing(self, codes: np.ndarray) -> np.ndarray:
        """Normalised firing strengths; column k belongs to the rule with id R(k + 1)."""
        return reuse(Design.factors, self.design, codes)[0]

    def scores(self, codes: np.ndarray) -> np.ndarray:
        firing, terms = reuse(Design.factors, self.design, codes)
        if not self.design.order:
            return firing @ self._by_rule
        scores = np.empty((len(codes), self.consequents.shape[2]))
        tile = max(_TILE_CELLS // self._by_rule.shape[1], 16)
        for start in range(0, len(codes), tile):
            rows = slice(start, start + tile)
            blended = (firing[rows] @ self._by_rule).reshape(-1, *self.consequents.shape[1:])
            np.einsum("it,ito->io", terms[rows], blended, out=scores[rows])
        return scores

    def probabilities(self, codes: np.ndarray) -> np.ndarray:
        return softmax(self.scores(codes))

    def values(self, codes: np.ndarray) -> np.ndarray:
        return self.scores(codes)[:, 0]
