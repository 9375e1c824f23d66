"""Plots, which take `ax` and return it, and the HTML report."""

from dfuzzy.report.column_plots import plot_column_effect, plot_terms
from dfuzzy.report.group_plots import plot_bag, plot_cluster_profiles
from dfuzzy.report.page import write_report
from dfuzzy.report.rule_plots import plot_explanation, plot_rule_effects, plot_tree
from dfuzzy.report.score_plots import (
    plot_calibration,
    plot_confusion_matrix,
    plot_precision_recall,
    plot_search,
)

__all__ = [
    "plot_bag",
    "plot_calibration",
    "plot_cluster_profiles",
    "plot_column_effect",
    "plot_confusion_matrix",
    "plot_explanation",
    "plot_precision_recall",
    "plot_rule_effects",
    "plot_search",
    "plot_terms",
    "plot_tree",
    "write_report",
]
