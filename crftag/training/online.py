"""The trainers that learn from one sequence at a time: stochastic gradient and the averaged perceptron.

Feature weights move after every sequence. The transitions' tables are rebuilt outside the kernels, so those weights
move after every short run of sequences. So do those of vectors, which lets a run score each of its words once. Both
trainers return weights averaged over time.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from crftag.crf.decoder import shortlist
from crftag.crf.transition_layout import TransitionLayout
from crftag.kernels.arrays import LANES, Flags, Floats, Longs, UInts, aligned, ranges
from crftag.kernels.crf.decode import Batch
from crftag.kernels.crf.online import Learner, Visits, correct_mistakes, follow_gradients, shrink, step_all, step_tokens
from crftag.kernels.crf.words import NO_ROWS, WordRows
from crftag.kernels.text.expand import OUTSIDE
from crftag.optimise.search import Steps
from crftag.optimise.stopping import Stop, levelled_off
from crftag.parallel.workers import Workers
from crftag.training.options import Options
from crftag.training.parts import whole
from crftag.training.problem import Problem
from crftag.training.shards import Shard, shape_of

_RUN = 64  # The most sequences between changes to the transitions.
_FEWEST_RUNS = 32  # In a pass, so that the transitions keep up on little data.
_SHRINKS = 8  # Steps of the prior in each pass.
_RATE = 0.3
_FIRST_SQUARES = 0.1  # Keeps AdaGrad from taking a full step down a weight's first slope, however slight.
_MARGIN = 0.5  # By how many updates the perceptron wants each gold label to win.


class _Online:
    """The whole data as one shard, and a learner each for its feature weights and for the other weights."""

    def __init__(self, problem: Problem, options: Options, rate: float, adaptive: bool) -> None:
        self._model = model = problem.model
        self._prior = problem.prior
        self._rate = rate
        self._adaptive = adaptive
        self._random = np.random.default_rng(options.seed)
        self._layout = TransitionLayout(model.topology, model.sets)
        shape = shape_of(model, self._layout)
        self._like = None if adaptive else shape.chain  # The perceptron needs only best paths.
        self.shard = shard = Shard(whole(problem), shape)
        self._rows = NO_ROWS
        if shard.words:
            self._rows = WordRows(shard.words.reads, aligned(shard.words.size), aligned(shard.words.size))
        self._features = self._learner(shard.size, shard.cells, shard.numbers)
        others = np.arange(len(model.sets), len(model.weights), dtype=np.uint32)
        self._rest = self._learner(len(others), problem.learnt, others[problem.learnt])
        self._rest.weights[:] = model.weights[others]
        self._visits = Visits(np.zeros(shard.size // LANES + 1, np.int64), np.zeros(1, np.int64))
        self._time = 0.0

    def _learner(self, size: int, cells: UInts | Flags, numbers: UInts) -> Learner:
        """A learner of `size` lanes, of which only `cells` move. They hold the model's weights `numbers`."""

        def placed(values: Floats | float, elsewhere: float = 0.0) -> Floats:
            lanes = aligned(size)
            if elsewhere:
                lanes[:] = elsewhere
            lanes[cells] = values[numbers] if isinstance(values, np.ndarray) else values
            return lanes

        stiffness, centre = self._prior.stiffness, self._prior.centre
        squares: Floats | float = _FIRST_SQUARES if self._adaptive else 1.0
        if centre is not None:  # A weight that is held firmly to an old value takes short steps.
            squares = squares * np.maximum(stiffness, np.float32(1)) ** 2
        is_plain = centre is None and not isinstance(stiffness, np.ndarray)
        return Learner(
            rate=self._rate,
            adaptive=self._adaptive,
            weights=placed(self._model.weights),
            gradient=aligned(size),
            squares=placed(squares, elsewhere=np.inf),
            lags=aligned(size),
            stiffness=aligned(0) if is_plain else placed(stiffness),
            centre=aligned(0) if is_plain else placed(0.0 if centre is None else centre),
        )

    def _batch(self, rest: Floats) -> Batch:
        n_sets = self._model.topology.n_sets
        chain = self._layout.chain(rest[:n_sets], rest[n_sets:], self._like)
        return self.shard.batch(chain, self._features.weights, self._rows)

    @contextmanager
    def _vectors_of(self, run: Longs) -> Iterator[None]:
        """Score the vectors of a run's words, and afterwards step their weights. Words have no other features here."""
        words = self.shard.words
        if not (words and words.vectors):
            yield
            return
        starts = self.shard.sequence_starts
        tokens = ranges(starts[run], starts[run + 1] - starts[run])
        places = words.reads.places[tokens, None] + words.reads.steps
        used = np.unique(words.reads.track[places] // words.word_lanes).astype(np.int64)
        for table in (self._rows.scores, self._rows.residuals):
            table[: len(table) - len(table) % words.word_lanes].reshape(-1, words.word_lanes)[used] = 0
        products = words.vectors.products(used[used >= OUTSIDE])
        words.vectors.add(products, self._features.weights, self._rows.scores)
        yield
        words.vectors.spread(products, self._rows.residuals, self._features.gradient)
        matrix = words.vectors.matrix
        last_visit = self._time + len(run) - 1
        step_tokens(matrix.design, 0, matrix.n_features, self._features, self._visits, last_visit)

    def sweep(self, steps: Callable[..., float], precision: float, *extra: Any) -> float:
        """Visit every sequence once, in a fresh random order, and return the sum of what `steps` returns."""
        order: Longs = self._random.permutation(len(self.shard.sequence_starts) - 1)
        runs = np.array_split(order, min(len(order), max(len(order) // _RUN, _FEWEST_RUNS)))
        total = 0.0
        unshrunk = 0  # Sequences since the prior's last step.
        for number, run in enumerate(runs, 1):
            batch = self._batch(self._rest.weights)
            batch.work.counts[:] = 0
            with self._vectors_of(run):
                total += steps(batch, run, self.shard.targets, self._features, self._visits, self._time, *extra)
            self._time += len(run)
            unshrunk += len(run)
            self._rest.gradient[:] = self._layout.gradient(batch.work.counts)
            step_all(self._rest, self._time - 1)
            if precision and (unshrunk * _SHRINKS >= len(order) or number == len(runs)):
                for learner in (self._features, self._rest):
                    shrink(learner, precision * unshrunk / len(order), self._time - 1)
                unshrunk = 0
        return total

    def mean(self) -> Floats:
        """The model's weights, averaged since the start or since `restart_mean`."""
        features, rest = (learner.weights - learner.lags / self._time for learner in (self._features, self._rest))
        weights = np.concatenate([self._model.feature_weights, rest])
        weights[self.shard.numbers] = features[self.shard.cells]
        return weights

    def restart_mean(self) -> None:
        self._features.lags[:] = 0
        self._rest.lags[:] = 0
        self._time = 0.0

    def loss(self, weights: Floats) -> float:
        return self.shard.gradient(self._batch(weights[len(self._model.sets) :]).chain, weights).loss

    def penalty(self, weights: Floats, precision: float) -> float:
        offsets = weights if self._prior.centre is None else weights - self._prior.centre
        return precision * float((self._prior.stiffness * np.square(offsets)).sum(dtype=np.float64)) / 2


def sgd_steps(problem: Problem, options: Options, _: Workers) -> Steps:
    """AdaGrad (Duchi, Hazan and Singer 2011).

    A pass reports the losses that it met on the way, except the last, whose objective is exact. Only a
    `tolerance` that is given ends it early.
    """
    online = _Online(problem, options, _RATE, adaptive=True)
    precision = 1 / options.gaussian_variance
    weights = problem.model.weights
    yield online.loss(weights) + online.penalty(weights, precision), weights
    objectives: list[float] = []
    for remaining in reversed(range(problem.iterations(options))):
        is_settled = options.tolerance is not None and levelled_off(objectives, options.tolerance)
        online.restart_mean()
        met = online.sweep(follow_gradients, precision)
        weights = online.mean()
        loss = met if remaining and not is_settled else online.loss(weights)
        objectives.append(loss + online.penalty(weights, precision))
        yield objectives[-1], weights
        if is_settled:
            return Stop.CONVERGED
    return Stop.LIMIT


def perceptron_steps(problem: Problem, options: Options, _: Workers) -> Steps:
    """The averaged perceptron (Collins 2002). Its objective counts the tokens that a pass missed by the margin."""
    # How much an update of 1 would move the score of a typical token.
    strength = float(problem.feature_uses().sum()) / problem.n_tokens
    online = _Online(problem, options, 1 / (_MARGIN * max(strength, 1)), adaptive=False)
    # The masks rule nothing out, but give the gold label a handicap of 1, so that it has to win by that much.
    rows = online.shard.masks.rows.reshape(len(problem.allowed) + 1, -1)
    rows[1:, : len(problem.model.labels)] = np.where(problem.allowed, -1, 0)
    scratch = shortlist(1)
    path = np.empty((1, np.diff(problem.tokens.sequence_starts).max()), np.int32)
    yield problem.n_tokens, problem.model.weights
    while True:
        if problem.prior.centre is not None:
            online.restart_mean()  # A mean since the start would be mostly the old model, with the lessons unlearnt.
        mistakes = online.sweep(correct_mistakes, 0.0, scratch, path)
        yield mistakes, online.mean()
        if not mistakes:
            return Stop.CONVERGED
