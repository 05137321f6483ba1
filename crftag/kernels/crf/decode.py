"""Inference over a run of sequences: each is scored, and then given to Viterbi or forward-backward."""

from typing import NamedTuple

from crftag.kernels.arrays import LANES, Doubles, Floats, Ints, Longs
from crftag.kernels.crf.chain import UNMASKED, Chain, Masks, Scratch, set_scores
from crftag.kernels.crf.forward_backward import forward_backward, sum_paths, window_probability
from crftag.kernels.crf.scores import DesignMatrix, add_up
from crftag.kernels.crf.sums_in_logs import LIKELY, sum_in_logs
from crftag.kernels.crf.viterbi import PathScratch, best_paths
from crftag.kernels.crf.words import NO_ROWS, WordRows, add_rows
from crftag.kernels.jit.decorators import inline, kernel
from crftag.kernels.simd import load, signed, store

_BORDERLINE = 1e-4  # A posterior this near to LIKELY could lie on its other side under Mallet's rounding.


class Batch(NamedTuple):
    """Sequences, and everything that is needed to score them."""

    chain: Chain
    work: Scratch
    design: DesignMatrix
    weights: Floats  # The buffer that `design` points into.
    masks: Masks  # With no choices, every label is allowed.
    sequence_starts: Longs  # [sequence + 1]: each one's first token, then the number of tokens.
    words: WordRows = NO_ROWS
    kept_scores: Floats = NO_ROWS.scores  # [token, channel], if `add_up_all` has found them.


@inline
def add_up_sequence(batch: Batch, s: int, scores: Floats) -> int:
    """Write `scores[token, channel]` for sequence s. Returns its length."""
    first, stop = signed(batch.sequence_starts[s]), signed(batch.sequence_starts[s + 1])
    if len(batch.kept_scores):
        width = batch.design.width
        for lane in range(0, (stop - first) * width, LANES):
            store(scores, lane, load(batch.kept_scores, first * width + lane))
        return stop - first
    add_up(batch.design, batch.weights, first, stop, scores)
    if len(batch.words.reads.steps):
        add_rows(batch.words, batch.design.width, first, stop, scores)
    return stop - first


@kernel
def add_up_all(batch: Batch, scores: Floats) -> None:
    """Write `scores[token, channel]` for every sequence."""
    for s in range(len(batch.sequence_starts) - 1):
        add_up_sequence(batch, s, scores[batch.sequence_starts[s] * batch.design.width :])


@inline
def score_sequence(batch: Batch, s: int, masked: bool) -> int:
    """Write the scores of sequence s to the scratch, under the batch's masks if `masked`. Returns its length."""
    n = add_up_sequence(batch, s, batch.work.scores)
    first_mask = batch.sequence_starts[s] if masked and len(batch.masks.choices) else UNMASKED
    set_scores(batch.chain, batch.work, n, batch.masks, first_mask)
    return n


@kernel
def decode(batch: Batch, paths: PathScratch, labels: Ints, scores: Doubles) -> None:
    """Write the best paths to `labels[rank, token]`, and the scores of those that exist to `scores[sequence, rank]`."""
    for s in range(len(scores)):
        n = score_sequence(batch, s, True)
        if n == 0:
            scores[s, 0] = 0
            continue
        n_paths = best_paths(batch.chain, batch.work, n, paths, labels, batch.sequence_starts[s])
        for k in range(n_paths):
            scores[s, k] = paths.scores[k] + paths.finals[k]


@kernel
def posteriors(batch: Batch, marginals: Floats, log_z: Doubles) -> None:
    """Write `marginals[token, label]` and `log_z[sequence]`."""
    for s in range(len(log_z)):
        first = batch.sequence_starts[s]
        n = score_sequence(batch, s, True)
        log_z[s] = forward_backward(batch.chain, batch.work, n, 0.0) if n else 0.0
        for t in range(n):
            for label in range(batch.chain.n_labels):
                marginals[first + t, label] = min(batch.work.marginals[t * batch.chain.width + label], 1)


@kernel
def windows(batch: Batch, firsts: Longs, starts: Longs, masks: Masks, probabilities: Doubles) -> None:
    """Write the probability that the tokens from `firsts[w]` on obey `masks.choices[starts[w]:starts[w + 1]]`.

    `firsts` ascends, and no window leaves its sequence.
    """
    w = 0
    for s in range(len(batch.sequence_starts) - 1):
        first, stop = batch.sequence_starts[s], batch.sequence_starts[s + 1]
        if w < len(firsts) and firsts[w] < stop:
            n = score_sequence(batch, s, True)
            sums = sum_paths(batch.chain, batch.work, n, 0.0)
            while w < len(firsts) and firsts[w] < stop:
                window = Masks(masks.rows, masks.choices[starts[w] : starts[w + 1]])
                probabilities[w] = window_probability(batch.chain, batch.work, sums, firsts[w] - first, window)
                w += 1


@kernel
def likely_cells(batch: Batch, cells: Ints) -> None:
    """Write to `cells[token]` the transitions whose posterior is at least LIKELY. The chain must be per transition."""
    chain = batch.chain
    marginals = batch.work.edge_marginals
    for s in range(len(batch.sequence_starts) - 1):
        n = score_sequence(batch, s, False)
        if n == 0:
            continue
        forward_backward(chain, batch.work, n, 0.0)
        borderline = False
        for k in range(n * chain.edge_step):
            borderline |= abs(marginals[k] - LIKELY) < _BORDERLINE
        if borderline:
            sum_in_logs(chain, batch.work, n, 0.0)
        for t in range(n):
            found = 0
            for cell in range(chain.n_sources * chain.n_labels):
                if marginals[t * chain.edge_step + cell] >= LIKELY and found < cells.shape[1]:
                    cells[batch.sequence_starts[s] + t, found] = cell
                    found += 1
