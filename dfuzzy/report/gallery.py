"""Which plots a report shows, with their captions."""

from typing import Any

import numpy as np

from dfuzzy.base.explainer import Explainer
from dfuzzy.metrics import ClassTally
from dfuzzy.report import column_plots, group_plots, rule_plots, score_plots
from dfuzzy.report.draws import Drawn
from dfuzzy.report.pictures import Picture, picture
from dfuzzy.report.style import list_height
from dfuzzy.rules.words import shorten

_COLUMNS_DRAWN = 4
_RULES_DRAWN = 8
_LEAVES_DRAWN = 14
_PROFILED = 15


def score_pictures(tally: Any) -> list[Picture]:
    if not isinstance(tally, ClassTally):
        return []
    caption = "Right answers lie on the diagonal. Darker means a larger share of the actual class."
    height = 3.2 if len(tally.labels) < 6 else 4.8
    draw = score_plots.draw_confusion_matrix
    pictures = [picture("Actual and predicted", caption, draw, tally, height=height)]
    if tally.positive is not None:
        pictures += [
            picture(
                "Finding more costs false alarms",
                "A lower threshold moves the dot to the right along the line.",
                score_plots.draw_precision_recall,
                tally,
            ),
            picture(
                "Can the probabilities be trusted?",
                "On the dotted line, 70% means that 7 in 10 such rows really had the class.",
                score_plots.draw_calibration,
                tally,
            ),
        ]
    return pictures


def model_pictures(model: Any, explainer: Explainer | None) -> list[Picture]:
    if hasattr(model, "nodes"):
        return [
            picture(
                "The tree",
                "Each branch shows its share of the training rows, and a bar of their classes.",
                lambda ax: rule_plots.plot_tree(model, max_leaves=_LEAVES_DRAWN, ax=ax),
                height=rule_plots.tree_height(2 * min(model.n_leaves_, _LEAVES_DRAWN)),
            )
        ]
    if explainer and explainer.rules:
        return [
            picture(
                "The main rules",
                "What each does when it fits a row fully.",
                lambda ax: rule_plots.plot_rule_effects(model, max_rules=_RULES_DRAWN, ax=ax),
                height=list_height(min(len(explainer.rules), _RULES_DRAWN)),
            )
        ]
    if not hasattr(model, "cluster_centers_"):
        return []
    return [
        picture(
            "The centres",
            "The columns that part them most. Red is a line's highest centre, and blue its lowest.",
            lambda ax: group_plots.plot_cluster_profiles(model, max_columns=_PROFILED, ax=ax),
            height=group_plots.profile_height(min(len(model.center_names_), _PROFILED)),
        )
    ]


def column_pictures(
    model: Any, explainer: Explainer, importances: np.ndarray, sample: Drawn | None
) -> list[Picture]:
    """`importances` has an entry for each column of the schema."""
    pictures, grey = [], " Grey shows where the rows lie." * (sample is not None)
    ranked = np.argsort(-importances, kind="stable")[: np.count_nonzero(importances)]
    for j in ranked[:_COLUMNS_DRAWN]:
        column = model.schema_.names[j]
        name = shorten(explainer.prose.name(column), 60)
        if sample is not None:
            caption = f"The average prediction if only this column were changed.{grey}"
            draw: Any = column_plots.draw_column_effect
            pictures.append(picture(f"The effect of {name}", caption, draw, model, j, sample))
        terms = column_plots.terms_on(explainer.rule_set, column)
        if terms and model.schema_.columns[j].categories is None:
            caption = f"How well each value fits the main rules' conditions.{grey}"
            draw = column_plots.draw_terms
            pictures.append(
                picture(f"Conditions on {name}", caption, draw, model, j, terms, sample)
            )
    return pictures
