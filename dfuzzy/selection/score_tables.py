"""Reading results into one table of mean scores, by data set and estimator."""

import os
import re
from dataclasses import dataclass
from typing import Any

import duckdb
import fsspec
import numpy as np
import pandas as pd

from dfuzzy.errors import InputError, suggest

_KEYS = {
    "dataset": ("dataset", "dataset_name", "data_set", "data"),
    "estimator": ("estimator", "classifier", "classifier_name", "model", "method", "algorithm"),
    "repeat": ("repeat", "repetition", "run", "seed"),
    "fold": ("fold", "split"),
}
_NOT_SCORES = ("n_train", "n_test", "params", "error", "split_key", "estimator_key")
_SUMMARY = re.compile(
    r"(?i)(mean|average|avg\.?|median|total|rank|wins?)s?([ _](rank|score|acc)\w*)?"
)
_MISSING = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
# A score as papers print it: 85.3, 85,3 %, 85.3 ± 1.2 or 85.3 (1.2).
_SCORE = re.compile(
    r"([-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?|-?inf)\s*%?\s*(?:(?:±|\+/?-|\().*)?"
)
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_LOSS = re.compile(r"(?i)(^|[\W_])(error|err|loss|r?mse|mae|seconds|time|bytes|rules|size|rank)")


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """`deviations` are standard deviations over folds, or NaN. `notes` say what was left out."""

    means: pd.DataFrame
    deviations: pd.DataFrame
    metric: str
    notes: tuple[str, ...]

    @property
    def looks_like_a_loss(self) -> bool:
        return not self.metric.startswith("neg_") and bool(_LOSS.search(self.metric))


def read_scores(results: Any, metric: str | None = None) -> ScoreTable:
    """Read DataFrames or files, each tidy as a study's or with a column per estimator."""
    sources = results if isinstance(results, list | tuple) else [results]
    if not sources:
        raise InputError("There are no results to compare. Give at least one file.")
    notes: list[str] = []
    pieces = []
    for source in sources:
        frame = _cells(source)
        columns = _key_columns(frame)
        if "estimator" in columns:
            metric, piece = _from_tidy(frame, columns, metric)
        else:
            piece = _from_wide(frame, notes)
        pieces.append(piece.assign(score=_numbers(piece)))
    _check_one_scale([piece.score.dropna() for piece in pieces], metric)
    return _tabulate(pd.concat(pieces, ignore_index=True), metric or "score", notes)


def _check_one_scale(scores: list[pd.Series], metric: str | None) -> None:
    if metric and _LOSS.search(metric):
        return
    ranges = [(part.min(), part.max()) for part in scores]
    if any(high <= 1 for _, high in ranges) and any(1 < low <= high <= 100 for low, high in ranges):
        raise InputError("Some files hold fractions and others percentages. Give all on one scale.")


def _cells(source: Any) -> pd.DataFrame:
    """Every cell as stripped text."""
    if not isinstance(source, pd.DataFrame):
        frame = _read_file(os.fspath(source))
    elif not isinstance(source.index, pd.RangeIndex) and "estimator" not in _key_columns(source):
        frame = source.reset_index()
    else:
        frame = source
    frame = frame.astype(object).where(frame.notna(), "").map(lambda cell: str(cell).strip())
    frame.columns = ["" if pd.isna(name) else str(name).strip() for name in frame.columns]
    frame = frame.loc[(frame != "").any(axis=1), (frame != "").any() | (frame.columns != "")]
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"Two columns of the results are called {name!r}. Rename one.")
    if frame.empty or frame.shape[1] < 2:
        raise InputError(
            "The results need a header and then rows of one length: a data set's name and its "
            "scores. Remove any title above the header."
        )
    return frame


def _read_file(path: str) -> pd.DataFrame:
    try:
        with fsspec.open(path, compression="infer") as file:
            if path.lower().endswith(".parquet"):
                return pd.read_parquet(file)
            if path.lower().endswith(".xlsx"):
                cells = pd.read_excel(file, header=None, dtype=object, keep_default_na=False)
            else:
                with duckdb.connect() as database:
                    cells = database.read_csv(file, header=False, all_varchar=True, skiprows=0).df()
    except (duckdb.Error, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"{path} is not a UTF-8 table with rows of one length ({reason})"
        ) from None
    return cells[1:].set_axis(cells.iloc[0], axis=1) if len(cells) else cells


def _key_columns(frame: pd.DataFrame) -> dict[str, str]:
    spelt = {str(name).lower().replace(" ", "_"): name for name in frame.columns}
    return {
        key: spelt[name] for key, names in _KEYS.items() for name in names[::-1] if name in spelt
    }


