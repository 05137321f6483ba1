"""The negative log-likelihood of a run of sequences, and its gradient."""

import math
from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Doubles, Floats, Ints, UInts
from crftag.kernels.crf.chain import add_path, set_residuals
from crftag.kernels.crf.decode import Batch, score_sequence
from crftag.kernels.crf.forward_backward import forward_backward
from crftag.kernels.crf.scores import spread
from crftag.kernels.crf.words import spread_rows
from crftag.kernels.jit.decorators import inline, kernel


class Targets(NamedTuple):
    """What a batch's sequences should be labelled, and how much each matters."""

    gold: Ints  # [token]; -1 throughout a sequence whose labels are partial, and so are in the masks.
    copies: Floats  # [sequence]: how many times it counts.


@inline
def _scale(values: Floats, count: int, factor: float) -> None:
    for k in range(np.uint64(count)):
        values[k] *= np.float32(factor)


@kernel
def _expect(batch: Batch, s: int, masked: bool, amount: float) -> float:
    """Set the marginals to `amount` times sequence s's, add as much to the counts, and return log Z."""
    chain, work = batch.chain, batch.work
    n = score_sequence(batch, s, masked)
    log_z = forward_backward(chain, work, n, amount)
    if amount != 1:
        _scale(work.marginals, n * chain.width, amount)
        _scale(work.edge_marginals, n * chain.edge_step, amount)
    return log_z


@inline
def spread_sequence(batch: Batch, s: int, residuals: Floats, gradient: Floats) -> None:
    """Add `residuals[token, channel]` of sequence s to the gradient of the weights and rows of words that it uses."""
    first, stop = batch.sequence_starts[s], batch.sequence_starts[s + 1]
    spread(batch.design, residuals, first, stop, gradient)
    if len(batch.words.reads.steps):
        spread_rows(batch.words, batch.design.width, first, stop, residuals)


@inline
def spread_marginals(batch: Batch, s: int, gradient: Floats) -> None:
    """`spread_sequence`, of the marginals in the scratch."""
    set_residuals(batch.chain, batch.work, batch.sequence_starts[s + 1] - batch.sequence_starts[s])
    spread_sequence(batch, s, batch.work.residuals, gradient)


@inline
def _add_log_z(batch: Batch, s: int, masked: bool, amount: float, gradient: Floats) -> float:
    """Return `amount` times sequence s's log Z, and add the gradient of that."""
    log_z = _expect(batch, s, masked, amount)
    spread_marginals(batch, s, gradient)
    return amount * log_z


@inline
def sequence_gradient(batch: Batch, s: int, targets: Targets, generative: int, gradient: Floats) -> float:
    """Add sequence s's gradient to `gradient` and `batch.work.counts`, and return its loss."""
    first, stop = batch.sequence_starts[s], batch.sequence_starts[s + 1]
    copies = np.float64(targets.copies[s])

    # A generative model's Z is 1, so its loss is minus the log of the sum over the paths that fit the labels.
    if generative:
        return _add_log_z(batch, s, True, -copies, gradient)

    # With partial labels, the loss is log Z less the log of that sum.
    if targets.gold[first] < 0:
        every_path = _add_log_z(batch, s, False, copies, gradient)
        return every_path + _add_log_z(batch, s, True, -copies, gradient)

    # With every label known, it is log Z less the gold path's score. The two share one pass over the features.
    log_z = _expect(batch, s, False, copies)
    gold_score = add_path(batch.chain, batch.work, stop - first, targets.gold, first, -copies)
    spread_marginals(batch, s, gradient)
    return copies * (log_z - gold_score)


@kernel
def batch_gradient(batch: Batch, targets: Targets, generative: int, gradient: Floats, losses: Doubles) -> None:
    """`sequence_gradient` for each sequence whose `losses[sequence]` is NaN, which it then writes."""
    for s in range(len(losses)):
        if math.isnan(losses[s]):
            losses[s] = sequence_gradient(batch, s, targets, generative, gradient)


@kernel
def copy_at(source: Floats, sources: UInts, target: Floats, targets: UInts) -> None:
    """target[targets] = source[sources], where empty `targets` stand for 0, 1, 2 and so on."""
    if len(targets):
        for k in range(len(sources)):
            target[targets[k]] = source[sources[k]]
    else:
        for k in range(len(sources)):
            target[k] = source[sources[k]]


@kernel
def add_at(target: Floats, numbers: UInts, values: Floats, low: int, high: int) -> None:
    """target[numbers] += values, for the ascending `numbers` from `low` up to `high`."""
    start = 0
    beyond = len(numbers)
    while start < beyond:  # Bisect for the first number that is at least `low`.
        middle = (start + beyond) // 2
        if numbers[middle] < low:
            start = middle + 1
        else:
            beyond = middle
    for j in range(np.uint64(start), np.uint64(len(numbers))):
        if numbers[j] >= high:
            break
        target[numbers[j]] += values[j]
