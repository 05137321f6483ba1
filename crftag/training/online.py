"""The trainers that learn from one sequence at a time: stochastic gradient and the averaged perceptron.

Feature weights move after every sequence. The transitions' tables are rebuilt outside the kernels, so those weights
move after every short run of sequences. Both trainers return weights averaged over time.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from crftag.crf.decoder import shortlist
from crftag.crf.transition_layout import TransitionLayout
from crftag.kernels.arrays import Floats, Longs, aligned
from crftag.kernels.crf.decode import Batch
from crftag.kernels.crf.online import Learner, correct_mistakes, follow_gradients, shrink, step_all
from crftag.parallel.workers import Workers
from crftag.training.options import Options
from crftag.training.problem import Problem, Steps
from crftag.training.shards import Shard, divide

_RUN = 64  # The most sequences between changes to the transitions.
_SHRINKS = 8  # Steps of the prior in each pass.
_RATE = 0.3
_MARGIN = 0.5  # By how many updates the perceptron wants each gold label to win.


def passes(problem: Problem) -> int:
    """How often an online trainer visits the data unless it is told: fewer times for more data."""
    return min(max(round(2e6 / len(problem.gold)), 5), 100)


def _learner(rate: float, adaptive: bool, weights: Floats, free: Any) -> Learner:
    learner = Learner(rate, adaptive, weights, *(aligned(len(weights)) for _ in range(3)))
    learner.squares[:] = np.inf
    learner.squares[free] = 0.1 if adaptive else 1
    return learner


class _Online:
    """The whole data as one shard, and a learner each for its feature weights and for the other weights."""

    def __init__(self, problem: Problem, options: Options, rate: float, adaptive: bool) -> None:
        self._model = model = problem.model
        self._plan, self._random = TransitionLayout(model.topology, model.sets), np.random.default_rng(options.seed)
        (part,) = divide(problem, 1)
        chain = self._plan.chain(model.biases, model.final)
        self._like = None if adaptive else chain  # The perceptron needs only best paths.
        self.shard = shard = Shard(part, chain, model.starts, self._plan.columns)
        self._features = _learner(rate, adaptive, aligned(shard.size), shard.cells)
        self._features.weights[shard.cells] = model.weights[shard.numbers]
        self._rest = _learner(rate, adaptive, model.weights[len(model.sets) :].copy(), problem.learnt)
        self._visits = np.zeros(shard.size // 8 + 2, np.int64)
        self._time = 0.0

    def batch(self, rest: Floats) -> Batch:
        n_sets = self._model.topology.n_sets
        return self.shard.batch(self._plan.chain(rest[:n_sets], rest[n_sets:], self._like), self._features.weights)

    def sweep(self, steps: Callable[..., float], precision: float, *extra: Any) -> float:
        """Visit every sequence once, in a fresh random order, and return the sum of what `steps` returns."""
        order: Longs = self._random.permutation(len(self.shard.sequence_starts) - 1)
        runs = np.array_split(order, min(len(order), max(len(order) // _RUN, 32)))
        total, unshrunk = 0.0, 0
        for number, run in enumerate(runs, 1):
            batch = self.batch(self._rest.weights)
            batch.work.counts[:] = 0
            total += steps(batch, run, self.shard.gold, self._features, self._visits, self._time, *extra)
            self._time, unshrunk = self._time + len(run), unshrunk + len(run)
            self._rest.gradient[:] = self._plan.gradient(batch.work.counts)
            step_all(self._rest, self._time - 1)
            if precision and (unshrunk * _SHRINKS >= len(order) or number == len(runs)):
                for learner in (self._features, self._rest):
                    shrink(learner, precision * unshrunk / len(order), self._time - 1)
                unshrunk = 0
        return total

    def mean(self) -> Floats:
        """The model's weights, averaged since the start or since `forget`."""
        features, rest = (learner.weights - learner.lags / self._time for learner in (self._features, self._rest))
        weights = np.concatenate([self._model.feature_weights, rest])
        weights[self.shard.numbers] = features[self.shard.cells]
        return weights

    def objective(self, weights: Floats, precision: float, loss: float | None = None) -> float:
        """The prior's penalty plus `loss`, or plus the exact loss."""
        if loss is None:
            loss = self.shard.gradient(self.batch(weights[len(self._model.sets) :]).chain, weights).loss
        return loss + precision * float(np.square(weights).sum(dtype=np.float64)) / 2

    def forget(self) -> None:
        self._features.lags[:], self._rest.lags[:], self._time = 0, 0, 0.0


def sgd_steps(problem: Problem, options: Options, _: Workers) -> Steps:
    """AdaGrad. A pass reports the losses that it met on the way, except the last, whose objective is exact."""
    online, precision = _Online(problem, options, _RATE, adaptive=True), 1 / options.gaussian_variance
    yield online.objective(problem.model.weights, precision), problem.model.weights
    for remaining in reversed(range(options.iterations or 0)):
        online.forget()
        loss, weights = online.sweep(follow_gradients, precision), online.mean()
        yield online.objective(weights, precision, loss if remaining else None), weights


def perceptron_steps(problem: Problem, options: Options, _: Workers) -> Steps:
    """The objective is the number of tokens that a pass did not get right by the margin."""
    tokens = problem.tokens
    strength = float(np.square(tokens.values).sum() if len(tokens.values) else len(tokens.ids)) / len(problem.gold)
    online = _Online(problem, options, 1 / (_MARGIN * max(strength, 1)), adaptive=False)
    rows = online.shard.masks.rows.reshape(len(problem.allowed) + 1, -1)
    rows[1:, : len(problem.model.labels)] = np.where(problem.allowed, -1, 0)  # A handicap for the gold label.
    best = shortlist(1)
    path = np.empty((1, np.diff(tokens.sequence_starts).max()), np.int32)
    yield len(problem.gold), problem.model.weights
    while True:
        mistakes = online.sweep(correct_mistakes, 0.0, best, path)
        yield mistakes, online.mean()
        if not mistakes:
            return
