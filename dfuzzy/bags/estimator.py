"""What the learners on bags share: both forms of input, one against the rest, and prediction."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from dfuzzy.bags.calibration import COSTS, GAMMAS
from dfuzzy.bags.explaining import plan_explanation
from dfuzzy.bags.forms import bag_rows
from dfuzzy.bags.ground import Ground, choose_space, is_sparse, lay_ground
from dfuzzy.bags.model import BagModel, Detector, Verdicts, judge_bags
from dfuzzy.base import Classifier, Number, Whole
from dfuzzy.base.estimator import name_of
from dfuzzy.base.outputs import decide
from dfuzzy.base.parameters import draw_seed
from dfuzzy.blocks import Call, Plan, Rows, Stage, Together, Within, run
from dfuzzy.clustering.space import Space
from dfuzzy.errors import DataWarning, InputError
from dfuzzy.metrics import ClassTally, Truth
from dfuzzy.tables.table import as_text

SHARED_PARAMETERS: dict[str, tuple[Any, ...]] = {
    "C": (Number(0, above=True), "auto"),
    "gamma": (Number(0, above=True), "auto"),
    "max_instances": (Whole(20, 10_000),),
    "scale": (bool, "auto"),
}


class Task(NamedTuple):
    """Find the bags of the class at `target`. `log_odds_shift` comes from `class_weight`."""

    ground: Ground
    space: Space
    target: int
    log_odds_shift: float
    gammas: tuple[float, ...]
    costs: tuple[float, ...]


class Fitted(NamedTuple):
    """`loss` is the log loss on held-back bags."""

    detector: Detector
    loss: float


class BagClassifier(Classifier):
    """The base of classifiers whose labels belong to bags. A subclass writes `_learn_detector`.

    Every method takes a list of 2-D arrays, or one long table and `bags=ids`. For a list the
    results are NumPy arrays. For a long table they are indexed by id, in the order in which the
    bags first appear, and are computed at once, also for Dask input.
    """

    takes_bags: ClassVar[bool] = True

    C: float | str
    gamma: float | str
    scale: bool | str
    model_: BagModel
    n_skipped_bags_: int

    def _learn_detector(self, task: Task) -> Plan[Fitted]:
        raise NotImplementedError

    def _possible_targets(self, classes: np.ndarray) -> list[int]:
        """Which of two classes the detector may seek."""
        return [1]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, bags: Any = None) -> Self:
        """Fit on bags. Those without a label are skipped, and counted in `n_skipped_bags_`.

        With a long table, `y` and `sample_weight` hold a value for each row, or one for each bag
        as a dict or a Series by id.
        """
        self.require_target(y)
        self.check_parameters()
        return self.fit_rows(bag_rows(X, y, sample_weight, bags), name_of(y))

    def warn_of_training_data(self) -> None:
        super().warn_of_training_data()
        if self.n_skipped_bags_:
            total = self.n_skipped_bags_ + self.n_bags_
            message = f"Skipped {self.n_skipped_bags_:,} of {total:,} bags, for want of a label."
            warnings.warn(message, DataWarning, stacklevel=4)

    def plan_fit(self, target_name: str | None = None) -> Plan[Self]:
        self.check_parameters()
        seed = yield from Call(draw_seed, self.random_state)
        ground = yield from Stage(lay_ground, self._sample_rows, seed)
        census, survey = ground.census, ground.survey
        counts, weights = census.class_totals(), census.class_totals(census.weights)
        of_bags = replace(
            survey.census, classes=census.classes, class_rows=counts, class_weights=weights
        )
        factors = self._class_factors(replace(survey, census=of_bags))
        shifts = np.log(
            factors * (weights.sum() - weights) / (factors @ weights - factors * weights)
        )
        scales = [bool(self.scale)]
        if self.scale == "auto" and (yield from Call(is_sparse, survey)):
            scales.append(False)
        plans = Together(self._learn_model(ground, scale, shifts) for scale in scales)
        found = yield from Within(ground.focus, iter(plans))
        self.n_skipped_bags_ = len(census) - int(counts.sum())
        return self._keep_fit(min(found, key=lambda pair: pair[1])[0], survey, of_bags, target_name)

    def _learn_model(
        self, ground: Ground, scale: bool, shifts: np.ndarray
    ) -> Plan[tuple[BagModel, float]]:
        classes = ground.census.classes
        targets = self._possible_targets(classes) if len(classes) == 2 else range(len(classes))
        space = yield from Call(choose_space, ground.survey, scale)
        gammas = GAMMAS if self.gamma == "auto" else (float(self.gamma),)
        costs = COSTS if self.C == "auto" else (float(self.C),)
        found = yield from Together(
            self._learn_detector(Task(ground, space, t, float(shifts[t]), gammas, costs))
            for t in targets
        )
        if len(classes) == 2:
            best = int(np.argmin([fitted.loss for fitted in found]))
            targets, found = [targets[best]], [found[best]]
        detectors, losses = zip(*found, strict=True)
        return BagModel(space, tuple(targets), detectors), sum(losses)

    @property
    def n_bags_(self) -> int:
        return int(self.training_.class_rows.sum())

    def rows_to_judge(
        self, X: Any, y: Any = None, sample_weight: Any = None, bags: Any = None
    ) -> Rows:
        """A table may still hold its ids and labels, and other columns that the model ignores."""
        self._require_fitted()
        names = list(self.schema_.sources)
        if self.schema_.named and set(names) < set(getattr(X, "columns", ())):
            X = X[names]
        return bag_rows(self.schema_.adapt(X), y, sample_weight, bags)

    def _judge(self, X: Any, bags: Any) -> Verdicts:
        rows = self.rows_to_judge(X, bags=bags)
        return run(judge_bags(self.schema_, self.model_, False), rows)

    def predict(self, X: Any, *, bags: Any = None) -> Any:
        """Each bag's class."""
        verdicts = self._judge(X, bags)
        labels = self.classes_[decide(verdicts.probabilities, self.threshold_)]
        return self._present(labels, verdicts, bags, "prediction")

    def predict_proba(self, X: Any, *, bags: Any = None) -> Any:
        """Each bag's probability of each class, in the order of `classes_`."""
        verdicts = self._judge(X, bags)
        return self._present(verdicts.probabilities, verdicts, bags, "probability")

    def decision_function(self, X: Any, *, bags: Any = None) -> Any:
        """Each bag's log odds: of `classes_[1]`, or with more classes of each against the rest."""
        verdicts = self._judge(X, bags)
        values, targets = verdicts.log_odds, self.model_.targets
        if len(targets) == 1:
            values = values[:, 0] if targets[0] else -values[:, 0]
        return self._present(values, verdicts, bags, "decision")

    def _present(self, values: np.ndarray, verdicts: Verdicts, bags: Any, name: str) -> Any:
        if bags is None:
            return values
        index = pd.Index(verdicts.census.ids, name="bag")
        if values.ndim == 1:
            return pd.Series(values, index, name=name)
        return pd.DataFrame(values, index, self.classes_)

    def predict_bags(self, X: Any, *, bags: Any = None) -> pd.DataFrame:
        """All that one pass tells of each bag; see `plan_predict`."""
        return run(self.plan_predict(), self.rows_to_judge(X, bags=bags))

    def explain(  # type: ignore[override]
        self, X: Any, *, bags: Any = None, n_instances: int = 3
    ) -> pd.DataFrame:
        """`predict_bags`, and the instances that speak most for each bag's predicted class.

        `row_1`, `row_2` and so on count through all instances from 0. Their `score_1`, `score_2`
        rank them, and do not add up to anything.
        """
        rows = self.rows_to_judge(X, bags=bags)
        return run(plan_explanation(self, n_instances), rows)

    @property
    def feature_importances_(self) -> np.ndarray:
        raise AttributeError("A learner on bags has no rules to judge columns by.")

    def plan_predict(self) -> Plan[pd.DataFrame]:
        """A row for each bag: `bag`, `prediction`, probabilities and `n_instances`.

        A learner that scores instances adds `key_row`, counted from 0, and `key_score`.
        """
        self._require_fitted()
        verdicts = yield from judge_bags(self.schema_, self.model_, False)
        decided = decide(verdicts.probabilities, self.threshold_)
        columns = {"bag": verdicts.census.ids, "prediction": self.classes_[decided]}
        for label, values in zip(self.classes_.tolist(), verdicts.probabilities.T, strict=True):
            columns[f"probability_{as_text(label)}"] = values
        columns["n_instances"] = verdicts.census.sizes
        if verdicts.key_rows is not None and verdicts.key_scores is not None:
            cells = np.arange(len(decided)), decided if len(self.classes_) > 2 else 0
            columns |= {
                "key_row": verdicts.key_rows[cells],
                "key_score": verdicts.key_scores[cells],
            }
        return pd.DataFrame(columns)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, bags: Any = None) -> float:
        """The weighted share of the labelled bags that get their class."""
        return self._score(X, y, sample_weight, bags)

    def _tally(self, metrics: tuple[str, ...], positive: Any) -> Plan[ClassTally]:
        verdicts = yield from judge_bags(self.schema_, self.model_, True)
        census = verdicts.census
        used = census.codes >= 0
        if not used.any():
            raise InputError(f"No bag has a label to score, from bag {census.name(0)} on.")
        labels = pd.Categorical.from_codes(census.codes[used], census.classes)
        probabilities = verdicts.probabilities[used]
        decided = decide(probabilities, self.threshold_)
        truth = Truth.of(labels, self.classes_, census.weights[used])
        return truth.tally(metrics, probabilities, decided, self.choose_positive(positive, metrics))

    def _rules(self) -> Any:
        raise InputError(
            f"{type(self).__name__} has no rules. ISFC explains a bag by its key instance: "
            "see key_instances, or the columns that predict writes."
        )
