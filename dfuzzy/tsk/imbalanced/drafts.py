"""The rows that a search works on, and the models that it holds before they are rounded."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dfuzzy.kernels import rule_tuning
from dfuzzy.kernels.rule_search import EMPTY
from dfuzzy.tsk.imbalanced.components import Components
from dfuzzy.tsk.imbalanced.vocabulary import RAMP, Vocabulary

MOST_CONDITIONS = 4
_TILE_ROWS = 256
_LANES = 64  # tiles of a multiple of this need no scalar loops


@dataclass(frozen=True)
class Style:
    """How boldly rules are found and fitted. Penalties are in units of one observation's loss.

    `pull` holds ramps near their first place. A condition must promise `price` to be added, and
    save `upkeep` to stay; `luck` prices lists of categories. `trust` scales the gain of each kind
    of term in `vocabulary`. A layer makes `starts` proposals for each rule, of up to `length`
    conditions, on `column_share` of the columns and about `search_rows` rows. The rest is the
    length and pace of the descent.
    """

    linear_ridge: float
    ridge: float
    pull: float
    price: float
    trust: tuple[float, ...]
    column_share: float = 1.0
    length: int = MOST_CONDITIONS
    starts: int = 3
    upkeep: float = 0.0
    luck: float = 0.0
    search_rows: int = 1500
    epochs: float = 20
    least_steps: int = 60
    most_steps: int = 1500
    rate: float = 0.06
    ramp_rate: float = 0.02


@dataclass(frozen=True, eq=False)
class Lesson:
    """Rows in the kernels' form, padded with weightless rows to whole tiles of `tile` rows.

    Two classes have one output, the log-odds of the second. `targets` (n_outputs, n_rows) are
    probabilities, and `weight` counts observations.
    """

    vocabulary: Vocabulary
    components: Components
    bins: np.ndarray
    values: np.ndarray
    inputs: np.ndarray
    targets: np.ndarray
    weight: np.ndarray
    tile: int = 0

    def take(self, rows: np.ndarray, weight: np.ndarray) -> "Lesson":
        """These rows with new weights, unpadded."""
        return replace(
            self,
            bins=self.bins.take(rows, axis=0),
            values=self.values.take(rows, axis=1),
            inputs=self.inputs.take(rows, axis=1),
            targets=self.targets.take(rows, axis=1),
            weight=weight.astype(np.float32),
            tile=0,
        )

    def read_by(self, vocabulary: Vocabulary, codes: np.ndarray) -> "Lesson":
        """The same rows, whose codes these are, in another vocabulary."""
        bins, values = vocabulary.read(codes)
        return replace(self, vocabulary=vocabulary, bins=bins, values=values)

    def reweighted(self, weight: np.ndarray) -> "Lesson":
        """The rows to which this gives weight, in tiles."""
        rows = np.flatnonzero(weight)
        n_tiles = -(-len(rows) // _TILE_ROWS)
        tile = _LANES * -(-len(rows) // (n_tiles * _LANES))
        places = np.zeros(n_tiles * tile, np.intp)
        used = np.arange(len(rows)) % n_tiles * tile + np.arange(len(rows)) // n_tiles
        padded = np.zeros(len(places))
        places[used], padded[used] = rows, weight[rows]
        return replace(self.take(places, padded), tile=tile)


def make_lesson(
    vocabulary: Vocabulary, components: Components, codes: np.ndarray, targets: np.ndarray
) -> Lesson:
    """Unpadded rows of weight 1."""
    bins, values = vocabulary.read(codes)
    inputs, weight = components.leading(codes), np.ones(len(codes), np.float32)
    return Lesson(vocabulary, components, bins, values, inputs, targets.astype(np.float32), weight)


class Conditions(NamedTuple):
    """Each rule's slots: a column of the vocabulary or EMPTY, and a shape."""

    columns: np.ndarray
    shapes: np.ndarray

    def select(self, rules: np.ndarray) -> "Conditions":
        return Conditions(self.columns[rules], self.shapes[rules])

    def joined(self, other: "Conditions") -> "Conditions":
        return Conditions(*map(np.concatenate, zip(self, other, strict=True)))

    def firing(self, lesson: Lesson) -> np.ndarray:
        """Shape (n_rules, n_rows)."""
        firing, _, starts, columns, ramps = self.unpack(lesson)
        rule_tuning.apply_ramps(firing, lesson.values, starts, columns, ramps)
        return firing

    def unpack(self, lesson: Lesson) -> tuple[np.ndarray, ...]:
        """Gates, which sides of which slots have ramps, and the ramps as the kernels take them."""
        n_rules, used = len(self.columns), self.columns != EMPTY
        is_ramped = used & lesson.vocabulary.is_ramped[self.columns]
        looked_up = used & ~is_ramped
        gates = rule_tuning.gates(
            lesson.values,
            np.nonzero(looked_up)[0],
            self.columns[looked_up],
            self.shapes[looked_up],
            n_rules,
        )
        sides = self.shapes[..., : 2 * RAMP].reshape(n_rules, MOST_CONDITIONS, 2, RAMP)
        present = is_ramped[..., None] & (sides[..., 1] > 0)
        rules, slots, _ = np.nonzero(present)
        starts = np.searchsorted(rules, np.arange(n_rules + 1))
        return gates, present, starts, self.columns[rules, slots], sides[present]


