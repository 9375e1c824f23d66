"""Small networks, trained with early stopping."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dfuzzy.errors import InputError
from dfuzzy.kernels.network import train_epoch
from dfuzzy.kernels.softmax import softmax

_PATIENCE = 4
_FEWEST_STEPS = 8
_LONE_FOLDS = 10
_DOUBT = 0.01  # bounds the loss of a held-out row, so that one outlier cannot stop the training


@dataclass(frozen=True, eq=False)
class Network:
    """softmax(max(inputs @ hidden, 0) @ output + bias). The last input is the constant 1."""

    hidden: np.ndarray
    output: np.ndarray
    bias: np.ndarray

    def __post_init__(self) -> None:
        if self.output.shape != (*self.hidden.shape[1:], *self.bias.shape):
            raise InputError("A network's layers do not fit together.")

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        units = inputs @ self.hidden
        scores = np.maximum(units, 0, out=units) @ self.output + self.bias
        return softmax(scores.astype(np.float64, copy=False))


class Examples(NamedTuple):
    """Rows to learn from. Member k is judged on the share held[k] of each row's weight."""

    inputs: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    held: np.ndarray


@dataclass(frozen=True, eq=False)
class Committee:
    """Networks that each hold out other rows. `parameters` has a row for each member.

    So every row trains some members and judges another, and a few rows are enough to stop early.
    """

    parameters: np.ndarray
    n_inputs: int
    n_hidden: int

    def member(self, k: int) -> Network:
        middle = self.n_inputs * self.n_hidden
        n_classes = (self.parameters.shape[1] - middle) // (self.n_hidden + 1)
        values = self.parameters[k]
        output = values[middle:-n_classes].reshape(n_classes, self.n_hidden).T
        return Network(values[:middle].reshape(self.n_inputs, -1), output, values[-n_classes:])

    def joined(self) -> Network:
        """The one network whose scores are the mean of the members'."""
        members = [self.member(k) for k in range(len(self.parameters))]
        return Network(
            np.hstack([member.hidden for member in members]),
            np.vstack([member.output for member in members]) / np.float32(len(members)),
            np.mean([member.bias for member in members], axis=0),
        )


def held_out_shares(y: np.ndarray, count: np.ndarray, n_members: int) -> np.ndarray:
    """Deal each class's observations to the folds in turn. A repeated row is in several folds."""
    n_folds = n_members if n_members > 1 else _LONE_FOLDS
    order = np.argsort(y, kind="stable")
    ends = np.empty(len(y))
    ends[order] = np.cumsum(count[order])
    ends = ends + np.arange(n_members)[:, None]
    return (ends // n_folds - (ends - count) // n_folds) / count


def untrained(
    n_inputs: int, n_hidden: int, n_members: int, shares: np.ndarray, seed: int
) -> Committee:
    """Networks that begin near the class shares."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(0, 0.5 / np.sqrt(n_inputs), (n_members, n_inputs * n_hidden))
    output = rng.normal(0, 0.5 / np.sqrt(n_hidden), (n_members, len(shares) * n_hidden))
    bias = np.tile(np.log(shares + 1e-3), (n_members, 1))
    return Committee(np.hstack([hidden, output, bias]).astype(np.float32), n_inputs, n_hidden)


def train(
    start: Committee, examples: Examples, rate: float, decay: float, max_epochs: int, seed: int
) -> Committee:
    """Adam, until the held-out loss of the weights' running average stops falling.

    Rows are drawn by the root of their weight and weighted by the other root, so that heavy rows
    do not jolt the gradient and faint ones take little time.
    """
    rng = np.random.default_rng(seed)
    inputs, y, weight, held = examples
    # Rounding keeps the last bits of a sum, which depend on the chunks, from steering the descent.
    weight = (weight / weight.mean()).astype(np.float32)
    judged = [(inputs[h > 0], y[h > 0], (weight * h)[h > 0]) for h in held]
    roots = np.sqrt(weight * (1 - held) + 1e-12)
    reached = np.cumsum(roots, axis=1)
    factors = (roots * reached[:, -1:] / (roots**2).sum(axis=1, keepdims=True)).astype(np.float32)
    n_rows = reached[0, -1] ** 2 / (roots[0] ** 2).sum()
    batch_size = int(np.clip(np.sqrt(len(y)) // 16 * 16, 32, 128))
    n_steps = max(int(n_rows / batch_size + 0.501), _FEWEST_STEPS)
    spots = np.arange(n_steps * batch_size).reshape(n_steps, batch_size)
    settings = np.array([rate, decay, 1 / n_steps])
    states = np.zeros((len(held), 4, start.parameters.shape[1]), np.float32)
    states[:, 0] = start.parameters
    best, lowest, n_idle = start, _held_out_loss(start, judged), 0
    for epoch in range(max_epochs):
        order = rng.permuted(spots)
        for state, ends, factor in zip(states, reached, factors, strict=True):
            drawn = np.searchsorted(ends[:-1], (spots + rng.random()) * (ends[-1] / spots.size))
            batches, n_done = drawn.take(order), epoch * n_steps
            train_epoch(state, inputs, y, factor, batches, start.n_hidden, settings, n_done)
        current = Committee(states[:, 3].copy(), start.n_inputs, start.n_hidden)
        loss = _held_out_loss(current, judged)
        n_idle = 0 if loss < 0.998 * lowest - 1e-4 else n_idle + 1
        if loss < lowest:
            best, lowest = current, loss
        if n_idle >= _PATIENCE:
            break
    return best


def _held_out_loss(committee: Committee, judged: Sequence[tuple[np.ndarray, ...]]) -> float:
    loss, total = 0.0, 1e-30
    for k, (inputs, y, weight) in enumerate(judged):
        chances = committee.member(k).probabilities(inputs)[np.arange(len(y)), y]
        loss -= weight @ np.log((chances + _DOUBT) / (1 + _DOUBT))
        total += weight.sum()
    return loss / total