def _from_tidy(
    frame: pd.DataFrame, columns: dict[str, str], metric: str | None
) -> tuple[str, pd.DataFrame]:
    if "dataset" not in columns:
        raise InputError(
            f"The results have a column {columns['estimator']!r} but none called 'dataset'. Add "
            "one, or give a row for each data set and a column for each estimator."
        )
    offered = [name for name in frame if name and name not in (*columns.values(), *_NOT_SCORES)]
    if not offered:
        raise InputError("The results have no column of scores.")
    metric = metric or offered[0]
    if metric not in offered:
        raise InputError(
            f"The results have no column {metric!r}.{suggest(metric, offered)} "
            f"They have {', '.join(offered)}."
        )
    keys = {key: frame[columns[key]] if key in columns else "" for key in _KEYS}
    return metric, pd.DataFrame(keys | {"score": frame[metric], "split": frame.get("split_key")})


def _from_wide(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    first = frame.iloc[:, 0]
    is_score = first.map(lambda cell: bool(_SCORE.fullmatch(cell)))
    if frame.columns[0] in ("", "index", _key_columns(frame).get("dataset")) or not is_score.all():
        frame = frame.iloc[:, 1:].set_axis(first)
    elif first.str.isdigit().all():
        raise InputError(
            f"The first column, {frame.columns[0]!r}, could hold scores or number the data sets. "
            "Put the data sets' names in a first column called 'dataset'."
        )
    else:
        frame = frame.set_axis([str(number + 1) for number in range(len(frame))])
    summaries = [name for name in (*frame.index, *frame.columns) if _SUMMARY.fullmatch(name)]
    notes += [
        f"Left out {name!r}, which sums up other scores." for name in dict.fromkeys(summaries)
    ]
    cells = [
        (dataset, estimator, "", "", score, None)
        for dataset, row in frame.iterrows()
        for estimator, score in row.items()
        if dataset not in summaries and estimator not in summaries
    ]
    return pd.DataFrame(cells, columns=[*_KEYS, "score", "split"])


def _numbers(cells: pd.DataFrame) -> list[float]:
    texts = []
    for dataset, estimator, cell in zip(cells.dataset, cells.estimator, cells.score, strict=True):
        match = _SCORE.fullmatch(cell.replace("−", "-"))
        if not match and cell.lower() not in _MISSING:
            raise InputError(
                f"The score of {estimator!r} on {dataset!r} is {cell!r}, which is not a number."
            )
        texts.append(match[1] if match else "nan")
    in_percent = cells.score.str.contains("%", regex=False).to_numpy()
    fractions = [text for text in np.array(texts)[~in_percent] if re.match(r"0?[.,]", text)]
    if in_percent.any() and fractions:
        raise InputError(f"Some scores are in % and others, such as {fractions[0]}, are not.")
    with_comma = [text for text in texts if "," in text]
    if with_comma and all(map(_MAYBE_THOUSANDS.fullmatch, with_comma)):
        raise InputError(
            f"The comma in {with_comma[0]} could mark decimals or thousands. Write the scores "
            "with a decimal point and no other mark."
        )
    return [float(text.replace(",", ".")) for text in texts]


def _tabulate(cells: pd.DataFrame, metric: str, notes: list[str]) -> ScoreTable:
    """Only the data sets on which every estimator has a score are comparable."""
    _check_distinct(cells, list(_KEYS))
    has_folds = (cells["repeat"] != "") | (cells["fold"] != "")
    averages = pd.concat([_average_folds(cells[has_folds]), cells[~has_folds]])
    _check_distinct(averages, ["dataset", "estimator"])
    n_splits = cells.groupby("dataset").split.nunique()
    notes += [
        f"On {dataset!r} the estimators were not given the same data and folds."
        for dataset in n_splits.index[n_splits > 1]
    ]
    means, deviations = (
        averages.pivot(index="dataset", columns="estimator", values=values)
        .reindex(index=cells.dataset.unique(), columns=cells.estimator.unique())
        .astype(float)
        for values in ("score", "deviation")
    )
    lacking = ~np.isfinite(means)
    complete = ~lacking.any(axis=1)
    notes += [
        f"Left out {dataset!r}: {', '.join(map(repr, row.index[row]))} did not give every score."
        for dataset, row in lacking[~complete].iterrows()
    ]
    return ScoreTable(means[complete], deviations[complete], metric, tuple(notes))


def _check_distinct(cells: pd.DataFrame, keys: list[str]) -> None:
    if (repeated := cells.duplicated(keys)).any():
        cell = cells[repeated].iloc[0]
        raise InputError(
            f"{cell.estimator!r} has two scores on {cell.dataset!r}. Remove one, give them "
            "different names, or tell them apart by a column called 'fold'."
        )


def _average_folds(cells: pd.DataFrame) -> pd.DataFrame:
    """Means and deviations, of the estimators that scored on all of a data set's folds.

    A fold that none scored on does not count: ROC AUC, say, is undefined without positives.
    """
    scored = cells.dropna(subset="score")
    n_folds = scored.drop_duplicates(["dataset", "repeat", "fold"]).dataset.value_counts()
    groups = scored.groupby(["dataset", "estimator"], as_index=False).score
    averages = groups.agg(score="mean", deviation="std", n_folds="size")
    return averages[averages.n_folds == averages.dataset.map(n_folds)]
