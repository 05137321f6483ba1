"""The negative log-likelihood of a run of sequences, and its gradient."""

import numpy as np

from crftag.kernels.arrays import Floats, Ints, UInts
from crftag.kernels.crf.chain import add_path, set_residuals
from crftag.kernels.crf.decode import Batch, score_sequence
from crftag.kernels.crf.forward_backward import forward_backward
from crftag.kernels.crf.scores import spread
from crftag.kernels.jit.decorators import inline, kernel


@inline
def sequence_gradient(batch: Batch, s: int, gold: Ints, generative: int, gradient: Floats) -> float:
    """Add sequence s's gradient to `gradient` and `batch.work.counts`, and return its loss.

    The loss is log Z less the gold path's score. Where `gold` starts with -1 the labels are partial, and that score
    becomes log Z under the masks. A `generative` model is normalised already, so its loss is minus that alone.
    """
    chain, work, first = batch.chain, batch.work, batch.sequence_starts[s]
    partial, loss = gold[first] < 0 or generative > 0, 0.0
    for masked in range(generative, 1 + partial):
        n, sign = score_sequence(batch, s, masked > 0), 1.0 - 2 * masked
        loss += sign * forward_backward(chain, work, n, sign)
        if not partial:
            loss -= add_path(chain, work, n, gold, first, -1.0)
        set_residuals(chain, work, n)
        spread(batch.design, work.residuals, first, first + n, sign, gradient)
    return loss


@kernel
def shard_gradient(
    batch: Batch,
    gold: Ints,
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
        loss += sequence_gradient(batch, s, gold, generative, scratch)
    for k in range(len(cells)):
        gradient[k] = scratch[cells[k]]
    return loss


@kernel
def add_at(target: Floats, numbers: UInts, values: Floats, low: int, high: int) -> None:
    """target[numbers] += values, for the ascending `numbers` from `low` up to `high`."""
    k, beyond = 0, len(numbers)
    while k < beyond:
        middle = (k + beyond) // 2
        k, beyond = (middle + 1, beyond) if numbers[middle] < low else (k, middle)
    for j in range(np.uint64(k), np.uint64(len(numbers))):
        if numbers[j] >= high:
            break
        target[numbers[j]] += values[j]
