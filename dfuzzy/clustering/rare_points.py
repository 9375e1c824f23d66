"""Finding distinct rows that the sample missed, when it holds fewer than there are clusters."""

from dataclasses import dataclass

import numpy as np

from dfuzzy.blocks import Block, Pass, Plan
from dfuzzy.clustering.space import Space
from dfuzzy.errors import InputError
from dfuzzy.tables.schema import Schema
from dfuzzy.tables.survey import Survey, block_codes


@dataclass(frozen=True, eq=False)
class _Distinct:
    """The first distinct rows in sorted order, which do not depend on the blocks."""

    values: np.ndarray
    limit: int

    def __add__(self, other: "_Distinct") -> "_Distinct":
        return _distinct(np.concatenate([self.values, other.values]), self.limit)


def with_rare_points(
    survey: Survey, space: Space, points: np.ndarray, n_clusters: int
) -> Plan[tuple[np.ndarray, np.ndarray]]:
    """The sample's points and weights, and enough other rows with the weight of one row each."""
    weight = survey.sample.weight
    if not survey.sample.complete:
        found = yield from Pass(_find_distinct_rows, survey.schema, space, n_clusters)
        values = np.concatenate([space.values(survey.sample.codes), found.values])
        _, firsts = np.unique(values, axis=0, return_index=True)
        rare = values[firsts[firsts >= len(points)]]
        points = np.concatenate([points, (rare - space.shift) * space.factor])
        weight = np.append(weight, np.full(len(rare), survey.total_weight / survey.n_rows))
    if len(points) < n_clusters:
        raise InputError(
            f"n_clusters={n_clusters} is more than the {len(points)} distinct rows "
            f"(n_samples={survey.n_rows}). Ask for fewer clusters."
        )
    return points, weight


def _find_distinct_rows(block: Block, schema: Schema, space: Space, limit: int) -> _Distinct:
    return _distinct(space.values(block_codes(block, schema)), limit)


def _distinct(values: np.ndarray, limit: int) -> _Distinct:
    return _Distinct(np.unique(values, axis=0)[:limit], limit)
