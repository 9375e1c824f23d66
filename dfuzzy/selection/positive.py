"""The positive class, settled once on all rows so that every fold is about the same one."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from dfuzzy.blocks import Rows, run
from dfuzzy.metrics import positive_class
from dfuzzy.tables.census import take_census


def settle_positive(
    rows: Rows, positive: Any, metrics: Iterable[str] = (), estimator: Any = None
) -> tuple[np.ndarray, Any]:
    """The classes and the positive one, from the labels alone. A bag learner may name its own."""
    if "bags" in rows.like.fields:
        from dfuzzy.bags import take_bag_census

        bags = run(take_bag_census(), rows)
        classes, counts = bags.classes, np.bincount(bags.codes + 1, None, len(bags.classes) + 1)[1:]
        positive = getattr(estimator, "positive", None) if positive is None else positive
    else:
        census = run(take_census("classes"), rows)
        classes, counts = census.classes, census.class_rows
    return classes, positive_class(classes, positive, metrics, counts)
