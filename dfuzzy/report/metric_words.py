"""Scores as a report shows them: named in everyday words, beside the baseline."""

from typing import Any

from dfuzzy.report.subjects import is_clustering
from dfuzzy.rules.words import format_number, percent

# The name, the meaning, and whether it is a share. {} stands for the positive class.
_WORDS = {
    "accuracy": ("Accuracy", "The share of all predictions that are right.", True),
    "balanced_accuracy": ("Balanced accuracy", "Accuracy, with every class counting alike.", True),
    "precision": ("Precision", "Of those predicted {}, the share that really are.", True),
    "recall": ("Recall", "Of those that really are {}, the share that are found.", True),
    "f1": ("F1", "Precision and recall in one number.", True),
    "f1_macro": ("Mean F1", "Finding each class without false alarms, averaged.", True),
    "roc_auc": ("ROC AUC", "How often one that is {} ranks above one that is not.", True),
    "average_precision": ("Average precision", "Precision, averaged over all thresholds.", True),
    "neg_log_loss": ("Log loss", "How far off the probabilities are. Lower is better.", False),
    "r2": ("R squared", "The share of the variation that is predicted; 1 at best.", False),
    "neg_root_mean_squared_error": ("Typical error", "The root of the mean squared error.", False),
    "neg_mean_absolute_error": ("Mean error", "How far off a prediction is on average.", False),
    "partition_coefficient": ("Crispness", "100% if every row is in just one cluster.", True),
    "neg_xie_beni": ("Xie-Beni index", "Lower means tighter, better separated clusters.", False),
}


def default_metrics(model: Any, positive: Any) -> tuple[str, ...]:
    if is_clustering(model):
        return ("partition_coefficient", "neg_xie_beni")
    if not hasattr(model, "classes_"):
        return ("r2", "neg_root_mean_squared_error", "neg_mean_absolute_error")
    own = ("precision", "recall", "f1", "roc_auc", "average_precision")
    return ("accuracy", "balanced_accuracy", *(("f1_macro",) if positive is None else own))


def score_lines(tally: Any, metrics: tuple[str, ...], positive: str) -> list[dict[str, str]]:
    scores, baseline, lines = tally.scores(metrics), tally.baseline(metrics), []
    for metric in metrics:
        is_loss = metric.startswith("neg_")
        plain_name = metric.removeprefix("neg_").replace("_", " ").capitalize()
        name, meaning, is_share = _WORDS.get(
            metric, (plain_name, "Lower is better." * is_loss, False)
        )
        lines.append(
            {
                "name": name,
                "meaning": meaning.format(positive),
                "model": _figure(scores[metric], is_share, is_loss),
                "baseline": _figure(baseline.get(metric, float("nan")), is_share, is_loss),
            }
        )
    return lines


def _figure(value: float, is_share: bool, is_loss: bool) -> str:
    if not abs(value) < float("inf"):
        return "–"
    if is_share:
        return f"{value:.1%}" if 0.001 < value < 0.999 else percent(value)
    return format_number(-value if is_loss else value, value / 100)
