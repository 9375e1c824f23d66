"""The report: one HTML file that needs nothing else."""

from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from dfuzzy import __version__
from dfuzzy.base import Whole
from dfuzzy.base.explainer import Explainer
from dfuzzy.base.importance import sensitivities
from dfuzzy.base.outputs import outputs_of
from dfuzzy.base.row_explanation import class_codes_in_words
from dfuzzy.base.supervised import has_rules
from dfuzzy.blocks import Rows, run
from dfuzzy.errors import InputError
from dfuzzy.report import gallery, listings
from dfuzzy.report.bag_examples import plan_bag_examples
from dfuzzy.report.examples import Example, row_examples
from dfuzzy.report.findings import MOST_EXAMPLES, Findings, plan_findings
from dfuzzy.report.metric_words import score_lines
from dfuzzy.report.subjects import fitted_model, is_clustering
from dfuzzy.rules.words import (
    class_name,
    exact_percent,
    format_number,
    percent,
    plain,
    quoted,
    shorten,
)
from dfuzzy.tables.atomic import PathLike, replacing

_FEWEST_ROWS_FOR_IMPORTANCES = 50


def write_report(
    model: Any,
    out: PathLike,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    bags: Any = None,
    examples: int = 0,
    scoring: str | Iterable[str] = (),
    positive: Any = None,
) -> None:
    """Write a self-contained HTML report on a fitted model, from one read of X if that is given.

    Parameters
    ----------
    X, y, sample_weight, bags
        As for `score`, in memory or on Dask. Without `y` there are no scores.
    examples : int
        Explain this many real rows, at most 50. With 0, the page holds no row of the data.
    scoring : str or list of str
        Metrics, in place of the usual ones.
    positive : label
        The class that precision, recall and the curves are about.
    """
    model = fitted_model(model)
    if X is None and y is not None:
        raise InputError("y needs its rows. Give X too.")
    rows = None if X is None else model.rows_to_judge(X, y, sample_weight, bags)
    metrics = (scoring,) if isinstance(scoring, str) else tuple(scoring)
    write_report_on(model, out, rows, examples, metrics, positive)


def check_examples(examples: Any, has_data: bool) -> None:
    if Whole(0, MOST_EXAMPLES).check("examples", examples) and not has_data:
        raise InputError("Examples are rows of the data. Give data too.")


def write_report_on(
    model: Any, out: PathLike, rows: Rows | None, n: int, metrics: tuple[str, ...], positive: Any
) -> Findings:
    """The same for rows that are lined up, with `n` examples."""
    check_examples(n, rows is not None)
    explainer = Explainer(model) if has_rules(model) else None
    found, examples = Findings(), list[Example]()
    with replacing(out) as path:
        if rows is not None:
            found = run(plan_findings(model, explainer, rows.n_rows, metrics, positive), rows)
            if found.by_prediction:
                examples = row_examples(model, explainer, found.by_prediction, n)
            elif n:
                examples = run(plan_bag_examples(model, n), rows)
        facts = _about(model, explainer) | _scores(found) | _parts(model, explainer, found)
        page = _render(facts | {"examples": examples, "has_real_rows": bool(n)})
        path.write_text(page, encoding="utf-8", newline="\n")
    return found


def _about(model: Any, explainer: Explainer | None) -> dict[str, Any]:
    training, defaults = model.training_, type(model)().get_params()
    settings = [
        f"{name} = {plain(value)}"
        for name, value in model.get_params().items()
        if isinstance(value, str | int | float) and value != defaults[name]  # arrays may be rows
    ]
    if threshold := getattr(model, "threshold_", None):
        threshold = quoted(model.classes_[threshold[0]]), exact_percent(threshold[1])
    return {
        "kind": _kind(model, explainer),
        "estimator": type(model).__name__,
        "target": training.target_name and shorten(training.target_name, 80),
        "n_training_rows": training.n_rows,
        "n_bags": model.n_bags_ if model.takes_bags else 0,
        "n_columns": len(model.schema_),
        "is_named": model.schema_.named,
        "n_rules": len(explainer.rules) if explainer else 0,
        "n_clusters": len(model.cluster_centers_) if is_clustering(model) else 0,
        "n_classes": len(getattr(model, "classes_", ())),
        "classes": listings.class_words(model) if hasattr(model, "classes_") else "",
        "settings": ", ".join(settings),
        "threshold": threshold,
        "scale": explainer and explainer.scale,
        "codes": class_codes_in_words(explainer.rule_set) if explainer else "",
    }


def _kind(model: Any, explainer: Explainer | None) -> str:
    """Which account of its workings the page gives."""
    if explainer is None:
        return "clusters" if is_clustering(model) else "bags"
    rules = explainer.rule_set
    if explainer.scale == "probability":
        return "tree" if rules.combine == "sum" else "networks"
    if explainer.scale == "code":
        return "codes"
    if rules.combine == "average":
        return "blend"
    return "layers" if hasattr(rules, "derived") else "sum"


def _scores(found: Findings) -> dict[str, Any]:
    tally = found.tally
    facts = {"n_rows": found.n_rows, "is_training_data": found.is_training_data, "scores": []}
    if tally is None:
        return facts
    largest = None
    if hasattr(tally, "labels"):
        largest = quoted(tally.labels[tally.confusion.sum(axis=1).argmax()])
    return facts | {
        "n_scored": tally.n_rows,
        "scores": score_lines(tally, found.metrics, quoted(getattr(tally, "positive", ""))),
        "largest": largest,
        "score_pictures": gallery.score_pictures(tally),
    }


def _parts(model: Any, explainer: Explainer | None, found: Findings) -> dict[str, Any]:
    parts: dict[str, Any] = {"rules": [], "weights": [], "centres": [], "column_pictures": []}
    importances = None
    if explainer:
        importances = _importances(model, found)
        parts["rules"] = listings.rule_lines(model, explainer, found.statistics)
        parts["weights"] = listings.weight_lines(explainer)
        parts["column_pictures"] = gallery.column_pictures(
            model, explainer, importances, found.sample
        )
    elif is_clustering(model):
        parts["centres"] = listings.centre_lines(model)
    return parts | {
        "model_pictures": gallery.model_pictures(model, explainer),
        "columns": listings.column_lines(model, importances),
    }


def _importances(model: Any, found: Findings) -> np.ndarray:
    """A share for each of the schema's columns. Real rows tell more than made-up ones."""
    if found.sample is not None and len(found.sample.codes) >= _FEWEST_ROWS_FOR_IMPORTANCES:
        sizes = sensitivities(outputs_of(model), found.sample.codes)
        return sizes / (sizes.sum() or 1)
    by_source = dict(zip(model.schema_.sources, model.feature_importances_, strict=True))
    sources = [column.source for column in model.schema_.columns]
    return np.array([by_source[name] / sources.count(name) for name in sources])


def _render(facts: dict[str, Any]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent,
        "plain": plain,
        "class_name": class_name,
        "figure": lambda value: format_number(value, value / 10) if value == value else "–",
        "count": lambda n, noun: f"{n:,} {noun if n == 1 else noun + 's'}",
    }
    script = files(__package__).joinpath("templates/tables.js").read_text(encoding="utf-8")
    digest = b64encode(sha256(script.encode()).digest()).decode()
    template = environment.get_template("report.html")
    return template.render(facts, script=script, script_digest=digest, version=__version__)
