"""Learning from one sequence at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from crftag.kernels.arrays import LANES, Floats, Ints, Longs
from crftag.kernels.crf.chain import add_path, fill
from crftag.kernels.crf.decode import Batch, score_sequence
from crftag.kernels.crf.gradient import Targets, sequence_gradient, spread_marginals
from crftag.kernels.crf.scores import DesignMatrix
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
    stiffness: Floats  # Of the prior. Empty if it is 1 throughout and the centre is 0.
    centre: Floats


class Visits(NamedTuple):
    """Lets a sequence step each dense row once, however many of its tokens use the row."""

    latest: Longs  # [first cell // LANES]: the visit in which the row last moved.
    made: Longs  # [1]: visits to sequences so far.


@inline
def _step(learner: Learner, first: int, stop: int, time: float) -> None:
    rate = np.float32(learner.rate)
    adaptive = np.float32(learner.adaptive)  # A factor and not a branch, so that the loop runs on vectors.
    now = np.float32(time)
    for k in range(np.uint64(first), np.uint64(stop)):
        slope = learner.gradient[k]
        learner.squares[k] += adaptive * slope * slope
        change = -rate * slope / math.sqrt(learner.squares[k])
        learner.weights[k] += change
        learner.lags[k] += now * change
        learner.gradient[k] = 0


@kernel
def step_all(learner: Learner, time: float) -> None:
    """Step every weight down its gradient."""
    _step(learner, 0, len(learner.weights), time)


@inline
def _pull(learner: Learner, k: Any, centre: Any, strength: Any, now: Any) -> None:
    change = (centre - learner.weights[k]) * strength / (strength + math.sqrt(learner.squares[k]))
    learner.weights[k] += change
    learner.lags[k] += now * change


@kernel
def shrink(learner: Learner, precision: float, time: float) -> None:
    """Take the implicit step of a Gaussian prior, which cannot overshoot its centre."""
    strength = np.float32(learner.rate * precision)
    now = np.float32(time)
    if len(learner.stiffness):
        for k in range(np.uint64(len(learner.weights))):
            _pull(learner, k, learner.centre[k], strength * learner.stiffness[k], now)
    else:
        for k in range(np.uint64(len(learner.weights))):
            _pull(learner, k, np.float32(0), strength, now)


@kernel
def step_tokens(design: DesignMatrix, first: int, stop: int, learner: Learner, visits: Visits, time: float) -> None:
    """Step the weights that are used by the sequence that holds tokens `first` up to `stop`."""
    visit = visits.made[0] + 1
    visits.made[0] = visit
    for k in range(design.row_starts[first], design.row_starts[stop]):
        row = design.rows[k]
        if visits.latest[row // LANES] != visit:
            visits.latest[row // LANES] = visit
            _step(learner, row, row + design.width, time)
    for k in range(design.entry_starts[first], design.entry_starts[stop]):
        if learner.gradient[design.entry_weights[k]]:
            _step(learner, design.entry_weights[k], design.entry_weights[k] + 1, time)


@kernel
def follow_gradients(
    batch: Batch, order: Longs, targets: Targets, learner: Learner, visits: Visits, time: float
) -> float:
    """Step down each sequence's gradient in turn, and return the losses that were met."""
    loss = 0.0
    for k in range(len(order)):
        s = order[k]
        loss += sequence_gradient(batch, s, targets, 0, learner.gradient)
        step_tokens(batch.design, batch.sequence_starts[s], batch.sequence_starts[s + 1], learner, visits, time + k)
    return loss


@kernel
def correct_mistakes(
    batch: Batch,
    order: Longs,
    targets: Targets,
    learner: Learner,
    visits: Visits,
    time: float,
    scratch: PathScratch,
    path: Ints,
) -> float:
    """Step from each sequence's best path under the masks towards its gold path. Returns the tokens that differed."""
    chain, work = batch.chain, batch.work
    mistakes = 0.0
    for k in range(len(order)):
        s = order[k]
        first = batch.sequence_starts[s]
        copies = np.float64(targets.copies[s])
        n = score_sequence(batch, s, True)
        best_paths(chain, work, n, scratch, path, 0)
        wrong = 0
        for t in range(n):
            if path[0, t] != targets.gold[first + t]:
                wrong += 1
        if wrong:
            fill(work.marginals, 0, n * chain.width, 0.0)
            fill(work.edge_marginals, 0, n * chain.edge_step, 0.0)
            add_path(chain, work, n, path[0], 0, copies)
            add_path(chain, work, n, targets.gold, first, -copies)
            spread_marginals(batch, s, learner.gradient)
            step_tokens(batch.design, first, first + n, learner, visits, time + k)
        mistakes += copies * wrong
    return mistakes
