"""All that a report learns from the data, in one read."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from dfuzzy.base.explainer import Explainer
from dfuzzy.base.outputs import outputs_of
from dfuzzy.base.rule_statistics import plan_rule_statistics
from dfuzzy.blocks import Pass, Peek, Plan, Together
from dfuzzy.report.draws import Drawn, draw_by_prediction, draw_rows
from dfuzzy.report.metric_words import default_metrics
from dfuzzy.report.subjects import is_clustering

MOST_EXAMPLES = 50
_ROWS_OF_A_CLASS = 200


@dataclass(frozen=True, eq=False)
class Findings:
    """Each is None where there are no data, no labels or no rules to find it by."""

    n_rows: int = 0
    metrics: tuple[str, ...] = ()
    tally: Any = None
    is_training_data: bool = False
    statistics: pd.DataFrame | None = None
    sample: Drawn | None = None
    by_prediction: Drawn | None = None


def plan_findings(
    model: Any, explainer: Explainer | None, n_rows: int, metrics: tuple[str, ...], positive: Any
) -> Plan[Findings]:
    plans: dict[str, Plan[Any]] = {"is_training_data": model.plan_is_training_data()}
    if "y" in (yield from Peek()).fields or is_clustering(model):
        curves: tuple[str, ...] = ()
        if hasattr(model, "classes_"):
            positive = _positive(model, positive)
            curves = () if positive is None else ("roc_auc",)
        metrics = model.check_metrics(metrics) if metrics else default_metrics(model, positive)
        plans["tally"] = model.plan_tally((*metrics, *curves), positive)
    if explainer:
        plans["statistics"] = plan_rule_statistics(explainer)
    if not model.takes_bags:
        schema, threshold = model.schema_, getattr(model, "threshold_", None)
        limit = max(MOST_EXAMPLES, _ROWS_OF_A_CLASS * 100 // max(len(schema), 100))
        plans["sample"] = iter(Pass(draw_rows, schema))
        plans["by_prediction"] = iter(
            Pass(draw_by_prediction, schema, outputs_of(model), threshold, limit)
        )
    found = dict(zip(plans, (yield from Together(plans.values())), strict=True))
    return Findings(n_rows, metrics, **found)


def _positive(model: Any, positive: Any) -> Any:
    """As for any score, but a bag learner's own side goes before the default."""
    if positive is None and model.threshold_ is None:
        positive = getattr(model, "positive_class_", None)
    return model.choose_positive(positive)
