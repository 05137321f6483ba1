"""Learning from one sequence at a time."""

import math
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Floats, Ints, Longs
from crftag.kernels.crf.chain import add_path, fill, set_residuals
from crftag.kernels.crf.decode import Batch, score_sequence
from crftag.kernels.crf.gradient import sequence_gradient
from crftag.kernels.crf.scores import spread
from crftag.kernels.crf.viterbi import PathScratch, best_paths
from crftag.kernels.jit.decorators import inline, kernel


class Learner(NamedTuple):
    """Weights that follow AdaGrad, or plain steps if `adaptive` is 0. Each array has one item a weight."""

    rate: float
    adaptive: int
    weights: Floats
    gradient: Floats  # Zero between steps.
    squares: Floats  # The sum of squared gradients; infinite where a weight must not move.
    lags: Floats  # Each change times when it came. The mean weights over a time T are `weights - lags / T`.


@inline
def _step(learner: Learner, first: int, stop: int, time: float) -> None:
    rate, adaptive, now = np.float32(learner.rate), np.float32(learner.adaptive), np.float32(time)
    for k in range(np.uint64(first), np.uint64(stop)):
        slope = learner.gradient[k]
        learner.squares[k] += adaptive * slope * slope
        change = -rate * slope / math.sqrt(learner.squares[k])
        learner.weights[k] += change
        learner.lags[k] += now * change
        learner.gradient[k] = 0


@kernel
def step_all(learner: Learner, time: float) -> None:
    _step(learner, 0, len(learner.weights), time)


@kernel
def shrink(learner: Learner, precision: float, time: float) -> None:
    """Take the implicit step of a Gaussian prior, which cannot overshoot zero."""
    strength, now = np.float32(learner.rate * precision), np.float32(time)
    for k in range(np.uint64(len(learner.weights))):
        change = -learner.weights[k] * strength / (strength + math.sqrt(learner.squares[k]))
        learner.weights[k] += change
        learner.lags[k] += now * change


@kernel
def _step_sequence(batch: Batch, s: int, learner: Learner, visits: Longs, time: float) -> None:
    """Step the weights that sequence s uses. `visits` remembers when each dense row last moved."""
    design, first, stop = batch.design, batch.sequence_starts[s], batch.sequence_starts[s + 1]
    visits[-1] += 1
    for k in range(design.row_starts[first], design.row_starts[stop]):
        row = design.rows[k]
        if visits[row >> 3] != visits[-1]:
            visits[row >> 3] = visits[-1]
            _step(learner, row, row + design.width, time)
    for k in range(design.entry_starts[first], design.entry_starts[stop]):
        if learner.gradient[design.entry_weights[k]]:
            _step(learner, design.entry_weights[k], design.entry_weights[k] + 1, time)


@kernel
def follow_gradients(batch: Batch, order: Longs, gold: Ints, learner: Learner, visits: Longs, time: float) -> float:
    """Step down each sequence's gradient in turn, and return the losses that were met."""
    loss = 0.0
    for k in range(len(order)):
        loss += sequence_gradient(batch, order[k], gold, 0, learner.gradient)
        _step_sequence(batch, order[k], learner, visits, time + k)
    return loss


@kernel
def correct_mistakes(
    batch: Batch, order: Longs, gold: Ints, learner: Learner, visits: Longs, time: float, best: PathScratch, path: Ints
) -> float:
    """Step from each sequence's best path under the masks towards its gold path. Returns the tokens that differed."""
    chain, work, mistakes = batch.chain, batch.work, 0
    for k in range(len(order)):
        n, first = score_sequence(batch, order[k], True), batch.sequence_starts[order[k]]
        best_paths(chain, work, n, best, path, 0)
        wrong = 0
        for t in range(n):
            wrong += path[0, t] != gold[first + t]
        if wrong:
            fill(work.marginals, 0, n * chain.width, 0.0)
            fill(work.edge_marginals, 0, n * chain.edge_step, 0.0)
            add_path(chain, work, n, path[0], 0, 1.0)
            add_path(chain, work, n, gold, first, -1.0)
            set_residuals(chain, work, n)
            spread(batch.design, work.residuals, first, first + n, 1.0, learner.gradient)
            _step_sequence(batch, order[k], learner, visits, time + k)
        mistakes += wrong
    return mistakes
