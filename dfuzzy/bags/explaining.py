"""Which instances of a bag speak most for its class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dfuzzy.bags.grouped import Lookup, as_keys, bag_keys
from dfuzzy.bags.model import BagModel, SummaryDetector
from dfuzzy.base.explanation import check_n_reasons
from dfuzzy.blocks import Block, Pass, Plan
from dfuzzy.tables.labels import as_labels, class_codes
from dfuzzy.tables.schema import Schema


def instance_evidence(model: BagModel, codes: np.ndarray) -> np.ndarray:
    """How strongly each instance speaks for each class, of shape (n_rows, n_classes).

    A learner that summarises bags has no score for instances: it gives the log-odds of a bag that
    holds only that one.
    """
    points, numbers = model.space.points(codes), np.arange(len(codes))
    evidence = np.column_stack(
        [
            detector.instance_scores(points)
            if not isinstance(detector, SummaryDetector)
            else detector.log_odds(detector.measure(numbers, points, numbers), np.ones(len(codes)))
            for detector in model.detectors
        ]
    )
    if len(model.targets) > 1:
        return evidence
    return evidence * ([-1, 1] if model.targets[0] else [1, -1])


@dataclass(frozen=True, eq=False)
class _Leaders:
    """A record of each bag's `n` instances of the highest score, best first."""

    table: pd.DataFrame
    n: int

    @classmethod
    def of(cls, table: pd.DataFrame, n: int) -> "_Leaders":
        ranked = table.sort_values("score", ascending=False, kind="stable")
        return cls(ranked.groupby("bag", sort=False).head(n), n)

    def __add__(self, other: "_Leaders") -> "_Leaders":
        return self.of(pd.concat([self.table, other.table]), self.n)


def plan_explanation(estimator: Any, n_instances: int) -> Plan[pd.DataFrame]:
    """Two passes: one predicts the bags, and one ranks their instances for that class."""
    n = check_n_reasons(n_instances)
    table = yield from estimator.plan_predict()
    bags = Lookup.of(as_keys(as_labels(table["bag"])))
    decided = class_codes(as_labels(table["prediction"]), estimator.classes_)
    leaders = yield from Pass(
        _rank_instances, estimator.schema_, estimator.model_, bags, decided, n
    )
    ranks = leaders.table.groupby("bag", sort=False).cumcount().to_numpy()
    for rank in range(n):
        found = leaders.table[ranks == rank].set_index("bag").reindex(range(len(table)))
        table[f"row_{rank + 1}"] = found["row"].astype("Int64")
        table[f"score_{rank + 1}"] = found["score"]
    return table


def _rank_instances(
    block: Block, schema: Schema, model: BagModel, bags: Lookup, decided: np.ndarray, n: int
) -> _Leaders:
    places = bags.find(bag_keys(block))
    scores = instance_evidence(model, schema.read(block.X))[np.arange(len(block)), decided[places]]
    return _Leaders.of(pd.DataFrame({"bag": places, "row": block.row_numbers, "score": scores}), n)