@dataclass(frozen=True, eq=False)
class Draft:
    """`coefficients` has a row for each of a lesson's inputs, then one for each rule."""

    conditions: Conditions
    coefficients: np.ndarray
    n_layers: int = 0

    def __len__(self) -> int:
        return len(self.conditions.columns)

    def features(self, lesson: Lesson) -> np.ndarray:
        return np.concatenate([lesson.inputs, self.conditions.firing(lesson)])

    def scores(self, lesson: Lesson) -> np.ndarray:
        """Shape (n_outputs, n_rows)."""
        linear, effects = np.split(self.coefficients, [len(lesson.inputs)])
        return linear.T @ lesson.inputs + effects.T @ self.conditions.firing(lesson)

    def ridges(self, style: Style) -> np.ndarray:
        return ridges_for(len(self.coefficients), len(self), style.linear_ridge, style.ridge)


def ridges_for(n_features: int, n_rules: int, linear_ridge: float, ridge: float) -> np.ndarray:
    """Penalties for the intercept, which is nearly free, the linear stage and the rules."""
    return np.repeat([1e-3, linear_ridge, ridge], [1, n_features - n_rules - 1, n_rules])


def blank_draft(lesson: Lesson) -> Draft:
    """The classes' shares, and nothing else."""
    shares = (lesson.targets @ lesson.weight + 0.1) / (lesson.weight.sum() + 0.2)
    coefficients = np.zeros((len(lesson.inputs), len(shares)), np.float32)
    logs = np.log(shares)
    coefficients[0] = logs - (np.log(max(1 - shares[0], 1e-9)) if len(logs) == 1 else logs.mean())
    shapes = np.zeros((0, MOST_CONDITIONS, lesson.vocabulary.width), np.float32)
    return Draft(Conditions(np.zeros((0, MOST_CONDITIONS), np.int64), shapes), coefficients)


def tuned(lesson: Lesson, draft: Draft, style: Style, effort: float = 1.0) -> Draft:
    """Move the linear stage, the effects and the ramps together, down the gradient."""
    gates, present, starts, columns, ramps = draft.conditions.unpack(lesson)
    n_tiles = len(lesson.weight) // lesson.tile
    n_steps = int(effort * min(max(style.epochs * n_tiles, style.least_steps), style.most_steps))
    spreads = lesson.components.spreads[: len(lesson.inputs)]
    curvature = spreads**2 + 5 * style.linear_ridge / lesson.weight.sum()
    rates = style.rate * np.append(0.3 / np.sqrt(curvature), np.ones(len(draft)))
    coefficients = draft.coefficients.copy()
    rule_tuning.descend(
        coefficients,
        ramps,
        starts,
        columns,
        gates,
        lesson.values,
        lesson.inputs,
        lesson.targets,
        lesson.weight,
        draft.ridges(style).repeat(coefficients.shape[1]),
        rates.repeat(coefficients.shape[1]),
        (np.arange(n_steps) + draft.n_layers * n_steps) % n_tiles,
        lesson.tile,
        style.ramp_rate,
        style.pull,
    )
    shapes = draft.conditions.shapes.copy()
    rules, slots, sides = (index[:, None] for index in np.nonzero(present))
    shapes[rules, slots, sides * RAMP + np.arange(RAMP)] = ramps
    return replace(
        draft, conditions=Conditions(draft.conditions.columns, shapes), coefficients=coefficients
    )


def class_shares(scores: np.ndarray) -> np.ndarray:
    """The outputs' probabilities, for scores of shape (n_outputs, n_rows)."""
    if len(scores) == 1:
        return 1 / (1 + np.exp(-np.clip(scores, -30, 30)))
    powers = np.exp(np.maximum(scores - scores.max(axis=0), -30))
    return powers / powers.sum(axis=0)


def log_losses(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each row's cross-entropy."""
    if len(scores) == 1:
        x = scores[0]
        return np.maximum(x, 0) + np.log1p(np.exp(-np.minimum(np.abs(x), 30))) - targets[0] * x
    scores = scores - scores.max(axis=0)
    return np.log(np.exp(np.maximum(scores, -30)).sum(axis=0)) - (targets * scores).sum(axis=0)


def one_hot(y: np.ndarray, n_classes: int) -> np.ndarray:
    """Class positions as targets of shape (n_outputs, n_rows)."""
    return (y == np.arange(int(n_classes == 2), n_classes)[:, None]).astype(np.float32)


def all_classes(shares: np.ndarray) -> np.ndarray:
    """The outputs' probabilities, with the first class's too where there are two."""
    return np.vstack([1 - shares, shares]) if len(shares) == 1 else shares
