"""The negative log-likelihood of a run of sequences, and its gradient."""

from typing import NamedTuple

import numpy as np

from crftag.kernels.arrays import Floats, Ints, UInts
from crftag.kernels.crf.chain import add_path, set_residuals
from crftag.kernels.crf.decode import Batch, score_sequence
from crftag.kernels.crf.forward_backward import forward_backward
from crftag.kernels.crf.scores import spread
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
def spread_marginals(batch: Batch, s: int, gradient: Floats) -> None:
    """Add what the marginals hold for sequence s to the gradient of the feature weights that it uses."""
    first, stop = batch.sequence_starts[s], batch.sequence_starts[s + 1]
    set_residuals(batch.chain, batch.work, stop - first)
    spread(batch.design, batch.work.residuals, first, stop, 1.0, gradient)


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
def shard_gradient(
    batch: Batch,
    targets: Targets,
    generative: int,
    numbers: UInts,
    cells: UInts,
    weights: Floats,
    scratch: Floats,
    gradient: Floats,
) -> float:
    """Return the loss of a batch whose buffer takes `weights[numbers[k]]` at `cells[k]`.

    Writes the gradient of those weights to `gradient[k]`. `scratch` is as large as the buffer.
    """
    for k in range(len(scratch)):
        batch.weights[k] = scratch[k] = 0
    for k in range(len(cells)):
        batch.weights[cells[k]] = weights[numbers[k]]
    loss = 0.0
    for s in range(len(batch.sequence_starts) - 1):
        loss += sequence_gradient(batch, s, targets, generative, scratch)
    for k in range(len(cells)):
        gradient[k] = scratch[cells[k]]
    return loss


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
